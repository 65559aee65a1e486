"""A connection to one browser, from its offer until it has gone."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Iterator

from aiortc import (
    RTCBundlePolicy,
    RTCConfiguration,
    RTCPeerConnection,
    RTCRtpSender,
    RTCSessionDescription,
)
from prometheus_client import Counter, Gauge

from antiphon.core.errors import InvalidInputError
from antiphon.core.settings import Settings
from antiphon.core.webrtc_settings import WebRtcSettings

from ...clock import wait_at_most
from .audio import IncomingAudio, OutgoingAudio
from .ice import PassiveIce
from .offers import checked_offer
from .port import SharedPort

_ANSWERED = Counter("antiphon_webrtc_offers", "Offers that were answered")
_CONNECTED = Counter("antiphon_webrtc_connections", "Offers whose peer then connected")
_OPEN = Gauge("antiphon_webrtc_peers", "Peers that are connecting, connected or being closed")

CONNECT_SECONDS = 10
_GONE_SECONDS = 15  # with no packet. Even a silent peer sends a check about every 5 s
_CLOSING_SECONDS = 1  # when the gateway stops
_OPUS = [c for c in RTCRtpSender.getCapabilities("audio").codecs if c.mimeType == "audio/opus"]


class Peer:
    def __init__(self, ice: PassiveIce, speaker: OutgoingAudio, microphone_rate: int) -> None:
        # With no list at all, aiortc would ask Google's STUN server.
        self.connection = RTCPeerConnection(
            RTCConfiguration(iceServers=[], bundlePolicy=RTCBundlePolicy.MAX_BUNDLE)
        )
        audio = self.connection.addTransceiver(speaker)
        audio.setCodecPreferences(_OPUS)
        ice.take_over(audio.receiver.transport.transport)
        self.microphone = IncomingAudio(audio.receiver, microphone_rate)
        self._ice = ice
        self._changed = asyncio.Event()
        self.connection.on("connectionstatechange", self._changed.set)

    async def answer(self, offer: str) -> str:
        """With all of the gateway's candidates, since there is no way to send more."""
        checked_offer(offer)
        try:
            await self.connection.setRemoteDescription(RTCSessionDescription(offer, "offer"))
            await self.connection.setLocalDescription()
        except ValueError as error:
            raise InvalidInputError(f"the offer cannot be answered: {error}") from None
        _ANSWERED.inc()
        return self.connection.localDescription.sdp

    async def connected(self) -> None:
        """Raises ConnectionError or TimeoutError if it does not come to that."""
        async with asyncio.timeout(CONNECT_SECONDS):
            while self._live_state() != "connected":
                await self._changed.wait()
        _CONNECTED.inc()

    async def watch(self) -> None:
        """Raises ConnectionResetError once the peer has closed, or vanished."""
        while (left := self._ice.heard_at + _GONE_SECONDS - time.monotonic()) > 0:
            self._live_state()
            await wait_at_most(self._changed, left)
        raise ConnectionResetError

    def _live_state(self) -> str:
        self._changed.clear()
        if self.connection.connectionState in ("failed", "closed"):
            raise ConnectionResetError
        return self.connection.connectionState


class Peers:
    def __init__(self, port: SharedPort, settings: WebRtcSettings) -> None:
        self._port = port
        self.settings = settings
        self._closing: set[asyncio.Task[None]] = set()

    @contextlib.contextmanager
    def open(self, speaker: OutgoingAudio, microphone_rate: int) -> Iterator[Peer]:
        """It is closed by a task of its own, which no cancellation of the call cuts short."""
        peer = Peer(PassiveIce(self._port, self.settings), speaker, microphone_rate)
        _OPEN.inc()
        try:
            yield peer
        finally:
            task = asyncio.create_task(peer.connection.close())
            self._closing.add(task)
            task.add_done_callback(self._closed)

    def _closed(self, task: asyncio.Task[None]) -> None:
        self._closing.remove(task)
        _OPEN.dec()

    async def wait_closed(self) -> None:
        if self._closing:
            await asyncio.wait(self._closing, timeout=_CLOSING_SECONDS)


@contextlib.asynccontextmanager
async def serving_peers(settings: Settings, http_port: int) -> AsyncIterator[Peers]:
    webrtc = settings.webrtc
    if webrtc.turn and not (webrtc.turn_secret or (webrtc.turn_username and webrtc.turn_password)):
        raise InvalidInputError("webrtc.turn needs turn_secret, or turn_username and turn_password")
    host, wanted = webrtc.host or settings.host, webrtc.port
    try:
        port = SharedPort(host, http_port if wanted is None else wanted)
    except InvalidInputError:
        if wanted is not None:
            raise
        port = SharedPort(host, 0)
    with port:
        peers = Peers(port, webrtc)
        try:
            yield peers
        finally:
            await peers.wait_closed()
