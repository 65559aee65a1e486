"""One TCP or TLS connection, and the SIP messages in it (RFC 3261, section 18.3)."""

import asyncio
import math
import os
import re
import ssl
from collections.abc import Callable

from .peer import Peer

MAX_HEAD_BYTES = MAX_BODY_BYTES = 32 * 1024  # together, what a datagram can hold
PING, _PONG = b"\r\n\r\n", b"\r\n"  # RFC 5626, section 4.4.1
_OPENING_SECONDS = 4.0  # for TCP's handshake, and then for that of TLS
_IDLE_SECONDS = 40.0  # longer than a transaction, or the time between our keep-alives
_ACCEPTED_IDLE_SECONDS = 300.0  # once it has carried a message: phones ping every two minutes
_MAX_UNSENT_BYTES = 256 * 1024
_LENGTH = re.compile(rb"\n(?:content-length|l)[ \t]*:\s*+([^\r]*+)", re.IGNORECASE)


async def read_message(reader: asyncio.StreamReader) -> bytes:
    """Empty for a ping. After a ValueError, there is no telling where the next message starts."""
    try:
        head = (await reader.readuntil(b"\r\n\r\n")).lstrip(b"\r\n")
    except asyncio.LimitOverrunError:
        raise ValueError(f"a message's headers are over {MAX_HEAD_BYTES} bytes") from None
    length, *others = {stated.strip() for stated in _LENGTH.findall(head)} or {b"0"}
    if others or not (length.isdigit() and len(length) < 10 and int(length) <= MAX_BODY_BYTES):
        raise ValueError(f"a message's Content-Length is not one number up to {MAX_BODY_BYTES}")
    return head + await reader.readexactly(int(length))


def _cause(error: Exception) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted (see phone.tls.ca): {error.verify_message}"
        case ssl.SSLError():
            return f"TLS failed: {error.reason}"
        case TimeoutError():
            return "it does not answer"
        case OSError(errno=int(number)):
            return os.strerror(number)
        case ValueError():
            return str(error)
    return "it closed the connection"


class Connection:
    """What is sent before it has opened waits. It closes once nothing has used it for a while."""

    def __init__(
        self, peer: Peer, tls: ssl.SSLContext | None, receive: Callable[[bytes, Peer], None]
    ) -> None:
        self.peer = peer
        self.settled = asyncio.Event()  # it has opened, or failed to
        self.closed = asyncio.Event()
        self.cause = "it was closed"
        self.misbehaved = False  # whether that cause is bad TLS or framing
        self.heard_at = -math.inf
        self.local_port = 0  # once it has opened
        self._tls = tls
        self._receive = receive
        self._clock = asyncio.get_running_loop().time
        self._idle_seconds = _IDLE_SECONDS
        self._deadline = asyncio.timeout(None)
        self._writer: asyncio.StreamWriter | None = None  # while it is open
        self._unsent = b""

    async def run(
        self, accepted: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None, host: str
    ) -> None:
        """Until it closes. Unless it was `accepted`, it is opened from our address `host`."""
        try:
            async with self._deadline:
                self._deadline.reschedule(self._clock() + _OPENING_SECONDS)
                await self._carry(*accepted or await self._open(host))
        except (OSError, EOFError, ValueError) as error:
            self.cause = _cause(error)
            self.misbehaved = isinstance(error, ssl.SSLError | ValueError)
        finally:
            self.settled.set()
            self.closed.set()

    def send(self, data: bytes) -> None:
        if not self._writer:
            self._unsent += data if len(self._unsent) < _MAX_UNSENT_BYTES else b""
        elif self._writer.transport.get_write_buffer_size() > _MAX_UNSENT_BYTES:
            self.drop()
        elif not self._writer.is_closing():
            self._writer.write(data)
            self.keep()

    def keep(self) -> None:
        """Counts as use."""
        if self._writer and not self._deadline.expired():
            self._deadline.reschedule(self._clock() + self._idle_seconds)

    def drop(self) -> None:
        if self._writer and not self._deadline.expired():
            self._writer = None
            self._deadline.reschedule(0)

    async def _open(self, host: str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        return await asyncio.open_connection(
            self.peer.host, self.peer.port, local_addr=(host, 0), limit=MAX_HEAD_BYTES
        )

    async def _carry(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        tcp = writer.transport
        try:
            if self._tls:
                self._deadline.reschedule(self._clock() + _OPENING_SECONDS)
                await writer.start_tls(self._tls, server_hostname=self.peer.name or None)
            self._writer = writer
            self.local_port = tcp.get_extra_info("sockname")[1]
            self.settled.set()
            self.send(self._unsent)
            self._unsent = b""
            while True:
                self._take(await read_message(reader))
                await asyncio.sleep(0)  # so that a burst does not hold up the calls' audio
        finally:
            self._writer = None
            writer.close()
            tcp.abort()  # or TLS would wait for a goodbye in return

    def _take(self, message: bytes) -> None:
        self.heard_at = self._clock()
        if message and self.peer.flow:
            self._idle_seconds = _ACCEPTED_IDLE_SECONDS
        self.keep()
        if message:
            self._receive(message, self.peer)
        elif self.peer.flow:  # on a connection of ours, it is two pongs
            self.send(_PONG)
