"""Writes one stream's audio and transcript as it goes, from the events that its client gets."""

import asyncio
from datetime import UTC, datetime
from typing import Any

from antiphon.audio.pcm import ASR_RATE, Encoding, Resampler, Samples, decode
from antiphon.net.proto_json import as_json
from antiphon.v1.gateway_pb2 import AudioChunk, ConverseResponse, ToolEvent, Usage
from antiphon.v1.tools_pb2 import ToolCall, ToolResult

from ..clock import Clock
from .recordings import RecordingPart
from .tracks import Tracks

FORMAT_VERSION = 1


class Recorder:
    def __init__(self, part: RecordingPart, encoding: Encoding, clock: Clock) -> None:
        """`encoding` is that of the agent's audio."""
        self._part = part
        self._encoding = encoding
        self._clock = clock
        self._began = clock()
        self._tracks = Tracks()
        self._resampler: Resampler | None = None  # while a reply sounds
        self._reply_at = 0.0
        self._speech_at: dict[int, float] = {}  # by utterance id
        self._one_at_a_time = asyncio.Lock()
        started = datetime.now(UTC).isoformat(timespec="seconds")
        self._lines: list[dict[str, Any]] = [{"version": FORMAT_VERSION, "started": started}]

    def _now(self) -> float:
        return self._clock() - self._began

    def _position(self) -> float:
        return round(self._part.start + self._tracks.position(self._now()), 2)

    def caller(self, samples: Samples) -> None:
        self._tracks.add_caller(samples, self._now())

    def typed(self, text: str) -> None:
        self._lines.append({"at": self._position(), "role": "user", "text": text})

    def see(self, event: ConverseResponse) -> None:
        match kind := event.WhichOneof("kind"):
            case "audio":
                self._play(event.audio)
            case "paused" | "resumed":
                self._tracks.set_paused(kind == "paused", self._now())
            case "turn_ended":
                self._end_reply(event.turn_ended.reply, event.turn_ended.interrupted)
            case "transcript":
                heard = event.transcript
                at = max(0.0, round(self._position() - (heard.end - heard.start), 2))
                at = self._speech_at.setdefault(heard.utterance_id, at)
                if heard.final:
                    del self._speech_at[heard.utterance_id]
                if heard.final and heard.text:
                    self._lines.append({"at": at, "role": "user", "text": heard.text})
            case "tool" if event.tool.state == ToolEvent.STATE_USED:
                self._called(event.tool.call, event.tool.result)

    def _called(self, call: ToolCall, result: ToolResult) -> None:
        line = {"at": self._position(), "role": "tool", "tool": call.tool}
        outcome = {"error": result.error} if result.error else {"result": result.text}
        self._lines.append(line | {"arguments": call.arguments} | outcome)

    def _play(self, chunk: AudioChunk) -> None:
        if self._resampler is None:
            self._resampler = Resampler(chunk.sample_rate, ASR_RATE)
            self._reply_at = self._position()
        samples = self._resampler.push(decode(chunk.data, self._encoding))
        self._tracks.add_agent(samples, self._now())

    def _end_reply(self, heard: str, interrupted: bool) -> None:
        self._resampler = None
        if interrupted:
            self._tracks.cut(self._now())
        if heard:
            line = {"at": self._reply_at, "role": "assistant", "text": heard}
            self._lines.append(line | {"interrupted": interrupted})

    async def flush(self, last: bool = False) -> None:
        """The `last` ends the audio."""
        audio = self._tracks.take(self._now(), last)
        lines, self._lines = self._lines, []
        await asyncio.shield(self._write(audio, lines))

    async def close(self, usage: Usage) -> None:
        await self._write(b"", [*self._lines, {"usage": as_json(usage)}])

    async def _write(self, audio: bytes, lines: list[dict[str, Any]]) -> None:
        async with self._one_at_a_time:
            await asyncio.to_thread(self._part.append, audio, lines)
