"""Whisper: its encoder, its decoding, its word times and its languages."""
