"""The data channel that a peer opens, as a socket of JSON events."""

import asyncio
import json
from collections.abc import AsyncIterator

from aiortc import RTCDataChannel, RTCPeerConnection

from antiphon.core.errors import LimitError
from antiphon.net.rpc import Outbox

from ..realtime.wire import Json, RefusedError, new_id

_MAX_UNREAD_BYTES = 16 << 20  # a peer cannot be slowed down
_MESSAGE_OVERHEAD_BYTES = 100
_MAX_UNSENT_BYTES = 1 << 20
_POLL_SECONDS = 0.02
_LINGER_SECONDS = 0.3  # for the last events and audio to arrive before the connection closes


class EventChannel:
    """The first that is opened, whatever its name. With none, events go nowhere."""

    def __init__(self, connection: RTCPeerConnection) -> None:
        self._connection = connection
        self._channel: RTCDataChannel | None = None
        self._opened = asyncio.Event()
        self._unread: Outbox[str | bytes] = Outbox()
        self._unread_bytes = 0
        self._overflowed = False
        connection.once("datachannel", self._open)

    async def opened(self) -> None:
        """At once, if the offer had none."""
        if self._connection.sctp:
            await self._opened.wait()

    async def messages(self) -> AsyncIterator[str | bytes]:
        async for message in self._unread:
            if self._overflowed:
                raise LimitError(f"more than {_MAX_UNREAD_BYTES >> 20} MiB of events are waiting")
            self._unread_bytes -= len(message) + _MESSAGE_OVERHEAD_BYTES
            yield message
        raise ConnectionResetError  # the client has closed it

    async def send(self, event: Json) -> None:
        if not (channel := self._channel):
            return
        while channel.readyState == "open" and channel.bufferedAmount > _MAX_UNSENT_BYTES:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        if channel.readyState != "open":
            raise ConnectionResetError
        try:
            channel.send(json.dumps(event))
        except ValueError:
            error = RefusedError(f"{event['type']} is too large for your data channel", None)
            refusal = {"type": "error", "event_id": new_id("event"), "error": error.as_json()}
            channel.send(json.dumps(refusal))

    async def linger(self) -> None:
        await asyncio.sleep(_LINGER_SECONDS)

    def _open(self, channel: RTCDataChannel) -> None:
        self._channel = channel
        channel.on("message", self._receive)
        channel.on("close", self._unread.close)
        self._opened.set()

    def _receive(self, message: str | bytes) -> None:
        self._unread_bytes += len(message) + _MESSAGE_OVERHEAD_BYTES
        self._unread.post(message)
        if self._unread_bytes > _MAX_UNREAD_BYTES:
            self._overflowed = True
            self._unread.close()
