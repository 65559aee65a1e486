"""Trains the model that tells from the words whether a turn is over."""
