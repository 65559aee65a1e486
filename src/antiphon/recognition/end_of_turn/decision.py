"""How likely it is that a turn is over, and how long to wait for more. No model runs here."""

import functools
import json
import math
import re
from dataclasses import dataclass

import numpy as np

from ...core.spacing import pieces, word_count
from ..expectation import Expect, characters
from .text import CLOSING_QUOTES, FULL_STOPS, PAUSE_MARKS, QUESTION_MARKS, REQUEST
from .words import FOLDER, SHORT_ANSWER_WORDS, TurnVerdict

WEIGHTS_FILE = "weights.json"  # for `evidence`, fitted to people's pauses

# Log odds, set by trial: for a language whose words the model does not read.
_WITHOUT_WORDS = {"bias": -0.5, "sound": 0.5, "comma": -1.5, "question_mark": 1.0, "full_stop": 0.2}
_WAS_ASKED = 0.6  # for a short answer, of which the fitted turns hold none
_WHOLE_DICTATION = 1.0  # below it, more is coming however it sounded
_SUREST_WORDS, _BROKEN_OFF = 5.0, -3.0
_NOTHING_SAID = 0.7
_AFTER_HESITATION = 1.5
_SENTENCE_END = re.compile(r"[a-z]{3}[.?!] [A-Z]")
_WHOLE_ADDRESS = re.compile(r"@[\w.-]+\.(com|org|net|edu|gov|uk|es|fr|io|me)\W*$")
_WHOLE_NUMBER_OR_DATE = re.compile(r"\d{9}|\b(19|20)\d\d\W*$|\?$")

# The wait is drawn straight between these points.
CHANCES = 0.02, 0.1, 0.35, 0.55, 0.7, 0.85
WAITS_MS = 1500, 1040, 940, 480, 340, 256
SHORTEST_WAIT_MS, LONGEST_WAIT_MS = WAITS_MS[-1], WAITS_MS[0]


@dataclass(frozen=True)
class Pause:
    """A turn up to a silence."""

    text: str
    hesitation_ms: float = 0.0  # the longest pause that the speaker has already gone on from
    least_wait_ms: float = 0.0  # by their earlier turns


def as_expected(text: str, expect: Expect) -> bool | None:
    """Whether the application's expectation is met in full; None if it does not tell."""
    if any(characters(text) == characters(choice) for choice in expect.choices):
        return True
    if expect.kind == "email" and _WHOLE_ADDRESS.search(text):
        return True
    capitals = "".join(word for word in pieces(text) if word == word.upper())
    dictated = [char for char in capitals if char.isupper() or char.isnumeric()]
    if not expect.length or len(dictated) < 2:  # "I" is no spelling
        return None
    return len(dictated) >= expect.length


def evidence(pause: Pause, words: float, sound: float) -> dict[str, float]:
    """`words` and `sound` are log odds that the turn is over."""
    text = pause.text.rstrip(CLOSING_QUOTES)
    is_one_sentence = words > _BROKEN_OFF and not _SENTENCE_END.search(text)
    is_question = text.endswith(QUESTION_MARKS)
    is_request = is_one_sentence and not is_question and bool(REQUEST.match(text.lower()))
    return {
        "bias": 1,
        "words": min(max(words, -_SUREST_WORDS), _SUREST_WORDS),
        "sound": sound,
        "comma": text.endswith(PAUSE_MARKS),
        "question_mark": is_question,
        "one_question": is_one_sentence and is_question,
        "request_sound": is_request * max(sound, 0),  # the words model doubts an unknown noun
        "full_stop": text.endswith(FULL_STOPS) and not text.endswith(PAUSE_MARKS),
    }


@functools.cache
def _fitted_weights() -> dict[str, float]:
    return json.loads((FOLDER / WEIGHTS_FILE).read_bytes())


def _is_mid_dictation(text: str, words: TurnVerdict | None, expect: Expect) -> bool:
    if words is None:
        return bool(expect.kind) and not _WHOLE_NUMBER_OR_DATE.search(text)
    return bool(words.dictating or expect.kind) and words.finished < _WHOLE_DICTATION


def chance_finished(
    pause: Pause, words: TurnVerdict | None, sound: float, expect: Expect, asked: bool = False
) -> float:
    """`words` is None in a language that their model does not read. `sound` is log odds."""
    if not pause.text:
        return _NOTHING_SAID
    if as_expected(pause.text, expect) is False or _is_mid_dictation(pause.text, words, expect):
        return 0.0
    found = evidence(pause, words.finished if words else 0, sound)
    weights = _fitted_weights() if words else _WITHOUT_WORDS
    odds = sum(weight * found[name] for name, weight in weights.items())
    if words and asked and word_count(pause.text) <= SHORT_ANSWER_WORDS:
        odds += _WAS_ASKED
    return 1 / (1 + math.exp(-odds))


def least_wait_ms(pause: Pause) -> float:
    """By the speaker's pace, however finished the turn seems."""
    return max(after_hesitation_ms(pause.hesitation_ms), pause.least_wait_ms)


def wait_ms(chance: float, pause: Pause) -> float:
    return max(float(np.interp(chance, CHANCES, WAITS_MS)), least_wait_ms(pause))


def after_hesitation_ms(hesitation_ms: float, longest_ms: float = LONGEST_WAIT_MS) -> float:
    """The least wait for someone who has already paused this long and gone on."""
    return min(_AFTER_HESITATION * hesitation_ms, longest_ms)
