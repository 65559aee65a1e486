"""Writes one stream's audio and transcript as it goes."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from antiphon.audio.pcm import ASR_RATE, Encoding, Resampler, Samples, decode
from antiphon.net.proto_json import as_json
from antiphon.v1.gateway_pb2 import AudioChunk, ConverseResponse, Usage

from ..clock import Clock
from .cards import Line
from .recordings import RecordingPart, Silence
from .timeline import Timeline
from .tracks import Tracks

FORMAT_VERSION = 1


def _fields(line: Line) -> dict[str, Any]:
    fields: dict[str, Any] = {"at": round(line.at, 2), "role": line.role}
    if line.tool:
        fields |= {"tool": line.tool.call.tool, "arguments": line.arguments}
        return fields | {"error" if line.tool.result.error else "result": line.text}
    fields["text"] = line.text
    return fields | ({"interrupted": line.interrupted} if line.role == "assistant" else {})


class Recorder(Timeline):
    def __init__(self, part: RecordingPart, encoding: Encoding, clock: Clock) -> None:
        """`encoding` is that of the agent's audio."""
        super().__init__(clock, part.start)
        self._part = part
        self._encoding = encoding
        self._tracks = Tracks()
        self._resampler: Resampler | None = None  # while a reply sounds
        self._silences: list[Silence] = []  # until they are written
        self._one_at_a_time = asyncio.Lock()
        started = datetime.now(UTC).isoformat(timespec="seconds")
        self._opening = [{"version": FORMAT_VERSION, "started": started}]

    def position(self) -> float:
        return self._start + self._tracks.position(self._now())

    def agent_position(self) -> float:
        return self.position() + self._tracks.queued(self._now())

    def _place(self, samples: Samples) -> float:
        return self._start + self._tracks.add_caller(self._audible(samples), self._now())

    def _audible(self, samples: Samples) -> Samples:
        return np.zeros_like(samples) if self.is_muted else samples

    def silence(self, start: float, end: float, agent_too: bool = False) -> None:
        self._silences.append(Silence(start, end, agent_too))

    def see(self, event: ConverseResponse) -> None:
        match kind := event.WhichOneof("kind"):
            case "audio":
                self._play(event.audio)
            case "paused" | "resumed":
                self._tracks.set_paused(kind == "paused", self._now())
            case "turn_ended":
                self._resampler = None
                if event.turn_ended.interrupted:
                    self._tracks.cut(self._now())

    def _play(self, chunk: AudioChunk) -> None:
        if self._resampler is None:
            self._resampler = Resampler(chunk.sample_rate, ASR_RATE)
        samples = self._resampler.push(decode(chunk.data, self._encoding))
        self._tracks.add_agent(self._audible(samples), self._now())

    async def flush(self, lines: Sequence[Line], last: bool, discard: bool) -> None:
        """The `last` ends the audio."""
        audio = self._tracks.take(self._now(), last)
        if not discard:
            await asyncio.shield(self._write(audio, [*map(_fields, lines)]))

    async def close(self, lines: Sequence[Line], usage: Usage) -> None:
        await self._write(b"", [*map(_fields, lines), {"usage": as_json(usage)}])

    async def _write(self, audio: bytes, lines: list[dict[str, Any]]) -> None:
        async with self._one_at_a_time:
            lines, self._opening = [*self._opening, *lines], []
            silences, self._silences = self._silences, []
            await asyncio.to_thread(self._part.append, audio, lines, silences)
