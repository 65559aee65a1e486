"""A caller who comes by WebRTC, as OpenAI's browser clients do. It uses only loopback."""

import asyncio
import contextlib
import json
import random
from collections.abc import AsyncIterator, Callable
from fractions import Fraction
from typing import Any

import aiohttp
import av
from aiortc import (
    MediaStreamTrack,
    RTCBundlePolicy,
    RTCConfiguration,
    RTCPeerConnection,
    RTCSessionDescription,
)
from aiortc.rtp import RtpPacket

from ..audio.rtp_codecs import Opus
from ..core.errors import UnavailableError

RATE = 24_000  # of the PCM16 that it takes and gives
_PACKET_MS = 20
_CONNECT_SECONDS = 10


class _Microphone(MediaStreamTrack):
    kind = "audio"

    def __init__(self) -> None:
        super().__init__()
        self.packets: asyncio.Queue[bytes] = asyncio.Queue()
        self._encode = Opus(RATE).encoder(_PACKET_MS)
        self._count = 0

    async def recv(self) -> "av.Packet[av.stream.Stream]":
        packet = av.Packet(self._encode(await self.packets.get()))
        packet.pts = self._count
        packet.time_base = Fraction(_PACKET_MS, 1000)
        self._count += 1
        return packet


class WebRtcCaller:
    """It has no jitter buffer: `on_audio` gets each packet as it arrives."""

    def __init__(self, data_channel: bool = True) -> None:
        self.on_audio: Callable[[bytes], None] = lambda _: None
        self.on_event: Callable[[dict[str, Any]], None] = lambda _: None
        self.loss = 0.0  # the share of its datagrams that it drops, each way
        self.connection = RTCPeerConnection(
            RTCConfiguration(iceServers=[], bundlePolicy=RTCBundlePolicy.MAX_BUNDLE)
        )
        self._microphone = _Microphone()
        self._decode = Opus(RATE).decoder()
        self._dice = random.Random(0)
        audio = self.connection.addTransceiver(self._microphone)
        audio.receiver._RTCRtpReceiver__jitter_buffer = self  # type: ignore[attr-defined]
        self._adapt(audio.receiver.transport.transport._connection)
        if data_channel:
            self.channel = self.connection.createDataChannel("oai-events")
            self.channel.on("message", lambda text: self.on_event(json.loads(text)))

    async def offer(self) -> str:
        await self.connection.setLocalDescription()
        return self.connection.localDescription.sdp

    async def accept(self, answer: str) -> None:
        await self.connection.setRemoteDescription(RTCSessionDescription(answer, "answer"))

    async def send_audio(self, pcm: bytes) -> None:
        """20 ms of it."""
        self._microphone.packets.put_nowait(pcm)

    def send(self, kind: str, **fields: Any) -> None:
        self.channel.send(json.dumps({"type": kind, **fields}))

    def add(self, packet: RtpPacket, retransmitted: bool) -> tuple[bool, list[object]]:
        """aiortc takes this for its jitter buffer."""
        self.on_audio(self._decode(packet.payload))
        return False, []

    def _adapt(self, ice: Any) -> None:
        """aioice would listen on every interface but loopback."""
        gather, send, receive = ice.get_component_candidates, ice.sendto, ice.data_received

        async def lossy_send(data: bytes, component: int) -> None:
            if self._dice.random() >= self.loss:
                await send(data, component)

        def lossy_receive(data: bytes, component: int) -> None:
            if self._dice.random() >= self.loss:
                receive(data, component)

        ice.get_component_candidates = lambda component, addresses: gather(component, ["127.0.0.1"])
        ice.sendto = lossy_send
        ice.data_received = lossy_receive


@contextlib.asynccontextmanager
async def webrtc_call(
    url: str, api_key: str = "", on_event: Callable[[dict[str, Any]], None] = lambda _: None
) -> AsyncIterator[WebRtcCaller]:
    """Posts an offer to /v1/realtime/calls at `url`, and yields once the first event has come."""
    caller = WebRtcCaller()
    caller.on_event = on_event
    opened = asyncio.Event()
    caller.channel.once("message", lambda _: opened.set())
    headers = {"Authorization": f"Bearer {api_key}", "Content-Type": "application/sdp"}
    try:
        async with (
            aiohttp.ClientSession(headers=headers) as http,
            http.post(url, data=await caller.offer()) as response,
        ):
            if not response.ok:
                raise UnavailableError(f"{url}: {response.status} {await response.text()}")
            await caller.accept(await response.text())
        async with asyncio.timeout(_CONNECT_SECONDS):
            await opened.wait()
        yield caller
    finally:
        await caller.connection.close()
