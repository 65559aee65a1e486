"""Re-exports antiphon.tts.supertonic_engine."""

from antiphon.tts.supertonic_engine import SupertonicEngine

__all__ = ["SupertonicEngine"]
