"""Every tenant's pronunciation memory, as this replica last copied it from Redis."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial

from prometheus_client import Gauge

from ..core.settings import DEFAULT_TENANT
from ..v1.pronunciation_pb2 import PronunciationEntry
from ..voice.folder import VoiceFolder
from .corrector import Corrector
from .memory import Memory, Pattern
from .replica import Replica
from .store import Store

_FIRST_COPY_SECONDS = 10

_ENTRIES = Gauge("antiphon_pronunciations", "Entries in this replica's memory, of all tenants")


class Memories:
    def __init__(self, redis: str | None) -> None:
        self._patterns: defaultdict[str, dict[str, Pattern]] = defaultdict(dict)
        self._memories: dict[str, Memory] = {}
        self._replica = Replica(Store(redis), self._update) if redis else None

    async def first_copy(self) -> None:
        if self._replica:
            await asyncio.to_thread(self._replica.tried.wait, _FIRST_COPY_SECONDS)

    def _update(self, tenant: str, changes: Mapping[str, PronunciationEntry | None]) -> None:
        patterns = self._patterns[tenant]
        for name, entry in changes.items():
            if entry:
                patterns[name] = Pattern.of(entry)
            else:
                patterns.pop(name, None)
        self._memories[tenant] = Memory(patterns.values())
        _ENTRIES.set(sum(map(len, self._patterns.values())))

    def tenants_corrector(
        self,
        tenant: str,
        voice: VoiceFolder | None,
        english: bool = True,
        own: Sequence[PronunciationEntry] = (),
    ) -> Corrector | None:
        """`own` are one call's. None if nothing has been taught."""
        tenant = tenant or DEFAULT_TENANT
        memory = self._memories.get(tenant)
        if own:
            memory = Memory(map(Pattern.of, own), under=memory)
        if not (memory and self._replica):
            return Corrector(memory, voice, english=english) if memory else None
        return Corrector(memory, voice, partial(self._replica.note_use, tenant), english)
