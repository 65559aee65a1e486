"""The client's audio, on its way to the conversation."""

import base64
from collections.abc import Iterator

from antiphon.audio.pcm import ASR_RATE, AudioFormat, Samples, StreamDecoder, encode
from antiphon.core.errors import InvalidInputError
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.stepwise_pb2 import ClearInput, CommitInput

from .schema import Append, Event
from .wire import Commands, Events, RefusedError

_SHORTEST_COMMIT_SECONDS = 0.1  # OpenAI's


def audio_of(text: str, param: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        raise RefusedError("it is not base64", param) from None


def by_the_second(data: bytes, audio_format: AudioFormat) -> Iterator[bytes]:
    step = audio_format.sample_rate * audio_format.frame_bytes
    return (data[start : start + step] for start in range(0, len(data), step))


class InputBuffer:
    def __init__(self, audio_format: AudioFormat, commands: Commands, events: Events) -> None:
        self.format = audio_format
        self.position = 0.0  # seconds sent on
        self.uncommitted = 0.0  # seconds, since the client last committed or cleared
        self._decoder = StreamDecoder(audio_format)
        self._commands = commands
        self._events = events

    async def set_format(self, audio_format: AudioFormat) -> None:
        if audio_format != self.format:
            self.format = audio_format
            await self._restart()

    async def append(self, event: Append) -> None:
        for piece in by_the_second(audio_of(event.audio, "audio"), self.format):
            await self._send(piece)
            self.uncommitted += len(piece) / self.format.frame_bytes / self.format.sample_rate

    async def hear(self, samples: Samples) -> None:
        """From a track, at the recogniser's rate."""
        self.uncommitted += len(samples) / ASR_RATE
        await self._pass_on(samples)

    async def commit(self, _: Event) -> None:
        if self.uncommitted < _SHORTEST_COMMIT_SECONDS - 1e-6:
            message = f"the buffer has {self.uncommitted * 1000:.0f} ms of audio, and needs 100"
            raise RefusedError(message, None, "input_audio_buffer_commit_empty")
        await self._empty()
        await self._commands.control(None, commit_input=CommitInput())

    async def clear(self) -> None:
        await self._empty()
        await self._commands.control(None, clear_input=ClearInput())
        self._events.emit("input_audio_buffer.cleared")

    async def _empty(self) -> None:
        self.uncommitted = 0.0
        await self._restart()

    async def _restart(self) -> None:
        """The resampler holds a few milliseconds back."""
        await self._send(b"", last=True)
        self._decoder = StreamDecoder(self.format)

    async def _send(self, data: bytes, last: bool = False) -> None:
        try:
            samples = self._decoder.push(data, last)
        except InvalidInputError as error:
            raise RefusedError(str(error), "audio") from None
        await self._pass_on(samples)

    async def _pass_on(self, samples: Samples) -> None:
        if len(samples):
            self.position += len(samples) / ASR_RATE
            await self._commands.send(pb.ConverseRequest(audio=encode(samples)))
