"""Has each loaded voice learn the recordings that it has not heard, whenever no user is waiting."""

import asyncio
import contextlib
import logging
from collections.abc import Iterator, Mapping, Sequence

from antiphon.core.errors import AntiphonError, InvalidInputError
from antiphon.pronunciation.replica import Replica
from antiphon.pronunciation.store import Store
from antiphon.v1.pronunciation_pb2 import Perturbation, PronunciationEntry
from antiphon.voice.folder import VoiceFolder

from .learner_thread import LearnerThread
from .task import Task

_CLAIM_SECONDS = 60  # a dead replica's claim on a lesson lasts no longer
_QUIET_SECONDS = 2  # after a user's lesson, since another often follows
_RETRY_SECONDS = 15

log = logging.getLogger(__name__)


class Backlog:
    def __init__(self, store: Store, learner: LearnerThread, voices: Sequence[VoiceFolder]) -> None:
        self._store = store
        self._learner = learner
        self._voices = voices
        self._loop = asyncio.get_running_loop()
        self._lessons = 0
        self._owed: dict[tuple[str, str], None] = {}  # (tenant, entry id), oldest first
        self._task: asyncio.Task[None] | None = None
        self._replica = Replica(store, self._changed)

    def stop(self) -> None:
        self._replica.stop()
        self._lessons += 1
        if self._task:
            self._task.cancel()

    @contextlib.contextmanager
    def set_aside(self) -> Iterator[None]:
        """For a user's lesson, which goes first."""
        self._lessons += 1
        if self._task:
            self._task.cancel()
        self._task = None
        try:
            yield
        finally:
            self._lessons -= 1
            self._add([])

    def _lacking(self, entry: PronunciationEntry | None) -> list[VoiceFolder]:
        if not (entry and entry.lesson.HasField("recording")):
            return []
        return [voice for voice in self._voices if voice.fingerprint not in entry.voices]

    def _changed(self, tenant: str, changes: Mapping[str, PronunciationEntry | None]) -> None:
        owed = [(tenant, name) for name, entry in changes.items() if self._lacking(entry)]
        self._loop.call_soon_threadsafe(self._add, owed)

    def _add(self, owed: list[tuple[str, str]]) -> None:
        self._owed |= dict.fromkeys(owed)
        if self._owed and not self._lessons and (not self._task or self._task.done()):
            self._task = asyncio.create_task(self._work())

    async def _work(self) -> None:
        await asyncio.sleep(_QUIET_SECONDS)
        while self._owed:
            for task in list(self._owed):
                try:
                    if await self._relearn(*task):
                        del self._owed[task]
                except AntiphonError as error:
                    log.warning("a voice cannot learn its pronunciations yet: %s", error)
                    break
            if self._owed:
                await asyncio.sleep(_RETRY_SECONDS)

    async def _relearn(self, tenant: str, name: str) -> bool:
        """False if another replica is at it."""
        store = self._store
        while True:
            entry = (await asyncio.to_thread(store.get, tenant, [name], whole=True)).get(name)
            if not (entry and (voices := self._lacking(entry))):
                return True
            task = f"{name}:{voices[0].fingerprint}"
            if not await asyncio.to_thread(store.claim, tenant, task, _CLAIM_SECONDS):
                return False
            try:
                try:
                    settled = Task(entry.lesson, voices[0], phonemes=entry.phonemes)
                    learned = (await self._learner.study(settled)).perturbation
                except InvalidInputError:  # an earlier recogniser took it; its phonemes still serve
                    learned = Perturbation(phonemes=entry.phonemes)
                await asyncio.to_thread(
                    store.add_voice, tenant, entry, voices[0].fingerprint, learned
                )
            finally:
                await asyncio.shield(asyncio.to_thread(store.release, tenant, task))
