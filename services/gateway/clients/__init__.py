"""The gateway's end of each stage's stream."""
