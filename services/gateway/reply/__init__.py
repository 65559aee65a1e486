"""A reply: its text, its tools, its voice and its playout."""
