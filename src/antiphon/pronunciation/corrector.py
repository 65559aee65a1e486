"""Finds taught names in a stream of readings, and gives them their sound."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..text.espeak import phonemize
from ..text.reader import SENTENCE_MARKS, Reading, Sound
from ..tools.english import FUNCTION_WORDS
from ..voice.folder import Voice
from .entries import CONTEXT_WORDS, MAX_WORDS
from .memory import Memory, Name, Pattern
from .phones import VOWELS, phone_at_slots, phones_of
from .spelling import pieces

_ENDINGS = (  # (the written form, what the stem ends in, the ending that is said)
    (re.compile(r"(.+)'s"), "", "s"),
    (re.compile(r"(.+)'ll"), "", "l"),
    (re.compile(r"(.+)'d"), "", "d"),
    (re.compile(r"(.{2,}[^s'])s"), "", "s"),
    (re.compile(r"(.+(?:[sxzo]|[cs]h))es"), "", "s"),
    (re.compile(r"(.{2,})ies"), "y", "s"),
)
_NOT_A_NAME = re.compile(r"[@$%=\\]|://|(?<!\w)#")  # such a token has a reading of its own
_HISSING, _VOICELESS = {"s", "z", "ʃ", "ʒ", "tʃ", "dʒ"}, {"p", "t", "k", "f", "θ", "x"}


def _forms(name: Name) -> Iterator[tuple[Name, str]]:
    """The name as written, then each that it could be an inflection of."""
    yield name, ""
    for pattern, stem_ends, ending in _ENDINGS:
        if (found := pattern.fullmatch(name[-1])) and name[-1] not in FUNCTION_WORDS:
            yield (*name[:-1], found[1] + stem_ends), ending


def said_ending(ending: str, slots: str) -> str:
    last = ["", *(phone for _, phone in phones_of(slots))][-1]
    if ending == "s":
        return "ɪz" if last in _HISSING else "s" if last in _VOICELESS else "z"
    return ending if last in VOWELS or not ending else "ə" + ending


def _cuts(slots: str, name: Name) -> list[int]:
    """Where each word of a name ends among its slots: at spaces, or else by its length."""
    spaces = [at for at, symbol in enumerate(slots) if symbol == " "]
    if len(spaces) != len(name) - 1:
        owners, letters = phone_at_slots(slots), np.cumsum([len(word) for word in name])
        phones = (letters[:-1] / letters[-1] * (max(owners) + 1)).round()
        spaces = [owners.index(p) if p in owners else len(slots) for p in phones]
    return [*spaces, len(slots)]


@dataclass
class _Piece:
    """A word of a token: "Jean-Luc" has two."""

    text: str
    reading: Reading
    closes: bool  # it is its token's last
    sound: Sound | None = None

    @property
    def word(self) -> str:
        return self.text.casefold()

    @property
    def mark(self) -> str:
        return self.reading.mark if self.closes else ""


class _WaitError(Exception):
    """Words that have not arrived could change the answer."""


class Corrector:
    """One text stream. Only a word that may be taught in a longer name or a context is held."""

    def __init__(
        self,
        memory: Memory,
        voice: Voice | None,
        on_use: Callable[[str], None] = lambda _: None,
        english: bool = True,
    ) -> None:
        """With no `voice`, for another engine, a sound is only phonemes. Only English inflects."""
        self._memory, self._voice, self._on_use = memory, voice, on_use
        self._english = english
        self._waiting: list[_Piece] = []
        self._token: list[_Piece] = []  # decided, with more of their token to come
        self._before: deque[str] = deque(maxlen=CONTEXT_WORDS)

    def push(self, readings: Iterable[Reading], last: bool = False) -> list[Reading]:
        out = []
        for reading in readings:
            plain = reading.spoken and not _NOT_A_NAME.search(reading.text)
            texts = (pieces(reading.text) if plain else []) or [""]
            self._waiting += [_Piece(t, reading, n == len(texts)) for n, t in enumerate(texts, 1)]
            out += self._decide(False)
        return out + self._decide(last)

    def _ahead(self, start: int, count: int, stops: frozenset[str], last: bool) -> list[str]:
        """Up to `count` words from `start`, as far as one of the marks in `stops`."""
        words: list[str] = []
        for at in range(start, start + count):
            if self._waiting[at - 1].mark in stops or (last and at == len(self._waiting)):
                break
            if at == len(self._waiting):
                raise _WaitError
            words.append(self._waiting[at].word)
        return words

    def _match(self, last: bool) -> tuple[Pattern, str] | None:
        """The longest name that starts at the first waiting piece, and its ending."""
        words: Name = (self._waiting[0].word,)
        while len(words) < MAX_WORDS and words in self._memory.openings:
            if not (following := self._ahead(len(words), 1, frozenset(".?!;:,"), last)):
                break
            words = (*words, *following)
        for count in range(len(words), 0, -1):
            for name, ending in _forms(words[:count]) if self._english else [(words[:count], "")]:
                wanted = CONTEXT_WORDS if name in self._memory.contextual else 0
                after = [w for w in self._ahead(count, wanted, SENTENCE_MARKS, last) if w]
                if pattern := self._memory.recall(name, list(self._before), after):
                    return pattern, ending
        return None

    def _sounds(self, pattern: Pattern, ending: str) -> Iterator[Sound]:
        """One for each word of the name."""
        voice = self._voice
        learned = pattern.entry.voices.get(voice.fingerprint) if voice else None
        slots = learned.phonemes if learned else pattern.entry.phonemes
        said = slots + said_ending(ending, slots)
        dim = voice.manifest.shape.phoneme_dim if voice else 0
        rows = np.zeros((len(said), 2, dim), np.float32)
        for network, stored in enumerate((learned.lm, learned.acoustic) if learned else ()):
            if len(stored) == 2 * len(slots) * dim:
                rows[: len(slots), network] = np.frombuffer(stored, "<f2").reshape(-1, dim)
        ends = [*_cuts(slots, pattern.name)[:-1], len(said)]
        for start, end in zip([0, *ends], ends, strict=False):
            yield Sound(said[start:end], rows[start:end], continues=start > 0)

    def _decide(self, last: bool) -> list[Reading]:
        out = []
        while self._waiting:
            try:
                match = self._match(last) if self._waiting[0].text else None
            except _WaitError:
                break
            if match:
                self._on_use(match[0].id)
            sounds: Iterable[Sound | None] = self._sounds(*match) if match else [None]
            for sound in sounds:
                piece = replace(self._waiting.pop(0), sound=sound)
                self._token.append(piece)
                self._before += [piece.word] if piece.text else []
                if piece.mark in SENTENCE_MARKS:
                    self._before.clear()
                if piece.closes:
                    out.append(self._reading())
        return out

    def _reading(self) -> Reading:
        token, self._token = self._token, []
        if not any(piece.sound for piece in token):
            return token[0].reading
        espeak = self._voice.manifest.espeak_voice if self._voice else "en-us"
        sounds = (p.sound or Sound(" ".join(phonemize(p.text, espeak))) for p in token)
        return replace(token[0].reading, sounds=tuple(sounds))
