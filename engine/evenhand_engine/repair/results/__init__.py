"""What the verification shows, as a result."""
