"""The models that all streams share, and the threads that run them."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from antiphon import samples
from antiphon.audio.files import read_audio
from antiphon.core.arrays import Floats
from antiphon.core.settings import Settings
from antiphon.models.onnx_runtime import batch_size
from antiphon.models.store import converted
from antiphon.recognition.dictation.decoder import Dictation
from antiphon.recognition.dictation.head import DictationHead
from antiphon.recognition.end_of_turn.prosody import Prosody
from antiphon.recognition.end_of_turn.words import TurnWords
from antiphon.recognition.vad.silero import load_vad
from antiphon.recognition.whisper.biasing import PhraseTrie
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
        self._calls = 0
        self._batch = batch_size(settings.batch, settings.device)
        self._jobs = {self._worker: 0}  # that each urgent worker has
        if self._batch == 1:  # steps share a run only on one worker
            self._jobs[BatchWorker()] = 0

    async def load(self) -> None:
        self.whisper, self.partial_whisper = await asyncio.gather(
            self._worker.run(partial(self._load_whisper, self._settings.asr.threads)),
            self.partial_worker.run(partial(self._load_whisper, 1)),
        )
        await self._worker.run(self._load_small_models)

    def _load_whisper(self, threads: int) -> Whisper:
        asr = self._settings.asr
        sample = read_audio(samples.QUESTION)
        folder = converted("whisper", asr.model)
        whisper = Whisper(folder, sample, asr.language, threads, self._settings.device, self._batch)
        whisper.check_languages(asr.language, asr.languages)
        whisper.transcribe(sample, whisper.prompt(asr.vocabulary), language="en")
        return whisper

    def _load_small_models(self) -> None:
        self.vad = load_vad()
        self.words = TurnWords()
        self._prosody = Prosody()
        self._prosody(read_audio(samples.QUESTION))
        head = DictationHead()
        fits = head.whisper == self.whisper.fingerprint
        self.dictation = Dictation(self.whisper, head) if fits else None

    @contextlib.contextmanager
    def serving(self, is_call: bool) -> Iterator[None]:
        self._calls += is_call
        try:
            yield
        finally:
            self._calls -= is_call

    async def run(
        self, job_for: Callable[[Whisper], Callable[[], Result]], is_call: bool, early: bool = False
    ) -> Result:
        """A pass over a file takes seconds, so while there are calls it gets the CPU left over.

        An `early` pass is one that a crowd goes without.
        """
        if self._calls and not is_call:
            return await self._spare_worker.run(job_for(self.partial_whisper))
        whisper = self.whisper
        worker = self._worker
        if self.is_crowded():  # a pass's second thread would mostly spin, waiting for its first
            whisper = self.partial_whisper
            worker = min(self._jobs, key=self._jobs.__getitem__)
        self._jobs[worker] += 1
        try:
            return await worker.run(job_for(whisper), sheddable=early or not is_call)
        finally:
            self._jobs[worker] -= 1

    async def phrase_trie(self, phrases: Sequence[str]) -> PhraseTrie | None:
        """A long list would hold up the loop, or other calls' passes on a model thread."""
        return await asyncio.to_thread(self.whisper.phrase_trie, phrases) if phrases else None

    async def sounds_finished(self, audio: Floats) -> float:
        """Log odds."""
        return await self._prosody_worker.run(partial(self._prosody, audio))

    def has_time(self) -> bool:
        return not any(self._jobs.values())

    def is_crowded(self) -> bool:
        if self._calls == _FEW_CALLS:  # only on a busy machine, where one thread is the faster
            return LOAD.read() > _CROWDED_LOAD
        return self._calls > _FEW_CALLS and LOAD.read() + SHEDDABLE_LOAD.read() > _CROWDED_LOAD
