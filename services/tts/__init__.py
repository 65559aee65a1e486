"""Text to audio, by any engine but our own voice."""
