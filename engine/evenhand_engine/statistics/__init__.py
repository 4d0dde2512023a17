"""Sums by group, and the estimates and intervals that follow from them."""
