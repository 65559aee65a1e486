"""The model that speaks in any voice: its frames, its prompt, and the voices that users clone."""
