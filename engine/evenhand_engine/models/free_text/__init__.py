"""A language model that writes free text, and a second model that judges it."""
