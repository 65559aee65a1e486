"""Which of a clause's phonemes belong to which word, and so when each word and mouth shape is."""

import difflib
import itertools
from collections.abc import Callable, Sequence

import numpy as np

from ..text.joining import spoken_pieces
from ..text.phonemes.visemes import STRESS_MARKS, VISEMES
from ..v1.common_pb2 import Viseme, WordTiming
from .clauses import timed
from .engine import Clause

_SILENT = " ^$.,;:!?"
_NEAR = 2  # symbols, by which context may move the end of a word
_MOST_COMPARED = 2000  # symbols; matching is quadratic, and no real clause has half as many


def _ends(whole: str, alone: Sequence[str]) -> list[int]:
    """Where each of `alone` ends in `whole`, which is much like them all in a row."""
    joined = "".join(alone)
    anchors = [(0, 0)]
    if len(whole) <= _MOST_COMPARED:
        matcher = difflib.SequenceMatcher(None, joined, whole, autojunk=False)
        for a, b, size in matcher.get_matching_blocks():
            anchors += [(a, b), (a + size, b + size)]
    anchors.append((len(joined), len(whole)))
    wanted = np.cumsum([len(word) for word in alone])
    in_joined, in_whole = np.array(anchors).T
    return np.interp(wanted, in_joined, in_whole).round().astype(int).tolist()


def phonemes_by_reading(
    clause: Clause, language: str, phonemize: Callable[[str], str], taught: Callable[[str], str]
) -> list[str]:
    """The phonemes of the whole clause, with its liaisons and weak forms, cut at its readings.

    `taught` turns the IPA of a taught word into the engine's own symbols.
    """
    texts = spoken_pieces(clause, language)
    whole = phonemize("".join(texts))
    alone = [" " * text.startswith(" ") + phonemize(text.strip()) for text in texts]
    pieces = []
    start = 0
    for end, following in zip(_ends(whole, alone), texts[1:], strict=False):
        if following.startswith(" "):
            near = range(max(start + 1, end - _NEAR), min(len(whole), end + _NEAR + 1))
            spaces = [at for at in near if whole[at] == " "]
            end = min(spaces, key=lambda at: abs(at - end), default=end)
        pieces.append(whole[start:end])
        start = max(start, end)
    pieces.append(whole[start:])
    for at, reading in enumerate(clause):
        if reading.sounds:
            ipa = "".join(("" if s.continues else " ") + s.ipa for s in reading.sounds)
            pieces[at] = " " * bool(at) + taught(ipa.strip()) + reading.mark
    return pieces


def word_times(
    clause: Clause, language: str, pieces: Sequence[str], edges: Sequence[float]
) -> list[WordTiming]:
    """`edges` has the start of each symbol of `pieces`, and then the end."""
    words = []
    start = 0
    for reading, piece in zip(clause, pieces, strict=True):
        end = start + len(piece.rstrip(_SILENT))
        first = end - len(piece.strip(_SILENT))
        if reading.text:
            words.append(timed(reading, edges[first], edges[end], language))
        start += len(piece)
    return words


def mouth_shapes(symbols: str, edges: Sequence[float]) -> list[Viseme]:
    """`edges` has each symbol's start, and then the end."""
    names = []
    name = "sil"
    for at, symbol in enumerate(symbols):
        sounded = symbols[at + 1 : at + 2] if symbol in STRESS_MARKS else symbol
        name = VISEMES.get(sounded, name)
        names.append(name)
    shapes = []
    start = 0
    for name, run in itertools.groupby(names):
        end = start + len(list(run))
        if edges[end] > edges[start]:
            shapes.append(Viseme(name=name, start=edges[start], end=edges[end]))
        start = end
    return shapes
