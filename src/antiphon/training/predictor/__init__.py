"""Trains the topic classifier and the correction tagger."""
