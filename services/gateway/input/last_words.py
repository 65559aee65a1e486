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
from antiphon.pronunciation.spelling import find, folded, spelled_out, unaccented
from antiphon.tools.english import ARTICLES, FUNCTION_WORDS, PREPOSITIONS
from antiphon.v1.common_pb2 import Transcript
from antiphon.v1.pronunciation_pb2 import Lesson

_KEPT_SAMPLES = (MAX_RECORDING_SECONDS + 10) * ASR_RATE  # a final comes some time after its speech
_MARGIN_SECONDS = 0.2
_CLAUSE_END = re.compile("[,.;:?!] ")
_DOTTED_LETTER = re.compile(r"(?<![\w'])(\w)\.(?=\w\b)")  # "N.I.A." would be one word
_CUES = frozenset("said pronounced pronounce say called like it it's is name's i'm am me".split())
_AROUND_A_NAME = (
    FUNCTION_WORDS
    | _CUES
    | {*"no not yes sorry actually really thank name call more way wrong right though".split()}
    | {*"spell spelled spelt that's again".split()}
)
_CUE_WEIGHT = 0.4  # against the share of letters that match


def _places(clauses: list[tuple[str, ...]], length: int) -> Iterator[range]:
    """Runs of unusual words that could be a name of `length` words, or of one more."""
    letters = {at for run in spelled_out(sum(clauses, ())) for at in run}
    at = 0
    for clause in clauses:
        usual = [word in _AROUND_A_NAME or n in letters for n, word in enumerate(clause, at)]
        if usual[-2:] == [False, True] and clause[-1] in PREPOSITIONS | ARTICLES:
            usual[-1] = at + len(clause) - 1 in letters  # "Siobhan" is often written "Shiv on"
        for is_usual, run in itertools.groupby(usual):
            count = len(list(run))
            size = count if count <= length + 1 else length
            if not is_usual:
                yield from (
                    range(start, start + size) for start in range(at, at + count - size + 1)
                )
            at += count


def _name_places(name: tuple[str, ...], transcript: str) -> list[range]:
    """The one that follows "it's" or "said", and is spelled like the name, with its repeats."""
    words = folded(transcript)
    places = list(_places([*map(folded, _CLAUSE_END.split(transcript))], len(name)))
    if not places and spelled_out(words):
        raise InvalidInputError("the caller spelled the name, and did not say it")

    def said(place: range) -> tuple[str, ...]:
        return words[place.start : place.stop]

    def before(place: range) -> str:
        return words[place.start - 1] if place.start else ""

    def score(place: range) -> float:
        cue = _CUE_WEIGHT * (before(place) in _CUES) - 2 * (before(place) == "not")
        likeness = difflib.SequenceMatcher(None, unaccented("".join(name)), "".join(said(place)))
        return likeness.ratio() + cue

    best = max(reversed(places), key=score, default=range(len(words) - 1, len(words)))
    return [p for p in places if said(p) == said(best) and before(p) != "not"] or [best]


def sentence_with(word: str, transcript: str, heard_as: str = "") -> str:
    """The transcript, with `word` wherever the caller said it. Empty if they said nothing else."""
    transcript = _DOTTED_LETTER.sub(r"\1-", transcript)
    name, words, heard = folded(word), folded(transcript), folded(heard_as)
    if not heard:
        places = _name_places(name, transcript)
    elif (at := find(heard[::-1], words[::-1])) is not None:  # the last time
        places = [range(len(words) - at - len(heard), len(words) - at)]
    else:
        raise InvalidInputError(f"the caller last said {transcript!r}, without {heard_as[:80]!r}")
    # A lesson takes every place that is spelled as its word, so the others must differ.
    sentence = [w + w[-1] if w in name else w for w in words]
    for place in places:
        sentence[place.start : place.stop] = [word] + [""] * (len(place) - 1)
    return " ".join(filter(None, sentence)) if sum(map(len, places)) < len(words) else ""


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
