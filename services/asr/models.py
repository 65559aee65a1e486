"""The models that all streams share, and the threads that run them."""

import contextlib
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from antiphon import samples
from antiphon.audio.files import read_audio
from antiphon.core.arrays import Floats
from antiphon.core.settings import Settings
from antiphon.models.store import converted
from antiphon.recognition.dictation.addresses import known_words
from antiphon.recognition.dictation.decoder import Dictation
from antiphon.recognition.dictation.head import DictationHead
from antiphon.recognition.dictation.name_prior import NamePrior
from antiphon.recognition.dictation.symbols import LANGUAGES
from antiphon.recognition.end_of_turn.prosody import Prosody
from antiphon.recognition.end_of_turn.words import TurnWords
from antiphon.recognition.vad.silero import load_vad
from antiphon.recognition.vad.voices import SpeakerEncoder
from antiphon.recognition.whisper.model import Whisper
from antiphon.runtime.load import usable_cores
from antiphon.runtime.worker import SPARE_TIME_NICENESS, Worker

from .allowance import Allowance
from .engines import CircuitBreaker

Result = TypeVar("Result")
JobFor = Callable[[Whisper], Callable[[], Result]]

_PARTIAL_NICENESS = 15
_PROSODY_NICENESS = 5  # a reply is being drafted meanwhile, which takes longer
_TIMED_PASSES = 3
_PASSES_A_CALL = 1.5  # a second: the whole mesh's work for a call, and room for its bursts
_MOST_CORES = 4  # one gateway and one asr service keep no more busy
_AHEAD_SHARE = 0.15  # of the cores, for partials and early passes


class Models:
    def __init__(self, settings: Settings, engine: CircuitBreaker | None) -> None:
        self.engine = engine
        self._cores = min(usable_cores(), _MOST_CORES)
        self.allowance = Allowance(_AHEAD_SHARE * self._cores)
        # Nobody waits for a partial, so partials get one thread and only the CPU that is left over.
        self._partial_worker = Worker(_PARTIAL_NICENESS)
        self._worker = Worker()
        self._spare_worker = Worker(SPARE_TIME_NICENESS)
        self._prosody_worker = Worker(_PROSODY_NICENESS)
        self._settings = settings
        self._whispers: dict[tuple[str, int], Whisper] = {}  # by name and threads
        self._calls = 0
        self._jobs = {self._worker: 0, Worker(): 0}  # that each urgent worker has

    async def load(self) -> None:
        asr = self._settings.asr
        for name in dict.fromkeys([asr.model, asr.model_for("en")]):  # a call may choose either
            self._whispers[name, 1] = await self._partial_worker.run(partial(self._open, name, 1))
        if asr.threads > 1:  # a copy of the weights, so only of the usual one
            usual = asr.model_for(asr.language), asr.threads
            self._whispers[usual] = await self._worker.run(partial(self._open, *usual))
        self.whisper(asr.language).check_languages(asr.language, asr.languages)
        await self._worker.run(self._load_small_models)

    def whisper(self, language: str, one_thread: bool = False) -> Whisper:
        """`language` is a tag, or "auto"."""
        name = self._settings.asr.model_for(language)
        threads = 1 if one_thread else self._settings.asr.threads
        return self._whispers.get((name, threads)) or self._whispers[name, 1]

    def dictation(self, whisper: Whisper) -> dict[str, Dictation]:
        """By language. It is empty for a Whisper that the head cannot read."""
        codes = LANGUAGES if whisper.fingerprint in self._head.whispers else ()
        return {code: Dictation(whisper, self._head, self._names, code) for code in codes}

    def _open(self, name: str, threads: int) -> Whisper:
        sample = read_audio(samples.QUESTION)
        folder = converted("whisper", name)
        whisper = Whisper(folder, sample, "en", threads, self._settings.device)
        whisper.transcribe(sample, whisper.prompt(self._settings.asr.vocabulary))
        return whisper

    async def capacity(self) -> float:
        """In calls. It goes by CPU time, which the other services' loading hardly changes."""
        whisper = self.whisper(self._settings.asr.language, one_thread=True)
        sample = read_audio(samples.QUESTION)

        def pass_seconds() -> float:
            began = time.thread_time()
            whisper.transcribe(sample)
            return time.thread_time() - began

        fastest = min([await self._worker.run(pass_seconds) for _ in range(_TIMED_PASSES)])
        return self._cores / (_PASSES_A_CALL * fastest)

    def _load_small_models(self) -> None:
        self.vad = load_vad()
        self.words = TurnWords()
        self.speakers = SpeakerEncoder()
        self._prosody = Prosody()
        self._prosody(read_audio(samples.QUESTION))
        self._head = DictationHead()
        self._names = NamePrior()
        known_words("en")  # now, and not on the way to a reply

    @contextlib.contextmanager
    def serving(self, is_call: bool) -> Iterator[None]:
        self._calls += is_call
        try:
            yield
        finally:
            self._calls -= is_call

    async def run(self, language: str, job_for: JobFor[Result], is_call: bool) -> Result:
        """A pass over a file takes seconds, so while there are calls it gets the CPU left over."""
        if self._calls and not is_call:
            return await self._spare_worker.run(job_for(self.whisper(language, one_thread=True)))
        return await self._run_at_once(language, job_for, sheddable=not is_call)

    async def run_early(self, language: str, job_for: JobFor[Result]) -> Result:
        return await self._run_at_once(language, self._charged(job_for), sheddable=True)

    async def run_partial(self, language: str, job_for: JobFor[Result]) -> Result:
        whisper = self.whisper(language, one_thread=True)
        return await self._partial_worker.run(self._charged(job_for)(whisper))

    def _charged(self, job_for: JobFor[Result]) -> JobFor[Result]:
        return lambda whisper: self.allowance.spending()(job_for(whisper))

    async def _run_at_once(self, language: str, job_for: JobFor[Result], sheddable: bool) -> Result:
        # On busy cores a pass's second thread would mostly spin, waiting for its first.
        is_alone = self.has_time() and not self.is_crowded
        whisper = self.whisper(language, one_thread=not is_alone)
        worker = min(self._jobs, key=self._jobs.__getitem__)
        self._jobs[worker] += 1
        try:
            return await worker.run(job_for(whisper), sheddable=sheddable)
        finally:
            self._jobs[worker] -= 1

    async def sounds_finished(self, audio: Floats) -> float:
        """Log odds."""
        return await self._prosody_worker.run(partial(self._prosody, audio))

    @property
    def is_crowded(self) -> bool:
        """Then only the passes ahead of a pause that save the most for their cost are run."""
        return self._calls > self._cores

    def has_time(self) -> bool:
        return not any(self._jobs.values())
