"""The reader's words to phonemes and mouth shapes."""
