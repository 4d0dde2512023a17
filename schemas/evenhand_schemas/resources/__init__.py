"""What the HTTP API serves besides results."""
