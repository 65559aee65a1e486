"""Numbers, dates, times and addresses as people say them. What is unclear has no value."""

import contextlib
import datetime
import functools
import re
import unicodedata

from babel import Locale, UnknownLocaleError
from text_to_num import alpha2digit

_HAS_NUMBER_WORDS = ("en", "es", "fr", "de", "it", "pt", "nl")
_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:[.,]\d+)?")

# All of these read folded text. Longer phrases come before those that they hold.
_DAYS_AHEAD = {
    "day after tomorrow|pasado manana|apres.demain|ubermorgen|dopodomani|depois de amanha"
    "|后天|明後日|あさって": 2,
    r"tomorrow|(?<!la )(?<!esta )manana|demain|(?<!heute )\bmorgen\b|domani|amanha|明天|明日": 1,
    r"today|tonight|this (?:morning|afternoon|evening)|\bhoy|esta (?:noche|tarde|manana)"
    "|aujourd|ce soir|heute|oggi|stasera|hoje|今天|今晚|今日|今夜": 0,
    r"yesterday|\bayer|\bhier|gestern|\bieri|ontem|昨天|昨日": -1,
}
_NEXT_WEEK = re.compile(
    "next week|proxima semana|semana que ve|semaine prochaine|nachste woche|prossima settimana"
    "|下周|来週"
)
_IN_DAYS = re.compile(
    r"\bin (an?|\d{1,3}) (day|week)|\b(an?|\d{1,3}) (day|week)s? (?:from|after|on)\b"
)
_ISO_DATE = re.compile(r"(\d{4})[-/年](\d\d?)[-/月](\d\d?)")
_NUMERIC_DATE = re.compile(r"\b(\d\d?)[/.-](\d\d?)(?:[/.-](\d{4}))?\b")
_DAY_OF_MONTH = re.compile(r"(?<![\d:])(\d\d?)(?![\d:月])")
_YEAR = re.compile(r"\b(19|20) ?(\d\d)\b(?! ?\d)")

_PM = re.compile(
    r"(?<![a-z])p\.? ?m\b|afternoon|evening|night|tarde|noche|soir|apres.midi|abend|nachmittag"
    "|sera|pomeriggio|noite|下午|晚|午後|夜"
)
_AM = re.compile(
    r"(?:(?<=\d)|(?<=\d ))a\.? ?m\b|morning|la manana|matin|morgens|mattina|manha|[早朝]|上午|午前"
)
_NOON = re.compile(r"\b(?:noon|midday|mediodia|(?<!apres.)midi|mittag|mezzogiorno|meio.dia)\b")
_MIDNIGHT = re.compile("midnight|medianoche|minuit|mitternacht|mezzanotte|meia.noite")
_QUARTER = "quarter|quart|viertel|4[oº]"  # "cuarto" and "quarto" are folded as ordinals
_BEFORE_THE_HOUR = re.compile(
    rf"(half|{_QUARTER}|\d\d?)(?: minutes?)? (past|after|nach|to|till?|before|vor) (\d\d?)\b"
)
_HOUR_FIRST = re.compile(
    r"(?<!\d)(\d\d?)(?!\d\d\d)(?: (?:h|heures?|uhr)\b|[:.h点時 ])? ?"
    rf"(?:(y|et|e|menos|moins|meno) (?:le |un |1 )?)?(?:(?:oh?|0) (?=\d\b))?"
    rf"({_QUARTER}|\d\d?|media|demie?|mezza?|meia|半)?"
)
_TIME_IN_A_DATE = re.compile(
    rf"{_BEFORE_THE_HOUR.pattern}|\d\d?[:h]\d\d|\b\d\d?(?:[ .]\d\d)? ?(?=[ap]\.?m\b|o'clock|uhr)"
    r"|(?:(?<=\bat )|(?<=\bum )|(?<=\blas )|(?<=\balle ))\d\d?(?:[ .]\d\d| y \w+)?|noon|midnight"
)


def folded(text: str, language: str) -> str:
    """In lower case, with no accents, and with numbers as digits."""
    text = unicodedata.normalize("NFKC", text).casefold()
    for code in dict.fromkeys([language, "en"]):
        if code in _HAS_NUMBER_WORDS:
            text = alpha2digit(text, code, 0)
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", bare)


def numbers_in(text: str, language: str) -> set[float]:
    """Every reading of each: "1,500" is also one and a half."""
    found = set()
    for number in _NUMBER.findall(folded(text, language)):
        for reading in (number.replace(",", ""), number.replace(",", ".")):
            with contextlib.suppress(ValueError):
                found.add(float(reading))
    return found


def with_cents(number: float, text: str) -> float:
    """12.5, if the 12 is that of "twelve dollars fifty"."""
    money = (
        rf"(?<![\d.,]){number} (?:dollar|pound|euro)s?(?: and)? (\d\d?)(?= cent| pence| to |\W*$)"
    )
    found = re.search(money, folded(text, "en"))
    return number + int(found[1]) / 100 if found else number


def addresses_in(text: str) -> list[str]:
    """E-mail addresses, written or said: "ana dot li at example dot com"."""
    dotted = re.sub(" dot ", ".", text.lower())
    found = re.findall(r"(?<![\w.+-])([\w.+-]+)(?: at |@)([\w-]+(?:\.[\w-]+)+)", dotted)
    return [f"{name}@{domain}" for name, domain in found]


@functools.cache
def _calendar_names(language: str) -> tuple[dict[str, int], dict[str, int]]:
    """Patterns for the months, from 1, and the weekdays, from 0. English is always understood."""
    english = Locale("en")
    months = {
        rf"\b{name[:3].lower()}(?:{name[3:]}|t)?\b": n
        for n, name in english.months["format"]["wide"].items()
    }
    days = {name.lower(): n for n, name in english.days["format"]["wide"].items()}
    with contextlib.suppress(UnknownLocaleError, ValueError):
        locale = Locale.parse(language)
        for n, name in locale.months["format"]["wide"].items():
            months[rf"(?<![a-z\d]){folded(name, '')}(?![a-z])"] = n
        for n, name in locale.days["format"]["wide"].items():
            days[folded(name, "").removesuffix("-feira").replace("星期", "(?:星期|周)")] = n
    return months | {rf"(?<!\d){n}月": n for n in range(1, 13)}, days


def _named(patterns: dict[str, int], text: str) -> int | None:
    return next((n for pattern, n in patterns.items() if re.search(pattern, text)), None)


def _on_or_after(today: datetime.date, month: int | None, day: int) -> datetime.date | None:
    for ahead in range(49):  # months, as far as a 29 February
        year, index = divmod(today.year * 12 + today.month - 1 + ahead, 12)
        with contextlib.suppress(ValueError):
            date = datetime.date(year, index + 1, day)
            if date >= today and month in (None, date.month):
                return date
    return None


def _with_day_of_month(text: str, today: datetime.date, language: str) -> datetime.date | None:
    if iso := _ISO_DATE.search(text):
        return datetime.date(int(iso[1]), int(iso[2]), int(iso[3]))
    month = _named(_calendar_names(language)[0], text)
    year = None
    if month is None and (numeric := _NUMERIC_DATE.search(text)):
        day, month = int(numeric[1]), int(numeric[2])
        if month > 12:
            day, month = month, day
        elif language == "en" and month != day <= 12:  # 3/4 is either
            return None
        year = numeric[3] and int(numeric[3])
    else:
        day = int(_DAY_OF_MONTH.findall(text)[0])
        rest = _DAY_OF_MONTH.sub("", text, count=1)
        year = (found := _YEAR.search(rest)) and int(found[1] + found[2])
    if "next month" in text:
        today = (today.replace(day=1) + datetime.timedelta(31)).replace(day=1)
    return datetime.date(year, month, day) if year and month else _on_or_after(today, month, day)


def date_in(said: str, today: datetime.date, language: str) -> datetime.date | None:
    """A date with no year is the next such one. "Next Friday" is the first Friday after today."""
    text = folded(said, language)
    weekday = _named(_calendar_names(language)[1], text)
    if later := _IN_DAYS.search(text):
        count, unit = later[1] or later[3], later[2] or later[4]
        start = date_in(text[later.end() :], today, language) or today
        days = (int(count) if count.isdigit() else 1) * (7 if unit == "week" else 1)
        return start + datetime.timedelta(days)
    if _DAY_OF_MONTH.search(text):
        with contextlib.suppress(ValueError):
            date = _with_day_of_month(text, today, language)
            return date if date and weekday in (None, date.weekday()) else None
        return None
    if weekday is not None:
        ahead = weekday - today.weekday()
        if _NEXT_WEEK.search(text):
            return today + datetime.timedelta(ahead + 7)
        if "last" in text:
            return today - datetime.timedelta(-ahead % 7 or 7)
        return today + datetime.timedelta(ahead % 7 or (0 if re.search("this|today", text) else 7))
    ahead_by = _named(_DAYS_AHEAD, text)
    return None if ahead_by is None else today + datetime.timedelta(ahead_by)


def _minutes(word: str | None) -> int:
    if not word or word.isdigit():
        return int(word or 0)
    return 15 if re.fullmatch(_QUARTER, word) else 30


def _hour_and_minutes(text: str) -> tuple[str, int] | None:
    """The minutes are negative before the hour."""
    if found := _BEFORE_THE_HOUR.search(text):
        sign = 1 if found[2] in ("past", "after", "nach") else -1
        return found[3], sign * _minutes(found[1])
    if found := re.search(r"\b(half|halb) (\d\d?)\b", text):
        return found[2], 30 if found[1] == "half" else -30
    if found := _HOUR_FIRST.search(re.sub(r"\b(\d\d?)(\d\d)\b", r"\1:\2", text)):
        sign = -1 if (found[2] or "").startswith("m") else 1
        return found[1], sign * _minutes(found[3])
    return None


def times_in(said: str, language: str) -> list[datetime.time]:
    """None, one, or the morning's and the afternoon's if it could be either."""
    text = _MIDNIGHT.sub("12 am", _NOON.sub("12 pm", folded(said, language)))
    if not (found := _hour_and_minutes(text)):
        return []
    digits, minutes = found
    hour = int(digits)
    if hour > 24 or abs(minutes) > 59:
        return []
    if hour > 12 or digits.startswith("0"):
        hours = [hour]
    elif _AM.search(text) or (hour in (12, 1, 2, 3) and "night" in text):
        hours = [hour % 12]
    else:
        hours = [hour % 12 + 12] if _PM.search(text) else [hour % 12, hour % 12 + 12]
    return [datetime.time(*divmod((hour * 60 + minutes) % 1440, 60)) for hour in hours]


def date_and_time(said: str, language: str) -> tuple[str, str]:
    """The words for each."""
    text = folded(said, language)
    if not (time := _TIME_IN_A_DATE.search(text)):
        return text, ""
    half_of_day = _AM.search(text) or _PM.search(text)
    return text[: time.start()] + text[
        time.end() :
    ], f"{time[0].strip()} {half_of_day[0] if half_of_day else ''}"
