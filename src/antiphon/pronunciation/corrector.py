"""Finds taught names in a stream of readings, and gives them their sound."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..text.phonemes.espeak import phonemize
from ..text.reader import SENTENCE_MARKS, Reading, Sound
from ..voice.folder import VoiceFolder
from .american import as_american
from .endings import Ending, with_ending
from .entries import CONTEXT_WORDS, MAX_WORDS
from .memory import Memory, Name, Pattern, attend
from .phones import phone_at_slots
from .spelling import pieces, unaccented

_NOT_A_NAME = re.compile(r"[@$%=\\]|://|(?<!\w)#")  # such a token has a reading of its own


def _cuts(slots: str, name: Name) -> list[int]:
    """Where each word of a name ends among its slots: at spaces, or else by its length."""
    spaces = [at for at, symbol in enumerate(slots) if symbol == " "]
    if len(spaces) != len(name) - 1:
        owners = phone_at_slots(slots)
        letters = np.cumsum([len(word) for word in name])
        phones = (letters[:-1] / letters[-1] * (max(owners) + 1)).round()
        spaces = [owners.index(p) if p in owners else len(slots) for p in phones]
    return [*spaces, len(slots)]


def _spellings(pattern: Pattern) -> Sequence[str]:
    """The letters that each word's sound came from. IPA has none, and is said as it stands."""
    lesson = pattern.entry.lesson
    if lesson.WhichOneof("sound") == "recording":
        return pattern.name
    respelled = lesson.respelling.split()
    return respelled if len(respelled) == len(pattern.name) else [""] * len(pattern.name)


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
        voice: VoiceFolder | None,
        on_use: Callable[[str], None] = lambda _: None,
        english: bool = True,
    ) -> None:
        """With no `voice`, for another engine, a sound is only phonemes. Only English inflects."""
        self._memory = memory
        self._voice = voice
        self._on_use = on_use
        self._english = english
        self._espeak_voice = voice.manifest.espeak_voice if voice else "en-us"
        self._is_american = bool(voice) and english and self._espeak_voice == "en-us"  # a clone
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

    def _match(self, last: bool) -> tuple[Pattern, Ending] | None:
        """The longest name that starts at the first waiting piece, and its ending."""
        words: Name = (self._waiting[0].word,)
        while len(words) < MAX_WORDS and tuple(map(unaccented, words)) in self._memory.openings:
            if not (following := self._ahead(len(words), 1, frozenset(".?!;:,"), last)):
                break
            words = (*words, *following)
        for count in range(len(words), 0, -1):
            matches = self._memory.matches(words[:count], self._english)
            wanted = CONTEXT_WORDS if any(match.pattern.context for match in matches) else 0
            after = [w for w in self._ahead(count, wanted, SENTENCE_MARKS, last) if w]
            if weights := attend(matches, list(self._before), after):
                best = max(weights, key=weights.__getitem__)
                return best, next(match.ending for match in matches if match.pattern is best)
        return None

    def _sounds(self, pattern: Pattern, ending: Ending) -> Iterator[Sound]:
        """One for each word of the name."""
        voice = self._voice
        learned = pattern.entry.voices.get(voice.fingerprint) if voice else None
        slots = learned.phonemes if learned else pattern.entry.phonemes
        said, own = with_ending(slots, ending, self._espeak_voice)
        dim = voice.manifest.shape.phoneme_dim if voice else 0
        rows = np.zeros((len(said), 2, dim), np.float32)
        for network, stored in enumerate((learned.lm, learned.acoustic) if learned else ()):
            if len(stored) == 2 * len(slots) * dim:
                rows[:own, network] = np.frombuffer(stored, "<f2").reshape(-1, dim)[:own]
        ends = [*_cuts(slots[:own], pattern.name)[:-1], len(said)]
        spellings = _spellings(pattern)
        for start, end, spelling in zip([0, *ends], ends, spellings, strict=False):
            if self._is_american and not rows.any():
                yield Sound(as_american(said[start:end], spelling), continues=start > 0)
            else:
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
        token = self._token
        self._token = []
        if not any(piece.sound for piece in token):
            return token[0].reading
        sounds = (p.sound or Sound(" ".join(phonemize(p.text, self._espeak_voice))) for p in token)
        return replace(token[0].reading, sounds=tuple(sounds))
