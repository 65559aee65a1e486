"""Hypotheses while the caller speaks. They are skipped when behind, and can be abandoned."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from onnxruntime import RunOptions

from antiphon.recognition.vad.silero import FRAME_MS
from antiphon.recognition.whisper.model import Hypothesis

from .events import EventWriter
from .transcriber import Transcriber
from .utterance import UtteranceBuffer

_FRAME_SECONDS = FRAME_MS / 1000
_SPACING = 0.2  # times the segment's length, with which a partial's cost grows
_LONG_SECONDS = 4  # and after which it hardly does
_EAGER_SPACING = 0.5  # times the usual
_CROWDED_SECONDS = 1.0  # it leaves the last pass about four tokens to write


class BackgroundPass:
    """A pass of Whisper that can be stopped in mid-run."""

    def __init__(self, run: Callable[[RunOptions], Coroutine[Any, Any, None]]) -> None:
        self._options = RunOptions()
        self._options.log_severity_level = 4  # being abandoned is not an error
        self.task = asyncio.create_task(run(self._options))

    def abandon(self) -> None:
        self._options.terminate = True
        self.task.cancel()


class Partials:
    def __init__(
        self, transcriber: Transcriber, events: EventWriter, interval_ms: int, eager: bool
    ) -> None:
        self.last_position = 0  # of the last one begun, or of the start of speech
        self._transcriber = transcriber
        self._events = events
        self._interval_s = interval_ms / 1000
        self._scale = _EAGER_SPACING if eager else 1
        self._running: BackgroundPass | None = None

    def start_if_due(self, utterance: UtteranceBuffer, position: int) -> None:
        is_due = (position - self.last_position) * _FRAME_SECONDS >= self._spacing_s(utterance)
        if self._running or not (is_due and self._transcriber.may_run_partial):
            return
        self.last_position = position
        audio = utterance.audio(position)

        async def run(stop: RunOptions) -> None:
            hypothesis = await self._transcriber.partial(audio, utterance.earlier, stop)
            self._running = None
            self.report(utterance, hypothesis)

        self._running = BackgroundPass(run)

    def _spacing_s(self, utterance: UtteranceBuffer) -> float:
        usual = max(self._interval_s, _SPACING * min(utterance.seconds, _LONG_SECONDS))
        if self._transcriber.is_over_agent:
            return _EAGER_SPACING * usual
        return max(usual, _CROWDED_SECONDS) if self._transcriber.is_crowded else self._scale * usual

    def report(self, utterance: UtteranceBuffer, hypothesis: Hypothesis) -> None:
        if text := utterance.revise(hypothesis):
            self._events.partial(utterance, text)

    def abandon(self) -> None:
        if self._running:
            self._running.abandon()
        self._running = None
