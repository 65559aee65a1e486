"""How an English token is said: the first rule that knows it decides."""

import re
from collections.abc import Set
from dataclasses import replace

from ...context import Context, Said, word_set
from ...ssml import Directive
from ...tokens import Token, TokenSplitter
from .abbreviations import read_abbreviation
from .addresses import read_address
from .calendar_names import MONTHS, WEEKDAYS, calendar_name
from .codes import read_code, read_label
from .currencies import SIGNS, currency
from .dates import read_date
from .dimensions import read_dimensions
from .durations import read_duration
from .measures import is_plural, read_unit, spaced_unit
from .money import read_money
from .numbers import NUMBER, YEAR, digits, number, ordinal
from .roman import read_roman
from .say_as import say_in_english
from .streets import read_place
from .symbols import mixed, sayable, spell_out
from .times import is_zone, read_time

_OPERATORS = {
    "*": "times",
    "x": "times",
    "/": "divided by",
    "^": "to the power of",
    "<": "is less than",
    ">": "is more than",
    "<=": "is at most",
    ">=": "is at least",
    "!=": "is not",
}
_PREFIXES = {"~": "about", "<": "less than", ">": "more than", "#": "number"}
_BEFORE_A_YEAR = frozenset("after before by during early from in late of since the until".split())
_COUNTS = frozenset("amount balance cost count fee population price total".split())
_STARTS_A_NUMBER = re.compile(r"-?[$£€¥]?\.?\d")
_TILDE_RANGE = re.compile(r"(?<=[\w%°.])[~～〜](?=[\w$£€¥])")


def _read_operator(context: Context) -> Said | None:
    """A sign on its own is arithmetic between numbers, and markdown or a pause elsewhere."""
    sign, before = context.token.shown, context.before
    if sign not in ("-", "~", "～", "〜") and sign not in _OPERATORS:
        return None
    after_number = any(char.isdecimal() for char in before)
    after_day = calendar_name(context.behind().core)
    if sign in "~～〜":
        return Said("to") if after_number or after_day else None
    if sign == "-":
        if after_day and calendar_name(context.ahead().core, after_day):
            return Said("to")
        if not (after_number and _STARTS_A_NUMBER.match(context.ahead().core)):
            return Said("", mark=",")
        is_sum = context.ahead(distance=2).core in ("=", "is", "equals")
        return Said("minus" if is_sum else "to")
    if sign == "x":
        return Said("times") if after_number and context.ahead().core[:1].isdecimal() else None
    if after_number or (before and sign[0] in "<>!") or len(before) == 1:
        return Said(_OPERATORS[sign])
    return Said("", mark="" if sign in "/^" else ",")


def _read_thousands(context: Context) -> Said | None:
    """A later group of a number that is grouped by spaces: "2 450,00 €", "1 250 000"."""
    group = re.fullmatch(r"(\d{3})(?:,(\d\d))?", context.token.core)
    if not group or not re.fullmatch(r"\d{1,3}", context.before) or context.last.opens:
        return None
    following = context.ahead().core
    is_million = bool(re.fullmatch(r"\d{3}(?:,\d\d)?", following)) and not group[2]
    is_sure = group[2] or group[1][0] == "0" or following == "000"
    if not (is_sure or following in SIGNS):
        return None
    scale = "" if context.before == "000" else "million" if is_million else "thousand"
    words = f"{scale} {number(int(group[1])) if int(group[1]) else ''}"
    if group[2] in (None, "00"):
        return Said(words)
    if following in SIGNS and (minor := currency(following).minor):
        cents = f"{number(int(group[2]))} {minor.form(group[2] == '01')}"
        return Said(words, f"{currency(following).major.many} and {cents}")
    return Said(f"{words} point {digits(group[2])}")


def _read_count(context: Context) -> Said | None:
    """Numbers that the words around them decide: "1500 km" is no year."""
    core, before = context.token.core, context.before
    if re.fullmatch(r"[1-7]/[2-8]|\d\d?/16|[¼-¾⅐-⅞]", core) and before.isdecimal():
        return Said(mixed(spell_out(core).strip()))
    if match := re.fullmatch(r"(\d\d?(?:\.\d)?)/(5|10)", core):
        cues = {context.behind(distance).core.lower() for distance in (1, 2, 3)}
        if "." in core or cues & {"rated", "rating", "score", "scored", "rate", "give"}:
            return Said(f"{number(match[1])} out of {number(match[2])}")
    if match := re.fullmatch(r"([1-4])Q(\d\d|\d{4})", core):
        return Said(f"the {ordinal(match[1])} quarter of {spell_out(match[2])}")
    if re.fullmatch(YEAR, core) and before in ("is", "was") and context.mentions(_COUNTS, 4):
        return Said(number(core))
    if re.fullmatch(YEAR, core) and before.lower() not in _BEFORE_A_YEAR:
        word = context.ahead().core
        if word == "s" and core.endswith("0"):
            words = spell_out(core + word).split()
            return Said(" ".join(words[:-1]), words[-1])
        if spaced_unit(word) or word in ("people", "feet") or (is_plural(word) and core < "1900"):
            return Said(number(core))
    unquoted = not any('"' in token.lead for token in (*context.past, context.token))
    if re.fullmatch(NUMBER, core) and context.token.trail.startswith('"') and unquoted:
        return Said(f"{number(core)} {'inch' if core == '1' else 'inches'}")
    return None


_RULES = (
    read_dimensions,
    _read_operator,
    read_label,
    read_address,
    _read_thousands,
    read_money,
    read_code,
    read_duration,
    read_time,
    read_date,
    read_place,
    read_unit,
    read_roman,
    read_abbreviation,
    _read_count,
)


def _with_plain_range(token: Token) -> Token:
    """ "10~15" as "10-15", which is how the rules know a range."""
    is_range = any(char.isdecimal() for char in token.core) or calendar_name(token.core[:3])
    return replace(token, core=_TILDE_RANGE.sub("-", token.core)) if is_range else token


def _sayable_groups(words: str) -> str:
    """As `sayable`, but the pauses between groups stay."""
    return ", ".join(filter(None, map(sayable, words.split(", "))))


def _read(context: Context) -> Said:
    """Raises `UndecidedError` if the reading depends on a token that has not arrived."""
    token = context.token
    if token.core[:1].isdecimal() and _TILDE_RANGE.search(token.text):
        context = replace(context, waiting=[token], finished=True)  # no date, so it need not wait
    said = next(filter(None, (rule(context) for rule in _RULES)), None)
    if said is None:
        said = Said(spell_out(token.core).replace(",", " "))
    words = _sayable_groups(said.words)
    prefix = _PREFIXES.get(token.lead[-1:]) if token.lead[-2:] != "~~" else None
    if prefix and words and _STARTS_A_NUMBER.match(token.core):
        words = f"{prefix} {words}"
    return replace(said, words=words, next_words=said.next_words and sayable(said.next_words))


class EnglishRules:
    conjunctions: Set[str] = word_set("although and because but or so then when where which while")
    lost_thought = ""
    splitter = TokenSplitter
    prepare = staticmethod(_with_plain_range)
    read = staticmethod(_read)

    def __init__(self, day_first: bool) -> None:
        self.day_first = day_first

    def say_as(self, text: str, directive: Directive) -> str:
        return _sayable_groups(say_in_english(text, directive, self.day_first))

    def opens_sentence(self, token: Token) -> bool:
        word = token.core
        goes_on = is_zone(word) or word in WEEKDAYS or word.lower() in MONTHS
        return word[:1].isupper() and not goes_on and word not in ("Eastern", "Central", "Pacific")
