"""Stays registered with a PBX or a provider, and knows its addresses."""

import asyncio
import contextlib
import logging

from aiosipua import Dialog, SipDigestAuth, SipResponse, generate_call_id, generate_tag
from prometheus_client import Gauge

from antiphon.core.errors import UnavailableError
from antiphon.core.phone_settings import PhoneSettings, TrunkSettings
from antiphon.net.ports import host_port
from antiphon.net.rpc import together

from .endpoint import Endpoint, Peer
from .headers import Address
from .leg import Leg
from .ports import advertised_host, resolve
from .registration import register, retry_seconds

_REGISTERED = Gauge("antiphon_sip_registered", "1 while the trunk has our registration")
_CHECK_SECONDS = 25  # NAT forgets a UDP flow after as little as 30 s
_RENEWAL_SECONDS = 70  # before a registration lapses: enough for one try to go unanswered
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
        self._settings = settings
        self._clock = asyncio.get_running_loop().time
        self._registration = self._new_dialog()
        self._addresses: list[str] = []  # that its name last resolved to, the next to try first
        self._bindings: dict[str, float] = {}  # when ours lapses, at each address that took it
        self._registrar = ""  # that took the last REGISTER, unless one has failed since

    def has_address(self, host: str) -> bool:
        """A registrar sends us calls until our binding lapses, wherever its name points by then."""
        return host in self._addresses or self._is_bound_at(host)

    async def locate(self) -> Peer:
        """Where to send a call."""
        if self._is_bound_at(self._registrar):
            return self._registrar, self._trunk.port
        await self._resolve()
        return self._addresses[0], self._trunk.port

    async def run(self) -> None:
        """Until cancelled."""
        _REGISTERED.set_function(lambda: self._is_bound_at(self._registrar))
        await together(self._keep_registered(), self._keep_in_touch())

    async def leave(self) -> None:
        registrar, self._registrar = self._registrar, ""
        if self._is_bound_at(registrar):
            with contextlib.suppress(TimeoutError, UnavailableError):
                async with asyncio.timeout(_GOODBYE_SECONDS):
                    await self._register(registrar, 0)

    def _is_bound_at(self, host: str) -> bool:
        return host in self._bindings and self._clock() < self._bindings.get(host, 0)

    async def _resolve(self) -> None:
        """If DNS fails, the last addresses stay. So does their order, whatever DNS's is."""
        try:
            found = await resolve(self._trunk.host, self._endpoint.local_addr[0])
        except UnavailableError:
            if not self._addresses:
                raise
        else:
            kept = [host for host in self._addresses if host in found]
            self._addresses = [*dict.fromkeys(kept + found)]

    async def _keep_registered(self) -> None:
        failures = 0
        while self._trunk.register_s:
            try:
                await self._resolve()
                host = self._addresses[0]
                response, granted = await self._register(host, self._trunk.register_s)
            except UnavailableError:  # which `_keep_in_touch` logs
                await asyncio.sleep(_CHECK_SECONDS)
                continue
            failures = 0 if granted else failures + 1
            wait = self._bound(host, granted) if granted else self._failed(host, response, failures)
            await asyncio.sleep(wait)

    def _bound(self, host: str, granted: int) -> float:
        """Returns the seconds until it must be renewed."""
        live = {other: end for other, end in self._bindings.items() if self._is_bound_at(other)}
        self._bindings = live | {host: self._clock() + granted}
        self._registrar = host
        return max(granted / 2, granted - _RENEWAL_SECONDS)

    def _failed(self, host: str, response: SipResponse, failures: int) -> float:
        """Returns the seconds until the next try, which goes to its next address."""
        self._registrar = ""
        self._addresses.sort(key=lambda address: address == host)
        wait = retry_seconds(response, failures)
        log.warning(
            "%s refused or lost our registration: SIP status %d. The next try is in %d s",
            self.domain,
            response.status_code,
            wait,
        )
        return wait

    async def _register(self, host: str, expires: int) -> tuple[SipResponse, int]:
        leg = self._leg(self._registration, host)
        contact = Address(f"sip:{self._trunk.username}@{host_port(*leg.us)}")
        return await register(leg, contact, expires)

    async def _keep_in_touch(self) -> None:
        while True:
            try:
                await self._resolve()
                leg = self._leg(self._new_dialog(), self._registrar or self._addresses[0])
                if self._registrar:
                    self._endpoint.send_once(leg.request("OPTIONS"), leg.peer)
            except UnavailableError as error:
                log.warning("the SIP trunk: %s", error)
            await asyncio.sleep(_CHECK_SECONDS)

    def _new_dialog(self) -> Dialog:
        return Dialog(
            generate_call_id("antiphon"),
            generate_tag(),
            local_uri=self.account_uri,
            remote_uri=self.account_uri,
            remote_target=f"sip:{self.domain}",
        )

    def _leg(self, dialog: Dialog, host: str) -> Leg:
        listening, port = self._endpoint.local_addr
        peer = host, self._trunk.port
        us = advertised_host(listening, peer, self._settings), port
        return Leg(self._endpoint, dialog, peer, us, self.auth)
