"""Optional features, each with its part of a spec and its part of a result."""
