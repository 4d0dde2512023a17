"""Put what the searches found into files, and predict from what was saved."""
