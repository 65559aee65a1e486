"""Adds to a taught word how it sounded before and how it sounds now, through the real stages."""

from dataclasses import replace

from antiphon.pronunciation.entries import check_lesson
from antiphon.v1.common_pb2 import StreamContext
from antiphon.v1.pronunciation_pb2 import Lesson, PronounceRequest, PronunciationEntry, Taught

from .synthesis import Synthesizer


def lesson_in(request: PronounceRequest) -> tuple[Lesson, str] | None:
    """What a command teaches, if anything, and in which voice."""
    if request.HasField("teach"):
        check_lesson(request.teach.lesson)
        return request.teach.lesson, request.teach.voice
    if request.HasField("choose"):
        choose = request.choose
        check_lesson(lesson := Lesson(word=choose.word, context=choose.context, ipa="a"))
        return lesson, choose.voice
    return None


async def preview(
    synthesizer: Synthesizer,
    context: StreamContext,
    lesson: Lesson,
    entry: PronunciationEntry | None = None,
) -> Taught:
    """With no `entry`, fills in `before` from the tenant's memory; with one, the rest."""
    taught = Taught()

    async def said(way: PronunciationEntry | None) -> bytes:
        text = lesson.context or f"It is said {lesson.word}."
        chunks = await replace(synthesizer, preview=way).render(context, text)
        taught.sample_rate = max((chunk.sample_rate for chunk in chunks), default=0)
        return b"".join(chunk.data for chunk in chunks)

    if entry is None:
        taught.before = await said(None)
        return taught
    taught.after = await said(entry)
    for slots in entry.choices:
        other = PronunciationEntry(lesson=lesson, phonemes=slots)
        taught.choices.append(taught.after if slots == entry.phonemes else await said(other))
    return taught
