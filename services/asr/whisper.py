"""Re-exports antiphon.recognition.whisper."""

from antiphon.recognition.whisper import Hypothesis, Whisper, cut_loop

__all__ = ["Hypothesis", "Whisper", "cut_loop"]
