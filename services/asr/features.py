"""Re-exports antiphon.recognition.features."""

from antiphon.recognition.features import HOP, RATE, Floats, log_mel

__all__ = ["HOP", "RATE", "Floats", "log_mel"]
