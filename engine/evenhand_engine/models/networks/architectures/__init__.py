"""The kinds of network, each with its loader."""
