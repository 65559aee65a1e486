"""One caller's audio to speech starts, partials, drafts, pauses and finals.

Pauses and finals are decided on the audio clock, so they do not depend on packet sizes or load.
Partials and early readings are best effort: they are skipped when behind, and can be abandoned.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnxruntime import RunOptions

from antiphon.core.arrays import Floats
from antiphon.core.asr_settings import AsrSettings
from antiphon.recognition.alignment import Word
from antiphon.recognition.features import RATE
from antiphon.recognition.foreground import Foreground, voiced_level
from antiphon.recognition.vad import FRAME, PAUSE_FRAMES, SPEECH, VadStream, is_speech
from antiphon.recognition.whisper import Hypothesis
from antiphon.v1.asr_pb2 import RecognizeResponse, SpeechStarted
from antiphon.v1.common_pb2 import Transcript, WordTiming

from .dips import Dips
from .endpointing import FixedWaits, Waits
from .skipped import TimedReader, read_fully
from .utterance import Utterance

# (audio, guessed tokens, for a partial the options that abandon it) -> hypothesis
Transcriber = Callable[[Floats, Sequence[int], RunOptions | None], Awaitable[Hypothesis]]
# (audio, Whisper's reading of it) -> another engine's
Rereader = Callable[[Floats, Hypothesis], Awaitable[Hypothesis]]

_FRAME_SECONDS = FRAME / RATE
_FRAME_MS = 1000 * _FRAME_SECONDS
_ONSET_FRAMES = 2  # a click is shorter
_PRE_ROLL_FRAMES = 16  # kept from before the onset, since the VAD fires late on a soft start
_PARTIAL_SPACING = 0.2  # times the segment's length: keeps the cost of partials flat
_CROWDED_SPACING = 2  # times the usual
_DRAFT_LEAD_MS = 600  # a reply takes about this long to get ready, so none is begun sooner
_GOING_ON_FRAMES = 4  # of voice after a draft; a creak or a last consonant is shorter
_SHORT_TURN_FRAMES = 6 * RATE // FRAME  # of speech; its reply does not wait for a check for skips


@dataclass(frozen=True)
class Answering:
    """What is added when a reply waits for the words."""

    read_early: Transcriber  # at full speed, unlike a partial
    has_time: Callable[[], bool]  # nobody else is waiting for the model
    foreground: Foreground | None
    is_crowded: Callable[[], bool] = lambda: False  # work that may be wasted would delay others


class _Attempt:
    """A reading in the background."""

    def __init__(self, read: Callable[[RunOptions], Coroutine[Any, Any, None]]) -> None:
        self._options = RunOptions()
        self._options.log_severity_level = 4  # being abandoned is not an error
        self.task = asyncio.create_task(read(self._options))

    def abandon(self) -> None:
        self._options.terminate = True
        self.task.cancel()


@dataclass
class _Pause:
    text: str
    words: list[Word]
    draft_after_ms: float
    wait_ms: float | None = None  # once the sound has been judged
    rereading: asyncio.Task[None] | None = None


class Recognizer:
    def __init__(
        self,
        vad: VadStream,
        transcribe: Transcriber,
        settings: AsrSettings,
        push_to_talk: bool,
        emit: Callable[[RecognizeResponse], None],
        eager: bool = False,
        waits: Waits | None = None,
        answering: Answering | None = None,
        read_timed: TimedReader | None = None,
        word_times: bool = False,
        reread: Rereader | None = None,
        settled: Callable[[Hypothesis], None] = lambda _: None,
        expected_language: Callable[[], str] = lambda: "en",
    ) -> None:
        """With `read_timed`, speech that a reading skips is found and read again.

        With `reread`, Whisper still decides when a turn ends, but drafts and finals have the other
        engine's words. `settled` gets the last reading of each segment.
        """
        self._vad, self._transcribe, self._settings = vad, transcribe, settings
        self.push_to_talk = push_to_talk
        self._emit = emit
        self.waits = waits or FixedWaits(settings, settings.patience)
        self._answering = answering
        self._read_timed = read_timed
        self._word_times = word_times
        self._reread = reread
        self._settled = settled
        self._expected_language = expected_language
        self._spacing_scale = 0.5 if eager else 1
        self._position = self._utterances = self._voiced = self._partial_position = 0  # frames
        self._padding = 0  # samples added by commits, which the caller's clock does not count
        self._recent: deque[tuple[Floats, float]] = deque(maxlen=_PRE_ROLL_FRAMES + _ONSET_FRAMES)
        self._dips = Dips()
        self._utterance: Utterance | None = None
        self._paused: _Pause | None = None  # until speech resumes
        self._drafted = False  # a draft has been sent, and speech has not resumed
        self._partial: _Attempt | None = None
        self._early: _Attempt | None = None  # of the current dip
        self._read_early = False  # that reading is done, and has not been drafted from

    async def push(self, samples: Floats, caught_up: bool) -> None:
        """`caught_up` says that no more audio is waiting, so there is time to work ahead."""
        for frame, score in self._vad.push(samples):
            await self._advance(frame, self._heard(frame, score))
        if not caught_up or not (utterance := self._utterance):
            return
        self._draft_early(utterance)
        silent = self._position - utterance.speech_end
        if silent >= PAUSE_FRAMES:
            await self._judge(utterance)
        elif self._dips.low and silent < PAUSE_FRAMES - 1:
            self._start_early(utterance)
        elif not silent:
            self._start_partial(utterance)

    async def commit(self) -> None:
        if missing := self._vad.missing:
            self._padding += missing
            await self.push(np.zeros(missing, np.float32), caught_up=False)
        if self._utterance:
            await self._finish(self._utterance)

    def mark(self, number: int) -> None:
        self._send(mark=number)

    def stop_partial(self) -> None:
        """And any early reading."""
        for attempt in filter(None, (self._partial, self._early)):
            attempt.abandon()
        self._partial = self._early = None
        self._read_early = False

    def close(self) -> None:
        self.stop_partial()
        self._end_pause()

    def _end_pause(self) -> None:
        if self._paused and self._paused.rereading:
            self._paused.rereading.cancel()
        self._paused = None

    def _seconds(self, position: int) -> float:
        return max(0, position * FRAME - self._padding) / RATE

    def _transcript(
        self, utterance: Utterance, text: str, stable: str = "", final: bool = False
    ) -> Transcript:
        return Transcript(
            utterance_id=utterance.number,
            text=text,
            stable=stable,
            final=final,
            start=self._seconds(utterance.start),
            end=self._seconds(utterance.speech_end),
            confidence=round(utterance.confidence, 2) if final and text else 0,
            language=utterance.language if text else "",
        )

    def _timings(self, transcript: Transcript, words: Sequence[Word]) -> Iterator[WordTiming]:
        """On the caller's clock, and within the transcript's own times."""

        def clock(seconds: float) -> float:
            return min(max(seconds - self._padding / RATE, transcript.start), transcript.end)

        offset = 0
        for word in words:
            offset = transcript.text.index(word.text, offset)
            start, end = clock(word.start), clock(word.end)
            yield WordTiming(text=word.text, offset=offset, start=start, end=end)
            offset += len(word.text)

    def _send(self, **event: Any) -> None:
        self._emit(RecognizeResponse(position=self._seconds(self._position), **event))

    def _speech_started(self, utterance: Utterance) -> None:
        self._end_pause()
        self._drafted = False
        self._partial_position = self._position
        self._send(speech_started=SpeechStarted(utterance_id=utterance.number))

    def _heard(self, frame: Floats, score: float) -> float:
        """Follows the frame's level, and gives the probability that it is the caller's speech."""
        if not self._answering:
            return score
        level = voiced_level(frame)
        if self._answering.foreground and not self.push_to_talk:
            score = self._answering.foreground.score(level, score)
        self._dips.push(frame, level, is_speech(score, 0))
        if self._early and not self._dips.low:
            self._early.abandon()
            self._early, self._read_early = None, False
        return score

    async def _advance(self, frame: Floats, score: float) -> None:
        self._position += 1
        self._voiced = self._voiced + 1 if score >= SPEECH else 0
        if (utterance := self._utterance) is None:
            self._recent.append((frame, score))
            if self._voiced >= _ONSET_FRAMES:
                self._utterances += 1
                start = self._position - _ONSET_FRAMES
                self._utterance = Utterance(
                    self._utterances, start, self._position, self._recent, self._expected_language()
                )
                self._recent.clear()
                self._speech_started(self._utterance)
            return
        utterance.append(frame, score)
        silent = self._position - utterance.speech_end
        if is_speech(score, silent):
            utterance.longest_pause = max(utterance.longest_pause, silent - 1)
            utterance.speech_end = self._position
            if self._paused or (self._drafted and self._dips.loud_frames >= _GOING_ON_FRAMES):
                self._speech_started(utterance)
        elif not self.push_to_talk and silent >= PAUSE_FRAMES:
            await self._check_endpoint(utterance, silent * _FRAME_MS)
        if self._utterance and (cut := utterance.due_cut()):
            await self._settle(utterance, cut)

    async def _settle(self, utterance: Utterance, cut: int) -> None:
        self.stop_partial()
        if self._paused and self._reread:  # it needs the audio that is about to be dropped
            await self._rereading(utterance, self._paused)
        text = await self._read(utterance, cut)
        if utterance.has_open_speech():
            text = await self._read_again(utterance, cut) if self._reread else text
            self._settled(utterance.guess)
        utterance.settle(cut, text)

    async def _check_endpoint(self, utterance: Utterance, silence_ms: float) -> None:
        if silence_ms < self.waits.shortest_ms:
            return  # no words could end it yet, so there is no need to know them
        if silence_ms >= await self._judge(utterance):
            await self._finish(utterance)

    def _speech(self, utterance: Utterance, until: int) -> Floats:
        """The open segment, up to `until` or just after its speech."""
        return utterance.audio(min(until, utterance.speech_end + PAUSE_FRAMES))

    async def _read(self, utterance: Utterance, until: int) -> str:
        if not utterance.has_open_speech():
            return ""
        audio = self._speech(utterance, until)
        scores = utterance.scores()[: len(audio) // FRAME]
        guess = utterance.guess.tokens
        hurried = self._answering and (scores >= SPEECH).sum() < _SHORT_TURN_FRAMES
        if self._read_timed and not hurried:
            utterance.guess = await read_fully(self._read_timed, audio, scores, guess)
        else:
            utterance.guess = await self._transcribe(audio, guess, None)
        return utterance.guess.text

    async def _read_again(self, utterance: Utterance, until: int) -> str:
        if self._reread and utterance.has_open_speech():
            utterance.guess = await self._reread(self._speech(utterance, until), utterance.guess)
        return utterance.guess.text

    def _rereading(self, utterance: Utterance, pause: _Pause) -> asyncio.Task[None]:
        """In the background, so that speech is noticed if it resumes, and cancels it."""

        async def reread() -> None:
            text = utterance.text(await self._read_again(utterance, self._position))
            if text != pause.text:
                pause.text = text
                pause.words = utterance.words()
                self._send(pause=self._transcript(utterance, text))
            self._draft(utterance, text)

        pause.rereading = pause.rereading or asyncio.create_task(reread())
        return pause.rereading

    def _draft_after_ms(self, utterance: Utterance, text: str) -> float:
        hesitation_ms = utterance.longest_pause * _FRAME_MS
        return self.waits.likely_ms(text, hesitation_ms, utterance.language) - _DRAFT_LEAD_MS

    async def _pause(self, utterance: Utterance) -> _Pause:
        if self._paused is None:
            if self._early:  # its words come first, and make this reading quick
                await self._early.task
            self.stop_partial()
            text = utterance.text(await self._read(utterance, self._position))
            self._paused = _Pause(text, utterance.words(), self._draft_after_ms(utterance, text))
            self._drafted = False
            self._send(pause=self._transcript(utterance, text))
        return self._paused

    async def _judge(self, utterance: Utterance) -> float:
        """At a pause: the milliseconds of silence that will end the utterance."""
        pause = await self._pause(utterance)
        silence_ms = (self._position - utterance.speech_end) * _FRAME_MS
        if not self._drafted and silence_ms >= pause.draft_after_ms:
            if not self._reread:
                self._draft(utterance, pause.text)
            elif self._answering and not self.push_to_talk:
                self._rereading(utterance, pause)
        if pause.wait_ms is None:
            hesitation_ms = utterance.longest_pause * _FRAME_MS
            audio = self._speech(utterance, self._position)
            pause.wait_ms = await self.waits.needed_ms(
                pause.text, hesitation_ms, audio, utterance.language
            )
        return pause.wait_ms

    def _draft(self, utterance: Utterance, text: str) -> None:
        if self._answering and text:
            self._drafted = True
            self._send(draft=self._transcript(utterance, text))

    async def _finish(self, utterance: Utterance) -> None:
        pause = await self._pause(utterance)
        if self._reread:
            await self._rereading(utterance, pause)
        self._settled(utterance.guess)
        final = self._transcript(utterance, pause.text, stable=pause.text, final=True)
        if self._word_times:
            final.words.extend(self._timings(final, pause.words))
        self._send(transcript=final)
        self._utterance, self._voiced = None, 0

    def _start_early(self, utterance: Utterance) -> None:
        """If this dip is the end, the words are ready by the time that it is a pause."""
        answering = self._answering
        if self._early or not answering or not answering.has_time() or answering.is_crowded():
            return
        audio = utterance.audio(self._position)

        async def early(stop: RunOptions) -> None:
            hypothesis = await answering.read_early(audio, utterance.guess.tokens, stop)
            if self._partial:  # of less audio than this
                self._partial.abandon()
                self._partial = None
            self._revise(utterance, hypothesis)
            self._read_early = True
            self._draft_early(utterance)

        self._early = _Attempt(early)

    def _draft_early(self, utterance: Utterance) -> None:
        """Only in silence: most dips are only a consonant, and a draft costs a request."""
        if self._read_early and self._dips.silent and not self._reread:
            self._read_early = False
            text = utterance.text(utterance.guess.text)
            if self._draft_after_ms(utterance, text) <= 0:
                self._draft(utterance, text)

    def _start_partial(self, utterance: Utterance) -> None:
        spacing = self._spacing_scale * max(
            self._settings.partial_interval_ms / 1000, _PARTIAL_SPACING * utterance.seconds
        )
        if self._answering and self._answering.is_crowded():
            spacing *= _CROWDED_SPACING
        if self._partial or (self._position - self._partial_position) * _FRAME_SECONDS < spacing:
            return
        self._partial_position = self._position
        audio = utterance.audio(self._position)

        async def partial(stop: RunOptions) -> None:
            hypothesis = await self._transcribe(audio, utterance.guess.tokens, stop)
            self._partial = None
            self._revise(utterance, hypothesis)

        self._partial = _Attempt(partial)

    def _revise(self, utterance: Utterance, hypothesis: Hypothesis) -> None:
        if text := utterance.revise(hypothesis):
            transcript = self._transcript(utterance, text, utterance.stable)
            self._send(transcript=transcript, reading=utterance.text(hypothesis.text))
