"""The phonemes waiting to be spoken, and how a token moves through them."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from antiphon.core.arrays import Floats, Ints
from antiphon.text.phonemes.frontend import PhonemizedWord
from antiphon.voice import tracks

from .model import Step


class _Sentence:
    def __init__(self) -> None:
        self.phonemes = np.zeros(0, np.int64)
        self.word_ends = np.zeros(0, np.int64)
        self.complete = False
        self.windows: dict[int, Ints] = {}  # by pointer; later text never changes one
        self.perturbations: dict[int, Floats] = {}  # of taught phonemes, by their index


class Script:
    def __init__(self) -> None:
        self.spoken_phonemes = 0  # in the sentences before the current one
        self._sentences = deque([_Sentence()])

    def add(self, words: Iterable[PhonemizedWord]) -> None:
        for word in words:
            sentence = self._sentences[-1]
            if word.perturbation is not None:
                rows = enumerate(word.perturbation[:, 0], len(sentence.phonemes))
                sentence.perturbations.update(rows)
            sentence.phonemes = np.append(sentence.phonemes, np.array(word.phonemes, np.int64))
            sentence.word_ends = np.append(sentence.word_ends, len(sentence.phonemes))
            if word.ends_sentence:
                sentence.complete = True
                self._sentences.append(_Sentence())

    def step(self, previous: int, pointer: int, held: int) -> Step | None:
        """The LM's input at a place in the current sentence; None past the text known."""
        sentence = self._sentences[0]
        left = len(sentence.phonemes) - pointer
        if pointer not in sentence.windows:
            if left <= (0 if sentence.complete else tracks.lag(pointer)):
                return None
            pointers = np.arange(pointer, len(sentence.phonemes))
            if not sentence.complete:
                pointers = pointers[pointers + tracks.lag(pointers) < len(sentence.phonemes)]
            visible = tracks.horizons(pointers, sentence.word_ends)
            windows = tracks.windows(sentence.phonemes, pointers, visible, sentence.complete)
            sentence.windows.update(zip(pointers.tolist(), windows, strict=True))
        return Step(previous, pointer, held, sentence.windows[pointer], left)

    def windows(self, pointer: int, count: int) -> Ints:
        """[count, WINDOW], from a pointer that has a step. The last that is known is repeated."""
        sentence = self._sentences[0]
        rows = [sentence.windows[pointer]]
        for at in range(pointer + 1, pointer + count):
            known = at in sentence.windows or self.step(0, at, 0)
            rows.append(sentence.windows[at] if known else rows[-1])
        return np.array(rows)

    def perturbations(self, pointer: int, windows: Ints) -> Floats | None:
        """[count, WINDOW, phoneme_dim], for the taught phonemes that `windows` show, if any."""
        taught = self._sentences[0].perturbations
        if not taught:
            return None
        first = pointer - tracks.BEHIND
        near = {
            index - first: taught[index]
            for index in range(first, first + len(windows) + tracks.WINDOW - 1)
            if index in taught
        }
        if not near:
            return None
        width = len(next(iter(near.values())))
        by_phoneme = np.zeros((len(windows) + tracks.WINDOW - 1, width), np.float32)
        by_phoneme[list(near)] = list(near.values())
        shown = by_phoneme[np.arange(len(windows))[:, None] + np.arange(tracks.WINDOW)]
        shown[windows == tracks.UNSEEN] = 0
        return shown

    def leave_sentence_if_over(self, pointer: int) -> bool:
        sentence = self._sentences[0]
        over = sentence.complete and pointer == len(sentence.phonemes)
        if over:
            self.spoken_phonemes += len(self._sentences.popleft().phonemes)
        return over
