"""English, whose rules read a token at a time."""
