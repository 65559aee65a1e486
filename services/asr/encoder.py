"""Re-exports antiphon.recognition.encoder."""

from antiphon.recognition.encoder import POSITIONS, Encoder, Memory

__all__ = ["POSITIONS", "Encoder", "Memory"]
