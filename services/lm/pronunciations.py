"""Every tenant's pronunciation memory, as this replica last copied it from Redis."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from functools import partial

from prometheus_client import Gauge

from antiphon.pronunciation.corrector import Corrector
from antiphon.pronunciation.memory import Memory, Pattern
from antiphon.pronunciation.replica import Replica
from antiphon.pronunciation.store import Store
from antiphon.v1.lm_pb2 import GenerateConfig
from antiphon.v1.pronunciation_pb2 import PronunciationEntry
from antiphon.voice.folder import Voice

_FIRST_COPY_SECONDS = 10

_ENTRIES = Gauge("antiphon_pronunciations", "Entries in this replica's memory, of all tenants")


class Pronunciations:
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

    def corrector(self, config: GenerateConfig, voice: Voice) -> Corrector | None:
        if config.HasField("preview"):
            return Corrector(Memory([Pattern.of(config.preview)]), voice)
        tenant = config.context.tenant or "default"
        if not (self._replica and (memory := self._memories.get(tenant))):
            return None
        return Corrector(memory, voice, partial(self._replica.note_use, tenant))
