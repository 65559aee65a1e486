"""Stays registered with a PBX or a provider, and knows its addresses."""

import asyncio
import contextlib
import logging

from aiosipua import (
    Dialog,
    Registration,
    RegistrationState,
    SipDigestAuth,
    SipUAC,
    generate_call_id,
    generate_tag,
)
from prometheus_client import Gauge

from antiphon.core.errors import UnavailableError
from antiphon.core.phone_settings import PhoneSettings, TrunkSettings

from .access import Access
from .endpoint import Endpoint, Peer
from .leg import Leg
from .ports import advertised_host, resolve

_REGISTERED = Gauge("antiphon_sip_registered", "1 while the trunk has our registration")
_CHECK_SECONDS = 25  # NAT forgets a UDP flow after as little as 30 s
_GOODBYE_SECONDS, _POLL_SECONDS = 1.0, 0.02
_LIVE = (RegistrationState.REGISTERED, RegistrationState.REGISTERING)

log = logging.getLogger(__name__)


class Trunk:
    def __init__(
        self, endpoint: Endpoint, access: Access, trunk: TrunkSettings, settings: PhoneSettings
    ) -> None:
        self.domain = trunk.domain or trunk.host
        self.caller_uri = f"sip:{trunk.number or trunk.username}@{self.domain}"
        self.auth = SipDigestAuth(trunk.username, trunk.password) if trunk.password else None
        self._endpoint = endpoint
        self._access = access
        self._trunk = trunk
        self._settings = settings
        self._client = SipUAC(endpoint)
        self._registration: Registration | None = None
        endpoint.on_response = self._client.handle_response

    async def locate(self) -> Peer:
        addresses = await resolve(self._trunk.host, self._endpoint.local_addr[0])
        self._access.trunk_addresses = {*addresses}
        return addresses[0], self._trunk.port

    async def run(self) -> None:
        """Until cancelled. The library renews a registration; this retries one that has failed."""
        while True:
            try:
                self._check(await self.locate())
            except UnavailableError as error:
                log.warning("the SIP trunk: %s", error)
            await asyncio.sleep(_CHECK_SECONDS)

    async def leave(self) -> None:
        registration = self._registration
        if registration and registration.state is RegistrationState.REGISTERED:
            registration.unregister()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_GOODBYE_SECONDS):
                    while registration.state in _LIVE:  # noqa: ASYNC110
                        await asyncio.sleep(_POLL_SECONDS)
        self._client.close()
        _REGISTERED.set(0)

    def _check(self, peer: Peer) -> None:
        if not self._trunk.register_s:
            return
        listening, port = self._endpoint.local_addr
        us = self._client.advertised_addr = advertised_host(listening, peer, self._settings), port
        registration = self._registration = self._registration or self._new_registration(peer)
        if registration.state not in _LIVE:
            registration.registrar = peer
            registration.register()
            return
        dialog = Dialog(generate_call_id("antiphon"), generate_tag(), "", self.caller_uri)
        dialog.remote_uri = registration.registrar_uri
        keep_alive = Leg(self._endpoint, dialog, peer, us, None).request("OPTIONS")
        self._endpoint.send_once(keep_alive, registration.registrar)

    def _new_registration(self, peer: Peer) -> Registration:
        def failed(_: Registration, status: int = 408, reason: str = "") -> None:
            _REGISTERED.set(0)
            log.warning("%s refused or lost our registration: SIP status %d", self.domain, status)

        address = f"sip:{self._trunk.username}@{self.domain}"
        registration = Registration(
            self._client, address, peer, expires=self._trunk.register_s, auth=self.auth
        )
        registration.on_registered = lambda _: _REGISTERED.set(1)
        registration.on_failed = failed
        registration.on_expired = failed
        return registration
