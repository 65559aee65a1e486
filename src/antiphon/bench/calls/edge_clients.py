"""A plain client of each edge. Each is a way to send the microphone, and tells what it hears."""

import asyncio
import base64
import contextlib
import json
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import aiohttp
from aiortp import RtpPacket

from ...audio.levels import first_audible
from ...audio.pcm import AudioFormat, decode
from ...audio.rtp_codecs import G722, Codec, Opus
from ...core.errors import UnavailableError
from ...net.rpc import meanwhile
from ...sdk.client import Client
from ...sdk.events import Audio
from ...testing.sip_phone import SipPhone
from ...testing.twilio import twilio_call
from ...testing.webrtc import webrtc_call

Send = Callable[[bytes], Awaitable[None]]

_PICK_UP_SECONDS = 0.5  # a Twilio stream is not told when the agent starts to listen
_PACKET_MS, _PAYLOAD_TYPE = 20, 96


@dataclass(frozen=True)
class EdgeAddresses:
    grpc: str
    http: str
    sip: tuple[str, int]
    sips: tuple[str, int]  # by TLS
    sips_trust: ssl.SSLContext
    twilio_token: str
    api_key: str


class Loudspeaker:
    """Audio plays as it arrives, after whatever came before it."""

    def __init__(self, audio_format: AudioFormat) -> None:
        self.format = audio_format
        self.audible_at: asyncio.Future[float] = asyncio.Future()  # on the monotonic clock
        self._played_out_at = 0.0

    def play(self, data: bytes, afresh: bool = False) -> None:
        samples, rate = decode(data, self.format.encoding), self.format.sample_rate
        starts_at = max(time.monotonic(), 0 if afresh else self._played_out_at)
        self._played_out_at = starts_at + len(samples) / rate
        if not self.audible_at.done() and (loud := first_audible(samples)) is not None:
            self.audible_at.set_result(starts_at + loud / rate)


@contextlib.asynccontextmanager
async def _socket(
    server: EdgeAddresses, path: str
) -> AsyncIterator[aiohttp.ClientWebSocketResponse]:
    url = server.http + path
    headers = {"Authorization": f"Bearer {server.api_key}"}
    try:
        async with (
            aiohttp.ClientSession(headers=headers) as session,
            session.ws_connect(url) as socket,
        ):
            yield socket
    except aiohttp.ClientError as error:
        raise UnavailableError(f"{url}: {error}") from None


async def _events(socket: aiohttp.ClientWebSocketResponse) -> AsyncIterator[dict[str, Any]]:
    async for message in socket:
        if "error" in (event := json.loads(message.data)):
            raise UnavailableError(str(event["error"]))
        yield event


@contextlib.asynccontextmanager
async def grpc(
    server: EdgeAddresses, speaker: Loudspeaker, can_hang_up: bool = False
) -> AsyncIterator[Send]:
    formats: dict[str, Any] = {"input_format": speaker.format, "output_format": speaker.format}

    async def listen() -> None:
        async for event in call:
            if isinstance(event, Audio):
                speaker.play(event.data)

    async with (
        Client(server.grpc, api_key=server.api_key) as client,
        client.converse(**formats, can_hang_up=can_hang_up) as call,
        meanwhile(listen()),
    ):
        yield call.send_audio


@contextlib.asynccontextmanager
async def websocket(server: EdgeAddresses, speaker: Loudspeaker) -> AsyncIterator[Send]:
    async def listen() -> None:
        async for event in events:
            if "audio" in event:
                speaker.play(base64.b64decode(event["audio"]["data"]))

    audio = {"sample_rate": speaker.format.sample_rate}
    async with _socket(server, "/v1/converse") as socket:
        events = _events(socket)
        await socket.send_json({"config": {"input": audio, "output": audio}})
        await anext(events)
        async with meanwhile(listen()):
            yield socket.send_bytes


@contextlib.asynccontextmanager
async def realtime(server: EdgeAddresses, speaker: Loudspeaker) -> AsyncIterator[Send]:
    """With the session's defaults: PCM at 24 kHz, and its own turn detection."""

    async def listen() -> None:
        async for event in events:
            if event["type"] == "response.output_audio.delta":
                speaker.play(base64.b64decode(event["delta"]))

    async def send(audio: bytes) -> None:
        encoded = base64.b64encode(audio).decode()
        await socket.send_json({"type": "input_audio_buffer.append", "audio": encoded})

    async with _socket(server, "/v1/realtime?model=gpt-realtime") as socket:
        events = _events(socket)
        await anext(events)  # session.created
        async with meanwhile(listen()):
            yield send


@contextlib.asynccontextmanager
async def webrtc(server: EdgeAddresses, speaker: Loudspeaker) -> AsyncIterator[Send]:
    """A Realtime session with its defaults. A browser's own jitter buffer is not counted."""
    async with webrtc_call(f"{server.http}/v1/realtime/calls", server.api_key) as caller:
        caller.on_audio = partial(speaker.play, afresh=True)
        yield caller.send_audio


@contextlib.asynccontextmanager
async def sip(
    server: EdgeAddresses, speaker: Loudspeaker, wideband: Codec | None = None
) -> AsyncIterator[Send]:
    """PCMU by UDP, or `wideband` by TLS with SRTP. That codec's delays count, both ways."""
    to_wire = wideband.encoder(_PACKET_MS) if wideband else bytes
    from_wire = wideband.decoder() if wideband else bytes

    def play(packet: RtpPacket) -> None:
        starts_talkspurt = bool(packet.marker)
        speaker.play(from_wire(packet.payload), afresh=starts_talkspurt)

    async def send(audio: bytes) -> None:
        phone.send_audio(to_wire(audio))

    async with SipPhone(server.sips if wideband else server.sip) as phone:
        if wideband:
            await phone.connect(server.sips_trust)
            phone.use_srtp()
            phone.use_codec(wideband, _PAYLOAD_TYPE)
        phone.on_packet = play
        if (status := (await phone.invite()).status_code) != 200:
            raise UnavailableError(f"the call was refused with SIP status {status}")
        yield send
        await phone.ask("BYE")


grpc_as_phone = partial(grpc, can_hang_up=True)  # as the agent on the phone can
sip_g722 = partial(sip, wideband=G722())
sip_opus = partial(sip, wideband=Opus(16_000))


@contextlib.asynccontextmanager
async def twilio(server: EdgeAddresses, speaker: Loudspeaker) -> AsyncIterator[Send]:
    async with twilio_call(f"{server.http}/twilio/voice", server.twilio_token) as call:
        call.on_audio = speaker.play
        await asyncio.sleep(_PICK_UP_SECONDS)
        yield call.send_audio
        await call.hang_up()
