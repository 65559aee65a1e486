"""The audio of the caller's last utterance, and a lesson that is made of it."""

import difflib
import itertools
import re
from collections import deque
from collections.abc import Iterator

import numpy as np

from antiphon.audio.pcm import ASR_RATE, Samples, encode
from antiphon.core.errors import InvalidInputError
from antiphon.pronunciation.entries import MAX_RECORDING_SECONDS, check_lesson
from antiphon.pronunciation.spelling import find, folded, unaccented
from antiphon.tools.english import ARTICLES, FUNCTION_WORDS, PREPOSITIONS
from antiphon.v1.common_pb2 import Transcript
from antiphon.v1.pronunciation_pb2 import Lesson

_KEPT_SAMPLES = (MAX_RECORDING_SECONDS + 10) * ASR_RATE  # a final comes some time after its speech
_MARGIN_SECONDS = 0.2
_CLAUSE_END = re.compile("[,.;:?!] ")
_CUES = frozenset("said pronounced pronounce say called like it it's is name's i'm am me".split())
_AROUND_A_NAME = (
    FUNCTION_WORDS
    | _CUES
    | {*"no not yes sorry actually really thank name call more way wrong right though".split()}
)
_CUE_WEIGHT = 0.4  # against the share of letters that match


def _places(clauses: list[tuple[str, ...]], length: int) -> Iterator[range]:
    """Runs of unusual words that could be a name of `length` words, or of one more."""
    at = 0
    for clause in clauses:
        usual = [word in _AROUND_A_NAME for word in clause]
        if usual[-2:] == [False, True] and clause[-1] in PREPOSITIONS | ARTICLES:
            usual[-1] = False  # "Siobhan" is often written "Shiv on"
        for is_usual, run in itertools.groupby(usual):
            count = len(list(run))
            size = count if count <= length + 1 else length
            if not is_usual:
                yield from (
                    range(start, start + size) for start in range(at, at + count - size + 1)
                )
            at += count


def _likeliest_place(name: tuple[str, ...], transcript: str) -> range:
    """One that follows "it's" or "said", and is spelled like the name. Else the last word."""
    words = folded(transcript)
    places = list(_places([*map(folded, _CLAUSE_END.split(transcript))], len(name)))

    def score(place: range) -> float:
        before = words[place.start - 1] if place.start else ""
        said = "".join(words[place.start : place.stop])
        likeness = difflib.SequenceMatcher(None, unaccented("".join(name)), said).ratio()
        return likeness + _CUE_WEIGHT * (before in _CUES) - 2 * (before == "not")

    return max(reversed(places), key=score, default=range(len(words) - 1, len(words)))


def sentence_with(word: str, transcript: str, heard_as: str = "") -> str:
    """The transcript, with `word` where the caller said it. Empty if they said nothing else."""
    name, words, heard = folded(word), folded(transcript), folded(heard_as)
    if not heard:
        place = _likeliest_place(name, transcript)
    elif (at := find(heard[::-1], words[::-1])) is not None:  # the last time
        place = range(len(words) - at - len(heard), len(words) - at)
    else:
        raise InvalidInputError(f"the caller last said {transcript!r}, without {heard_as[:80]!r}")
    # A lesson takes the first place that is spelled as its word, so an earlier one must differ.
    before = [w + w[-1] if w in name else w for w in words[: place.start]]
    return " ".join([*before, word, *words[place.stop :]]) if len(place) < len(words) else ""


class LastWords:
    def __init__(self) -> None:
        self._packets: deque[Samples] = deque()
        self._first = self._end = 0  # samples of the input, at either end of the packets
        self._transcript = ""
        self._kept: tuple[list[Samples], int, float, float] = [], 0, 0, 0

    def push(self, samples: Samples) -> None:
        if not len(samples):
            return
        self._packets.append(samples)
        self._end += len(samples)
        while self._end - self._first - len(self._packets[0]) >= _KEPT_SAMPLES:
            self._first += len(self._packets.popleft())

    def keep(self, final: Transcript) -> None:
        """Only packets are set aside, since this is on the way to a reply."""
        if folded(final.text):
            self._transcript = final.text
            self._kept = list(self._packets), self._first, final.start, final.end

    def lesson(self, word: str, heard_as: str) -> Lesson:
        if not self._transcript:
            raise InvalidInputError("the caller has said nothing yet to learn the name from")
        packets, first, start, end = self._kept
        if end - start > MAX_RECORDING_SECONDS - 2 * _MARGIN_SECONDS or start * ASR_RATE < first:
            raise InvalidInputError("the caller's last utterance is too long to learn a name from")
        edges = (start - _MARGIN_SECONDS, end + _MARGIN_SECONDS)
        opening, closing = (max(0, int(seconds * ASR_RATE) - first) for seconds in edges)
        lesson = Lesson(
            word=word.strip(), recording=encode(np.concatenate(packets)[opening:closing])
        )
        check_lesson(lesson)
        lesson.sentence = sentence_with(lesson.word, self._transcript, heard_as)
        return lesson
