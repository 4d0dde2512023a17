"""The rows that were meant to be audited but that some figure leaves out, and whether a pass survives them."""
