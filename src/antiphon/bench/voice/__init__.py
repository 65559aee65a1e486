"""`bench voice` and `cloning`: speed, clarity and likeness."""
