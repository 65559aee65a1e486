"""One caller's audio to speech starts, partials, pauses and finals.

Pauses and finals are decided on the audio clock, so they do not depend on packet sizes or load.
Partials are best effort: they are skipped when behind, and abandoned at a pause.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import numpy as np
from onnxruntime import RunOptions

from antiphon.settings import AsrSettings
from antiphon.v1.asr_pb2 import RecognizeResponse, SpeechStarted
from antiphon.v1.common_pb2 import Transcript

from .endpointing import shortest_silence_ms, silence_needed_ms
from .features import RATE, Floats
from .utterance import Utterance
from .vad import FRAME, VadStream
from .whisper import Hypothesis

# (audio, guessed tokens, for a partial the options that abandon it) -> hypothesis
Transcriber = Callable[[Floats, Sequence[int], RunOptions | None], Awaitable[Hypothesis]]

_FRAME_SECONDS = FRAME / RATE
_SPEECH, _SILENCE = 0.5, 0.35  # VAD scores that start and stop speech
_ONSET_FRAMES = 2  # a click is shorter
_PAUSE_FRAMES = 3
_PRE_ROLL_FRAMES = 16  # kept from before the onset, since the VAD fires late on a soft start
_PARTIAL_SPACING = 0.2  # times the segment's length: keeps the cost of partials flat


class Recognizer:
    def __init__(
        self,
        vad: VadStream,
        transcribe: Transcriber,
        settings: AsrSettings,
        push_to_talk: bool,
        emit: Callable[[RecognizeResponse], None],
        eager: bool = False,
    ) -> None:
        self._vad, self._transcribe, self._settings = vad, transcribe, settings
        self._push_to_talk, self._emit = push_to_talk, emit
        self._spacing_scale = 0.5 if eager else 1
        self._position = self._utterances = self._voiced = self._partial_position = 0  # frames
        self._padding = 0  # samples added by commits, which the caller's clock does not count
        self._recent: deque[tuple[Floats, float]] = deque(maxlen=_PRE_ROLL_FRAMES + _ONSET_FRAMES)
        self._utterance: Utterance | None = None
        self._pause_text: str | None = None  # set from a pause until speech resumes
        self._partial: tuple[asyncio.Task[None], RunOptions] | None = None

    async def push(self, samples: Floats, caught_up: bool) -> None:
        """`caught_up` says that no more audio is waiting, so there is time to work ahead."""
        for frame, score in self._vad.push(samples):
            await self._advance(frame, score)
        if caught_up and (utterance := self._utterance):
            if self._position - utterance.speech_end >= _PAUSE_FRAMES:
                await self._pause(utterance)
            elif self._position == utterance.speech_end:
                self._start_partial(utterance)

    async def commit(self) -> None:
        if missing := self._vad.missing:
            self._padding += missing
            await self.push(np.zeros(missing, np.float32), caught_up=False)
        if self._utterance:
            await self._finish(self._utterance)

    def stop_partial(self) -> None:
        if self._partial:
            task, options = self._partial
            options.terminate = True
            task.cancel()
            self._partial = None

    def _seconds(self, position: int) -> float:
        return max(0, position * FRAME - self._padding) / RATE

    def _transcript(
        self, utterance: Utterance, text: str, stable: str = "", final: bool = False
    ) -> Transcript:
        start, end = self._seconds(utterance.start), self._seconds(utterance.speech_end)
        return Transcript(
            utterance_id=utterance.number,
            text=text,
            stable=stable,
            final=final,
            start=start,
            end=end,
        )

    def _send(self, **event: Any) -> None:
        self._emit(RecognizeResponse(position=self._seconds(self._position), **event))

    def _speech_started(self, utterance: Utterance) -> None:
        self._pause_text, self._partial_position = None, self._position
        self._send(speech_started=SpeechStarted(utterance_id=utterance.number))

    async def _advance(self, frame: Floats, score: float) -> None:
        self._position += 1
        self._voiced = self._voiced + 1 if score >= _SPEECH else 0
        if (utterance := self._utterance) is None:
            self._recent.append((frame, score))
            if self._voiced >= _ONSET_FRAMES:
                self._utterances += 1
                start = self._position - _ONSET_FRAMES
                self._utterance = Utterance(self._utterances, start, self._position, self._recent)
                self._recent.clear()
                self._speech_started(self._utterance)
            return
        utterance.append(frame, score)
        silent = self._position - utterance.speech_end
        if score >= (_SILENCE if silent <= _PAUSE_FRAMES else _SPEECH):
            utterance.longest_pause = max(utterance.longest_pause, silent - 1)
            utterance.speech_end = self._position
            if self._pause_text is not None:
                self._speech_started(utterance)
        elif not self._push_to_talk and silent >= _PAUSE_FRAMES:
            await self._check_endpoint(utterance, silent * _FRAME_SECONDS * 1000)
        if self._utterance and (cut := utterance.due_cut()):
            self.stop_partial()
            utterance.settle(cut, await self._read(utterance, cut))

    async def _check_endpoint(self, utterance: Utterance, silence_ms: float) -> None:
        settings = self._settings
        if silence_ms < shortest_silence_ms(settings):
            return  # no words could end it yet, so there is no need to know them
        hesitation_ms = utterance.longest_pause * _FRAME_SECONDS * 1000
        if silence_ms >= silence_needed_ms(await self._pause(utterance), settings, hesitation_ms):
            await self._finish(utterance)

    async def _read(self, utterance: Utterance, until: int) -> str:
        """The open segment's text, up to `until` or just after its speech."""
        if not utterance.has_open_speech():
            return ""
        audio = utterance.audio(min(until, utterance.speech_end + _PAUSE_FRAMES))
        utterance.guess = await self._transcribe(audio, utterance.guess.tokens, None)
        return utterance.guess.text

    async def _pause(self, utterance: Utterance) -> str:
        if self._pause_text is None:
            self.stop_partial()
            self._pause_text = utterance.text(await self._read(utterance, self._position))
            self._send(pause=self._transcript(utterance, self._pause_text))
        return self._pause_text

    async def _finish(self, utterance: Utterance) -> None:
        text = await self._pause(utterance)
        self._send(transcript=self._transcript(utterance, text, stable=text, final=True))
        self._utterance, self._voiced = None, 0

    def _start_partial(self, utterance: Utterance) -> None:
        spacing = self._spacing_scale * max(
            self._settings.partial_interval_ms / 1000, _PARTIAL_SPACING * utterance.seconds
        )
        if self._partial or (self._position - self._partial_position) * _FRAME_SECONDS < spacing:
            return
        self._partial_position = self._position
        audio, options = utterance.audio(self._position), RunOptions()
        options.log_severity_level = 4  # being abandoned is not an error

        async def partial() -> None:
            hypothesis = await self._transcribe(audio, utterance.guess.tokens, options)
            self._partial = None
            if text := utterance.revise(hypothesis):
                transcript = self._transcript(utterance, text, utterance.stable)
                self._send(transcript=transcript, reading=utterance.text(hypothesis.text))

        self._partial = asyncio.create_task(partial()), options
