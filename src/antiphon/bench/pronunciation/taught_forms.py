"""What a taught name should cover, and the words that it should leave alone."""

import random
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ...pronunciation.corrector import Corrector
from ...pronunciation.memory import Memory, Pattern
from ...pronunciation.spelling import folded
from ...text.reader import Reading
from ...v1.pronunciation_pb2 import Lesson, PronunciationEntry
from ...voice.folder import VoiceFolder
from .trial import Trial, plain_entry

# Model-written, and seen in development.
_ENDINGS = "ish ian shire esque ite ism ist ese ville dom hood ology ify mania land like".split()
_ACCENTED = str.maketrans("aeiou", "áéíöü")
_NAMES, _MANY_NAMES = 500, 10_000


def _one_letter_off(word: str) -> set[str]:
    """Two words share one of these if a letter was changed, added or dropped."""
    return {word, *(word[:at] + word[at + 1 :] for at in range(len(word)))}


def _look_alikes(sentences: Iterable[str], names: Iterable[str]) -> list[str]:
    """Names that open one of the words or nearly spell it, but are neither it nor its singular."""
    words = {word.removesuffix("'s") for sentence in sentences for word in folded(sentence)}
    said = {word.rstrip("es") for word in words}
    openings = {word[:length] for word in words for length in range(3, len(word))}
    near = {spelling for word in words for spelling in _one_letter_off(word)}
    return sorted(
        name
        for name in names
        if name.casefold().rstrip("es") not in said
        and (name.casefold() in openings or near & _one_letter_off(name.casefold()))
    )


def _recalls(taught: str, written: str) -> bool:
    pattern = Pattern.of(PronunciationEntry(lesson=Lesson(word=taught)))
    return Memory([pattern]).recall(folded(written)) is pattern


def recalled_forms(names: Sequence[str]) -> dict[str, float]:
    """Percentages."""
    rng = random.Random(0)
    some = rng.sample(names, min(len(names), _NAMES))
    pairs = {
        "derived": [(name, name + rng.choice(_ENDINGS)) for name in some],
        "unaccented": [(name.translate(_ACCENTED), name) for name in some],
    }
    return {
        kind: round(100 * sum(_recalls(*pair) for pair in own) / len(own), 1)
        for kind, own in pairs.items()
    }


async def untaught_sentences(
    trial: Trial, known: Mapping[str, str], sentences: Sequence[str]
) -> dict[str, Any]:
    """How many sound just as before, once the memory holds names that resemble their words."""
    before = [(await trial.speak(text, seed)).pcm for seed, text in enumerate(sentences)]
    alike = _look_alikes(sentences, known)
    taught = random.Random(0).sample(alike, min(len(alike), _NAMES))
    await trial.remember([plain_entry(name, known[name]) for name in taught])
    after = [(await trial.speak(text, seed)).pcm for seed, text in enumerate(sentences)]
    identical = sum(first == second for first, second in zip(before, after, strict=True))
    return {"entries": len(taught), "bit_identical": [identical, len(sentences)]}


def retrieval(known: Mapping[str, str], voice: VoiceFolder) -> dict[str, Any]:
    """Taught words must find their own entry, and the same words with one letter changed none."""
    rng, report = random.Random(0), {}
    pool = list({name.casefold(): name for name in known}.values())
    pool += [f"{name}{rng.choice(pool).lower()}" for name in rng.choices(pool, k=_MANY_NAMES)]
    for size in (_NAMES, _MANY_NAMES):
        taught = {name: known.get(name, "ɐ" + known[pool[0]]) for name in pool[:size]}
        patterns = {name: Pattern.of(plain_entry(name, slots)) for name, slots in taught.items()}
        memory, right, times = Memory(patterns.values()), 0, []
        asked = rng.sample(sorted(taught), min(len(taught), _NAMES))
        alike = [name for name in (f"{name[:-1]}q" for name in asked) if name not in taught]
        for word in asked + alike:
            used: list[str] = []
            corrector, started = Corrector(memory, voice, used.append), time.perf_counter()
            corrector.push([Reading(f"{word}'s", 0, word, "")], last=True)
            times.append(1000 * (time.perf_counter() - started))
            right += used == ([patterns[word].id] if word in patterns else [])
        slow = np.percentile(times, (50, 99)).round(2).tolist()
        report[str(len(memory))] = {"right": [right, len(times)], "ms_p50_p99": slow}
    return report
