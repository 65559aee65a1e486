"""Abbreviations and acronyms."""

import re

from ...context import Context, Said, word_set
from ...context import abbreviation_table as _table
from .streets import follows_house_number

_INSIDE_A_SENTENCE = _table(
    "mr mister; mrs missus; ms miz; dr doctor; prof professor; st saint; mt mount; jr junior;"
    "vs versus; approx approximately; e.g for example; i.e that is; sgt sergeant; lt lieutenant;"
    "capt captain; gov governor; sen senator; cf compare; incl including"
)
_MAY_END_ONE = _table(
    "etc etc; sr senior; inc incorporated; ltd limited; corp corporation; dept department;"
    "ave avenue; blvd boulevard; rd road; hwy highway; ln lane; ph.d PhD; misc miscellaneous"
)
_BEFORE_A_NUMBER = _table(
    "no number; nos numbers; fig figure; vol volume; ch chapter; pp pages; p page; ext extension;"
    "apt apartment; ste suite; est established; ca circa"
)
_LABELS = _table("Acct account; Conf confirmation; Exp expires; Ref reference; Tel telephone")
_NUMBERED = word_set("account booking flight invoice order phone policy ref reference serial")
_WITHOUT_A_STOP = _table(
    "Mr mister; Mrs missus; vs versus; w/ with; w/o without; Ave avenue; Blvd boulevard; Rd road;"
    "N/A not applicable; n/a not applicable; 24/7 twenty four seven; 9/11 nine eleven"
)
_STREETS = {"St": ("street", "saint"), "Dr": ("drive", "doctor")}
_SENTENCE_OPENERS = frozenset("A And But He I If In It It's She The Then They This We You".split())
# espeak-ng spells what cannot be pronounced; these are the ones that a synthesizer may get wrong.
_SPELLED = frozenset("US IT WHO ETA EPA SAT ADA IRA CAD UPS OPS".split())
_SAID_AS_WORDS = frozenset("PIN RAM ROM LAN SIM GIF ZIP".split())


def _read_street(context: Context) -> Said:
    street, title = _STREETS[context.token.core]
    before = context.before
    if not before[:1].isupper() and not re.fullmatch(r"\d+(?:st|nd|rd|th)", before):
        return Said(title, stop="abbreviates")
    following = context.ahead(".").core
    numbered = any(context.behind(distance).core[:1].isdecimal() for distance in (1, 2))
    is_name = following[:1].isupper() and following not in _SENTENCE_OPENERS
    if is_name and not numbered and not follows_house_number(context):
        return Said(title, stop="abbreviates")
    return Said(street, stop="either")


def read_abbreviation(context: Context) -> Said | None:
    core, key = context.token.core, context.token.core.lower()
    if core in _STREETS:
        return _read_street(context)
    if context.token.trail.startswith("."):
        if key in _BEFORE_A_NUMBER and core != "no" and context.ahead(".").core[:1].isdecimal():
            return Said(_BEFORE_A_NUMBER[key], stop="abbreviates")
        if core == "no" and context.before.lower() in _NUMBERED:
            return Said("number", stop="abbreviates")
        if core in _LABELS:
            return Said(_LABELS[core], stop="abbreviates")
        if key in _INSIDE_A_SENTENCE:
            return Said(_INSIDE_A_SENTENCE[key], stop="abbreviates")
        if key in _MAY_END_ONE:
            return Said(_MAY_END_ONE[key], stop="either")
        if re.fullmatch(r"(?:[A-Za-z]\.)+[A-Za-z]|[A-HJ-Z]", core):  # "U.S.", "J."
            return Said(core + ".", stop="abbreviates")
    if core in _WITHOUT_A_STOP:
        return Said(_WITHOUT_A_STOP[core])
    if core in _SAID_AS_WORDS:
        return Said(key)
    if core in _SPELLED:
        shouted = context.before.isupper() and context.before not in ("A", "I")
        return Said(key if shouted and core in ("US", "IT", "WHO") else ".".join(core) + ".")
    return None
