"""What a taught name should cover, and the words that it should leave alone."""

import random
from collections.abc import Iterable, Sequence

from ...pronunciation.memory import Memory, Pattern
from ...pronunciation.spelling import folded
from ...v1.pronunciation_pb2 import Lesson, PronunciationEntry

# Model-written, and seen in development.
_ENDINGS = "ish ian shire esque ite ism ist ese ville dom hood ology ify mania land like".split()
_ACCENTED = str.maketrans("aeiou", "áéíöü")
_NAMES = 500


def _one_letter_off(word: str) -> set[str]:
    """Two words share one of these if a letter was changed, added or dropped."""
    return {word, *(word[:at] + word[at + 1 :] for at in range(len(word)))}


def look_alikes(sentences: Iterable[str], names: Iterable[str]) -> list[str]:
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
