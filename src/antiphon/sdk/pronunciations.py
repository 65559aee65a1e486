"""The pronunciation memory, as `Client.pronunciations`."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..audio.files import read_pcm
from ..core.errors import InvalidInputError, UnavailableError
from ..net.rpc import Rpc, together
from ..pronunciation.entries import MAX_CHOICES, check_lesson
from ..pronunciation.export_file import read_export, write_export
from ..v1 import pronunciation_pb2 as pb
from ..v1.common_pb2 import Commit, End

Stream = Rpc[pb.PronounceRequest, pb.PronounceResponse]


@dataclass(frozen=True)
class Pronunciation:
    word: str
    context: str
    phonemes: str  # espeak-ng's IPA
    source: str  # "recording", "respelling" or "ipa"
    taught_at: float  # Unix time
    choices: tuple[str, ...] = ()  # if the recording left doubt: its best readings, in order


@dataclass(frozen=True)
class Choice:
    number: int  # for `Pronunciations.choose`
    phonemes: str
    audio: bytes = field(repr=False)  # as `Taught.after`


@dataclass(frozen=True)
class Taught:
    """`before` and `after` are the word in a short sentence, as mono PCM16."""

    entry: Pronunciation
    before: bytes = field(repr=False)
    after: bytes = field(repr=False)
    sample_rate: int
    choices: tuple[Choice, ...] = ()  # none if the lesson was sure


def pronunciation_from(entry: pb.PronunciationEntry) -> Pronunciation:
    lesson = entry.lesson
    source = lesson.WhichOneof("sound") or ""
    return Pronunciation(
        lesson.word, lesson.context, entry.phonemes, source, entry.taught_at, tuple(entry.choices)
    )


def _taught(wire: pb.Taught) -> Taught:
    numbered = enumerate(zip(wire.entry.choices, wire.choices, strict=False), 1)
    choices = tuple(Choice(number, *choice) for number, choice in numbered)
    return Taught(
        pronunciation_from(wire.entry), wire.before, wire.after, wire.sample_rate, choices
    )


def _text(text: str) -> str:
    return text.encode(errors="replace").decode().strip()  # protobuf refuses lone surrogates


class Pronunciations:
    def __init__(self, open_stream: Callable[[pb.PronounceRequest], Stream]) -> None:
        self._open = open_stream

    async def _run(
        self,
        *requests: pb.PronounceRequest,
        on_progress: Callable[[str, float], None] | None = None,
    ) -> list[pb.PronounceResponse]:
        answers: list[pb.PronounceResponse] = []
        with self._open(pb.PronounceRequest(config=pb.PronounceConfig())) as call:

            async def send() -> None:
                for request in requests:
                    await call.requests.send(request)
                await call.finish(pb.PronounceRequest(end=End()))

            async def receive() -> None:
                async for response in call:
                    if not response.HasField("progress"):
                        answers.append(response)
                    elif on_progress:
                        on_progress(response.progress.stage, response.progress.share)

            await together(send(), receive())
        if not (answers and answers.pop().HasField("done")):
            raise UnavailableError("the server closed the stream before it had finished")
        return answers

    async def add(
        self,
        word: str,
        recording: str | Path | bytes | None = None,
        *,
        respelling: str | None = None,
        ipa: str | None = None,
        sentence: str = "",
        context: str = "",
        voice: str = "",
        on_progress: Callable[[str, float], None] | None = None,
    ) -> Taught:
        """Teach every voice a word. `recording` is an audio file, or 16 kHz mono PCM16.

        `sentence` is what the recording says, if it is more than the word. With a `context`, a
        phrase that holds the word, the entry applies only beside the same words. A second
        recording of the same sound refines the first.
        """
        if sum(sound is not None for sound in (recording, respelling, ipa)) != 1:
            raise InvalidInputError("give one of a recording, a respelling and IPA")
        lesson = pb.Lesson(word=_text(word), sentence=_text(sentence), context=_text(context))
        if isinstance(recording, str | Path):
            recording = await asyncio.to_thread(read_pcm, recording)
        if recording is not None:
            lesson.recording = recording
        elif respelling is not None:
            lesson.respelling = _text(respelling)
        else:
            lesson.ipa = _text(ipa or "")
        check_lesson(lesson)
        request = pb.PronounceRequest(teach=pb.Teach(lesson=lesson, voice=voice))
        return _taught((await self._run(request, on_progress=on_progress))[0].taught)

    async def choose(
        self,
        word: str,
        number: int,
        *,
        context: str = "",
        voice: str = "",
        on_progress: Callable[[str, float], None] | None = None,
    ) -> Taught:
        """Settle on one of the readings that an unsure lesson offered. They count from 1."""
        if not 1 <= number <= MAX_CHOICES:
            raise InvalidInputError(f"a choice is a number from 1 to {MAX_CHOICES}")
        choose = pb.Choose(word=_text(word), context=_text(context), number=number, voice=voice)
        request = pb.PronounceRequest(choose=choose)
        return _taught((await self._run(request, on_progress=on_progress))[0].taught)

    async def remove(self, word: str, context: str | None = None) -> Sequence[Pronunciation]:
        """In every context, unless one is given. Returns the entries that were removed."""
        remove = pb.RemoveEntries(word=_text(word), context=context and _text(context))
        removed = await self._run(pb.PronounceRequest(remove=remove))
        return [pronunciation_from(answer.entry) for answer in removed]

    async def export(self, path: str | Path) -> int:
        """Write every entry, with its recording, to a file. Returns their number."""
        answers = await self._run(pb.PronounceRequest(list=pb.ListEntries(whole=True)))
        await asyncio.to_thread(write_export, Path(path), [answer.entry for answer in answers])
        return len(answers)

    async def import_(self, path: str | Path) -> int:
        """Add all of an export's entries, or none. Each replaces the same word's entry."""
        entries = await asyncio.to_thread(read_export, Path(path))
        staged = (pb.PronounceRequest(stage=entry) for entry in entries)
        await self._run(*staged, pb.PronounceRequest(commit=Commit()))
        return len(entries)

    async def list(self) -> Sequence[Pronunciation]:
        answers = await self._run(pb.PronounceRequest(list=pb.ListEntries()))
        return [pronunciation_from(answer.entry) for answer in answers]
