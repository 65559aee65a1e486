"""Numbers that name something: references, seats, and digits in groups.

Mostly the words before a number decide, so that it need not wait for those after it.
"""

import itertools
import re
from typing import Literal

from ...context import Context, Said, word_set
from ...tokens import closing_mark
from .addresses import DIGIT_GROUP
from .dates import whole_date
from .measures import is_plural, spaced_unit
from .numbers import LONG_RUN, YEAR, digits, is_round, number
from .streets import follows_state

_CODES = word_set(
    "barcode code codes confirmation cvc cvv digits ext extension iban id identifier imei isbn "
    "locator otp passcode password pin pnr postcode ref reference serial sku ssn tracking vin zip "
    "zipcode"
)
# These are also things to count or pay for: "order 500 units", "the ticket is 120 dollars".
_NUMBERED = word_set(
    "account acct application booking card case claim customer employee flight invoice item "
    "licence license member membership model order parcel passport patient permit policy "
    "prescription receipt registration reservation room routing shipment ticket train transaction "
    "voucher"
)
_PHONES = word_set(
    "call cell contact dial fax helpline hotline landline mobile phone reach ring tel telephone "
    "text whatsapp"
)
_OWNERS = word_set("her his my our security that their this your")
_COPULAS = word_set("are be is it's reads was were")
_LINKS = _COPULAS | word_set("again now should still will would") | {""}
_PHONE_LINKS = _LINKS | word_set("1 at back directly free her him me number on them us")
_QUANTITIES = word_set(
    "amount average balance cost count discount distance fee limit population price total value "
    "year"
)
_SUMS = _QUANTITIES | word_set(
    "+ = × about answer approximately around by equals exactly minus nearly over plus product "
    "result roughly sum than times"
)
_OPERATORS = word_set("* + = × ÷ divided minus plus times")
_READS_BACK = word_set("back dialed dialled enter entered heard pressed repeat said typed")
_VERBS = word_set(
    "arrives belongs boards departs expires includes lands leaves looks matches needs seems ships "
    "sounds works"
)
_PLACES = word_set(
    "aisle apartment apt bay berth block bus cabin carriage coach concourse door exit flat floor "
    "form gate level locker platform room rooms route row rows seat seats section stand ste "
    "suite table terminal unit ward zone"
)
_ASSIGNED = word_set("apartment berth flat gate platform room row seat seats suite")
_VENUES = word_set("arena hall it stadium theater theatre venue which")  # "it seats 20K"
_LABEL = re.compile(r"(\d{1,4})([A-Za-z])(?:([-/])(\d{0,4})([A-Za-z]))?")
_NAME_AHEAD = 6  # tokens: "is your new booking reference number"
_Cue = Literal["named", "distant", "beside", "linked", ""]


def spelled(code: str) -> str:
    """Letter by letter and digit by digit, with a pause for each separator."""
    groups = re.findall(r"[^\W_]+", code)
    return ", ".join(" ".join(digits(char) or char.upper() for char in group) for group in groups)


def _cue(context: Context) -> _Cue:
    """How the sentence so far announces a code.

    named: "the code is". distant: "the code for the door is". beside: "order". linked: "order is".
    """
    mark = closing_mark(context.behind().trail)
    if mark in (",", ";") and not context.token.trail.startswith(","):
        return ""
    recent = context.recent()
    words = [*itertools.dropwhile(_LINKS.__contains__, recent), "", ""]
    noun, qualifier = words[:2]
    is_linked = mark == ":" or bool(_COPULAS.intersection(recent[: len(recent) + 2 - len(words)]))
    owners = _CODES | _NUMBERED | _PHONES | _OWNERS
    if noun in _CODES or (noun in ("number", "numbers", "no") and qualifier in owners):
        return "named"
    if noun in ("in", "with") and qualifier in ("ending", "ends", "starting", "starts"):
        return "named" if context.mentions(owners - _OWNERS | {"number", "visa"}) else "distant"
    if noun == "ending" or (noun, qualifier) == ("four", "last"):
        return "named"
    if not is_linked:
        is_numbered = noun in _NUMBERED or noun == "number" or context.token.lead.endswith("#")
        return "beside" if is_numbered else ""
    if context.mentions(_QUANTITIES):
        return ""
    for word, earlier in itertools.pairwise(words):
        if word in ("and", "but", "address"):
            break
        if word in _CODES or (word == "number" and earlier in owners):
            return "distant"
    return "linked" if noun in _NUMBERED or noun == "number" else ""


def _is_dialled(context: Context) -> bool:
    words = itertools.dropwhile(_PHONE_LINKS.__contains__, context.recent())
    return next(words, "") in _PHONES


def _counts_next_word(context: Context) -> bool:
    word = context.ahead().core
    is_noun = word in ("people", "feet", "square", "percent") or is_plural(word)
    return bool(spaced_unit(word)) or (is_noun and word not in _VERBS)


def _continues_code(context: Context) -> bool:
    core = context.token.core
    if context.last.opens != "code" or context.behind().trail not in ("", ")"):
        return False
    if re.fullmatch(r"\d[A-Z]{2}|(?=.*[A-Z])(?=.*\d)[A-Z\d]{4}", core):  # postcodes, IBANs
        return core[-2:] not in ("AM", "PM")
    if re.fullmatch("[A-Z]{4}", core):
        return context.mentions({"iban"})
    if re.fullmatch(r"[12]?\d", core):  # "24 hours a day", "9 am"
        is_time = context.ahead().core.lower() in ("am", "pm", "a.m", "p.m")
        return not is_time and not _counts_next_word(context)
    return bool(DIGIT_GROUP.fullmatch(core))


def _starts_groups(context: Context, cue: _Cue) -> bool:
    """Whether a short number is the first of several groups: "20 45 77", "555 123 4567"."""
    core = context.token.core
    announced = cue == "named" or _is_dialled(context)
    if len(core) == 3:
        is_alone = not context.past and not core.endswith("00")
        following = context.ahead(")").core
        return (announced or is_alone) and bool(re.fullmatch(r"(?!000)\d{2,4}", following))
    if len(core) != 2:
        return False
    if cue == "named" and context.mentions({"sort"}, 3):
        return True
    if core <= "31" and (cue == "named" or core[0] == "0"):
        return bool(re.fullmatch(r"\d{2,4}", context.ahead().core))
    return False


def _is_named_later(context: Context) -> bool:
    """ "70418 is your reference". It stops waiting at the first word that does not fit."""
    if context.ahead().core not in ("as", "is", "was") or context.ahead().trail:
        return False
    if context.ahead(distance=2).core not in _OWNERS | {"the"}:
        return False
    previous = context.ahead(distance=2).core
    for distance in range(3, _NAME_AHEAD + 1):
        token = context.ahead(distance=distance)
        word = token.core.lower()
        if word in _CODES or (word == "number" and previous in _NUMBERED | _PHONES | _OWNERS):
            return True
        if closing_mark(token.trail):
            return word in _NUMBERED and len(context.token.core) > 4
        if not word or word in _QUANTITIES or word in ("for", "in", "of", "on", "to", "with"):
            return not word and previous in _NUMBERED and len(context.token.core) > 4
        previous = word
    return False


def _is_bare_code(context: Context) -> bool:
    """For digits with no separators, which no noun before them has called a code."""
    core = context.token.core
    if len(core) >= LONG_RUN:
        return not is_round(core)
    if len(core) < 4 or core.endswith("000"):
        return False
    is_read_back = len(core) > 4 and context.mentions(_READS_BACK, 2)
    is_long = len(core) > 6 or (len(core) == 6 and not core.endswith("00"))
    if (is_long or is_read_back) and not context.mentions(_SUMS, 4):
        return not _counts_next_word(context) and context.ahead().core not in _OPERATORS
    return _is_named_later(context)


def _are_digits_a_code(context: Context, cue: _Cue) -> bool:
    core = context.token.core
    if len(core) > 2 and core[0] == "0":
        return not (len(core) == 3 and re.fullmatch(r"\d{1,3}", context.before))  # "25 000"
    if len(core) < 4 and _starts_groups(context, cue):
        return True
    if len(core) < 3:
        return False
    if cue == "named" and len(core) == 3 and context.before in _COPULAS:
        return not _counts_next_word(context)  # "the discount with this code is 150 dollars"
    if cue == "named" or (len(core) == 5 and follows_state(context)):
        return True
    is_round = core.endswith("00")
    is_price = len(core) < 5 and context.before in _COPULAS  # "the phone is 1299"
    if len(core) > 3 and _is_dialled(context) and not is_price:
        return len(core) > 6 or not is_round or core in ("1300", "1800")
    is_year = bool(re.fullmatch(YEAR, core))
    if not cue or (is_year and context.before in ("in", "with")):
        return False
    shortest = {"distant": 3, "beside": 3 if context.before.lower() == "flight" else 4}.get(cue, 5)
    if len(core) < shortest or (is_round and (cue != "distant" or core.endswith("000"))):
        return False
    # Only a number that would wait anyway looks ahead.
    return not ((len(core) == 3 or is_year) and _counts_next_word(context))


def _are_groups_a_code(context: Context, cue: _Cue) -> bool:
    """For digits with separators between them."""
    core = context.token.core
    groups = re.findall(r"\d+", core)
    if whole_date(core):
        return cue == "named" and all(len(group) == 2 for group in groups) and "-" in core
    if re.fullmatch(r"0\d{2,4}[-/]\d{3,8}|0\d{1,4}(?:\.\d{2,4}){2,}|\d{5}-(?!\d\d00)\d{4}", core):
        return True
    if not re.fullmatch(r"[\d-]+", core):
        return False
    if len(groups) > 2 or (cue == "named" and len(core) > 5):  # but "the PIN is 4-6 digits"
        return True
    is_long = len(core) > 6 and not core.endswith("00")
    return is_long and (cue == "beside" or _is_dialled(context))


def _is_mixture_a_code(context: Context, cue: _Cue) -> bool:
    """For letters and digits in one token."""
    core = context.token.core
    runs = re.findall(r"\d+|[A-Za-z]+", core)
    if whole_date(core) or re.fullmatch(r"[A-Za-z]{4,}-?\d\d?|\d+(?:st|nd|rd|th|-[a-z]+)", core):
        return False  # "SAVE20", "6-digit"
    if cue == "named":
        return True
    if not core.isupper() or "AM" in runs[1:] or "PM" in runs[1:]:
        return False
    if cue and len(core) > 4 and (core[0].isalpha() or len(runs) > 2):
        return True
    has_serial = any(
        run.isdecimal() and len(run) > 3 and not re.fullmatch(YEAR, run) for run in runs
    )
    is_postcode = re.fullmatch(r"[A-Z]{1,2}\d[A-Z]", core) and context.behind().core.istitle()
    is_tangled = len(runs) > 3 and "-" not in core
    return bool(is_postcode) or (
        (has_serial or is_tangled) and (core[0].isalpha() or len(core) > 9)
    )


def _is_code(context: Context) -> bool:
    core = context.token.core
    if core.isdecimal():
        return _are_digits_a_code(context, _cue(context)) or _is_bare_code(context)
    if re.fullmatch(r"0\)\d+", core):  # "+44 (0)20"
        return True
    if re.fullmatch(r"\d+(?:[-./]\d+)+", core):
        return _are_groups_a_code(context, _cue(context))
    if re.fullmatch("[A-Z]{5,8}", core):  # a reference is spelled, and a coupon is a word
        is_reference = context.mentions(word_set("confirmation locator pnr ref reference"), 3)
        return is_reference and _cue(context) == "named" and not context.before.isupper()
    is_mixture = re.fullmatch(r"(?=.*\d)[A-Za-z\d]+(?:-[A-Za-z\d]+)*", core)
    return bool(is_mixture) and _is_mixture_a_code(context, _cue(context))


def read_code(context: Context) -> Said | None:
    core = context.token.core
    continues = _continues_code(context)
    if not continues and not _is_code(context):
        return None
    is_toll_free = core == "800" and _is_dialled(context)
    words = number(core) if is_toll_free else spelled(core)
    return Said(words, pause_before=continues, opens="code")


def _names_a_place(context: Context, is_capital: bool) -> bool:
    recent = [*context.recent(), "", ""]
    if recent[0] == "seats" and recent[1] in _VENUES:
        return False
    if recent[0] in ("number", "no"):
        return recent[1] in _PLACES
    if recent[0] in _PLACES:
        return is_capital or recent[0] in ("seat", "seats", "gate", "apartment", "apt", "flat")
    if not is_capital:
        return False
    is_joined = recent[0] in ("and", "or", "to") and _LABEL.fullmatch(context.behind(2).core)
    if context.last.opens == "label" or (is_joined and context.mentions(_PLACES)):
        return True
    if context.mentions(_QUANTITIES | word_set("costs peaked revenue stood valued views worth")):
        return False
    is_house = recent[0] == "at" and context.token.core[-1] in "ABCD"
    is_seat = context.mentions(word_set("gate seat seated sit sitting"))
    return is_house or is_seat or (recent[0] in _COPULAS and recent[1] in _ASSIGNED)


def read_label(context: Context) -> Said | None:
    """A number with a letter that is no unit and no scale: "seat 14M"."""
    label = _LABEL.fullmatch(context.token.core)
    if not label or not _names_a_place(context, label[2].isupper()):
        return None
    first, letter, separator, second, second_letter = label.groups()
    words = [number(first), letter.upper()]
    if separator:
        words += ["to" if separator == "-" else "and", number(second), second_letter.upper()]
    return Said(" ".join(filter(None, words)), opens="label")
