"""Whether the stages have room for one more call, by the load that they report."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from antiphon.core.errors import BusyError
from antiphon.v1.load_pb2 import LoadResponse

_POLL_SECONDS = 2.0
_NEWEST_WEIGHT = 0.5  # each answer is from one replica, and they take turns
_ALWAYS_ADMITTED = 2  # calls
FEWEST_SEATS = 4
_BUILT_IN_LLM_SHARE = 0.2  # of the calls that a remote one allows


def seats_for(capacity: float, has_built_in_llm: bool) -> int:
    """Loads follow only calls that have spoken, so a count must hold back a burst of new ones."""
    return max(FEWEST_SEATS, int(capacity * (_BUILT_IN_LLM_SHARE if has_built_in_llm else 1)))


class StageLoads:
    def __init__(self, limit: float, calls: Callable[[], int]) -> None:
        """`calls` counts those under way."""
        self._limit = limit
        self._calls = calls
        self._loads: dict[str, float] = {}

    async def follow(
        self, stages: Sequence[str], ask: Callable[[str], Awaitable[LoadResponse]]
    ) -> None:
        """Runs until it is cancelled. It asks only while the answer could refuse a call."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if self._calls() < _ALWAYS_ADMITTED:
                self._loads.clear()
                continue
            for stage, report in zip(stages, await asyncio.gather(*map(ask, stages)), strict=True):
                earlier = self._loads.get(stage, report.load)
                self._loads[stage] = earlier + _NEWEST_WEIGHT * (report.load - earlier)

    def require_room(self) -> None:
        """A new call is taken to cost what each of those under way does."""
        if (calls := self._calls()) < _ALWAYS_ADMITTED:
            return
        for stage, load in self._loads.items():
            if (expected := load * (calls + 1) / calls) > self._limit:
                raise BusyError(
                    f"the server is full: another call would take the {stage} service's load to "
                    f"{expected:.2f}, and gateway.max_load is {self._limit:g}"
                )
