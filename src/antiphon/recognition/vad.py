"""Silero VAD over a stream of any packet size. The model file is its makers' (MIT)."""

from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..models.onnx_runtime import Session, open_session
from .features import Floats

FRAME = 512  # samples: 32 ms
_CONTEXT = 64  # earlier samples that the model must see before each frame
SPEECH, _SILENCE = 0.5, 0.35  # scores that start and stop speech
PAUSE_FRAMES = 3


def is_speech(score: float, silent_frames: int) -> bool:
    """It takes more to start again after a pause than to go on."""
    return score >= (_SILENCE if silent_frames <= PAUSE_FRAMES else SPEECH)


def load_vad() -> Session:
    return open_session(Path(__file__).parent / "silero" / "silero_vad_16k_sequence.onnx")


class VadStream:
    """One caller's state."""

    def __init__(self, model: Session) -> None:
        self._model = model
        self._state = {name: np.zeros((1, 1, 128), np.float32) for name in "hc"}
        self._samples = np.zeros(_CONTEXT, np.float32)

    @property
    def missing(self) -> int:
        """Samples that would complete the frame in progress; 0 if there is none."""
        return (_CONTEXT - len(self._samples)) % FRAME

    def push(self, samples: Floats) -> list[tuple[Floats, float]]:
        """Each newly completed frame, with its probability of speech."""
        self._samples = np.concatenate([self._samples, samples])
        if len(self._samples) < _CONTEXT + FRAME:
            return []
        frames = sliding_window_view(self._samples, _CONTEXT + FRAME)[::FRAME].copy()
        self._samples = self._samples[len(frames) * FRAME :]
        scores, *state = self._model.run(None, {"input": frames, **self._state})
        self._state = dict(zip("hc", state, strict=True))
        return list(zip(frames[:, _CONTEXT:], scores.tolist(), strict=True))
