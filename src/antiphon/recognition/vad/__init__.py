"""Voice activity detection: which frames hold speech, and whether it is the caller's."""
