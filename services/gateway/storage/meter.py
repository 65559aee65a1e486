"""What a call has used."""

import copy
import math

from prometheus_client import Counter

from antiphon.v1.gateway_pb2 import Usage

from ..clock import Clock

_USED = Counter("antiphon_usage", "What calls have used, added as each ends", ["tenant", "unit"])
_UNITS = ("seconds", "spoken_seconds", "prompt_tokens", "completion_tokens", "tool_calls")


class Meter:
    def __init__(self, tenant: str, clock: Clock) -> None:
        self.usage = Usage()  # the parts add to it; `read` adds this stream's seconds
        self._tenant = tenant
        self._clock = clock
        self._before = Usage()  # this stream
        self._began = clock()
        self._ended = math.inf

    def resume(self, usage: Usage) -> None:
        self.usage.CopyFrom(usage)
        self._before = usage

    def add_llm(self, used: Usage) -> None:
        self.usage.llm_requests += used.llm_requests
        self.usage.prompt_tokens += used.prompt_tokens
        self.usage.completion_tokens += used.completion_tokens
        self.usage.tokens_estimated |= used.tokens_estimated

    def read(self) -> Usage:
        usage = copy.copy(self.usage)
        usage.seconds += min(self._clock(), self._ended) - self._began
        return usage

    def stop(self) -> None:
        self._ended = self._clock()

    def report(self) -> None:
        total = self.read()
        for unit in _UNITS:
            _USED.labels(self._tenant, unit).inc(getattr(total, unit) - getattr(self._before, unit))
