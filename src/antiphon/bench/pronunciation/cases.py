"""A word to teach, and how what was learned is scored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...pronunciation.phones import CONSONANTS, VOWELS, edit_distance, phones_of
from ...text.phonemes.espeak import phonemize

# In the order of VOWELS and CONSONANTS. It merges a few that dictionaries do not agree on.
_ARPABET = dict(
    zip(
        (*VOWELS, *CONSONANTS),
        "IH EH AE AA AH UH AH IY IY UW AA AO ER EY AY OY OW AW IY+AH EH+R UH+R "
        "P B T D K G F V TH DH S Z SH ZH HH M N NG L R W Y CH JH K".split(),
        strict=True,
    )
)
_ALIKE = {"ɪ": "ə", "i": "ə", "iː": "ə", "ʌ": "ə"}  # weak vowels, which nobody would correct
_LEAST_WRONG = 1 / 3  # of a misread name's phones
_RESAMPLINGS = 1000


@dataclass(frozen=True)
class Take:
    recording: bytes = field(repr=False)
    sentence: str = ""


@dataclass(frozen=True)
class Case:
    word: str
    truths: tuple[str, ...]  # slots: more than one where it is not known which a person said
    takes: tuple[Take, ...]

    def errors(self, slots: str) -> tuple[int, int]:
        """The edits from the nearest truth, and that truth's number of phones."""
        truths = map(arpabet, self.truths)
        return min((edit_distance(truth, arpabet(slots)), len(truth)) for truth in truths)


def is_misread(name: str, truth: str) -> bool:
    """Whether a voice says it so wrongly, untaught, that a user would surely teach it."""
    right, read = ([_ALIKE.get(p, p) for _, p in phones_of(s)] for s in (truth, slots_of(name)))
    return edit_distance(right, read) >= max(2, _LEAST_WRONG * len(right))


def slots_of(text: str) -> str:
    return " ".join(phonemize(text, "en"))


def arpabet(slots: str) -> list[str]:
    return [part for _, phone in phones_of(slots) for part in _ARPABET[phone].split("+")]


def scores(cases: Sequence[Case], learned: Sequence[str]) -> dict[str, Any]:
    """The range holds the middle 95% of resamplings of the words."""
    counts = np.array([case.errors(slots) for case, slots in zip(cases, learned, strict=True)])
    resampled = np.random.default_rng(0).choice(counts, (_RESAMPLINGS, len(counts))).sum(1)
    edits, phones = counts.sum(0)
    return {
        "phones_wrong_percent": round(float(100 * edits / phones), 1),
        "range": np.percentile(100 * resampled[:, 0] / resampled[:, 1], (2.5, 97.5))
        .round()
        .tolist(),
        "wholly_right": [int((counts[:, 0] == 0).sum()), len(cases)],
    }
