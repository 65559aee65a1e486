"""A session's tokens on the model thread. Each step is one job, so sessions take turns."""

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from antiphon.core.arrays import Floats
from antiphon.runtime.worker import Worker

from .llama import KvCache, Llama
from .prefixes import PrefixCache

Choice = TypeVar("Choice")

_PREFILL_STEP = 32  # tokens a job: bounds how long a cancel, or another session, waits


class ModelContext:
    def __init__(
        self, model: Llama, worker: Worker, prefixes: PrefixCache, tenant: str, capacity: int
    ) -> None:
        self.capacity = capacity
        self.tool_list: tuple[int, ...] = ()  # the start of the prompt that other calls share
        self._worker = worker
        self._prefixes = prefixes
        self._tenant = tenant
        self._cache = KvCache(model, capacity)

    def has(self, tokens: Sequence[int]) -> bool:
        return self._cache.shared(tokens) == len(tokens)

    def _step(self, tokens: Sequence[int], tool_list: tuple[int, ...]) -> Floats | None:
        """Compute a little more of `tokens`; return the last state once all are in the cache.

        It looks at the cache on the model thread, where a cancelled step may just have changed it.
        """
        if not self.has(tool_list):
            self._prefixes.restore((self._tenant, tool_list), self._cache)
        had_tools = self.has(tool_list)
        start = min(self._cache.shared(tokens), len(tokens) - 1)
        state = self._cache.write(start, tokens[start : start + _PREFILL_STEP])
        if not had_tools and self.has(tool_list):
            self._prefixes.keep((self._tenant, tool_list), self._cache)
        return state if start + _PREFILL_STEP >= len(tokens) else None

    async def after(
        self, tokens: Sequence[int], choose: Callable[[Floats], Choice], deadline: float
    ) -> Choice:
        """What `choose` makes of the state after `tokens`, on the model thread."""
        tool_list = self.tool_list
        tokens = list(tokens)

        def job() -> list[Choice]:
            state = self._step(tokens, tool_list)
            return [] if state is None else [choose(state)]

        while not (chosen := await self._worker.run(job, deadline)):
            deadline = max(deadline, time.monotonic())  # a long prompt must not starve the others
        return chosen[0]
