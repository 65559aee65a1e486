"""The sockets that carry SIP: one for UDP, and the connections of TCP and TLS."""

import asyncio
import contextvars
import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from antiphon.core.errors import UnavailableError
from antiphon.core.phone_settings import SIP_PORTS, PhoneSettings, Transport
from antiphon.net.ports import claim_port
from antiphon.runtime.udp import claim_udp_port

from .connection import MAX_HEAD_BYTES, PING, Connection
from .locate import own_host
from .peer import Peer
from .refusals import STRANGER, RefusalLog
from .tls import client_context, server_context

_MAX_CONNECTIONS = 512
# Those who have yet to show a password get only a share, so the trunk always has room.
_MAX_STRANGERS, _MAX_PER_STRANGER = 256, 32


class Transports(asyncio.DatagramProtocol):
    def __init__(
        self, settings: PhoneSettings, knows: Callable[[str], bool], refusals: RefusalLog
    ) -> None:
        """`knows` tells whether an address may call with no password."""
        self.host = ""  # where we listen
        self.ports: dict[Transport, int] = {}  # TLS is there if we have a certificate
        self._settings = settings
        self._knows = knows
        self._refusals = refusals
        self._server_tls = server_context(settings.tls)
        self._client_tls = client_context(settings.tls)
        self._udp: asyncio.DatagramTransport | None = None  # while it is served
        self._listeners: list[asyncio.Server] = []
        self._flows = itertools.count(1)
        self._connections: dict[int | Peer, Connection] = {}  # theirs by flow, and ours by peer
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(self, host: str, receive: Callable[[bytes, Peer], None]) -> None:
        """UDP and TCP share a port's number."""
        self._receive = receive
        port = await self._listen("tcp", host, self._settings.sip_port or 0)
        self.host, self.ports["udp"] = claim_udp_port(host, port)
        loop = asyncio.get_running_loop()
        self._udp, _ = await loop.create_datagram_endpoint(lambda: self, (self.host, port))
        if self._server_tls:
            await self._listen("tls", host, self._settings.tls.port)

    async def stop(self) -> None:
        if self._udp:
            self._udp.close()
        self._udp = None
        for listener in self._listeners:
            listener.close()
        await asyncio.sleep(0)  # a task that is cancelled before it starts would not clean up
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def datagram_received(self, data: bytes, addr: tuple[Any, ...]) -> None:
        self._receive(data, Peer(addr[0], addr[1]))

    def send(self, data: bytes, peer: Peer) -> Connection | None:
        """Returns the connection that it goes on, which is opened if there is none."""
        if not self._udp:
            return None
        if peer.transport == "udp":
            self._udp.sendto(data, (peer.host, peer.port))
            return None
        if connection := self._connection(peer):
            connection.send(data)
        return connection

    async def connect(self, peer: Peer) -> Connection | None:
        """Raises why it cannot be opened, which `send` does not wait to learn. UDP needs none."""
        if peer.transport == "udp":
            return None
        if not (connection := self._connection(peer)):
            raise UnavailableError(f"cannot reach {peer}: there are too many SIP connections")
        await connection.settled.wait()
        if connection.closed.is_set():
            raise UnavailableError(f"cannot reach {peer}: {connection.cause}")
        return connection

    def keep_alive(self, peer: Peer) -> None:
        """Whoever opened a connection sees to NAT, and opens it again."""
        if accepted := self._connections.get(peer.flow):
            accepted.keep()
        elif peer.transport != "udp" and not peer.flow:
            self.send(PING, peer)

    def advertised_host(self, peer: Peer) -> str:
        return self._settings.public_host or own_host(self.host, peer)

    def advertised_port(self, peer: Peer) -> int:
        """With no TLS port, that of our connection, by which a proxy finds it again."""
        connection = self._existing(peer)
        local_port = connection.local_port if connection else 0
        return self.ports.get(peer.transport) or local_port or SIP_PORTS[peer.transport]

    def _existing(self, peer: Peer) -> Connection | None:
        return self._connections.get(peer.flow) or self._connections.get(replace(peer, flow=0))

    def _connection(self, peer: Peer) -> Connection | None:
        if connection := self._existing(peer):
            return connection
        if len(self._connections) >= _MAX_CONNECTIONS:
            return None
        tls = self._client_tls if peer.transport == "tls" else None
        connection = Connection(replace(peer, flow=0), tls, self._receive)
        self._run(connection, None)
        return connection

    async def _listen(self, transport: Transport, host: str, port: int) -> int:
        listening = claim_port(host, port)
        self.ports[transport] = listening.getsockname()[1]
        accept = partial(self._accept, transport)
        listener = await asyncio.start_server(accept, sock=listening, limit=MAX_HEAD_BYTES)
        self._listeners.append(listener)
        return self.ports[transport]

    def _accept(
        self, transport: Transport, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        """Before the TLS handshake, so that one who is refused costs little."""
        source = writer.get_extra_info("peername")
        if not (source and self._udp):  # it has gone already, or we have
            writer.close()
        elif cause := self._why_refused(source[0]):
            self._refusals.add("connection", source[0], cause)
            writer.close()
        else:
            peer = Peer(source[0], source[1], transport, flow=next(self._flows))
            tls = self._server_tls if transport == "tls" else None
            self._run(Connection(peer, tls, self._receive), (reader, writer))

    def _why_refused(self, host: str) -> str:
        hosts = [connection.peer.host for connection in self._connections.values()]
        is_full = len(hosts) >= _MAX_CONNECTIONS
        if not self._knows(host):
            if not self._settings.users:
                return STRANGER
            is_full = len(hosts) >= _MAX_STRANGERS or hosts.count(host) >= _MAX_PER_STRANGER
        return "there are too many connections" if is_full else ""

    def _run(
        self,
        connection: Connection,
        accepted: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None,
    ) -> None:
        peer = connection.peer

        async def run() -> None:
            try:
                await connection.run(accepted, self.host)
            finally:
                del self._connections[peer.flow or peer]
            if accepted and connection.misbehaved:
                self._refusals.add("connection", peer.host, connection.cause)

        self._connections[peer.flow or peer] = connection
        # It may outlast the call that opened it, so it must not keep that call's context.
        task = asyncio.create_task(run(), context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
