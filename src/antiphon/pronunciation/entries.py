"""What makes a lesson or an entry valid, and when two are the same."""

import hashlib
import json

import numpy as np

from ..audio.pcm import ASR_RATE
from ..core.errors import InvalidInputError, LimitError
from ..core.exports import check_unix_time
from ..v1.pronunciation_pb2 import Lesson, PronunciationEntry
from .spelling import find, folded

FORMAT_VERSION = 1
MAX_RECORDING_SECONDS = 20
MAX_WORDS, MAX_WORD_CHARS, MAX_PHRASE_CHARS, MAX_SLOTS = 4, 80, 400, 100
MAX_CHOICES = 3
CONTEXT_WORDS = 3  # on each side


def neighbours(lesson: Lesson) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The words of the context that stand before the name and after it."""
    name = folded(lesson.word)
    words = folded(lesson.context)
    if (at := find(name, words)) is None:
        return (), ()
    return words[:at][-CONTEXT_WORDS:], words[at + len(name) :][:CONTEXT_WORDS]


def entry_id(lesson: Lesson) -> str:
    """Case and punctuation do not count. All of a word's ids start with `word_id`."""
    context = hashlib.sha256(json.dumps(neighbours(lesson)).encode()).hexdigest()[:8]
    return word_id(lesson.word) + context


def word_id(word: str) -> str:
    return hashlib.sha256(json.dumps(folded(word)).encode()).hexdigest()[:24]


def check_lesson(lesson: Lesson) -> None:
    limits = {"word": MAX_WORD_CHARS, "respelling": MAX_WORD_CHARS, "ipa": MAX_SLOTS}
    for field in ("word", "respelling", "ipa", "sentence", "context"):
        if len(getattr(lesson, field)) > (limit := limits.get(field, MAX_PHRASE_CHARS)):
            raise LimitError(f"the {field} is longer than {limit} characters")
    if len(lesson.recording) > 2 * ASR_RATE * MAX_RECORDING_SECONDS:
        raise LimitError(f"the recording is longer than {MAX_RECORDING_SECONDS} seconds")
    name = folded(lesson.word)
    if not any(map(str.isalpha, lesson.word)) or not lesson.word.isprintable():
        raise InvalidInputError("the word must be printable, with at least one letter")
    if len(name) > MAX_WORDS:
        raise LimitError(f"a name has at most {MAX_WORDS} words")
    if not (lesson.recording or lesson.respelling.strip() or lesson.ipa.strip()):
        raise InvalidInputError("give a recording, a respelling or IPA")
    if len(lesson.recording) % 2:
        raise InvalidInputError("the recording must be whole 16-bit samples")
    if lesson.sentence and not lesson.recording:
        raise InvalidInputError("a sentence is the text of a recording, and there is none")
    for field in ("sentence", "context"):
        if (phrase := getattr(lesson, field)) and find(name, folded(phrase)) is None:
            raise InvalidInputError(f"{lesson.word!r} is not in the {field}")
    if lesson.context and not any(neighbours(lesson)):
        raise InvalidInputError("the context must hold a word besides the one taught")


def check_entry(entry: PronunciationEntry) -> None:
    if entry.version != FORMAT_VERSION:
        raise InvalidInputError(
            f"the entry has format {entry.version}, and this release reads {FORMAT_VERSION}"
        )
    check_lesson(entry.lesson)
    check_unix_time("taught_at", entry.taught_at)
    if len(entry.choices) > MAX_CHOICES:
        raise InvalidInputError(f"an entry has at most {MAX_CHOICES} choices")
    for slots in (
        entry.phonemes,
        *entry.choices,
        *(voice.phonemes for voice in entry.voices.values()),
    ):
        if not 0 < len(slots) <= MAX_SLOTS or {*slots} & {*"^$_"}:
            raise InvalidInputError(f"the phonemes must be 1 to {MAX_SLOTS} symbols of IPA")
    for learned in entry.voices.values():
        for rows in (learned.lm, learned.acoustic):
            whole = len(rows) % (2 * len(learned.phonemes)) == 0
            if not (whole and np.isfinite(np.frombuffer(rows, "<f2")).all()):
                raise InvalidInputError("a perturbation is damaged")


def summary(entry: PronunciationEntry, voices: bool = False) -> PronunciationEntry:
    """A copy without the recording and, unless `voices`, without the perturbations."""
    light = PronunciationEntry()
    light.CopyFrom(entry)
    if light.lesson.HasField("recording"):
        light.lesson.recording = b""
    if not voices:
        light.ClearField("voices")
    return light
