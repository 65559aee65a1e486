"""Trains the head that hears letters and digits, and counts the letters of names."""
