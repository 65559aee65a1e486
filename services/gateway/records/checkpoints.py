"""Keeps one stream's call saved. A store that fails never holds the call up for long."""

import asyncio
import copy
import math
import secrets

from antiphon.core.errors import UnavailableError
from antiphon.v1.saved_call_pb2 import SavedCall
from antiphon.v1.tools_pb2 import ToolUse

from ..clock import Clock
from .store import CallStore, call_key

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
        self._owner = secrets.token_hex(8)
        self._renew_s = min(_RENEW_SECONDS, expiry_s / 3)
        self._clock = clock
        self._last = SavedCall()  # without its usage, which is always changing
        self._saved_at = -math.inf
        self._one_at_a_time = asyncio.Lock()

    async def read(self) -> SavedCall | None:
        return await self._store.read(self.key)

    async def take(self) -> SavedCall | None:
        return await self._store.take(self.key, self._owner)

    async def save(self, call: SavedCall, outcomes: list[ToolUse], last: bool = False) -> None:
        """Takes from `outcomes` those that it has saved."""
        state = copy.copy(call)
        state.ClearField("usage")
        async with self._one_at_a_time:
            due = last or self._clock() >= self._saved_at + self._renew_s
            if state == self._last and not (outcomes or due):
                return
            saving = list(outcomes)
            try:
                self.taken_over |= not await self._store.save(self.key, self._owner, call, saving)
            except UnavailableError:
                self.failing = True
                return
            del outcomes[: len(saving)]
            self.failing = False
            self._last = state
            self._saved_at = self._clock()

    async def outcomes(self) -> list[ToolUse]:
        try:
            return await self._store.outcomes(self.key)
        except UnavailableError:
            return []
