"""Who may open a stream, and how many: API keys and tokens, tenants' rates, and seats."""

import contextlib
import hashlib
import secrets
import time
from collections import Counter
from collections.abc import Iterator
from contextvars import ContextVar

from prometheus_client import Gauge

from antiphon.core.errors import AuthenticationError, BusyError
from antiphon.core.settings import DEFAULT_TENANT, GatewaySettings
from antiphon.runtime.streams import AGENT, TENANT
from antiphon.runtime.telemetry import span, traceparent
from antiphon.v1.common_pb2 import StreamContext
from antiphon.v1.gateway_pb2 import TokenConfig, TokenResponse

from . import tokens
from .tokens import Grant

_SEATS = Gauge("antiphon_seats", "Streams that may be open at once", ["kind"])
_TAKEN = Gauge("antiphon_seats_taken", "Streams that are open", ["kind"])

GRANT = ContextVar[Grant | None]("grant", default=None)  # if this task's stream has a token
_AUTHORIZATION = ContextVar("authorization", default="")  # of the stream that this task serves


def _digest(key: str) -> bytes:
    """Looking up a hash takes no time that depends on how much of a key is right."""
    return hashlib.sha256(key.encode(errors="replace")).digest()


def _credential(authorization: str) -> str:
    scheme, _, credential = authorization.strip().partition(" ")
    return credential.strip() if scheme.lower() == "bearer" else ""


class Tenants:
    def __init__(self, settings: GatewaySettings) -> None:
        self._rate = settings.streams_per_minute
        self._keys = settings.api_keys
        self._by_key = {_digest(k): name for name, keys in settings.api_keys.items() for k in keys}
        # With no keys, tokens work all the same, so that a page can be developed.
        self._issuers = {tokens.key_id(digest): digest for digest in self._by_key or [_digest("")]}
        self._allowances: dict[str, tuple[float, float]] = {}  # streams left, and when

    def identify(self, authorization: str) -> str:
        return self._holder(authorization)[0]

    def agent_of(self, authorization: str) -> str:
        """The one that a token is fixed to, if it is a good token."""
        with contextlib.suppress(AuthenticationError):
            if grant := self._holder(authorization)[1]:
                return grant.terms.agent
        return ""

    def _holder(self, authorization: str) -> tuple[str, Grant | None]:
        credential = _credential(authorization)
        if tenant := self._by_key.get(_digest(credential)):
            return tenant, None
        if credential.startswith(tokens.PREFIX):
            issuer, grant = tokens.read(credential, self._issuers)
            return self._by_key.get(issuer, DEFAULT_TENANT), grant
        if not self._by_key:
            return DEFAULT_TENANT, None
        if credential:
            raise AuthenticationError("the API key is not known")
        raise AuthenticationError("this server needs an API key")

    def authorization_of(self, tenant: str) -> str:
        """For what the gateway does on a tenant's behalf, such as answering its phone."""
        return f"Bearer {self._keys[tenant][0]}" if self._keys else ""

    def require_key(self, authorization: str | None = None) -> None:
        """By default, of the stream being served, which has been admitted."""
        credential = _credential(authorization or _AUTHORIZATION.get())
        if self._by_key and _digest(credential) not in self._by_key:
            raise AuthenticationError("a token only opens conversations: this needs an API key")

    def issue_token(self, wanted: TokenConfig, authorization: str | None = None) -> TokenResponse:
        """By default, with the key of the stream being served."""
        self.require_key(authorization)
        key = _credential(authorization or _AUTHORIZATION.get()) if self._by_key else ""
        return tokens.issue(wanted, _digest(key))

    def admit(self, authorization: str) -> str:
        """A token bucket for each tenant, which holds a minute's worth."""
        tenant, grant = self._holder(authorization)
        now = time.monotonic()
        left, then = self._allowances.get(tenant, (self._rate, now))
        if (left := min(self._rate, left + (now - then) * self._rate / 60)) < 1:
            raise BusyError(f"too many requests: gateway.streams_per_minute is {self._rate}")
        self._allowances[tenant] = left - 1, now
        _AUTHORIZATION.set(authorization)
        GRANT.set(grant)
        return tenant


class Seats:
    """Refuses new streams past a limit, so that those admitted keep their speed."""

    def __init__(
        self, kind: str, limit: int, tenant_limit: int | None = None, setting: str = ""
    ) -> None:
        self._setting = f"gateway.{setting or f'max_{kind}'}"
        self._limit = limit
        self._tenant_limit = tenant_limit or limit
        self._by_tenant: Counter[str] = Counter()
        _SEATS.labels(kind).set(limit)
        _TAKEN.labels(kind).set_function(lambda: self.taken)

    @property
    def taken(self) -> int:
        return sum(list(self._by_tenant.values()))  # the metrics thread reads this too

    def require_room(self) -> None:
        setting = self._setting
        if self.taken >= self._limit:
            raise BusyError(f"the server is full: {setting} is {self._limit}")
        if self._by_tenant[TENANT.get()] >= self._tenant_limit:
            raise BusyError(f"the tenant is full: {setting}_per_tenant is {self._tenant_limit}")

    @contextlib.contextmanager
    def hold(self) -> Iterator[None]:
        self.require_room()
        tenant = TENANT.get()
        self._by_tenant[tenant] += 1
        try:
            yield
        finally:
            self._by_tenant[tenant] -= 1

    @contextlib.contextmanager
    def take(self, method: str, session_id: str = "") -> Iterator[StreamContext]:
        """Holds a seat for a new session, and starts its trace."""
        with self.hold(), span(method) as session:
            tenant = TENANT.get()
            context = StreamContext(tenant=tenant, session_id=session_id or secrets.token_hex(8))
            context.agent = AGENT.get()
            context.traceparent = traceparent(session)
            session.set_attributes({"session.id": context.session_id, "tenant": tenant})
            if context.agent:
                session.set_attribute("agent", context.agent)
            yield context
