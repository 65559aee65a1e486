"""Text deltas to phonemized words. Training and serving both use this, so they cannot differ."""

import functools
import re
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..reader import SENTENCE_MARKS, Reader, Reading
from .espeak import phonemize
from .homographs import homograph_sound

SENTENCE_START, SENTENCE_END = "^", "$"
_NEEDS_NEXT_WORD = frozenset({"the", "to"})  # their vowel changes before another vowel
_VOWELS = frozenset("aeiouæɐɑɒɔəɛɜɪʊʌ")
# Stand-ins for the unseen next word, so that espeak-ng gives a word's weak, mid-sentence form.
_BEFORE_CONSONANT, _BEFORE_VOWEL = "pot", "egg"
_SENTENCE_GAP, _EMPTY_SENTENCE = 0.32, 0.22  # seconds, as the shipped voice says them
_CLAUSE_WORDS = 8  # kept to tell a homograph's part of speech
_LETTERED = frozenset(
    "block gate group letter option plan row seat terminal type vitamin zone".split()
)
_SPELLED = re.compile(r"(?<!\S)[A-Za-z](-[A-Za-z])+(?!\S)")  # as in M-A-R-Y


@dataclass(frozen=True)
class PhonemizedWord:
    """A written token with its sound. A pause or a sentence end on its own has no text."""

    text: str
    start: int  # offset of `text` in the whole text, in code points
    spoken: str
    phonemes: tuple[int, ...]  # from the space or "^" before the word to its closing mark and "$"
    ends_sentence: bool
    # For a taught word: [phonemes, (lm, acoustic), phoneme_dim].
    perturbation: NDArray[np.float32] | None = field(default=None, compare=False)


class Corrections(Protocol):
    def push(self, readings: Iterable[Reading], last: bool = False) -> list[Reading]:
        """The same readings in order, perhaps later, and some with sounds."""


@functools.lru_cache(maxsize=20_000)
def pronounce(before: str, spoken: str, after: str, voice: str) -> str:
    """IPA for `spoken` alone. The word before it settles homographs ("have read", "to read")."""
    groups = phonemize(f"{before} {spoken} {after}", voice)
    if before and len(groups) != 1 + len(spoken.split()) + bool(after):
        return pronounce("", spoken, after, voice)  # espeak-ng joined or split a word
    return " ".join(groups[bool(before) : len(groups) - bool(after)])


def _with_letters_marked(reading: Reading, before: str) -> str:
    """Letters that are spelled out, written so that espeak-ng says each by its name.

    It takes "A" for the article unless that starts a word and a hyphen follows it.
    """
    is_spelling = before.isupper() and len(before) == 1
    expects_letter = is_spelling or before.lower() in _LETTERED or "<say-as" in reading.text
    if reading.text.startswith("<sub") or (reading.spoken == "A" and not expects_letter):
        return reading.spoken
    spaced = _SPELLED.sub(lambda letters: letters[0].upper().replace("-", " "), reading.spoken)
    return re.sub(r"(?<!\S)A(?=,? |$)", "A-", spaced)


class FrontEnd:
    """One text stream. A word comes out as soon as the `Reader` is sure of it."""

    def __init__(
        self,
        phoneme_ids: Mapping[str, int],
        espeak_voice: str,
        taught: Corrections | None = None,
        language: str = "en",
    ) -> None:
        """`language` is English, of the region whose dates and numbers the text has."""
        self.unknown_phonemes = 0  # symbols skipped because the voice has no id for them
        self._ids = phoneme_ids
        self._voice = espeak_voice
        self._reader, self._taught = Reader(language=language), taught
        self._held: Reading | None = None
        self._before = ""  # the last word said in this clause
        self._clause: deque[str] = deque(maxlen=_CLAUSE_WORDS)  # in lower case
        self._in_sentence = False

    def push(self, delta: str) -> list[PhonemizedWord]:
        return self._words(self._reader.push(delta), False)

    def finish(self) -> list[PhonemizedWord]:
        return self._words(self._reader.finish(), True)

    def _words(self, readings: list[Reading], last: bool) -> list[PhonemizedWord]:
        corrected = self._taught.push(readings, last) if self._taught else readings
        return [word for reading in corrected for word in self._read(reading)]

    def _read(self, reading: Reading) -> list[PhonemizedWord]:
        if not reading.spoken:
            return [*self._release(""), *self._pause(reading)]
        words = []
        if self._held:
            taught = "".join(sound.ipa for sound in reading.sounds)
            first = (taught or pronounce("", reading.spoken, "", self._voice)).lstrip("ˈˌ")[:1]
            words += self._release(_BEFORE_VOWEL if first in _VOWELS else _BEFORE_CONSONANT)
        if reading.sounds:
            return [*words, self._say_as_taught(reading)]
        if not reading.mark and reading.spoken.lower() in _NEEDS_NEXT_WORD:
            self._held = reading
            return words
        return [*words, self._say(reading, "" if reading.mark else _BEFORE_CONSONANT)]

    def _pause(self, reading: Reading) -> list[PhonemizedWord]:
        """A long one is made of sentence ends with nothing in them, which are silent."""
        if not reading.pause:
            return [self._word(reading, "")]
        words = [self._word(reading, "")] if self._in_sentence else []
        count = round((reading.pause - _SENTENCE_GAP) / _EMPTY_SENTENCE)
        return words + [PhonemizedWord("", 0, "", (self._ids[SENTENCE_END],), True)] * count

    def _release(self, after: str) -> list[PhonemizedWord]:
        held, self._held = self._held, None
        return [self._say(held, after)] if held else []

    def _say(self, reading: Reading, after: str) -> PhonemizedWord:
        spoken = _with_letters_marked(reading, self._before)
        *groups, last = spoken.split(", ")  # a phone number has pauses inside it
        ipa = [pronounce("", group, "", self._voice) for group in groups]
        homograph = homograph_sound(last, list(self._clause), self._voice)
        ipa.append(homograph or pronounce("" if groups else self._before, last, after, self._voice))
        opening = " " if self._in_sentence else SENTENCE_START
        self._before = reading.spoken.split()[-1]
        self._in_sentence = True
        return self._word(reading, opening + ", ".join(ipa))

    def _say_as_taught(self, reading: Reading) -> PhonemizedWord:
        ipa, rows = "", {}  # rows by the index of their phoneme
        for sound in reading.sounds:
            ipa += SENTENCE_START if not self._in_sentence else "" if sound.continues else " "
            self._in_sentence = True
            for at, symbol in enumerate(sound.ipa):
                if symbol in self._ids and sound.perturbation is not None:
                    rows[sum(s in self._ids for s in ipa)] = sound.perturbation[at]
                ipa += symbol
        self._before = reading.spoken.split()[-1]
        word = self._word(reading, ipa)
        if not any(row.any() for row in rows.values()):
            return word
        blank = np.zeros_like(next(iter(rows.values())))
        perturbation = np.stack([rows.get(at, blank) for at in range(len(word.phonemes))])
        return replace(word, perturbation=perturbation)

    def _word(self, reading: Reading, ipa: str) -> PhonemizedWord:
        ends_sentence = reading.mark in SENTENCE_MARKS
        symbols = ipa + reading.mark + (SENTENCE_END if ends_sentence else "")
        ids = tuple(self._ids[symbol] for symbol in symbols if symbol in self._ids)
        self.unknown_phonemes += len(symbols) - len(ids)
        self._clause.extend(reading.spoken.lower().split())
        if reading.mark:
            self._clause.clear()
            self._before, self._in_sentence = "", not ends_sentence
        spoken = reading.spoken and reading.spoken.removesuffix(reading.mark) + reading.mark
        return PhonemizedWord(reading.text, reading.start, spoken, ids, ends_sentence)
