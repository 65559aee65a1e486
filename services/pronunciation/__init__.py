"""Learns how a word is said from a recording, and keeps the pronunciation memory."""
