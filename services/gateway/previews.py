"""Adds to a taught word how it sounded before and how it sounds now, through the real stages."""

from dataclasses import replace

from antiphon.v1.common_pb2 import StreamContext
from antiphon.v1.pronunciation_pb2 import Lesson, PronunciationEntry, Taught

from .synthesis import Synthesizer


async def preview(
    synthesizer: Synthesizer,
    context: StreamContext,
    lesson: Lesson,
    entry: PronunciationEntry | None = None,
) -> Taught:
    """With no `entry`, fills in `before` from the tenant's memory; with one, `after`."""
    text = lesson.context or f"It is said {lesson.word}."
    chunks = await replace(synthesizer, preview=entry).render(context, text)
    audio = b"".join(chunk.data for chunk in chunks)
    taught = Taught(after=audio) if entry else Taught(before=audio)
    taught.sample_rate = max((chunk.sample_rate for chunk in chunks), default=0)
    return taught
