"""A stand-in for Twilio's end of a call, written from its documentation of Media Streams."""

import asyncio
import base64
import hmac
import itertools
import json
import secrets
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any
from xml.etree import ElementTree

import aiohttp

from ..core.errors import BusyError
from ..net.rpc import meanwhile

_RATE = 8000
ACCOUNT_SID = "AC" + "0" * 32


def signed(auth_token: str, url: str, form: Mapping[str, str] | None = None) -> dict[str, str]:
    """The header that Twilio adds to a request."""
    text = url + "".join(f"{name}{form[name]}" for name in sorted(form)) if form else url
    digest = hmac.new(auth_token.encode(), text.encode(), "sha1").digest()
    return {"X-Twilio-Signature": base64.b64encode(digest).decode()}


class TwilioCall:
    """Audio is mu-law. It plays in real time, and a mark comes back once playing reaches it."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse, call_sid: str) -> None:
        self.socket = socket
        self.call_sid = call_sid
        self.stream_sid = f"MZ{secrets.token_hex(16)}"
        self.received: list[dict[str, Any]] = []
        self.played = bytearray()
        self.on_audio: Callable[[bytes], None] = lambda _: None  # as it arrives
        self.closed = asyncio.Event()
        self._numbers = itertools.count(1)
        self._chunks = itertools.count(1)
        self._samples = 0
        self._queue: deque[bytes | str] = deque()  # audio, and the names of marks
        self._queued = asyncio.Event()

    async def send(self, event: str, **fields: Any) -> None:
        number = str(next(self._numbers))
        message = {"event": event, "sequenceNumber": number, "streamSid": self.stream_sid}
        if not self.socket.closed:
            await self.socket.send_json(message | {event: fields})

    async def send_audio(self, audio: bytes) -> None:
        timestamp = str(1000 * self._samples // _RATE)
        self._samples += len(audio)
        payload = base64.b64encode(audio).decode()
        chunk = str(next(self._chunks))
        await self.send("media", track="inbound", chunk=chunk, timestamp=timestamp, payload=payload)

    async def press(self, keys: str) -> None:
        for key in keys:
            await self.send("dtmf", track="inbound_track", digit=key)

    async def hang_up(self) -> None:
        await self.send("stop", accountSid=ACCOUNT_SID, callSid=self.call_sid)

    async def _receive(self) -> None:
        async for frame in self.socket:
            self.received.append(message := json.loads(frame.data))
            if message["streamSid"] != self.stream_sid:
                raise ValueError("a message for another stream")
            if message["event"] == "media":
                self._queue.append(audio := base64.b64decode(message["media"]["payload"]))
                self.on_audio(audio)
            elif message["event"] == "mark":
                self._queue.append(message["mark"]["name"])
            elif message["event"] == "clear":  # which also returns the marks
                self._queue = deque(item for item in self._queue if isinstance(item, str))
            self._queued.set()
        self.closed.set()

    async def _play(self) -> None:
        while await self._queued.wait():
            self._queued.clear()
            while self._queue:
                if isinstance(item := self._queue.popleft(), str):
                    await self.send("mark", name=item)
                else:
                    self.played += item
                    await asyncio.sleep(len(item) / _RATE)


@asynccontextmanager
async def twilio_call(
    webhook: str, auth_token: str, number: str = "+15550100"
) -> AsyncIterator[TwilioCall]:
    """Posts to the `webhook`, and opens the stream that its TwiML names."""
    call_sid = f"CA{secrets.token_hex(16)}"
    form = {"AccountSid": ACCOUNT_SID, "CallSid": call_sid, "From": number, "To": "+15550199"}
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        answer = await session.post(webhook, data=form, headers=signed(auth_token, webhook, form))
        stream = ElementTree.fromstring(await answer.text()).find("Connect/Stream")
        if stream is None:
            raise BusyError(f"the call was rejected: {await answer.text()}")
        url = stream.attrib["url"]
        socket = await session.ws_connect(url, headers=signed(auth_token, url))
        async with socket:
            call = TwilioCall(socket, call_sid)
            await socket.send_json({"event": "connected", "protocol": "Call", "version": "1.0.0"})
            await call.send(
                "start",
                streamSid=call.stream_sid,
                accountSid=ACCOUNT_SID,
                callSid=call_sid,
                tracks=["inbound"],
                customParameters={each.get("name"): each.get("value") for each in stream},
                mediaFormat={"encoding": "audio/x-mulaw", "sampleRate": _RATE, "channels": 1},
            )
            async with meanwhile(call._receive(), call._play()):
                yield call
