"""Dates and times in figures. Each is written out as CLDR has it, and then read again."""

import datetime

from babel import dates

from .language import Clock, Language
from .matching import BOUNDARY, Found, Place, any_of

_LEAP_YEAR = 2000  # for a date that names none
_PART_OF = r" ?+(?!(?:\p{Latin}+ ){1,2}\d|[上下]午)\p{L}"
_HALF = rf"(?: ?(?P<half>[aApP])(?:\. ?[mM]\.?|[mM]){BOUNDARY})"


def written_date(language: Language, year: str = "", month: str = "", day: str = "") -> str:
    """Empty if there is no such day."""
    if len(year) == 2:
        year = ("20" if year < "70" else "19") + year
    try:
        date = datetime.date(int(year or _LEAP_YEAR), int(month or 1), int(day or 1))
    except ValueError:
        return ""
    if year and month and day:
        return dates.format_date(date, "long", language.locale)
    skeleton = "y" * bool(year) + "MMMM" * bool(month) + "d" * bool(day)
    patterns = language.locale.datetime_skeletons
    nearest = skeleton if skeleton in patterns else dates.match_skeleton(skeleton, patterns)
    return dates.format_date(date, patterns[nearest], language.locale) if nearest else ""


def _in_either_order(language: Language, first: str, second: str, year: str = "") -> str:
    day, month = (first, second) if language.day_first else (second, first)
    return written_date(language, year, month, day) or written_date(language, year, day, month)


def read_date(language: Language, place: Place) -> Found | None:
    end = r"(?![\d/]|[-.,:]\d(?!\d?[/.]\d))"  # but a second date may follow a dash
    written = ""
    if match := place.match(rf"([12]\d{{3}})([-/.])(\d\d?)\2(\d\d?)(?:T(?=\d)|{end})"):
        written = written_date(language, match[1], match[3], match[4])
    elif match := place.match(rf"(\d\d?)([-/.])(\d\d?)\2([12]\d{{3}}|\d\d){end}"):
        is_padded = len(match[1]) == len(match[3]) == 2
        is_sure = match[2] == "/" or len(match[4]) == 4 or is_padded  # "3.11.12" is a version
        if is_sure or (language.day_first and place.follows(language.date_cue)):
            written = _in_either_order(language, match[1], match[3], match[4])
            if language.by_character and len(match[4]) == 2:  # the year comes first
                written = written_date(language, match[1], match[3], match[4])
    elif match := place.match(rf"(\d\d?)([-/ ])({language.month})\.?\2([12]\d{{3}}){end}"):
        short = match[3].lower()
        if short in language.months and language.months[short].lower() != short:
            month = str(list(language.months).index(short) + 1)
            written = written_date(language, match[4], month, match[1])
    elif match := place.match(rf"(\d\d?)/((?:19|20)\d\d){end}"):
        written = written_date(language, match[2], match[1])
    elif match := place.match(rf"(\d\d?)/(\d\d?){end}"):
        is_fraction = int(match[1]) < int(match[2]) <= 4
        is_padded = match[1].startswith("0") or match[2].startswith("0")
        # "el lunes 1/3 a las 5" has a date, and "el lunes 1/3 de los alumnos" has none.
        rest = place.skip(match.end())
        is_part = is_fraction and rest.match(_PART_OF)
        has_weekday = place.follows(rf"{language.weekday}\.?,?") and not is_part
        has_weekday = has_weekday or rest.match(rf" ?\(?(?i:{language.weekday})")
        clipped = f"(?i:{language.clipped_weekday})"
        has_weekday = has_weekday or rest.match(rf" ?\({clipped}\)")
        has_weekday = has_weekday or (place.follows(f"{clipped},?") and not rest.match(_PART_OF))
        if is_padded or has_weekday or (place.follows(language.date_cue) and not is_fraction):
            written = _in_either_order(language, match[1], match[2])
    return Found(written, match.end(), reread=True) if match and written else None


def read_time(language: Language, place: Place) -> Found | None:
    suffix = rf"(?P<suffix> ?(?:{language.clock_suffix}){BOUNDARY})"
    match = place.match(
        r"(?P<hour>[01]?\d|2[0-4])"
        r"(?:(?P<mark>[:.h])(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?)?(?![\d%]|[.,:]\d)"
        rf"{_HALF}?{suffix}?"
    )
    if not match or not (match["minute"] or match["half"]):
        return None
    if not match["minute"] and match[0].endswith(" am"):  # a German word
        return None
    if match["mark"] == "h" and place.skip(match.end()).match(" ?m"):  # "1h30min"
        return None
    if match["mark"] == "." and not match["half"]:
        ends_range = place.match(rf"[\d.]+(?: ?- ?| \p{{L}}+ )\d\d?\.\d\d{suffix}")
        is_cued = place.follows(language.clock_cue) and not place.match(r"[\d.]+ ?\p{Sc}")
        if not (match["suffix"] or ends_range or is_cued):
            return None
    hour, minute, second = (int(match[name] or 0) for name in ("hour", "minute", "second"))
    time = Clock(hour, minute, second, (match["half"] or "").lower() if hour <= 12 else "")
    words = language.clock(time, place.with_text(place.text[match.end() :]))
    return Found(words, match.end(), reread=True)


class ShortNames:
    """Short months and weekdays. Many are also words, so each needs a number or a range."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self._month = f"(?i:{any_of(language.months)})"
        self._day = f"(?i:{any_of(language.weekdays)})"

    def read(self, place: Place) -> Found | None:
        language = self._language
        if language.by_character:
            return None
        for pattern, full in ((self._month, language.months), (self._day, language.weekdays)):
            if match := place.match(rf"({pattern})\.?(?:-| - )({pattern})\.?"):
                first, last = (full.get(name.lower(), name) for name in match.groups())
                return Found(f"{first} {language.signs['-']} {last}", match.end())
        if match := place.match(rf"({self._month})(\.?)"):
            name = language.months.get(match[1].lower(), match[1])
            is_dated = place.follows(r"\d(?:\.|er|º)?(?: de)?-?") or place.match(r"\w+\.? \d{4}")
            is_word = not match[2] and language.counted_noun(place.skip(match.end())).islower()
            if is_dated and not is_word and name.lower() != match[1].lower():
                return Found(name, match.end())
        if match := place.match(rf"({self._day})\.(?=,| \d)"):
            return Found(language.weekdays.get(match[1].lower(), match[1]), match.end())
        return None
