"""Months and days of the week: their short forms, ranges and lists."""

import re

from ...context import Context, Said, word_set
from .. import cldr


def _by_every_form(wide: list[str], short: list[str]) -> dict[str, str]:
    return dict(zip(wide + short, wide + wide, strict=True))


MONTH_NAMES = cldr.month_names()
_MONTH_FORMS = _by_every_form(MONTH_NAMES, cldr.month_names("abbreviated"))
_MONTH_FORMS["Sept"] = _MONTH_FORMS["Sep"]
MONTHS = {form.lower(): name for form, name in _MONTH_FORMS.items()}
WEEKDAYS = _by_every_form(cldr.weekday_names(), cldr.weekday_names("abbreviated"))
WEEKDAYS |= {form: WEEKDAYS[form[:3]] for form in ("Tues", "Weds", "Thur", "Thurs")}
_JOINERS = word_set("- & and or through thru till to until")
_BEFORE_A_DAY = word_set("by closed every except from last next on open this until")
_ALSO_WORDS = word_set("Sat Sun Wed Jan Mar")


def calendar_name(word: str, like: str | None = None) -> str:
    """A day's or a month's full name. With `like`, only if the two are of one kind."""
    for forms in (WEEKDAYS, _MONTH_FORMS):
        if word.title() in forms and (like is None or like.title() in forms):
            return forms[word.title()]
    return ""


def _joined(core: str) -> str:
    """ "Mon-Fri", "Sat/Sun", "Jan.-Mar"."""
    first, *rest = re.split(r"\.?([-—/&,])", core)
    names = [calendar_name(word, first) for word in (first, *rest[1::2])]
    if not rest or not all(names):
        return ""
    joiners = [" to " if sign in "-—" else " and " for sign in rest[::2]]
    if set(joiners) == {" and "}:
        return ", ".join(names[:-1]) + " and " + names[-1]
    return names[0] + "".join(map(str.__add__, joiners, names[1:]))


def _continues_list(context: Context) -> bool:
    core, previous = context.token.core, context.behind().core
    return bool(calendar_name(context.behind(2).core if previous in _JOINERS else previous, core))


def read_calendar_name(context: Context) -> Said | None:
    """A short name is also a word ("Sun", "Jan"), so it needs company."""
    core, trail = context.token.core, context.token.trail
    if words := _joined(core):
        return Said(words, stop="either" if "." in core else "ends")
    name = calendar_name(core) if core.istitle() else ""
    if name in ("", core):
        return None
    passed = ".," if trail.startswith(".,") else trail[:1]
    following = context.ahead(passed if core in WEEKDAYS else ".").core
    opens_list = calendar_name(following, core) or (
        following in _JOINERS and (core not in _ALSO_WORDS or following == "-")
    )
    if opens_list and not (trail == "." and following not in _JOINERS):
        return Said(name, stop="abbreviates")
    if _continues_list(context):
        return Said(name, stop="either")
    if core not in WEEKDAYS:
        is_from = context.before.lower() in ("from", "between") and following in _JOINERS
        return Said(name, stop="abbreviates") if is_from and following != "and" else None
    is_dated = following[:1].isdecimal() and (core != "Sun" or "/" in following)
    if following.lower() in MONTHS or is_dated:
        return Said(name, stop="abbreviates")
    is_a_name = not trail and following.istitle()  # "on Sun Street"
    if context.before.lower() in _BEFORE_A_DAY and not is_a_name:
        return Said(name, stop="either")
    return None
