"""Whom the cloning model is to sound like: one of the tenant's clones, or a shipped voice."""

import asyncio
import logging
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

log = logging.getLogger(__name__)


class Prompts:
    def __init__(self, settings: Settings) -> None:
        self._voice = voice = settings.voice
        self._store = CloneStore(settings.redis, _REDIS_SECONDS) if settings.redis else None
        self._stock = {name: read_voice(stock_file(name)).prompt for name in STOCK_VOICES}
        self._usual = self._stock.get(voice.default) or self._stock[STOCK_VOICES[0]]
        self._warned: set[str] = set()  # tenants for whom a stock voice stands in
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

    async def _default_clone(self, tenant: str) -> bytes:
        """Every call that names no voice needs it, so a stock voice stands in."""
        name = self._voice.default_clone
        cause = "it is not a cloned voice" if self._voice.cloning else "cloning is off"
        try:
            if voice := await self._clone(tenant, name):
                self._warned.discard(tenant)
                return voice.prompt
        except (InvalidInputError, UnavailableError) as error:
            cause = str(error)
        if tenant not in self._warned:
            self._warned.add(tenant)
            log.warning(
                "a stock voice stands in for voice.default_clone %r of tenant %s: %s",
                name,
                tenant,
                cause,
            )
        return self._usual

    async def of(self, config: GenerateConfig) -> bytes:
        name = config.options.voice
        tenant = config.context.tenant or DEFAULT_TENANT
        if not name:
            return self._usual
        if name in self._small and name in self._stock:
            return self._stock[name]
        if name in self._small or name in self._small_names:
            raise InvalidInputError(
                f"voice {Path(name).name} cannot speak language {config.options.language!r}; "
                "clone it from a recording, or name no voice"
            )
        if name == self._voice.default_clone:
            return await self._default_clone(tenant)
        if voice := await self._clone(tenant, name):
            return voice.prompt
        clones = "it is not a cloned voice" if self._voice.cloning else "cloning is off"
        raise InvalidInputError(
            f"voice {name[:80]!r} is not loaded; the server has {', '.join(self._small_names)}, "
            f"and {clones}"
        )
