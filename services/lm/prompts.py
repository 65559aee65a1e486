"""Whom the cloning model is to sound like: one of the tenant's clones, or a shipped voice."""

import asyncio
from collections import OrderedDict
from pathlib import Path

from antiphon.core.errors import InvalidInputError, UnavailableError
from antiphon.core.settings import DEFAULT_TENANT, Settings
from antiphon.v1.lm_pb2 import GenerateConfig
from antiphon.v1.voices_pb2 import ClonedVoice
from antiphon.voice.cloning.clones import check_voice, is_name, read_voice
from antiphon.voice.cloning.shipped import STOCK_VOICES, stock_file
from antiphon.voice.cloning.store import CloneStore

_REDIS_SECONDS = 0.25  # a reply is waiting
_KEPT = 128  # voices that go on speaking while Redis is away


class Prompts:
    def __init__(self, settings: Settings) -> None:
        self._voice = voice = settings.voice
        self._store = CloneStore(settings.redis, _REDIS_SECONDS) if settings.redis else None
        self._stock = {name: read_voice(stock_file(name)).prompt for name in STOCK_VOICES}
        self._small = {voice.default, *voice.others}
        self._small_names = sorted({Path(name).resolve().name for name in self._small})
        self._lately: OrderedDict[tuple[str, str], ClonedVoice] = OrderedDict()

    async def _clone(self, tenant: str, name: str) -> ClonedVoice | None:
        """Read for each reply, so that a change reaches every replica at once."""
        if not (self._store and self._voice.cloning and is_name(name)):
            return None
        key = tenant, name.casefold()
        try:
            voice = await asyncio.to_thread(self._store.find, tenant, name)
        except UnavailableError:
            if key not in self._lately:
                raise
            return self._lately[key]
        self._lately.pop(key, None)
        if voice:
            check_voice(voice)
            self._lately[key] = voice
            if len(self._lately) > _KEPT:
                self._lately.popitem(last=False)
        return voice

    async def of(self, config: GenerateConfig) -> bytes:
        name = config.options.voice
        if not name:
            return self._stock.get(self._voice.default) or self._stock[STOCK_VOICES[0]]
        if name in self._small and name in self._stock:
            return self._stock[name]
        if name in self._small or name in self._small_names:
            raise InvalidInputError(
                f"voice {Path(name).name} cannot speak language {config.options.language!r}; "
                "clone it from a recording, or name no voice"
            )
        if voice := await self._clone(config.context.tenant or DEFAULT_TENANT, name):
            return voice.prompt
        clones = "it is not a cloned voice" if self._voice.cloning else "cloning is off"
        raise InvalidInputError(
            f"voice {name[:80]!r} is not loaded; the server has {', '.join(self._small_names)}, "
            f"and {clones}"
        )
