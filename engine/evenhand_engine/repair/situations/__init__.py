"""Samplation for a model of situations, with one reserve for each group of nouns."""
