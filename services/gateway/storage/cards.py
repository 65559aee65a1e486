"""Finds payment card numbers in what is said, typed or keyed, in digits or in words."""

import contextlib
import functools
import itertools
import json
import re
from dataclasses import dataclass
from typing import Any

from num2words import num2words
from stdnum import luhn

from antiphon.v1.gateway_pb2 import ToolEvent

MASK = "[card number]"

_SHORTEST, _LONGEST = 13, 19  # digits
# Recognition drops and doubles digits, so the check digit cannot be asked of these.
_SHORTEST_SPOKEN = 14
_SHORTEST_ASKED_FOR, _LONGEST_ASKED_FOR = 12, 24  # with its expiry and code
_SHORTEST_CUT_OFF = 8
_SHORTEST_PART = 3  # of a known card, as when it is read back
_LINES_AFTER_ASKING = 3
_MOST_HELD, _MOST_HELD_CHARS = 64, 8000  # lines; each new card has them all read again
_ISSUER = re.compile(r"[3-6]|2[2-7]")
_NAMES_A_CARD = re.compile(
    r"\b(?:card|visa|mastercard|amex|tarjeta|carte|carta|cartão)\b|karte|卡|カード|कार्ड", re.I
)
_BETWEEN = re.compile(r"(?:[\s,./–—、，-]|\b(?:and|then|dash|space|u[mh]+|erm?)\b){0,12}", re.I)
_REPEATS = {"double": 2, "triple": 3, "treble": 3}
_HAN = dict(zip("零〇幺一二三四五六七八九", "001123456789", strict=True))
_TOKEN = re.compile(rf"\d+|[{''.join(_HAN)}]|[^\W\d_{''.join(_HAN)}]+")


@functools.cache
def _number_words(language: str) -> dict[str, str]:
    """Those of one word, in English and in `language`, each with its digits."""
    words = {"oh": "0", "o": "0", "nought": "0", "hundred": "00", "thousand": "000"} | _HAN
    for code in ("en", language):
        with contextlib.suppress(NotImplementedError):
            words |= {num2words(number, lang=code): str(number) for number in range(100)}
    return words


@dataclass
class _Run:
    """Numbers with nothing but punctuation or hesitation between them."""

    start: int
    end: int
    groups: list[str]  # of digits
    is_phone_number: bool  # it follows a plus sign

    @property
    def digits(self) -> str:
        return "".join(self.groups)


def _runs(text: str, language: str) -> list[_Run]:
    words = _number_words(language)
    runs: list[_Run] = []
    previous = ""  # token
    for token in _TOKEN.finditer(text):
        word = token[0].lower()
        digits = "".join(str(int(d)) for d in word) if word.isdecimal() else words.get(word)
        if digits is None and word not in _REPEATS:
            continue
        if not (runs and _BETWEEN.fullmatch(text, runs[-1].end, token.start())):
            runs.append(_Run(token.start(), token.end(), [], text.endswith("+", 0, token.start())))
            previous = ""
        run = runs[-1]
        run.end = token.end()
        if digits and len(digits) == 1 and re.fullmatch("[2-9]0", words.get(previous, "")):
            run.groups[-1] = run.groups[-1][0] + digits  # "forty-one"
        elif digits:
            run.groups.append(digits * _REPEATS.get(previous, 1))
        previous = word
    return [run for run in runs if run.groups]


def _is_card(digits: str) -> bool:
    fits = _SHORTEST <= len(digits) <= _LONGEST and _ISSUER.match(digits)
    return bool(fits and luhn.is_valid(digits))


def _holds_card(run: _Run) -> bool:
    """It may stand among other numbers, such as its expiry."""
    digits = run.digits
    offsets = itertools.accumulate(map(len, run.groups), initial=0)
    starts = {0, *(at for at, group in zip(offsets, run.groups, strict=False) if len(group) > 3)}
    usual = (digits[at : at + (15 if digits[at] == "3" else 16)] for at in starts)
    return _is_card(digits) or any(_is_card(part) for part in usual if len(part) >= 15)


@dataclass
class Line:
    """Something that was said or done, and when it sounds in the recording."""

    role: str  # "tool", or as in LoggedLine
    text: str  # of a tool, its result or its error
    at: float
    until: float
    spoken: bool = False  # so recognition may have got it wrong
    interrupted: bool = False  # of the user's: the call ended first
    tool: ToolEvent | None = None
    arguments: str = ""
    hidden: bool = False  # keeping was paused
    follows_asking: bool = False  # a card has just been named


def _may_be_a_part(run: _Run, line: Line) -> bool:
    """Not a phone number, nor the "one" of "the one on Monday"."""
    is_a_word = len(run.digits) < _SHORTEST_PART and not line.text[run.start].isdecimal()
    return not run.is_phone_number and (line.follows_asking or not is_a_word)


def _is_given_whole(run: _Run, line: Line) -> bool:
    length = len(run.digits)
    return (
        _holds_card(run)
        or (line.spoken and length >= _SHORTEST_SPOKEN)
        or (line.follows_asking and length >= _SHORTEST_ASKED_FOR)
        or (line.interrupted and length >= _SHORTEST_CUT_OFF)
    )


class CardMask:
    """Lines go in, and come out in order. A card may be given a few digits a turn, so a turn with
    digits in it is held, with all that follows, until the caller has gone on to something else.
    """

    def __init__(self) -> None:
        self.language = "en"
        self.to_silence: list[Line] = []  # as soon as each is known to hold a card
        self._held: list[Line] = []
        self._parts: list[tuple[int, str]] = []  # each held turn's place and its longest number
        self._inside = range(0)  # the places of the lines in which a card was given in parts
        self._cards: list[str] = []
        self._since_asking = _LINES_AFTER_ASKING + 1
        self._turns_without_digits = 0

    def push(self, line: Line) -> list[Line]:
        if line.role != "tool":
            self._since_asking = 0 if _NAMES_A_CARD.search(line.text) else self._since_asking + 1
        line.follows_asking = self._since_asking <= _LINES_AFTER_ASKING
        self._held.append(line)
        cards = self._cards
        if line.role == "user":
            self._note_turn(line)
        for place in range(len(self._held) - 1 if cards is self._cards else 0, len(self._held)):
            if self._masked_line(place) != self._held[place].text:
                self.to_silence.append(self._held[place])
        is_over = not self._parts or self._turns_without_digits > 1
        size = sum(len(held.text) for held in self._held)
        is_full = len(self._held) >= _MOST_HELD or size > _MOST_HELD_CHARS
        return self.flush() if is_over or is_full else []

    def flush(self) -> list[Line]:
        lines = self._held
        for place, line in enumerate(lines):
            line.text = self._masked_line(place)
            line.arguments = self._masked_arguments(line.arguments)
        self._held, self._parts, self._inside = [], [], range(0)
        return lines

    def _masked_line(self, place: int) -> str:
        line = self._held[place]
        return self.masked(line.text, everything=place in self._inside and not line.tool)

    def _note_turn(self, line: Line) -> None:
        runs = [run for run in _runs(line.text, self.language) if _may_be_a_part(run, line)]
        self._turns_without_digits = 0 if runs else self._turns_without_digits + 1
        if not runs:
            return
        for run in runs:
            if _is_given_whole(run, line):
                self._remember(run.digits)
        place = len(self._held) - 1
        # An utterance may have words between its groups: "4111, sorry, 1111".
        groups = [run.digits for run in runs if len(run.digits) >= _SHORTEST_PART]
        self._parts += [(place, part) for part in groups or [runs[-1].digits]]
        digits = ""
        for count, (first, part) in enumerate(reversed(self._parts), 1):
            if len(digits := part + digits) > _LONGEST_ASKED_FOR:
                break
            is_asked_for = self._held[first].follows_asking and len(digits) >= _SHORTEST_ASKED_FOR
            if count > 1 and (is_asked_for or (_is_card(digits) and len(digits) in (15, 16))):
                self._remember(digits)
                self._inside = range(min([first, *self._inside[:1]]), place + 1)

    def _remember(self, card: str) -> None:
        self._cards = [*self._cards, card][-_MOST_HELD:]

    def masked(self, text: str, everything: bool = False) -> str:
        """Without any card that it holds, nor any part of one that the caller has given."""
        pieces, position = [], 0
        for run in _runs(text, self.language):
            digits = run.digits
            is_known = len(digits) >= _SHORTEST_PART and any(
                digits in card or card in digits for card in self._cards
            )
            if everything or is_known or (_holds_card(run) and not run.is_phone_number):
                pieces += [text[position : run.start], MASK]
                position = run.end
        return "".join([*pieces, text[position:]])

    def masked_value(self, value: Any) -> Any:
        """Of JSON. A number that is masked becomes a string."""
        if isinstance(value, dict):
            return {self.masked(key): self.masked_value(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.masked_value(each) for each in value]
        text = self.masked(str(value))
        return value if text == str(value) else text

    def _masked_arguments(self, arguments: str) -> str:
        try:
            given = json.loads(arguments)
            masked = self.masked_value(given)
        except (ValueError, RecursionError):  # an LLM wrote them
            return self.masked(arguments)
        return arguments if masked == given else json.dumps(masked, ensure_ascii=False)
