"""Re-exports antiphon.tts.piper_engine."""

from antiphon.tts.piper_engine import PiperEngine, PiperVoice

__all__ = ["PiperEngine", "PiperVoice"]
