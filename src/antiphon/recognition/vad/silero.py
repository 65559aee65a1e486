"""Silero VAD over a stream of any packet size. The model file is its makers' (MIT)."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.arrays import Floats
from ...models.onnx_runtime import Session, open_session
from ..shipped import SHIPPED

FRAME = 512  # samples
FRAME_MS = 32
_CONTEXT = 64  # earlier samples that the model must see before each frame
SPEECH = 0.5  # the score that starts speech
_SILENCE = 0.35  # and below which it stops
PAUSE_FRAMES = 3
_RESTART_FRAMES = 32
_LAG_FRAMES = 3  # the two states may disagree by this much on where a word begins or ends
_PEAK_FRAMES = 16
_USUAL_PEAK = 0.3

State = dict[str, Floats]


def is_speech(score: float, silent_frames: int) -> bool:
    """It takes more to start again after a pause than to go on."""
    return score >= (_SILENCE if silent_frames <= PAUSE_FRAMES else SPEECH)


def load_vad() -> Session:
    return open_session(SHIPPED / "silero" / "silero_vad_16k_sequence.onnx")


def _fresh_state() -> State:
    return {name: np.zeros((1, 1, 128), np.float32) for name in "hc"}


def _run(model: Session, frames: Floats, state: State) -> tuple[list[float], State]:
    """`frames` is [frames, context + frame]."""
    scores, *after = model.run(None, {"input": frames, **state})
    return scores.tolist(), dict(zip("hc", after, strict=True))


class VadStream:
    """One caller's state."""

    def __init__(self, model: Session) -> None:
        self._model = model
        self._state = _fresh_state()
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
        return list(zip(frames[:, _CONTEXT:], self._scores(frames), strict=True))

    def _scores(self, frames: Floats) -> list[float]:
        scores, self._state = _run(self._model, frames, self._state)
        return scores


class KeenVadStream(VadStream):
    """Also hears the speech that Silero goes deaf to.

    Its state adapts to a stream, and can then miss a quieter voice, or letters on a phone line,
    for many seconds. So a second state listens too, which remembers only the last second or two.
    It counts only once the first is more than late, so speech that both hear keeps its edges.
    """

    def __init__(self, model: Session, most_gain: float = 1.0) -> None:
        """The second state hears faint sound up to `most_gain` times louder."""
        super().__init__(model)
        self._most_gain = most_gain
        self._second_state = _fresh_state()
        self._since_restart: list[Floats] = []  # frames, as the second state heard them
        self._peaks: deque[float] = deque(maxlen=_PEAK_FRAMES)
        self._missed_frames = 0  # in a row, that only the second state took for speech

    def _scores(self, frames: Floats) -> list[float]:
        scores = []
        for first, second in zip(super()._scores(frames), self._second_scores(frames), strict=True):
            self._missed_frames = self._missed_frames + 1 if first < SPEECH <= second else 0
            scores.append(second if self._missed_frames > _LAG_FRAMES else first)
        return scores

    def _second_scores(self, frames: Floats) -> Iterator[float]:
        while len(frames):
            block, frames = np.split(frames, [_RESTART_FRAMES - len(self._since_restart)])
            raised = [self._raised(frame) for frame in block]
            scores, self._second_state = _run(self._model, np.stack(raised), self._second_state)
            self._since_restart += raised
            if len(self._since_restart) == _RESTART_FRAMES:
                # A state that has heard nothing takes any hum for speech, so it hears these again.
                recent = np.stack(self._since_restart)
                _, self._second_state = _run(self._model, recent, _fresh_state())
                self._since_restart.clear()
            yield from scores

    def _raised(self, frame: Floats) -> Floats:
        self._peaks.append(float(np.abs(frame).max()))
        peak = max(*self._peaks, _USUAL_PEAK / self._most_gain)
        return frame * np.float32(max(1.0, _USUAL_PEAK / peak))
