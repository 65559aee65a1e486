"""The recipe of the cloning model: many speakers and languages, each heard through a prompt."""
