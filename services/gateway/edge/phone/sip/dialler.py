"""Finds where a destination is called, and tries its servers in turn."""

import contextlib
from collections.abc import AsyncIterator

from aiosipua import Dialog, generate_call_id, generate_tag

from antiphon.core.errors import InvalidInputError, UnavailableError
from antiphon.core.phone_settings import SIP_URI, PhoneSettings
from antiphon.net.ports import host_port

from ..destinations import transport_of
from ..line import PhoneLine
from .call import SipCall
from .outgoing import OutgoingSipCall, ServerDownError
from .signalling.endpoint import Endpoint
from .signalling.leg import Leg
from .signalling.locate import locate
from .signalling.peer import Peer
from .trunk import Trunk

_MAX_TRIES = 4


class SipDialler:
    def __init__(
        self,
        endpoint: Endpoint,
        trunk: Trunk | None,
        calls: dict[str, SipCall],
        settings: PhoneSettings,
    ) -> None:
        """Each call is in `calls`, by its Call-ID, for as long as it lasts."""
        self._endpoint = endpoint
        self._trunk = trunk
        self._calls = calls
        self._settings = settings

    @contextlib.asynccontextmanager
    async def dial(self, destination: str, caller_id: str = "") -> AsyncIterator[PhoneLine]:
        """Takes what `allowed_destination` and `allowed_caller_id` have returned."""
        if self._settings.trunk:
            caller_id = caller_id or self._settings.trunk.number or ""
        uri = self._uri_of(destination)
        servers = (await self._servers_of(uri))[:_MAX_TRIES]
        async with contextlib.AsyncExitStack() as stack:
            for server in servers:
                is_last = server == servers[-1]
                try:
                    call = await stack.enter_async_context(
                        self._call(uri, caller_id, server, is_last)
                    )
                    break
                except ServerDownError as error:
                    if is_last:
                        raise UnavailableError(str(error)) from None
            yield call

    def _uri_of(self, destination: str) -> str:
        if SIP_URI.fullmatch(destination):
            return destination
        if not self._trunk:
            raise InvalidInputError("a number is dialled through a trunk: set phone.trunk")
        return f"sip:{destination}@{self._trunk.domain}"

    async def _servers_of(self, destination: str) -> list[Peer]:
        uri = SIP_URI.fullmatch(destination)
        assert uri  # as `allowed_destination` has seen to
        transport = transport_of(uri)
        if self._settings.require_encryption:
            if transport not in (None, "tls"):
                raise InvalidInputError(f"phone.require_encryption forbids {destination}")
            transport = "tls"
        if self._trunk and uri["host"].lower() == self._trunk.domain.lower() and not uri["port"]:
            servers = await self._trunk.servers()
            if servers := [server for server in servers if transport in (None, server.transport)]:
                return servers
        port = int(uri["port"]) if uri["port"] else None
        return await locate(uri["host"], port, transport, self._endpoint.transports.host)

    @contextlib.asynccontextmanager
    async def _call(
        self, uri: str, caller_id: str, server: Peer, is_last: bool
    ) -> AsyncIterator[PhoneLine]:
        try:
            await self._endpoint.transports.connect(server)
        except UnavailableError as error:
            raise ServerDownError(str(error)) from None
        # Only the trunk is shown that we know its password.
        trunk = self._trunk if self._trunk and self._trunk.has_address(server.host) else None
        dialog = Dialog(generate_call_id("antiphon"), generate_tag())
        dialog.remote_uri, dialog.remote_target = uri.partition(";")[0], uri
        leg = Leg(self._endpoint, dialog, server, trunk.auth if trunk else None)
        own_uri = f"sip:agent@{host_port(leg.host, leg.port)}"
        dialog.local_uri = self._trunk.account_uri if self._trunk else own_uri
        call = self._calls[dialog.call_id] = OutgoingSipCall(leg, self._settings, trunk, caller_id)
        try:
            async with call.running():
                await call.connect(is_last)
                yield call
        finally:
            del self._calls[dialog.call_id]
