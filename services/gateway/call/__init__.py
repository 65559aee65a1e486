"""A call: its one owner, its controls, its history and its turn-taking."""
