"""Spelled names, digits and listed answers, which Whisper alone mishears."""
