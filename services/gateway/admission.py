"""Who may open a stream, and how many: API keys, tenants' rates, and seats."""

import hashlib
import secrets
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import Gauge

from antiphon.core.errors import AuthenticationError, LimitError
from antiphon.core.settings import DEFAULT_TENANT, GatewaySettings
from antiphon.runtime.streams import TENANT
from antiphon.runtime.telemetry import span, traceparent
from antiphon.v1.common_pb2 import StreamContext

_SEATS = Gauge("antiphon_seats", "Streams that may be open at once", ["kind"])
_TAKEN = Gauge("antiphon_seats_taken", "Streams that are open", ["kind"])


def _digest(key: str) -> bytes:
    """Looking up a hash takes no time that depends on how much of a key is right."""
    return hashlib.sha256(key.encode(errors="replace")).digest()


class Tenants:
    def __init__(self, settings: GatewaySettings) -> None:
        self._rate = settings.streams_per_minute
        self._by_key = {_digest(k): name for name, keys in settings.api_keys.items() for k in keys}
        self._allowances: dict[str, tuple[float, float]] = {}  # streams left, and when

    def identify(self, authorization: str) -> str:
        if not self._by_key:
            return DEFAULT_TENANT
        scheme, _, key = authorization.strip().partition(" ")
        if scheme.lower() != "bearer" or not key:
            raise AuthenticationError("this server needs an API key")
        if (tenant := self._by_key.get(_digest(key.strip()))) is None:
            raise AuthenticationError("the API key is not known")
        return tenant

    def admit(self, authorization: str) -> str:
        """A token bucket for each tenant, which holds a minute's worth."""
        tenant, now = self.identify(authorization), time.monotonic()
        left, then = self._allowances.get(tenant, (self._rate, now))
        if (left := min(self._rate, left + (now - then) * self._rate / 60)) < 1:
            raise LimitError(f"too many requests: gateway.streams_per_minute is {self._rate}")
        self._allowances[tenant] = left - 1, now
        return tenant


class Seats:
    """Refuses new streams past a limit, so that those admitted keep their speed."""

    def __init__(self, kind: str, limit: int, tenant_limit: int | None = None) -> None:
        self._kind, self._limit, self._tenant_limit = kind, limit, tenant_limit or limit
        self._by_tenant: Counter[str] = Counter()
        _SEATS.labels(kind).set(limit)
        _TAKEN.labels(kind).set_function(lambda: self.taken)

    @property
    def taken(self) -> int:
        return sum(list(self._by_tenant.values()))  # the metrics thread reads this too

    @contextmanager
    def take(self, method: str) -> Iterator[StreamContext]:
        tenant, setting = TENANT.get(), f"gateway.max_{self._kind}"
        if self.taken >= self._limit:
            raise LimitError(f"the server is full: {setting} is {self._limit}")
        if self._by_tenant[tenant] >= self._tenant_limit:
            raise LimitError(f"the tenant is full: {setting}_per_tenant is {self._tenant_limit}")
        self._by_tenant[tenant] += 1
        try:
            with span(method) as session:
                context = StreamContext(tenant=tenant, session_id=secrets.token_hex(8))
                context.traceparent = traceparent(session)
                session.set_attributes({"session.id": context.session_id, "tenant": tenant})
                yield context
        finally:
            self._by_tenant[tenant] -= 1
