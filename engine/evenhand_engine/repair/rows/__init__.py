"""Which rows a repair trains on, searches on and verifies on."""
