"""The tags of SSML. Three of them change what is said, and the rest are silent."""

import html
import re
from dataclasses import dataclass
from typing import Literal

# Values of `interpret-as`.
SPELLED = frozenset({"characters", "character", "letters", "spell-out", "verbatim"})
DIGITS = frozenset({"digits", "number_digit", "telephone"})

_NAMES = (
    r"(?:speak|say-as|sub|break|audio|emphasis|lang|mark|phoneme|prosody|voice|\?xml"
    r"|(?:amazon|google|mstts):[\w-]+)"
)
_ATTRIBUTE = re.compile(r"""([\w:-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'/>]+))""")
# Attributes need a value, so that "a<sub and c>d" is no tag.
_TAG = re.compile(rf"<(/?)({_NAMES})((?:\s+[\w:-]+\s*=[^<>]*?)?)\s*([/?]?)>", re.IGNORECASE)
UNFINISHED_TAG = (
    rf"</?{_NAMES}(?:\s+(?:[\w:-]+\s*(?:=[^<>]*)?|[/?])?|/)?"
    r"|<\?(?:xm?)?|</?(?:amazon|google|mstts):"
)
_TIME = re.compile(r"\s*(\d{1,6}(?:\.\d*)?|\.\d+)\s*(m?s)\s*", re.IGNORECASE)
_STRENGTHS = {
    "none": 0.0,
    "x-weak": 0.1,
    "weak": 0.2,
    "medium": 0.3,
    "strong": 0.6,
    "x-strong": 1.0,
}


@dataclass(frozen=True)
class Directive:
    """What a tag asks for. "end" closes a `say-as` or a `sub`."""

    kind: Literal["say-as", "sub", "break", "end", "silent"]
    value: str = ""  # `interpret-as`, the alias, or a silent tag as it was written
    format: str = ""
    seconds: float = 0.0


def _seconds(attributes: dict[str, str]) -> float:
    if time := _TIME.fullmatch(attributes.get("time", "")):
        return float(time[1]) / (1000 if time[2].lower() == "ms" else 1)
    return _STRENGTHS.get(attributes.get("strength", "").lower(), _STRENGTHS["medium"])


def parse_tag(written: str) -> Directive | None:
    """None if it is no tag of SSML."""
    if not (tag := _TAG.fullmatch(written)):
        return None
    closes, name, is_empty = tag[1], tag[2].lower(), tag[4]
    attributes = {
        key.lower(): html.unescape("".join(values)) for key, *values in _ATTRIBUTE.findall(tag[3])
    }
    if closes:
        return Directive("end") if name in ("say-as", "sub") else Directive("silent", written)
    if name == "break":
        return Directive("break", seconds=_seconds(attributes))
    if name == "say-as" and not is_empty:
        kind, order = attributes.get("interpret-as", ""), attributes.get("format", "")
        return Directive("say-as", kind.lower(), order.lower())
    if name == "sub" and "alias" in attributes and not is_empty:  # else it is HTML's subscript
        return Directive("sub", attributes["alias"])
    return Directive("silent", written)


def date_fields(text: str, order: str, day_first: bool) -> dict[str, str]:
    """By the letters of `order`, such as "dmy" or "my". Empty if the text does not fit."""
    order = "".join(dict.fromkeys(re.findall("[dmy]", order)))
    values = re.findall(r"\d+", text)
    if not order and len(values) < 3:
        day_and_month = "dm" if day_first else "md"
        order = "y" if len(values) == 1 else "my" if len(text) > 5 else day_and_month
    if len(values) == 1 and len(order) == 3:  # "20240105"
        widths = {"d": 2, "m": 2, "y": len(values[0]) - 4}
        match = re.fullmatch("".join(rf"(\d{{{max(widths[field], 1)}}})" for field in order), text)
        values = list(match.groups()) if match else []
    if not values or len(values) != len(order):
        return {}
    if any(char.isalpha() for char in text) or any(len(value) > 4 for value in values):
        return {}
    fields = dict(zip(order, values, strict=True))
    if not (1 <= int(fields.get("m", 1)) <= 12 and 1 <= int(fields.get("d", 1)) <= 31):
        return {}
    return fields
