"""Cloned voices, as `Client.voices`."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..audio.files import read_pcm
from ..core.errors import UnavailableError
from ..net.rpc import Rpc
from ..v1 import voices_pb2 as pb
from ..v1.common_pb2 import End
from ..voice.cloning.clones import check_name, check_recording, read_voice, write_voice
from .arguments import sendable

Stream = Rpc[pb.VoicesRequest, pb.VoicesResponse]


@dataclass(frozen=True)
class ClonedVoice:
    name: str
    seconds: float  # of speech in its recording
    cloned_at: float  # Unix time


def _described(voice: pb.ClonedVoice) -> ClonedVoice:
    return ClonedVoice(voice.name, round(voice.seconds, 2), voice.cloned_at)


class Voices:
    def __init__(self, open_stream: Callable[[pb.VoicesRequest], Stream]) -> None:
        self._open = open_stream

    async def _run(self, command: pb.VoicesRequest) -> list[pb.ClonedVoice]:
        with self._open(pb.VoicesRequest(config=pb.VoicesConfig())) as call:
            await call.requests.send(command)
            await call.finish(pb.VoicesRequest(end=End()))
            answers = [answer async for answer in call]
        if not (answers and answers.pop().HasField("done")):
            raise UnavailableError("the server closed the stream before it had finished")
        return [answer.voice for answer in answers]

    async def clone(
        self, name: str, recording: str | Path | bytes, *, replace: bool = False
    ) -> ClonedVoice:
        """Only with the speaker's consent. Another clone's name is refused, unless `replace`.

        `recording` is an audio file, or 16 kHz mono PCM16: about 6 s of them saying anything.
        """
        check_name(name)
        if isinstance(recording, str | Path):
            recording = await asyncio.to_thread(read_pcm, recording)
        check_recording(recording)
        clone = pb.Clone(name=name, recording=recording)
        (voice,) = await self._run(pb.VoicesRequest(clone=clone, replace=replace))
        return _described(voice)

    async def remove(self, name: str) -> ClonedVoice:
        (voice,) = await self._run(pb.VoicesRequest(remove=sendable(name)))
        return _described(voice)

    async def export(self, name: str, path: str | Path) -> ClonedVoice:
        (voice,) = await self._run(pb.VoicesRequest(get=sendable(name)))
        await asyncio.to_thread(write_voice, Path(path), voice)
        return _described(voice)

    async def import_(
        self, path: str | Path, name: str | None = None, *, replace: bool = False
    ) -> ClonedVoice:
        """Under its own name, or the one given. Another clone's is refused, unless `replace`."""
        voice = await asyncio.to_thread(read_voice, Path(path))
        voice.name = sendable(name or voice.name)
        (stored,) = await self._run(pb.VoicesRequest(put=voice, replace=replace))
        return _described(stored)

    async def list(self) -> Sequence[ClonedVoice]:
        voices = await self._run(pb.VoicesRequest(list=pb.ListVoices()))
        return [_described(voice) for voice in voices]
