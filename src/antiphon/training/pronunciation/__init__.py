"""Trains the phone recogniser, and lists known words and endings."""
