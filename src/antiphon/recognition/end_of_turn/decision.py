"""How likely it is that a turn is over, and how long to wait for more. No model runs here."""

import math

import numpy as np

from ...core.spacing import pieces
from ..expectation import Expect, characters
from .text import CLOSING_QUOTES, FULL_STOPS, PAUSE_MARKS, QUESTION_MARKS
from .words import TurnVerdict

# Weights of log odds, set by trial on the pauses of the development clips.
_WORDS, _SOUND = 0.8, 0.2
_WAS_ASKED = 1.0  # answers are shorter than the turns that the words model mostly learned from
_SOUND_ALONE, _BIAS_ALONE = 0.5, -0.5  # where the words are not understood
# For the mark that Whisper ends on. The first that fits counts.
_MARKS = (
    (PAUSE_MARKS, -1.5),
    (QUESTION_MARKS, 1.0),
    (FULL_STOPS, 0.2),
)
_WHOLE_DICTATION = 1.0  # log odds; below it, more is coming however it sounded
_AS_EXPECTED = 3.0
_NOTHING_SAID = 0.7
_AFTER_HESITATION = 1.5

# The wait is drawn straight between these points.
_CHANCES = 0.05, 0.3, 0.5, 0.7, 0.9
_WAITS_MS = 1500, 850, 480, 380, 320
SHORTEST_WAIT_MS, LONGEST_WAIT_MS = _WAITS_MS[-1], _WAITS_MS[0]


def as_expected(text: str, expect: Expect) -> bool | None:
    """Whether the application's expectation is met in full; None if it does not tell."""
    if any(characters(text) == characters(choice) for choice in expect.choices):
        return True
    capitals = "".join(word for word in pieces(text) if word == word.upper())
    dictated = [char for char in capitals if char.isupper() or char.isnumeric()]
    if not expect.length or len(dictated) < 2:  # "I" is no spelling
        return None
    return len(dictated) >= expect.length


def chance_finished(
    text: str, words: TurnVerdict | None, sound: float, expect: Expect, asked: bool = False
) -> float:
    """`words` is None in a language that their model does not read. `sound` is log odds."""
    if not text:
        return _NOTHING_SAID
    mark = next(
        (odds for marks, odds in _MARKS if text.rstrip(CLOSING_QUOTES).endswith(marks)), 0.0
    )
    if (met := as_expected(text, expect)) is not None:
        odds = _AS_EXPECTED if met else -math.inf
    elif words is None:
        odds = _SOUND_ALONE * sound + mark + _BIAS_ALONE
    elif (words.dictating or expect.kind) and words.finished < _WHOLE_DICTATION:
        odds = -math.inf
    else:
        odds = _WORDS * words.finished + _SOUND * sound + mark + _WAS_ASKED * asked
    return 1 / (1 + math.exp(-odds))


def wait_ms(chance: float) -> float:
    return float(np.interp(chance, _CHANCES, _WAITS_MS))


def after_hesitation_ms(hesitation_ms: float, longest_ms: float = LONGEST_WAIT_MS) -> float:
    """The least wait for someone who has already paused this long and gone on."""
    return min(_AFTER_HESITATION * hesitation_ms, longest_ms)
