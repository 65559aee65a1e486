"""Follows one stream's utterances: when each starts, pauses and ends.

    audio -> SpeechDetector -> Recognizer -> EventWriter -> responses
                                |- UtteranceBuffer  the open utterance's audio and text
                                |- Transcriber      audio to a hypothesis
                                |- Waits            how much silence ends the utterance
                                |- Pace             how long this caller pauses
                                |- Partials         hypotheses during speech
                                '- TurnDrafts       words that a reply can start from

Pauses and finals are decided on the audio clock, so they do not depend on packet sizes or load.
"""

import asyncio
import math
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from antiphon.core.arrays import Floats
from antiphon.core.asr_settings import AsrSettings
from antiphon.recognition.vad.bystanders import Stretch
from antiphon.recognition.vad.silero import FRAME_MS, PAUSE_FRAMES, SPEECH, is_speech
from antiphon.recognition.whisper.word_times import TimedWord
from antiphon.v1.asr_pb2 import RecognizeConfig, RecognizeResponse

from .detector import SpeechDetector
from .drafts import TurnDrafts
from .endpointing import Waits
from .events import EventWriter
from .pace import Pace
from .partials import Partials
from .transcriber import Transcriber
from .utterance import UtteranceBuffer

_ONSET_FRAMES = 2  # a click is shorter
_PRE_ROLL_FRAMES = 16  # kept from before the onset, since the VAD fires late on a soft start
_MURMUR_FRAMES = 25  # the longest "mm-hmm", with the VAD's lag


@dataclass
class _Pause:
    """What is known of an utterance that has paused. It is dropped if speech resumes."""

    text: str
    words: list[TimedWord]
    draft_after_ms: float
    wait_ms: float | None = None  # once the sound has been judged
    second_pass: asyncio.Task[None] | None = None


class Recognizer:
    def __init__(
        self,
        config: RecognizeConfig,
        settings: AsrSettings,
        detector: SpeechDetector,
        transcriber: Transcriber,
        waits: Waits,
        emit: Callable[[RecognizeResponse], None],
    ) -> None:
        self._conversation = config.conversation
        self._word_times = config.options.word_times and not config.conversation
        self._push_to_talk = config.options.push_to_talk
        self._detector = detector
        self._transcriber = transcriber
        self._waits = waits
        self._pace = Pace()
        self._events = EventWriter(emit, detector)
        interval_ms = settings.partial_interval_ms
        self._partials = Partials(transcriber, self._events, interval_ms, config.eager)
        self._drafts = TurnDrafts(transcriber, self._partials, self._events, detector.dips, waits)
        self._pre_roll: deque[tuple[Floats, float]] = deque(maxlen=_PRE_ROLL_FRAMES + _ONSET_FRAMES)
        self._voiced_frames = 0  # in a row
        self._utterances = 0
        self._last_speech_end = 0
        self._sustained_at = math.inf  # the position at which speech is longer than a murmur
        self._utterance: UtteranceBuffer | None = None
        self._paused: _Pause | None = None

    def reconfigure(self, waits: Waits, push_to_talk: bool) -> None:
        self._waits = self._drafts.waits = waits
        self._push_to_talk = push_to_talk

    async def push(self, samples: Floats, caught_up: bool) -> None:
        """`caught_up` says that no more audio is waiting, so there is time to work ahead."""
        for frame, score, judged in self._detector.push(samples, gated=not self._push_to_talk):
            if not self._detector.dips.low:
                self._drafts.abandon_early()
            self._voiced_frames = self._voiced_frames + 1 if score >= SPEECH else 0
            if self._utterance:
                await self._extend(self._utterance, frame, score)
            else:
                self._await_onset(frame, score)
            if judged:
                self._take_quiet_speech(judged)
        if caught_up and self._utterance:
            await self._work_ahead(self._utterance)

    async def commit(self) -> None:
        """Ends the open utterance now."""
        await self.push(self._detector.pad(), caught_up=False)
        if judged := self._detector.judge_now():
            self._take_quiet_speech(judged)
        if self._utterance:
            await self._finish(self._utterance)

    def cut_in_on(self, times: int) -> None:
        """So far in the call. The news can come after the next pause has been judged."""
        if self._pace.cut_in_on(times) and self._utterance:
            self._utterance.least_wait_ms = self._pace.least_ms
            if self._paused:
                self._paused.wait_ms = None

    def mark(self, number: int) -> None:
        self._events.mark(number)

    def close(self) -> None:
        self._abandon_passes()
        self._drop_pause()

    def _await_onset(self, frame: Floats, score: float) -> None:
        self._pre_roll.append((frame, score))
        if self._voiced_frames >= _ONSET_FRAMES:
            position = self._detector.position
            self._open(position - _ONSET_FRAMES, position, self._pre_roll)

    def _take_quiet_speech(self, stretch: Stretch) -> None:
        if not stretch.is_callers:
            self._events.ignored(stretch.start, stretch.end)
        elif self._utterance:
            self._utterance.speech_end = max(self._utterance.speech_end, stretch.end)
            self._speech_started(self._utterance, stretch.start)
        else:
            self._open(stretch.start, stretch.end, stretch.frames)

    def _open(self, start: int, end: int, frames: Iterable[tuple[Floats, float]]) -> None:
        """`frames` end at the present, and the speech in them is from `start` to `end`."""
        self._utterances += 1
        language = self._transcriber.language
        position = self._detector.position
        self._utterance = UtteranceBuffer(self._utterances, start, position, frames, language)
        self._utterance.speech_end = end
        self._utterance.least_wait_ms = self._pace.least_ms
        self._sustained_at = start + _MURMUR_FRAMES
        self._pre_roll.clear()
        self._pace.utterance_started((start - self._last_speech_end) * FRAME_MS)
        self._detector.set_in_turn(True)
        self._speech_started(self._utterance, start)

    def _speech_started(self, utterance: UtteranceBuffer, start: int) -> None:
        self._drop_pause()
        self._drafts.sent = False
        self._partials.last_position = start
        self._transcriber.speech_started(utterance.number)
        self._events.speech_started(utterance)

    async def _extend(self, utterance: UtteranceBuffer, frame: Floats, score: float) -> None:
        utterance.append(frame, score)
        silent = self._silent_frames(utterance)
        if is_speech(score, silent):
            utterance.hesitation_ms = max(utterance.hesitation_ms, (silent - 1) * FRAME_MS)
            utterance.speech_end = self._detector.position
            if self._paused or self._drafts.is_overtaken:
                self._speech_started(utterance, utterance.speech_end - 1)
            if silent > PAUSE_FRAMES:
                self._sustained_at = utterance.speech_end + _MURMUR_FRAMES
            elif self._conversation and utterance.speech_end >= self._sustained_at:
                self._sustained_at = math.inf
                self._events.sustained()
        elif silent >= PAUSE_FRAMES and not self._push_to_talk:
            silence_ms = silent * FRAME_MS
            could_end = silence_ms >= self._waits.shortest_ms  # until then, no words are needed
            if could_end and silence_ms >= await self._judge(utterance):
                await self._finish(utterance)
                return
        if cut := utterance.due_cut():
            await self._close_segment(utterance, cut)

    async def _work_ahead(self, utterance: UtteranceBuffer) -> None:
        self._drafts.send_early(utterance)
        silent = self._silent_frames(utterance)
        if silent >= PAUSE_FRAMES:
            await self._judge(utterance)
        elif self._detector.dips.low and silent < PAUSE_FRAMES - 1:
            self._drafts.start_early(utterance, self._detector.position)
        elif not silent:
            self._partials.start_if_due(utterance, self._detector.position)

    async def _pause(self, utterance: UtteranceBuffer) -> _Pause:
        """The first call in a silence transcribes the utterance and reports the pause."""
        if self._paused is None:
            await self._drafts.finish_early()  # its words come first, and make this pass quick
            self._abandon_passes()
            text = utterance.text(await self._first_pass(utterance, self._detector.position))
            draft_after_ms = self._drafts.due_after_ms(utterance, text)
            self._paused = _Pause(text, utterance.words(), draft_after_ms)
            self._drafts.sent = False
            self._events.pause(utterance, text)
        return self._paused

    async def _judge(self, utterance: UtteranceBuffer) -> float:
        """Sends a draft if one is due, and gives the ms of silence that will end the utterance."""
        pause = await self._pause(utterance)
        silence_ms = self._silent_frames(utterance) * FRAME_MS
        if self._conversation and not self._drafts.sent and silence_ms >= pause.draft_after_ms:
            if not self._transcriber.has_second_pass:
                self._drafts.send(utterance, pause.text)
            elif not self._push_to_talk:
                self._revise_pause(utterance, pause)
        if pause.wait_ms is None:
            audio = utterance.speech(self._detector.position)
            so_far = utterance.up_to_pause(pause.text)
            pause.wait_ms = await self._waits.needed_ms(so_far, audio, utterance.language)
        return pause.wait_ms

    def _revise_pause(self, utterance: UtteranceBuffer, pause: _Pause) -> asyncio.Task[None]:
        """Starts the second pass in the background, so that speech can resume and cancel it."""

        async def revise() -> None:
            text = utterance.text(await self._second_pass(utterance, self._detector.position))
            if text != pause.text:
                pause.text = text
                pause.words = utterance.words()
                self._events.pause(utterance, text)
            if self._conversation:
                self._drafts.send(utterance, text)

        pause.second_pass = pause.second_pass or asyncio.create_task(revise())
        return pause.second_pass

    async def _finish(self, utterance: UtteranceBuffer) -> None:
        pause = await self._pause(utterance)
        if self._transcriber.has_second_pass:
            await self._revise_pause(utterance, pause)
        self._transcriber.settled(utterance.hypothesis)
        self._events.final(utterance, pause.text, pause.words if self._word_times else ())
        self._pace.utterance_ended(pause.text, utterance.hesitation_ms)
        self._last_speech_end = utterance.speech_end
        self._detector.set_in_turn(False)
        self._utterance = None
        self._voiced_frames = 0

    async def _close_segment(self, utterance: UtteranceBuffer, cut: int) -> None:
        """Turns the audio before `cut` into text for good, since more would not fit one pass."""
        self._abandon_passes()
        if self._paused and self._transcriber.has_second_pass:  # it needs the audio that will go
            await self._revise_pause(utterance, self._paused)
        text = await self._first_pass(utterance, cut)
        if utterance.has_open_speech():
            text = await self._second_pass(utterance, cut)
            self._transcriber.settled(utterance.hypothesis)
        utterance.settle(cut, text)

    async def _first_pass(self, utterance: UtteranceBuffer, until: int) -> str:
        """Whisper's text for the open segment."""
        if not utterance.has_open_speech():
            return ""
        utterance.hypothesis = await self._transcriber.first_pass(
            utterance.speech(until), utterance.scores(), utterance.earlier
        )
        return utterance.hypothesis.text

    async def _second_pass(self, utterance: UtteranceBuffer, until: int) -> str:
        """The text of `asr.engine`, if there is one."""
        if self._transcriber.has_second_pass and utterance.has_open_speech():
            audio = utterance.speech(until)
            utterance.hypothesis = await self._transcriber.second_pass(audio, utterance.hypothesis)
        return utterance.hypothesis.text

    def _silent_frames(self, utterance: UtteranceBuffer) -> int:
        return self._detector.position - utterance.speech_end

    def _abandon_passes(self) -> None:
        self._partials.abandon()
        self._drafts.abandon_early()

    def _drop_pause(self) -> None:
        if self._paused and self._paused.second_pass:
            self._paused.second_pass.cancel()
        self._paused = None
