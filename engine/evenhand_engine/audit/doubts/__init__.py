"""Signs that the figures may not mean what the caller thinks, and what else a reader should know."""
