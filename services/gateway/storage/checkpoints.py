"""Keeps one stream's call saved. A store that fails never holds the call up for long.

What is saved is sealed with the resume token, which only the client keeps.
"""

import asyncio
import copy
import math
import secrets

from antiphon.core.errors import InvalidInputError, UnavailableError
from antiphon.runtime.sealing import Seal, is_sealed
from antiphon.v1.saved_call_pb2 import SavedCall
from antiphon.v1.tools_pb2 import ToolUse

from ..clock import Clock
from .store import CallStore, call_key

FORMAT_VERSION = 1
_RENEW_SECONDS = 2.0  # also how soon a stream learns that another has resumed its call


class Checkpoints:
    def __init__(
        self, store: CallStore, tenant: str, token: str, expiry_s: float, clock: Clock
    ) -> None:
        self.token = token
        self.key = call_key(tenant, token)
        self.taken_over = False
        self.failing = False
        self._store = store
        self._seal = Seal(token.encode(), "saved call")
        self._owner = secrets.token_hex(8)
        self._renew_s = min(_RENEW_SECONDS, expiry_s / 3)
        self._clock = clock
        self._last = SavedCall()  # without its usage, which is always changing
        self._saved_at = -math.inf
        self._one_at_a_time = asyncio.Lock()

    async def read(self) -> SavedCall | None:
        return self._call_in(await self._store.read(self.key))

    async def take(self) -> SavedCall | None:
        return self._call_in(await self._store.take(self.key, self._owner))

    async def save(self, call: SavedCall, outcomes: list[ToolUse], last: bool = False) -> None:
        """Takes from `outcomes` those that it has saved."""
        state = copy.copy(call)
        state.ClearField("usage")
        async with self._one_at_a_time:
            due = last or self._clock() >= self._saved_at + self._renew_s
            if state == self._last and not (outcomes or due):
                return
            sealed = self._seal.close(call.SerializeToString())
            saving = [self._seal.close(use.SerializeToString()) for use in outcomes]
            try:
                self.taken_over |= not await self._store.save(self.key, self._owner, sealed, saving)
            except UnavailableError:
                self.failing = True
                return
            del outcomes[: len(saving)]
            self.failing = False
            self._last = state
            self._saved_at = self._clock()

    async def outcomes(self) -> list[ToolUse]:
        try:
            found = await self._store.outcomes(self.key)
        except UnavailableError:
            return []
        return [ToolUse.FromString(self._opened(outcome)) for outcome in found]

    def _call_in(self, found: bytes | None) -> SavedCall | None:
        return SavedCall.FromString(self._opened(found)) if found else None

    def _opened(self, value: bytes) -> bytes:
        plain = self._seal.open(value) if is_sealed(value) else value  # 0.1 sealed nothing
        if plain is None:
            raise InvalidInputError("the saved call is damaged, or is from a later release")
        return plain
