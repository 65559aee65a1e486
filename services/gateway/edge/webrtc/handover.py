"""Moves the audio of a /v1/converse socket onto WebRTC, and back if that fails.

The call begins on the socket, and its events stay there, so nobody waits to learn whether WebRTC
works. docs/browser.md gives the messages.
"""

import asyncio
import contextlib
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from antiphon.audio.levels import first_audible
from antiphon.audio.pcm import AudioFormat, decode
from antiphon.core.errors import AntiphonError
from antiphon.core.settings import MAX_CLIP_SECONDS
from antiphon.net.proto_json import as_json
from antiphon.net.rpc import Outbox, meanwhile
from antiphon.v1 import gateway_pb2 as pb

from ...reply.hops import BUFFER_DELAY
from .audio import IncomingAudio, OutgoingAudio
from .ice import turn_servers
from .peer import CONNECT_SECONDS, Peers
from .seam import Seam
from .track_speaker import TrackSpeaker

_QUIET_SECONDS = 0.2  # on both paths, before the microphone moves: they are not quite in step
_STALL_SECONDS = 0.5  # with no packet, before the socket takes over
_MAX_QUEUED_SECONDS = MAX_CLIP_SECONDS + 10  # of replies
_POLL_SECONDS = 0.1

SendJson = Callable[[dict[str, Any]], Awaitable[None]]


class _Path:
    """One of the microphone's two ways here."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.quiet_seconds = 0.0  # since its last audible packet

    def hear(self, pcm: bytes, rate: int) -> None:
        samples = decode(pcm[: len(pcm) - len(pcm) % 2])
        self.seconds += len(samples) / rate
        self.quiet_seconds += len(samples) / rate
        if first_audible(samples) is not None:
            self.quiet_seconds = 0.0


def _can_move(config: pb.ConverseConfig) -> bool:
    """Push to talk stays on the socket, where the end of a turn follows its last audio."""
    formats = [AudioFormat.from_proto(given) for given in (config.input, config.output)]
    is_plain = all(
        given.sample_rate and given == AudioFormat(given.sample_rate) for given in formats
    )
    return is_plain and not config.listen.push_to_talk


class Handover:
    """It stands between a socket and its call."""

    def __init__(self, peers: Peers, send: SendJson) -> None:
        self._peers = peers
        self._send = send
        self._config = pb.ConverseConfig()
        self._requests: Outbox[pb.ConverseRequest | Exception] = Outbox()
        self._is_invited = False
        self._offer: asyncio.Future[str] = asyncio.Future()
        self._sending = asyncio.Lock()  # keeps the rest of a reply in order as it moves back
        self._speaker: TrackSpeaker | None = None  # while the track works
        self._track_turn = 0  # the last turn that began on it
        self._socket, self._track = _Path(), _Path()
        self._microphone: IncomingAudio | None = None  # while it is the one that is heard
        self._heard_at = 0.0  # when its last packet came
        self._seam = Seam()

    @contextlib.asynccontextmanager
    async def requests(
        self, from_socket: AsyncIterator[Any]
    ) -> AsyncIterator[AsyncIterator[pb.ConverseRequest]]:
        """The socket's, and among them the track's audio and what has played on it."""
        BUFFER_DELAY.set(self._buffer_delay)
        async with meanwhile(self._read(from_socket), self._try_webrtc()):
            yield self._merged()

    def take_offer(self, text: str) -> bool:
        """Whether this text frame was one. Only the first counts."""
        if not (self._is_invited and '"webrtc"' in text):
            return False
        try:
            offer = json.loads(text)["webrtc"]["offer"]
        except (LookupError, RecursionError, TypeError, ValueError):
            return False
        if not self._offer.done():
            self._offer.set_result(str(offer))
        return True

    async def write(self, event: pb.ConverseResponse) -> None:
        while self._speaker and self._speaker.has(_MAX_QUEUED_SECONDS):  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        if self._speaker and event.HasField("turn_started"):
            self._track_turn = event.turn_id
        if self._speaker and event.turn_id == self._track_turn:
            self._speaker.follow(event)
            if event.HasField("audio"):
                return
        async with self._sending:
            await self._send(as_json(event))
        if event.HasField("ready") and _can_move(self._config):
            await self._invite()

    async def _merged(self) -> AsyncIterator[pb.ConverseRequest]:
        async for request in self._requests:
            if isinstance(request, Exception):
                raise request
            yield request

    async def _read(self, from_socket: AsyncIterator[pb.ConverseRequest]) -> None:
        """What ends the socket takes its turn behind the last request."""
        try:
            async for request in from_socket:
                if request.HasField("config") and not self._is_invited:
                    self._config = request.config
                if request.HasField("audio") and self._microphone:
                    continue  # it was sent before the page was told
                if request.HasField("audio") and self._config.input.sample_rate:
                    self._socket.hear(request.audio, self._config.input.sample_rate)
                await self._pass_on(request)
        except (AntiphonError, ConnectionError) as error:
            self._requests.post(error)

    async def _pass_on(self, request: pb.ConverseRequest) -> None:
        if request.audio:
            request.audio = self._seam.join(request.audio)
            if not request.audio:
                return
        elif waiting := self._seam.flush():
            await self._requests.send(pb.ConverseRequest(audio=waiting))
        await self._requests.send(request)

    async def _signal(self, **fields: Any) -> None:
        await self._send({"webrtc": fields})

    async def _invite(self) -> None:
        self._is_invited = True
        servers = [
            {"urls": server.urls, "username": server.username, "credential": server.credential}
            for server in turn_servers(self._peers.settings)
        ]
        await self._signal(ice_servers=servers)

    async def _try_webrtc(self) -> None:
        offer = await self._offer
        offered_at = time.monotonic()
        speaker = TrackSpeaker(self._config.output.sample_rate)
        track = OutgoingAudio(speaker.take, self._config.output.sample_rate)
        try:
            with self._peers.open(track, self._config.input.sample_rate) as peer:
                await self._signal(answer=await peer.answer(offer))
                await peer.connected()
                await self._carry(peer.microphone, speaker)
        except (AntiphonError, ConnectionError, TimeoutError) as error:
            await self._move_back(speaker, str(error) or "no packets arrive", offered_at)

    async def _carry(self, microphone: IncomingAudio, speaker: TrackSpeaker) -> None:
        """Until packets stop coming, which raises TimeoutError."""
        while True:
            async with asyncio.timeout(_STALL_SECONDS if self._speaker else CONNECT_SECONDS):
                pcm = await microphone.read(fill_silence=False)
            self._speaker, self._heard_at = speaker, microphone.arrived_at
            if self._microphone:
                self._seam.hear(pcm, self._config.input.sample_rate)
                await self._requests.send(pb.ConverseRequest(audio=pcm))
            else:
                self._track.hear(pcm, self._config.input.sample_rate)
                if min(self._socket.quiet_seconds, self._track.quiet_seconds) >= _QUIET_SECONDS:
                    self._microphone = microphone
                    await self._signal(has_microphone=True)
            for report in speaker.confirm(self._heard_at):
                await self._requests.send(report)
                await self._signal(played=as_json(report.played))

    async def _move_back(self, speaker: TrackSpeaker, reason: str, offered_at: float) -> None:
        """The page sends again what was not heard here, and gets what was not heard there."""
        ended: dict[str, Any] = {"reason": reason}
        rate = self._config.output.sample_rate
        async with self._sending:
            if self._microphone:
                ended["heard_until"] = self._heard_at - offered_at
            played, unheard = speaker.stop()
            if played.turn_id:
                ended["played"] = as_json(played)
            self._speaker = self._microphone = None
            await self._signal(ended=ended)
            for piece in unheard:
                chunk = pb.AudioChunk(data=piece.pcm, sample_rate=rate)
                await self._send(as_json(pb.ConverseResponse(turn_id=piece.turn_id, audio=chunk)))

    def _buffer_delay(self, position: float) -> float:
        """The input's clock is the socket's until the microphone moves, and then the track's."""
        since_move = position - self._socket.seconds
        if not self._microphone or since_move < 0:
            return 0.0
        return self._microphone.delay_at(self._track.seconds + since_move)
