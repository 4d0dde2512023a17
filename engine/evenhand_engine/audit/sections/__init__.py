"""The optional parts of an audit's result."""
