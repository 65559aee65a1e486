"""One stream's audio to hypotheses: in which language, with what prompt, and on which thread.

Whisper makes the first pass, which decides when a turn ends. If `asr.engine` names another engine,
that makes a second pass, and drafts and finals have its words.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from onnxruntime import RunOptions

from antiphon.core.arrays import Floats
from antiphon.core.asr_settings import AsrSettings
from antiphon.core.errors import UnavailableError
from antiphon.recognition.end_of_turn.decision import as_expected
from antiphon.recognition.end_of_turn.text import holds_dictation
from antiphon.recognition.engine import Speech
from antiphon.recognition.expectation import Expect, check_listening
from antiphon.recognition.features import RATE
from antiphon.recognition.vad.silero import FRAME, SPEECH
from antiphon.recognition.whisper.language_detection import HeldLanguage
from antiphon.recognition.whisper.languages import (
    AUTO,
    is_subtitle_credit,
    style_prompt,
    whisper_code,
)
from antiphon.recognition.whisper.model import Hypothesis, Whisper
from antiphon.recognition.whisper.word_times import TimedWord
from antiphon.runtime.telemetry import derived_traceparent, span
from antiphon.v1.asr_pb2 import RecognizeConfig
from antiphon.v1.common_pb2 import ListenOptions

from .cue import Cue
from .decoding import DecodeOptions, Earlier, decode
from .models import JobFor, Models
from .skipped import transcribe_fully

_NOTHING = Earlier()
_USUAL_BEAMS = 5  # Whisper's own
_LONGEST_NOISE_SECONDS = 1.5  # with the audio kept from before it
_SHORT_TURN_FRAMES = 6 * RATE // FRAME  # of speech; its reply does not wait for a check for skips
_LONG_PAUSE_FRAMES = 20


def _may_be_skipped(scores: Floats) -> bool:
    """Whisper leaves speech out of a long turn, and can take a long pause for the end."""
    spoken = np.flatnonzero(scores >= SPEECH)
    return len(spoken) >= _SHORT_TURN_FRAMES or np.diff(spoken).max(initial=0) >= _LONG_PAUSE_FRAMES


def _timed_words(whisper: Whisper, audio: Floats, text: str, code: str) -> tuple[TimedWord, ...]:
    return whisper.align(audio, whisper.encode(audio), text, code)


class Transcriber:
    def __init__(
        self, models: Models, settings: AsrSettings, config: RecognizeConfig, cue: Cue
    ) -> None:
        self.has_second_pass = models.engine is not None
        self._utterance_id = 0
        self._models = models
        self._settings = settings
        self._config = config
        self._cue = cue
        self._phrases: tuple[str, ...] = ()
        self._fault = ""  # not yet reported
        self._engine_failing = False
        held = whisper_code(config.held_language)
        self._held = HeldLanguage(held, heard=held in models.whisper(AUTO).languages)
        self._set_options(config.options)

    @property
    def language(self) -> str:
        """The code of the one that the caller is expected to speak."""
        return self._held.code if self._detects else whisper_code(self._tag)

    @property
    def is_over_agent(self) -> bool:
        return self._cue.agent_speaking

    @property
    def _beams(self) -> int:
        if self._config.conversation or self._models.engine:
            return 1
        return self._settings.beams or (_USUAL_BEAMS if self._detects else 1)

    def _set_options(self, options: ListenOptions) -> None:
        tag = options.language or self._settings.language
        candidates = tuple(options.languages) or self._settings.languages
        vocabulary = [*self._settings.vocabulary, *options.vocabulary]
        check_listening(options)
        self._models.whisper(tag).prompt(vocabulary)
        self._models.whisper(tag).check_languages(tag)
        self._models.whisper(AUTO).check_languages("en", candidates)
        self._tag = tag
        self._detects = whisper_code(tag) == AUTO
        self._vocabulary = vocabulary
        self._held = self._held.among(candidates if self._detects else ())

    async def lean_towards(self, phrases: Sequence[str]) -> None:
        self._phrases = tuple(phrases)
        await self._build_trie()

    async def update(self, options: ListenOptions) -> None:
        whisper = self._models.whisper(self._tag)
        self._set_options(options)
        if self._models.whisper(self._tag) is not whisper:  # each has tokens of its own
            await self._build_trie()

    async def _build_trie(self) -> None:
        trie = self._models.whisper(self._tag).phrase_trie
        # A long list would hold up the loop, or other calls' passes on a model thread.
        self._cue.phrases = await asyncio.to_thread(trie, self._phrases) if self._phrases else None

    def speech_started(self, utterance_id: int) -> None:
        self._utterance_id = utterance_id
        if self._models.engine:
            self._models.engine.keep_warm()

    def settled(self, hypothesis: Hypothesis) -> None:
        """Takes the last hypothesis for a segment, which may change the expected language."""
        self._held = self._held.after(hypothesis)

    @property
    def may_run_partial(self) -> bool:
        """Words over the agent decide whether it stops, so they never wait for the allowance."""
        return self.is_over_agent or self._models.allowance.has_some

    @property
    def may_run_early(self) -> bool:
        return self._models.has_time() and self._models.allowance.has_some

    @property
    def is_crowded(self) -> bool:
        return self._models.is_crowded

    def take_fault(self) -> str:
        fault = self._fault
        self._fault = ""
        return fault

    async def partial(self, audio: Floats, earlier: Earlier, stop: RunOptions) -> Hypothesis:
        """With the CPU that is left over."""
        return await self._models.run_partial(self._tag, self._job(audio, earlier, stop))

    async def early(self, audio: Floats, earlier: Earlier, stop: RunOptions) -> Hypothesis:
        """A partial at full speed."""
        return await self._models.run_early(self._tag, self._job(audio, earlier, stop))

    async def first_pass(self, audio: Floats, scores: Floats, earlier: Earlier) -> Hypothesis:
        """`scores` has each frame's probability of speech, and may go on past the audio."""
        scores = scores[: len(audio) // FRAME]
        timed = not self._config.conversation or _may_be_skipped(scores)
        # A file's words are not waited for, and are a little better from the whole of its audio.
        earlier = earlier if self._config.conversation else Earlier(earlier.tokens)
        whole = await self._transcribe(audio, "", earlier, timed)
        # A dictated run is one word, so its pauses would look like skipped speech.
        is_dictation = self._cue.listening_for.kind and holds_dictation(whole.text)
        if is_dictation or not timed:
            return whole
        return await transcribe_fully(self._transcribe, audio, scores, whole)

    async def _transcribe(
        self, audio: Floats, language: str = "", earlier: Earlier = _NOTHING, timed: bool = True
    ) -> Hypothesis:
        with span("asr.transcribe", self._traceparent()) as decoding:
            decoding.set_attribute("audio.seconds", len(audio) / RATE)
            job = self._job(audio, earlier, None, timed, language)
            return await self._models.run(self._tag, job, self._config.conversation)

    def _job(
        self,
        audio: Floats,
        earlier: Earlier,
        stop: RunOptions | None,
        timed: bool = False,
        code: str = "",
    ) -> JobFor[Hypothesis]:
        """For another thread, so it has a copy of the cue. Given a `code`, it detects none."""
        language: str | HeldLanguage = self._tag
        if self._detects:
            language = self._held.tag(code) if code else self._held
        cue = replace(self._cue)
        if code and code != self.language:
            cue.question = ""
        options = DecodeOptions(language, cue, self._vocabulary, self._beams, timed)
        dictation = self._models.dictation
        return lambda whisper: partial(
            decode, whisper, dictation(whisper), options, audio, earlier, stop
        )

    def _traceparent(self) -> str:
        if seed := self._config.trace_seed:
            return derived_traceparent(seed, self._utterance_id)
        return self._config.context.traceparent

    def _engine_prompt(self, code: str) -> str:
        terms = f"{', '.join(self._vocabulary)}." if self._vocabulary else ""
        style = style_prompt(self._held.tag(code) if self._detects else self._tag)
        cue = self._cue.prompt if code == self.language else ""
        return " ".join(filter(None, (terms, style, cue)))

    def _needs_no_engine(self, audio: Floats, local: Hypothesis) -> bool:
        """A cough, in which it would find words, or plainly one of the listed answers."""
        if not local.text:
            return len(audio) < _LONGEST_NOISE_SECONDS * RATE
        return bool(as_expected(local.text, Expect(choices=self._cue.expect.choices)))

    async def second_pass(self, audio: Floats, local: Hypothesis) -> Hypothesis:
        """By the configured engine. If it fails, `local` stands."""
        engine = self._models.engine
        if engine is None or self._needs_no_engine(audio, local):
            return local
        code = local.language or self.language
        try:
            with span("asr.engine", self._traceparent()):
                text = await engine.transcribe(Speech(audio, code, self._engine_prompt(code)))
        except UnavailableError as error:
            if not self._engine_failing:
                self._fault = f"{error}; listening with the local model"
            self._engine_failing = True
            return local
        self._engine_failing = False
        if text == local.text:
            return local
        if is_subtitle_credit(text) or not any(map(str.isalnum, text)):
            text = ""
        words: tuple[TimedWord, ...] = ()
        if self._config.options.word_times and text:
            words = await self._models.run(
                self._tag,
                lambda whisper: partial(_timed_words, whisper, audio, text, code),
                self._config.conversation,
            )
        return replace(local, text=text, words=words, language=code)
