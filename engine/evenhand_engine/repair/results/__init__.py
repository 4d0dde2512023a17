"""What the verification shows, as a result and as a model card."""
