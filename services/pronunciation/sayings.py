"""Where a recording says its word: in a sentence, more than once, or beside its letters."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from antiphon.core.arrays import Floats
from antiphon.core.errors import InvalidInputError
from antiphon.pronunciation.alignment import align, with_blanks
from antiphon.pronunciation.phones import PHONES, Sound, edit_distance, sound_of
from antiphon.pronunciation.spelling import FEWEST_LETTERS, find, folded, spelled_out, unaccented
from antiphon.v1.pronunciation_pb2 import Lesson
from antiphon.voice.folder import VoiceFolder

from .g2p import default_slots

# The phones of the other words: before the word's first place, between its places, and after.
Script = Sequence[Sound]

_MOST_SAYINGS, _MOST_PAUSES = 3, 6
_WILDCARD_COST = 1.5  # nats for each phone that the word claims from a sentence
_WORST_MISFIT = 5.5  # nats for each phone of a sentence's other words, against the best path
_WORST_LETTER_MISFIT = 2.0  # the same, for letters that nobody said would be there
_SHORTEST_PAUSE_FRAMES = 4  # between two sayings
_MOST_UNLIKE = 0.6  # the share of phones in which two sayings may seem to differ


@dataclass(frozen=True)
class Saying:
    """One time that the word is said."""

    word: slice  # frames, with any quiet on either side
    window: slice  # the frames that hold it and the phones below
    left: Sound
    right: Sound


def _script_of(lesson: Lesson, voice: VoiceFolder) -> Script:
    name = folded(lesson.word)
    rest = folded(lesson.sentence) or name
    script: list[Sound] = []
    ending: Sound = ()
    while (at := find(name, rest)) is not None:
        between = ending + sound_of(default_slots(_as_text(rest[:at]), voice))
        if between or not script:  # two places in a row are told apart by their pause
            script.append(between)
        is_possessive = rest[at + len(name) - 1] != name[-1]
        ending = (PHONES.index("z"),) * is_possessive
        rest = rest[at + len(name) :]
    return [*script, ending + sound_of(default_slots(_as_text(rest), voice))]


def _as_text(words: Sequence[str]) -> str:
    """Among other letters, an "a" is one too."""
    letters = {at for run in spelled_out(words) for at in run}
    return " ".join("eh" if w == "a" and at in letters else w for at, w in enumerate(words))


def _aligned(spikes: Floats, script: Script, worst_misfit: float) -> list[slice]:
    """Forced alignment of the other words, around states that take any phone at a cost.

    Returns those states' frames; none if the recording does not say the script.
    """
    wildcard = len(PHONES)
    anything = np.maximum(spikes[:, 0], spikes[:, 1:].max(1) - _WILDCARD_COST)
    states = [s for phones in script for s in (*with_blanks(phones)[1:-1], wildcard)][:-1]
    states = [0] * bool(script[0]) + states + [0] * bool(script[-1])
    scores = np.column_stack([spikes, anything])[:, states]
    if not (found := align(scores, [not state for state in states])):
        return []
    path = found[0]
    misfits = spikes.max(1) - scores[np.arange(len(path)), path]
    if misfits[np.array(states)[path] != wildcard].sum() > worst_misfit * sum(map(len, script)):
        return []
    places = (np.flatnonzero(path == at) for at, state in enumerate(states) if state == wildcard)
    return [slice(int(own[0]), int(own[-1]) + 1) for own in places]


def _greedy(spikes: Floats) -> list[int]:
    return [phone for phone, _ in itertools.groupby(spikes.argmax(1)) if phone]


def _holds_a_word(spikes: Floats) -> bool:
    return len(_greedy(spikes)) > 1


def _are_alike(first: Sequence[int], second: Sequence[int]) -> bool:
    shorter = min(len(first), len(second))
    return shorter > 1 and edit_distance(first, second) <= _MOST_UNLIKE * shorter


def _repeats(spikes: Floats, quiet: Sequence[bool], place: slice) -> list[slice]:
    """`place`, cut at as many pauses as leave the same word in each part."""
    pauses = []
    for is_quiet, run in itertools.groupby(range(place.start, place.stop), quiet.__getitem__):
        frames = list(run)
        sides = spikes[place.start : frames[0]], spikes[frames[-1] : place.stop]
        if is_quiet and len(frames) >= _SHORTEST_PAUSE_FRAMES and all(map(_greedy, sides)):
            pauses.append((len(frames), frames[len(frames) // 2]))
    middles = sorted(middle for _, middle in sorted(pauses)[-_MOST_PAUSES:])
    counts = range(len(middles), 0, -1)
    for cuts in (cuts for count in counts for cuts in itertools.combinations(middles, count)):
        edges = [place.start, *cuts, place.stop]
        parts = [slice(start, stop) for start, stop in itertools.pairwise(edges)]
        heard = [_greedy(spikes[part]) for part in parts]
        if all(_are_alike(*pair) for pair in itertools.pairwise(heard)):
            return parts
    return [place]


def _placed(spikes: Floats, lesson: Lesson, voice: VoiceFolder) -> tuple[Script, list[slice]]:
    script = _script_of(lesson, voice)
    if any(script):
        if places := _aligned(spikes, script, _WORST_MISFIT):
            return script, places
        raise InvalidInputError(
            f"the recording does not say that sentence, so {lesson.word!r} is not in it"
        )
    letters = [letter for letter in unaccented(lesson.word.casefold()) if letter.isalpha()]
    spelled = [(), sound_of(default_slots(_as_text(letters), voice)), ()]
    if len(letters) >= FEWEST_LETTERS and len(_greedy(spikes)) > len(spelled[1]):
        places = _aligned(spikes, spelled, _WORST_LETTER_MISFIT)
        if any(_holds_a_word(spikes[place]) for place in places):  # "IBM" is only its letters
            return spelled, places
    return script, [slice(0, len(spikes))]


def sayings_in(
    spikes: Floats, quiet: Sequence[bool], lesson: Lesson, voice: VoiceFolder
) -> list[Saying]:
    """At least one. `quiet` tells of each frame whether it is silent."""
    script, places = _placed(spikes, lesson, voice)
    letters = "".join(folded(lesson.word))
    is_doubled = letters == 2 * letters[: len(letters) // 2]  # as Bora Bora is
    sayings = []
    for at, place in enumerate(places):
        opening = places[at - 1].stop if at else 0
        closing = places[at + 1].start if place is not places[-1] else len(spikes)
        for part in [place] if is_doubled else _repeats(spikes, quiet, place):
            start, left = (opening, script[at]) if part.start == place.start else (part.start, ())
            stop, right = (closing, script[at + 1]) if part.stop == place.stop else (part.stop, ())
            sayings.append(Saying(part, slice(start, stop), left, right))
    heard = [saying for saying in sayings if _holds_a_word(spikes[saying.word])]
    return (heard or sayings)[:_MOST_SAYINGS]
