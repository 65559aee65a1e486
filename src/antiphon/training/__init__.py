"""The recipes for every model that ships. They need the `train` extra (torch)."""
