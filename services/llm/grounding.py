"""Ties each value of a call to what was said, and puts it in the form that its schema wants."""

import datetime
import functools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from antiphon.text.lexicon import lower_words
from antiphon.tools.calling.notation import DATA_NOTE, without_data
from antiphon.tools.calling.signatures import JsonSchema, ToolParameter, ToolSignature
from antiphon.tools.calling.spoken import (
    addresses_in,
    date_and_time,
    date_in,
    folded,
    numbers_in,
    times_in,
    with_cents,
)
from antiphon.tools.schemas import Schema

from .engine import Message

_SURE = 0.8  # the probability that a value needs if its own words were not said
_LARGEST_IMPLIED = 12  # a count that can be given with no number, as in "me and my wife"
_A_COUNT = re.compile(
    r"\b(?:(?:just|only|for) me|myself|alone|me and|and (?:i|me)|with my|both|couple|pair|dozen)\b",
    re.IGNORECASE,
)
_TODAY = re.compile(r"\btoday(?: is|'s date is|'s date:|:) (.{0,40}?\d{4}(?:-\d\d-\d\d)?)", re.I)
_REFUSED = r" (?:no|not|without|hold|skip|instead of)(?: the| any| a)?"
_MORNING = re.compile(r"(?<!good )morning|breakfast|\bwake", re.IGNORECASE)
_EVENING = re.compile(r"(?<!good )(?:evening|afternoon)|tonight|dinner", re.IGNORECASE)
_LAST_SMALL_HOUR = 5  # "at three" is in the afternoon, unless the morning was spoken of
_UNITS = {"oz": "ounce", "lb": "pound", "lbs": "pound", "kg": "kilo", "ft": "foot", "feet": "foot"}
_LEFT_AT_THE_END = " .,?!;:。，？！"


@functools.lru_cache(1024)
def _checker(schema: str) -> Schema:
    return Schema(json.loads(schema))


def fits(value: Any, schema: JsonSchema) -> bool:
    try:
        return _checker(json.dumps(schema)).fault(value) is None
    except ValueError:
        return False


def _spellings(said: str, language: str) -> Iterator[str]:
    """As it was said, and then as a pattern may want it."""
    yield said
    packed = re.sub(r"[\s,.()]", "", folded(said, language))
    for spelling in (packed, packed.replace("-", "")):
        yield from (spelling.upper(), spelling)


def _first_word(address: str) -> str:
    return re.split(r"[@.\s]", address.lower())[0]


@dataclass(frozen=True)
class WrittenValue:
    text: str
    probability: float  # among all that its grammar allows
    time: datetime.time | None = None  # in `text`, once the half of the day is known


class Evidence:
    """The words of the call: the caller's, the tools', the application's and the agent's."""

    def __init__(self, messages: Sequence[Message], language: str) -> None:
        self._language = language
        self._plains: dict[str, str] = {}
        self.text = "\n".join(m["content"] or "" for m in messages).replace(DATA_NOTE, "")
        self._turns = [without_data(m["content"]) for m in messages if m["role"] == "user"]
        self._prompt = messages[0]["content"] if messages[0]["role"] == "system" else ""

    def _plain(self, text: str) -> str:
        """Words between spaces, with no plurals."""
        if text not in self._plains:
            spaced = re.sub(r"[_-]|(?<=\d)(?=[a-zA-Z]{2})", " ", text)
            words = [_UNITS.get(w, w) for w in lower_words(folded(spaced, self._language))]
            self._plains[text] = f" {' '.join(word.removesuffix('s') or word for word in words)} "
        return self._plains[text]

    def _said_in(self, text: str, tool: ToolSignature) -> dict[str, bool]:
        """The options whose words it has. False if they are refused, as in "no red", or are only
        part of another option, as in "red oak".
        """
        said = self._plain(text)
        options = {option for parameter in tool.parameters for option in parameter.options}
        found = {option: plain for option in options if (plain := self._plain(option)) in said}
        standing = {}
        for option, plain in found.items():
            rest = said
            for longer in found.values():
                rest = rest.replace(longer, " | ") if plain in longer != plain else rest
            standing[option] = plain in re.sub(_REFUSED + re.escape(plain), " | ", rest)
        return standing

    def named(self, parameter: ToolParameter, tool: ToolSignature) -> list[str]:
        """Its options that the caller has just said."""
        if parameter.kind != "choice" or _are_mere_words(parameter.options) or not self._turns:
            return []
        said = self._said_in(self._turns[-1], tool)
        return [option for option in parameter.options if said.get(option)]

    def options(self, parameter: ToolParameter, tool: ToolSignature) -> list[str]:
        """Those that the caller has named, if any just now. Else one may have been paraphrased."""
        if not (named := self.named(parameter, tool)):
            return list(parameter.options)
        earlier = self._said_in("\n".join(self._turns[:-1]), tool)
        return [option for option in parameter.options if option in named or earlier.get(option)]

    def _has_option(self, option: str, probability: float, tool: ToolSignature) -> bool:
        """Words that are refused, or that name another option, are no paraphrase of this one."""
        if any(self._said_in(turn, tool).get(option) for turn in self._turns):
            return True
        turn = "".join(self._turns[-1:])
        taken = {word for said in self._said_in(turn, tool) for word in self._plain(said).split()}
        shared = {*self._plain(option).split()} & {*self._plain(turn).split()}
        is_borrowed = shared and shared <= taken and not _are_mere_words([option])
        return probability >= _SURE and not is_borrowed

    def _today(self) -> datetime.date:
        """The prompt's word counts before the server's clock."""
        today = datetime.date.today()
        stated = _TODAY.search(self._prompt)
        return (stated and date_in(stated[1], today, "en")) or today

    def times(
        self, said: str, parameter: ToolParameter, tool: ToolSignature
    ) -> list[datetime.time]:
        """Two, if nothing shows which half of the day is meant."""
        words = date_and_time(said, self._language)[1]
        if not words and [p for p in tool.parameters if "time" in p.kind] == [parameter]:
            said = said if parameter.kind == "time" else self._latest_time()
        elif not words and parameter.kind == "date-time":
            return []
        times = times_in(words or said, self._language)
        turn = folded("".join(self._turns[-1:]), self._language)
        if re.search(rf"\bfor {re.escape(folded(said, self._language))} at \d", turn):
            return []  # "for 12 at 8" is a count, and then the time
        if len(times) < 2:
            return times
        around = f"{tool.description} {' '.join(parameter.options)} {self.text.replace(said, '')}"
        offered = [time for time in times if re.search(rf"{time:%H:%M}(?! ?[ap]\.?m)", around)]
        if len(offered) == 1:
            return offered
        morning, evening = (bool(half.search(around)) for half in (_MORNING, _EVENING))
        if morning == evening and times[0].hour > _LAST_SMALL_HOUR:
            return times
        return [times[0] if morning and not evening and times[0].hour else times[1]]

    def _latest_time(self) -> str:
        """The caller's words for it, in the last two turns."""
        found = (date_and_time(turn, self._language)[1] for turn in self._turns[::-1][:2])
        return next(filter(None, found), "")

    def _date(self, said: str, parameter: ToolParameter) -> datetime.date | None:
        sources = [said]
        if parameter.kind == "date-time":
            # It may have been said apart from its time. There, a bare number may be any count.
            turns = (folded(turn, self._language) for turn in self._turns[::-1][:2])
            sources = [date_and_time(said, self._language)[0]]
            sources += [re.sub(r"\b\d+(?:[ap]m)?\b|\bmay i\b", "", turn) for turn in turns]
        dates = (date_in(words, self._today(), self._language) for words in sources)
        return next(filter(None, dates), None)

    def _dates_and_times(
        self, said: str, parameter: ToolParameter, time: datetime.time | None
    ) -> Iterator[str]:
        date = self._date(said, parameter)
        if parameter.kind == "date" and date:
            yield date.isoformat()
        elif parameter.kind == "time" and time:
            forms = [f"{time:%H:%M}", f"{time:%H:%M:%S}"]
            yield from reversed(forms) if parameter.schema.get("format") == "time" else forms
        elif parameter.kind == "date-time" and date and time:
            yield from (f"{date}T{time}", f"{date} {time:%H:%M}", f"{date}T{time:%H:%M}")

    def _has_number(self, number: float, may_be_implied: bool) -> bool:
        is_implied = may_be_implied and number in range(1, _LARGEST_IMPLIED + 1)
        return is_implied or abs(number) in numbers_in(self.text, self._language)

    def _has_leaves(self, value: Any, schema: JsonSchema) -> bool:
        if isinstance(value, list):
            return all(self._has_leaves(item, schema.get("items", {})) for item in value)
        if isinstance(value, dict):
            members = schema.get("properties", {})
            return all(self._has_leaves(item, members.get(key, {})) for key, item in value.items())
        if isinstance(value, str):
            return "enum" in schema or self._plain(value) in self._plain(self.text)
        return (
            not isinstance(value, int | float)
            or isinstance(value, bool)
            or self._has_number(value, True)
        )

    def _readings(
        self, line: WrittenValue, parameter: ToolParameter, tool: ToolSignature
    ) -> Iterable[Any]:
        text = line.text
        match parameter.kind:
            case "choice":
                is_said = self._has_option(text, line.probability, tool)
                return [parameter.options[text]] if is_said else []
            case "number":
                number = json.loads(text.replace(",", ""))
                is_count = parameter.schema["type"] == "integer" and line.probability >= _SURE
                if not self._has_number(number, is_count and bool(_A_COUNT.search(self.text))):
                    return []
                return [with_cents(number, "".join(self._turns[-1:]))]
            case "json":
                value = json.loads(text)
                return [value] if value and self._has_leaves(value, parameter.schema) else []
            case "email":
                latest_first = addresses_in(self.text)[::-1]
                return [one for one in latest_first if _first_word(one) == _first_word(text)]
            case "text":
                return _spellings(text.strip(_LEFT_AT_THE_END), self._language)
        return self._dates_and_times(text, parameter, line.time)

    def value(self, line: WrittenValue, parameter: ToolParameter, tool: ToolSignature) -> Any:
        """None if nothing supports it, or it does not fit the schema."""
        readings = self._readings(line, parameter, tool)
        return next((v for v in readings if v != "" and fits(v, parameter.schema)), None)


def _are_mere_words(options: Iterable[str]) -> bool:
    """Such as come up in any talk, so that hearing one says little."""
    return any(o.isdigit() or o.lower() in ("yes", "no", "true", "false") for o in options)
