"""A repair: split the rows, search among candidates, save the best one and verify it."""
