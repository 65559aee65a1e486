"""A private mesh whose memory is taught, and whose voices then speak."""

import asyncio
import contextlib
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from ...core.errors import InvalidInputError
from ...core.settings import SPEECH_STAGES, Settings
from ...pronunciation.entries import FORMAT_VERSION
from ...pronunciation.export_file import write_export
from ...sdk.client import Client
from ...sdk.pronunciations import Pronunciation
from ...sdk.results import Speech
from ...v1.pronunciation_pb2 import Lesson, PronunciationEntry
from ..meshes import client_of, with_own_redis
from .cases import Take

_SETTLE_SECONDS = 1  # for every replica to have a change


def plain_entry(word: str, slots: str) -> PronunciationEntry:
    lesson = Lesson(word=word, ipa=slots)
    return PronunciationEntry(version=FORMAT_VERSION, lesson=lesson, phonemes=slots)


class Trial:
    def __init__(self, client: Client, folder: Path) -> None:
        self.client = client
        self.seconds: list[float] = []  # that each lesson took
        self._file = folder / "entries.json"

    async def teach(self, word: str, take: Take) -> Pronunciation | None:
        """None if the lesson is refused."""
        started = time.monotonic()
        try:
            add = self.client.pronunciations.add
            return (await add(word, take.recording, sentence=take.sentence)).entry
        except InvalidInputError:
            return None
        finally:
            self.seconds.append(time.monotonic() - started)

    async def remember(self, entries: Sequence[PronunciationEntry]) -> None:
        write_export(self._file, entries)
        await self.client.pronunciations.import_(self._file)
        await self.settle()

    async def forget(self) -> None:
        for entry in await self.client.pronunciations.list():
            await self.client.pronunciations.remove(entry.word)
        await self.settle()

    @staticmethod
    async def settle() -> None:
        await asyncio.sleep(_SETTLE_SECONDS)

    async def speak(self, text: str, seed: int, voice: str = "") -> Speech:
        return await Speech.collect(self.client.speak(text, seed=seed, voice=voice))


@contextlib.asynccontextmanager
async def open_trial(settings: Settings) -> AsyncIterator[Trial]:
    """On a mesh with one stock voice, so that no other learns in the background."""
    stages = (*SPEECH_STAGES, "pronunciation")
    with tempfile.TemporaryDirectory() as work, with_own_redis(settings, Path(work)) as private:
        async with client_of(private, stages, voice={"others": ()}) as client:
            yield Trial(client, Path(work))
