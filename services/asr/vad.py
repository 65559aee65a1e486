"""Re-exports antiphon.recognition.vad."""

from antiphon.recognition.vad import FRAME, VadStream, load_vad

__all__ = ["FRAME", "VadStream", "load_vad"]
