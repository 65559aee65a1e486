"""How a peer finds the gateway.

aioice would open a port on every interface for each peer, and send checks to whatever addresses
and mDNS names an offer lists. Here the peer makes the first move, as with an ICE-lite server, so
nothing is sent to an address until a check with the call's password has come from it.
"""

import asyncio
import base64
import hmac
import logging
import secrets
import time
from collections.abc import Awaitable
from typing import Any

from aioice import Candidate, Connection, stun
from aioice.candidate import candidate_foundation, candidate_priority
from aioice.ice import StunProtocol, relayed_candidate, server_reflexive_candidate
from aiortc import RTCIceServer, RTCIceTransport
from aiortc.rtcicetransport import connection_kwargs

from antiphon.core.webrtc_settings import WebRtcSettings

from .port import Address, SharedPort

_SERVER_SECONDS = 2  # for a STUN or TURN server to answer
_MAX_ADDRESSES = 32  # of one peer
_LOGIN_SECONDS = 3600  # for which a password that is made from the secret opens relays

log = logging.getLogger(__name__)


def turn_servers(settings: WebRtcSettings) -> list[RTCIceServer]:
    """With a secret, the password is temporary, as coturn's `use-auth-secret` takes it."""
    if not settings.turn:
        return []
    username, password = settings.turn_username, settings.turn_password
    if settings.turn_secret:
        username = f"{round(time.time()) + _LOGIN_SECONDS}:{secrets.token_hex(4)}"
        digest = hmac.digest(settings.turn_secret.encode(), username.encode(), "sha1")
        password = base64.b64encode(digest).decode()
    return [RTCIceServer(list(settings.turn), username, password)]


def _host_candidate(host: str, port: int) -> Candidate:
    return Candidate(
        foundation=candidate_foundation("host", "udp", host),
        component=1,
        transport="udp",
        priority=candidate_priority(1, "host"),
        host=host,
        port=port,
        type="host",
    )


class PassiveIce(Connection):
    def __init__(self, port: SharedPort, settings: WebRtcSettings) -> None:
        stun_servers = [RTCIceServer(settings.stun)] if settings.stun else []
        super().__init__(
            ice_controlling=False,
            local_username=secrets.token_hex(8),
            **connection_kwargs(stun_servers + turn_servers(settings)),
        )
        self.heard_at = time.monotonic()  # from the peer
        self._port = port
        self._settings = settings

    def take_over(self, transport: RTCIceTransport) -> None:
        """In place of the connection that aiortc has made, before that has done anything."""
        transport._connection = transport.iceGatherer._connection = self
        transport._recv, transport._send = self.recv, self.send

    async def add_remote_candidate(self, remote_candidate: Candidate | None) -> None:
        """They are all ignored, and so is their end, at which ICE would give up."""

    async def get_component_candidates(
        self,
        component: int,
        addresses: list[str],
        timeout: int = 0,  # noqa: ASYNC109
    ) -> list[Candidate]:
        public = [str(self._settings.public_host)] if self._settings.public_host else []
        hosts = dict.fromkeys(public + self._port.hosts())
        candidates = [_host_candidate(host, self._port.address[1]) for host in hosts]
        protocol = StunProtocol(self)
        protocol.local_candidate = candidates[0]
        self._protocols.append(protocol)
        self._port.join(protocol)
        asked = []
        if self.stun_server:
            asked.append(_asking("stun", server_reflexive_candidate(protocol, self.stun_server)))
        if self.turn_server:
            asked.append(_asking("turn", self._relay(self.turn_server)))
        return candidates + [found for found in await asyncio.gather(*asked) if found]

    def request_received(
        self, message: stun.Message, addr: Address, protocol: StunProtocol
    ) -> None:
        """A source address can be forged, and each new one gets checks of our own."""
        if len(self._remote_candidates) < _MAX_ADDRESSES or self.is_paired(protocol, addr):
            super().request_received(message, addr, protocol)

    def check_incoming(self, message: stun.Message, addr: Address, protocol: StunProtocol) -> None:
        """aioice has checked its password."""
        self.heard_at = time.monotonic()
        if protocol.local_candidate.type == "host":
            self._port.route(addr, protocol)
        super().check_incoming(message, addr, protocol)

    def data_received(self, data: bytes, component: int) -> None:
        self.heard_at = time.monotonic()
        super().data_received(data, component)

    async def _relay(self, server: Address) -> tuple[Candidate, StunProtocol]:
        candidate, protocol = await relayed_candidate(
            component=1,
            hide_related_address=True,
            protocol_factory=lambda: StunProtocol(self),
            turn_server=server,
            turn_username=self.turn_username,
            turn_password=self.turn_password,
            turn_ssl=self.turn_ssl,
            turn_transport=self.turn_transport,
        )
        self._protocols.append(protocol)
        # A relay lets in only hosts that it has sent to. This lets in the server's other relays.
        protocol.transport.sendto(b"\0", (candidate.host, candidate.port))
        return candidate, protocol


async def _asking(setting: str, finding: Awaitable[tuple[Candidate, Any]]) -> Candidate | None:
    """The call goes on without a server that fails, since the peer may not need it."""
    try:
        async with asyncio.timeout(_SERVER_SECONDS):
            return (await finding)[0]
    except (OSError, stun.TransactionError) as error:
        log.warning("the server in webrtc.%s failed: %s", setting, str(error) or "no answer")
        return None
