"""Adds to a taught word how it sounded before and how it sounds now, through the real stages."""

from collections.abc import AsyncIterator
from dataclasses import replace

from antiphon.v1.common_pb2 import StreamContext
from antiphon.v1.gateway_pb2 import Alignment, AudioChunk
from antiphon.v1.pronunciation_pb2 import Lesson, PronunciationEntry, Taught

from .synthesis import Synthesizer


class _Recorder:
    def __init__(self) -> None:
        self.chunks: list[AudioChunk] = []

    async def tokens(self, seconds: float, alignment: Alignment, text_read: int = 0) -> None:
        pass

    def latents(self) -> None:
        pass

    async def audio(self, chunk: AudioChunk) -> None:
        self.chunks.append(chunk)


async def preview(
    synthesizer: Synthesizer,
    context: StreamContext,
    lesson: Lesson,
    entry: PronunciationEntry | None = None,
) -> Taught:
    """With no `entry`, fills in `before` from the tenant's memory; with one, `after`."""

    async def text() -> AsyncIterator[str]:
        yield lesson.context or f"It is said {lesson.word}."

    recorder = _Recorder()
    await replace(synthesizer, preview=entry).speak(context, text(), recorder)
    audio = b"".join(chunk.data for chunk in recorder.chunks)
    taught = Taught(after=audio) if entry else Taught(before=audio)
    taught.sample_rate = max((chunk.sample_rate for chunk in recorder.chunks), default=0)
    return taught
