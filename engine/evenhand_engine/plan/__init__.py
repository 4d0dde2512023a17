"""What a job is to measure, resolved once from its spec."""
