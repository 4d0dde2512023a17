"""How candidates are measured and ranked. Every method works through these."""
