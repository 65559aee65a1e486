"""`bench speculation`: turns that need a tool, with and without early calls."""
