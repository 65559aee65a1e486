"""Distils a streaming voice from a Piper teacher."""
