"""The models that all streams share, and the threads that run them."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from antiphon import samples
from antiphon.audio.files import read_audio
from antiphon.core.arrays import Floats
from antiphon.core.settings import Settings
from antiphon.models.onnx_runtime import batch_size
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
from antiphon.runtime.batching import BatchWorker
from antiphon.runtime.load import LOAD, SHEDDABLE_LOAD
from antiphon.runtime.worker import SPARE_TIME_NICENESS, Worker

from .engines import CircuitBreaker

Result = TypeVar("Result")

_PARTIAL_NICENESS = 15
_PROSODY_NICENESS = 5  # a reply is being drafted meanwhile, which takes longer
_FEW_CALLS = 2
_CROWDED_LOAD = 0.12  # twice what a lone caller makes on a CPU


class Models:
    def __init__(self, settings: Settings, engine: CircuitBreaker | None) -> None:
        self.engine = engine
        # Nobody waits for a partial, so partials get one thread and only the CPU that is left over.
        self.partial_worker = BatchWorker(_PARTIAL_NICENESS)
        self._worker = BatchWorker()
        self._spare_worker = BatchWorker(SPARE_TIME_NICENESS)
        self._prosody_worker = Worker(_PROSODY_NICENESS)
        self._settings = settings
        self._all_threads: dict[str, Whisper] = {}  # by name
        self._one_thread: dict[str, Whisper] = {}
        self._calls = 0
        self._batch = batch_size(settings.batch, settings.device)
        self._jobs = {self._worker: 0}  # that each urgent worker has
        if self._batch == 1:  # steps share a run only on one worker
            self._jobs[BatchWorker()] = 0

    async def load(self) -> None:
        asr = self._settings.asr
        for name in dict.fromkeys([asr.model, asr.model_for("en")]):
            is_usual = name == asr.model_for(asr.language)
            self._one_thread[name] = await self.partial_worker.run(partial(self._open, name, 1))
            self._all_threads[name] = self._one_thread[name]
            if is_usual and asr.threads > 1:  # each is a copy of the weights
                self._all_threads[name] = await self._worker.run(
                    partial(self._open, name, asr.threads)
                )
        self.whisper(asr.language).check_languages(asr.language, asr.languages)
        await self._worker.run(self._load_small_models)

    def whisper(self, language: str, one_thread: bool = False) -> Whisper:
        """`language` is a tag, or "auto"."""
        return (self._one_thread if one_thread else self._all_threads)[
            self._settings.asr.model_for(language)
        ]

    def dictation(self, whisper: Whisper) -> dict[str, Dictation]:
        """By language. It is empty for a Whisper that the head cannot read."""
        codes = LANGUAGES if whisper.fingerprint in self._head.whispers else ()
        return {code: Dictation(whisper, self._head, self._names, code) for code in codes}

    def _open(self, name: str, threads: int) -> Whisper:
        sample = read_audio(samples.QUESTION)
        folder = converted("whisper", name)
        whisper = Whisper(folder, sample, "en", threads, self._settings.device, self._batch)
        whisper.transcribe(sample, whisper.prompt(self._settings.asr.vocabulary))
        return whisper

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

    async def run(
        self,
        language: str,
        job_for: Callable[[Whisper], Callable[[], Result]],
        is_call: bool,
        early: bool = False,
    ) -> Result:
        """A pass over a file takes seconds, so while there are calls it gets the CPU left over.

        An `early` pass is one that a crowd goes without.
        """
        if self._calls and not is_call:
            return await self._spare_worker.run(job_for(self.whisper(language, one_thread=True)))
        whisper = self.whisper(language)
        worker = self._worker
        if self.is_crowded():  # a pass's second thread would mostly spin, waiting for its first
            whisper = self.whisper(language, one_thread=True)
            worker = min(self._jobs, key=self._jobs.__getitem__)
        self._jobs[worker] += 1
        try:
            return await worker.run(job_for(whisper), sheddable=early or not is_call)
        finally:
            self._jobs[worker] -= 1

    async def sounds_finished(self, audio: Floats) -> float:
        """Log odds."""
        return await self._prosody_worker.run(partial(self._prosody, audio))

    def has_time(self) -> bool:
        return not any(self._jobs.values())

    def is_crowded(self) -> bool:
        if self._calls == _FEW_CALLS:  # only on a busy machine, where one thread is the faster
            return LOAD.read() > _CROWDED_LOAD
        return self._calls > _FEW_CALLS and LOAD.read() + SHEDDABLE_LOAD.read() > _CROWDED_LOAD
