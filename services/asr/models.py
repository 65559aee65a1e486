"""The models that all streams share, and the threads that run them."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from antiphon import samples
from antiphon.audio.files import read_audio
from antiphon.core.settings import Settings
from antiphon.models.onnx_runtime import batch_size
from antiphon.models.store import converted
from antiphon.recognition.dictation import Dictation
from antiphon.recognition.dictation_head import DictationHead
from antiphon.recognition.prosody import Prosody
from antiphon.recognition.turn_words import TurnWords
from antiphon.recognition.vad import load_vad
from antiphon.recognition.whisper import Whisper
from antiphon.runtime.batching import BatchWorker
from antiphon.runtime.worker import SPARE_TIME_NICENESS

from .engines import GuardedEngine

Result = TypeVar("Result")

_PARTIAL_NICENESS = 15


class Models:
    def __init__(self, settings: Settings, engine: GuardedEngine | None) -> None:
        self.engine = engine
        # Nobody waits for a partial, so partials get one thread and only the CPU that is left over.
        self.partial_worker = BatchWorker(_PARTIAL_NICENESS)
        self._worker = BatchWorker()
        self._spare_worker = BatchWorker(SPARE_TIME_NICENESS)
        self._settings = settings
        self._calls = 0
        self._jobs = 0  # that `_worker` has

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
        device = self._settings.device
        batch = batch_size(self._settings.batch, device)
        whisper = Whisper(folder, sample, asr.language, threads, device, batch)
        whisper.check_languages(asr.language, asr.languages)
        whisper.transcribe(sample, whisper.prompt(asr.vocabulary), language="en")
        return whisper

    def _load_small_models(self) -> None:
        self.vad = load_vad()
        self.words = TurnWords()
        self.prosody = Prosody(self._settings.asr.threads)
        self.prosody(read_audio(samples.QUESTION))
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

    async def read(
        self, job_for: Callable[[Whisper], Callable[[], Result]], is_call: bool
    ) -> Result:
        """A file's reading takes seconds, so while there are calls it gets the CPU left over."""
        if self._calls and not is_call:
            return await self._spare_worker.run(job_for(self.partial_whisper))
        return await self.urgently(job_for(self.whisper))

    def has_time(self) -> bool:
        return not self._jobs

    async def urgently(self, job: Callable[[], Result]) -> Result:
        self._jobs += 1
        try:
            return await self._worker.run(job)
        finally:
            self._jobs -= 1
