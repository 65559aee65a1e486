"""The one UDP port that all peers share, so that a firewall or a container opens only that."""

import asyncio
import contextlib
import errno
import ipaddress
import socket
import struct
from typing import Self

from aioice import stun
from aioice.ice import StunProtocol, get_host_addresses

from antiphon.core.errors import InvalidInputError
from antiphon.net.ports import host_port

Address = tuple[str, int]

_RECEIVE_BUFFER_BYTES = 1 << 20
_MAX_DATAGRAM_BYTES = 2048
_READS_AT_ONCE = 256  # asyncio's transport reads one a turn, which a busy loop cannot keep up with


class SharedPort:
    """A check finds its peer by its user name, and anything else by where a check came from."""

    def __init__(self, host: str, port: int) -> None:
        self._socket = socket.socket(
            socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM
        )
        try:
            self._socket.bind((host, port))
        except OSError as error:
            self._socket.close()
            why = "it is already in use" if error.errno == errno.EADDRINUSE else error.strerror
            address = host_port(host, port)
            raise InvalidInputError(f"WebRTC cannot listen on UDP {address}: {why}") from None
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
        self._socket.setblocking(False)
        self.address: Address = self._socket.getsockname()[:2]
        self._by_username: dict[str, StunProtocol] = {}
        self._by_address: dict[Address, StunProtocol] = {}

    def __enter__(self) -> Self:
        asyncio.get_running_loop().add_reader(self._socket, self._read)
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.get_running_loop().remove_reader(self._socket)
        self._socket.close()

    def hosts(self) -> list[str]:
        """This machine's addresses at which it listens."""
        bound = ipaddress.ip_address(self.address[0])
        if not bound.is_unspecified:
            return [str(bound)]
        found = get_host_addresses(use_ipv4=bound.version == 4, use_ipv6=bound.version == 6)
        return found or ["127.0.0.1" if bound.version == 4 else "::1"]

    def join(self, protocol: StunProtocol) -> None:
        self._by_username[protocol.receiver.local_username] = protocol
        protocol.connection_made(_Share(self, protocol))

    def route(self, address: Address, protocol: StunProtocol) -> None:
        """Once a check from there has proved that it knows the peer's password."""
        self._by_address[address] = protocol

    def leave(self, protocol: StunProtocol) -> None:
        self._by_username.pop(protocol.receiver.local_username, None)
        self._by_address = {a: p for a, p in self._by_address.items() if p is not protocol}

    def send(self, data: bytes, address: Address) -> None:
        with contextlib.suppress(OSError):  # a full buffer or no route is one more lost packet
            self._socket.sendto(data, address)

    def _read(self) -> None:
        for _ in range(_READS_AT_ONCE):
            try:
                data, source = self._socket.recvfrom(_MAX_DATAGRAM_BYTES)
            except OSError:
                return
            if data and (protocol := self._recipient(data, source[:2])):
                protocol.datagram_received(data, source)

    def _recipient(self, data: bytes, source: Address) -> StunProtocol | None:
        if data[0] > 3:  # it is not STUN, by RFC 7983
            return self._by_address.get(source)
        try:
            message = stun.parse_message(data)
        except (ValueError, struct.error):
            return None
        if message.message_class == stun.Class.REQUEST:
            return self._by_username.get(message.attributes.get("USERNAME", "").partition(":")[0])
        asking = (p for p in self._by_username.values() if message.transaction_id in p.transactions)
        return next(asking, None)


class _Share(asyncio.DatagramTransport):
    """What one peer takes for a socket of its own."""

    def __init__(self, port: SharedPort, protocol: StunProtocol) -> None:
        super().__init__()
        self._port = port
        self._protocol = protocol

    def sendto(self, data: bytes, addr: Address) -> None:  # type: ignore[override]
        self._port.send(data, addr)

    def close(self) -> None:
        self._port.leave(self._protocol)
        # Not at once: if closing never yields, aiortc's monitor can start after it, and spin.
        asyncio.get_running_loop().call_soon(self._protocol.connection_lost, None)
