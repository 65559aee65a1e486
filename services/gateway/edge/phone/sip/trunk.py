"""Stays registered with a PBX or a provider, and knows its addresses."""

import asyncio
import contextlib
import logging

from aiosipua import Dialog, SipDigestAuth, SipResponse, generate_call_id, generate_tag
from prometheus_client import Gauge

from antiphon.core.errors import UnavailableError
from antiphon.core.phone_settings import PhoneSettings, TrunkSettings
from antiphon.net.rpc import together

from ....clock import wait_at_most
from .registration import register, retry_seconds
from .signalling.connection import Connection
from .signalling.endpoint import Endpoint, Silence
from .signalling.headers import Address
from .signalling.leg import KEEP_ALIVE_SECONDS, Leg
from .signalling.locate import locate
from .signalling.peer import Peer

_REGISTERED = Gauge("antiphon_sip_registered", "1 while the trunk has our registration")
_RENEWAL_SECONDS = 70  # before a registration lapses: enough for one try to go unanswered
_RECONNECT_SECONDS = 5.0  # at least, from one connection to the next
_GOODBYE_SECONDS = 1.0

log = logging.getLogger(__name__)


class Trunk:
    def __init__(self, endpoint: Endpoint, trunk: TrunkSettings, settings: PhoneSettings) -> None:
        self.domain = trunk.domain or trunk.host
        self.account_uri = f"sip:{trunk.username}@{self.domain}"
        self.refused_in_from: set[str] = set()  # our numbers' URIs, where the account must stand
        login = trunk.auth_username or trunk.username
        self.auth = SipDigestAuth(login, trunk.password) if trunk.password else None
        self._endpoint = endpoint
        self._trunk = trunk
        self._transport = "tls" if settings.require_encryption else trunk.transport
        self._clock = asyncio.get_running_loop().time
        self._registration = self._new_dialog()
        self._servers: list[Peer] = []  # that its name last led to, the next to try first
        self._bindings: dict[str, float] = {}  # when ours lapses, at each address that took it
        self._registrar: Peer | None = None  # that took the last REGISTER, unless one failed since
        self._contact: Address | None = None  # of that REGISTER
        self._connection: Connection | None = None  # that it went on, unless by UDP

    def has_address(self, host: str) -> bool:
        """A registrar sends us calls until our binding lapses, wherever its name points by then."""
        return any(server.host == host for server in self._servers) or self._is_bound_at(host)

    async def servers(self) -> list[Peer]:
        """Where to send a call, in the order to try."""
        if registrar := self._live_registrar():
            return [*dict.fromkeys([registrar, *self._servers])]
        await self._locate()
        return [*self._servers]

    async def run(self) -> None:
        """Until cancelled."""
        _REGISTERED.set_function(lambda: bool(self._live_registrar()))
        await together(self._keep_registered(), self._keep_in_touch())

    async def leave(self) -> None:
        registrar, self._registrar = self._live_registrar(), None
        if registrar:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_GOODBYE_SECONDS):
                    await self._register(registrar, 0)

    def _is_bound_at(self, host: str) -> bool:
        return host in self._bindings and self._clock() < self._bindings.get(host, 0)

    def _live_registrar(self) -> Peer | None:
        registrar = self._registrar
        return registrar if registrar and self._is_bound_at(registrar.host) else None

    async def _locate(self) -> None:
        """If DNS fails, the last servers stay. So does their order, whatever DNS's is."""
        trunk, listening = self._trunk, self._endpoint.transports.host
        try:
            strict = bool(self._servers)
            found = await locate(trunk.host, trunk.port, self._transport, listening, strict)
        except UnavailableError:
            if not self._servers:
                raise
        else:
            kept = [server for server in self._servers if server in found]
            self._servers = [*dict.fromkeys(kept + found)]

    async def _keep_registered(self) -> None:
        failures = 0
        while self._trunk.register_s:
            try:
                await self._locate()
            except UnavailableError:  # which `_keep_in_touch` logs
                await asyncio.sleep(KEEP_ALIVE_SECONDS)
                continue
            server = self._servers[0]
            response, granted = await self._register(server, self._trunk.register_s)
            failures = 0 if granted else failures + 1
            if granted:
                await self._stay_bound(server, granted)
            else:
                await asyncio.sleep(self._failed(server, response, failures))

    async def _stay_bound(self, server: Peer, granted: int) -> None:
        """Until it must be renewed, or the connection on which calls would come is lost."""
        bound_at = self._clock()
        live = {host: end for host, end in self._bindings.items() if self._is_bound_at(host)}
        self._bindings = live | {server.host: bound_at + granted}
        self._registrar = server
        lost = self._connection.closed if self._connection else asyncio.Event()
        await wait_at_most(lost, max(granted / 2, granted - _RENEWAL_SECONDS))
        if lost.is_set():
            log.warning("the connection to %s was lost, so we register again", self.domain)
            self._registrar = None
            await asyncio.sleep(bound_at + _RECONNECT_SECONDS - self._clock())

    def _failed(self, server: Peer, response: SipResponse, failures: int) -> float:
        """Returns the seconds until the next try, which goes to its next server."""
        self._registrar = None
        self._servers.sort(key=lambda other: other == server)
        is_silent = isinstance(response, Silence)
        is_down = is_silent or response.status_code == 503
        has_others = is_down and failures < len(self._servers)
        wait = 0 if has_others else retry_seconds(response, failures)
        cause = (is_silent and response.reason_phrase) or f"SIP status {response.status_code}"
        message = "%s refused or lost our registration: %s. The next try is in %d s"
        log.warning(message, self.domain, cause, wait)
        return wait

    async def _register(self, server: Peer, expires: int) -> tuple[SipResponse, int]:
        try:
            self._connection = await self._endpoint.transports.connect(server)
            leg = Leg(self._endpoint, self._registration, server, self.auth)
        except UnavailableError as error:
            return Silence(status_code=408, reason_phrase=str(error)), 0
        contact = Address(leg.contact(self._trunk.username))
        response, granted = await register(leg, contact, expires, self._contact)
        if granted:
            self._contact = contact
        return response, granted

    async def _keep_in_touch(self) -> None:
        while True:
            try:
                await self._locate()
                if self._registrar:
                    self._ping(self._registrar)
            except UnavailableError as error:
                log.warning("the SIP trunk: %s", error)
            await asyncio.sleep(KEEP_ALIVE_SECONDS)

    def _ping(self, registrar: Peer) -> None:
        """It keeps NAT open. A connection on which it gets no response is dropped."""
        options = Leg(self._endpoint, self._new_dialog(), registrar, None).request("OPTIONS")
        if registrar.transport == "udp":
            self._endpoint.send_once(options, registrar)
        else:
            self._endpoint.ask(options, registrar)

    def _new_dialog(self) -> Dialog:
        return Dialog(
            generate_call_id("antiphon"),
            generate_tag(),
            local_uri=self.account_uri,
            remote_uri=self.account_uri,
            remote_target=f"sip:{self.domain}",
        )
