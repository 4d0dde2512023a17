"""Where networks run, and what makes them quick there."""
