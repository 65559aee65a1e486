"""A caller's end of a WebSocket: an open microphone and a loudspeaker, in a made-up room."""

import asyncio
import base64
import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp
import numpy as np

from ...audio.levels import FRAME, first_audible
from ...audio.pcm import ASR_RATE, Resampler, Samples, decode, encode
from ...core.errors import UnavailableError
from ...net.rpc import meanwhile
from ...testing.caller import PacedMicrophone
from ...training.rooms import in_room
from ..caller import SILENCE, frames

RATE = 24_000  # of the agent's voice: Pipecat's own, so that it need not resample
_POLL_SECONDS = 0.01


@dataclass(frozen=True)
class Room:
    noise: Samples | None = None  # played in a loop
    echo: Samples | None = None  # the response from the loudspeaker to the microphone


def _added(first: Samples, second: Samples) -> Samples:
    length = max(len(first), len(second))
    return np.pad(first, (0, length - len(first))) + np.pad(second, (0, length - len(second)))


class Phone:
    """Times are on the monotonic clock. Text frames are Antiphon's events; binary ones, audio."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse, room: Room) -> None:
        self.events: list[dict[str, Any]] = []
        self.audible: list[float] = []  # when each packet with any sound in it would sound
        self.played_out_at = 0.0
        self.silenced_at: float | None = None  # when a reply was first paused or cut off
        self.microphone = PacedMicrophone(self._send_frame, SILENCE)
        self._socket = socket
        self._room = room
        self._samples_sent = 0
        self._resampler = Resampler(RATE, ASR_RATE)
        self._unplayed = np.zeros(0, np.float32)
        self._ringing = np.zeros(0, np.float32)
        self._paused = False

    def of_kind(self, kind: str, start: int = 0) -> list[Any]:
        return [event[kind] for event in self.events[start:] if kind in event]

    async def until(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)
        return bool(condition())

    async def speak(self, speech: Samples) -> float:
        """Returns when the last sample was sent."""
        return await self.microphone.speak(frames(speech))

    def _echo(self, response: Samples) -> Samples:
        if not self._paused and len(self._unplayed):
            playing, self._unplayed = self._unplayed[:FRAME], self._unplayed[FRAME:]
            self._ringing = _added(self._ringing, in_room(playing, response))
        heard, self._ringing = self._ringing[:FRAME], self._ringing[FRAME:]
        return heard

    async def _send_frame(self, frame: Samples) -> None:
        start = self._samples_sent
        self._samples_sent += FRAME
        if (noise := self._room.noise) is not None:
            frame = frame + noise.take(range(start, start + FRAME), mode="wrap")
        if self._room.echo is not None:
            frame = _added(frame, self._echo(self._room.echo))
        await self._socket.send_bytes(encode(frame))

    def _play(self, data: bytes) -> None:
        samples, starts_at = decode(data), max(time.monotonic(), self.played_out_at)
        if (loud := first_audible(samples)) is not None:
            self.audible.append(starts_at + loud / RATE)
        self.played_out_at = starts_at + len(samples) / RATE
        if self._room.echo is not None:
            self._unplayed = np.concatenate([self._unplayed, self._resampler.push(samples)])

    def _take(self, event: dict[str, Any]) -> None:
        if "error" in event:
            raise UnavailableError(event["error"]["message"])
        if "audio" in event:
            self._play(base64.b64decode(event["audio"]["data"]))
            return
        self.events.append(event)
        if event.keys() & {"ducked", "paused", "resumed", "turn_ended"}:
            self._paused = "paused" in event
        is_cut_off = event.get("turn_ended", {}).get("interrupted")
        if self._paused or is_cut_off:
            self.silenced_at = self.silenced_at or time.monotonic()
        if is_cut_off:
            now = time.monotonic()
            self.audible = [at for at in self.audible if at <= now]
            self.played_out_at, self._unplayed = now, self._unplayed[:0]

    async def loudspeaker(self) -> None:
        async for message in self._socket:
            if message.type is aiohttp.WSMsgType.BINARY:
                self._play(message.data)
            elif message.type is aiohttp.WSMsgType.TEXT:
                self._take(json.loads(message.data))


@asynccontextmanager
async def dial(url: str, room: Room | None = None, **config: Any) -> AsyncIterator[Phone]:
    """`config` is added to the conversation's."""
    async with aiohttp.ClientSession() as session, session.ws_connect(url) as socket:
        phone = Phone(socket, room or Room())
        formats = {"input": {"sample_rate": ASR_RATE}, "output": {"sample_rate": RATE}}
        await socket.send_json({"config": formats | {"greeting": ""} | config})
        async with meanwhile(phone.microphone.run(), phone.loudspeaker()):
            yield phone
