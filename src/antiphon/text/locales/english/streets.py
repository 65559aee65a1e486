"""Postal addresses: compass points, kinds of street, and states."""

import re

from ...context import Context, Said, abbreviation_table, word_set
from .numbers import digits, number, pair

_COMPASS = abbreviation_table(
    "N North; S South; E East; W West; NE Northeast; NW Northwest; SE Southeast; SW Southwest"
)
_KINDS = abbreviation_table(
    "Ln lane; Ct court; Pl place; Sq square; Ter terrace; Cir circle; Pkwy parkway; Hwy highway;"
    "Cres crescent; Expy expressway; Fwy freeway; Trl trail; Plz plaza; Av avenue"
)
_INSIDE_A_BUILDING = abbreviation_table("Apt apartment; Ste suite; Bldg building; Rm room")
_STREET_WORDS = word_set("ave avenue blvd boulevard broadway dr drive rd road st street way") | {
    word.lower() for pair in _KINDS.items() for word in pair
}
# CLDR has these too, but Babel does not ship them.
_STATES = abbreviation_table(
    "AL Alabama; AK Alaska; AZ Arizona; AR Arkansas; CA California; CO Colorado; CT Connecticut;"
    "DE Delaware; FL Florida; GA Georgia; HI Hawaii; ID Idaho; IL Illinois; IN Indiana; IA Iowa;"
    "KS Kansas; KY Kentucky; LA Louisiana; ME Maine; MD Maryland; MA Massachusetts; MI Michigan;"
    "MN Minnesota; MS Mississippi; MO Missouri; MT Montana; NE Nebraska; NV Nevada;"
    "NH New Hampshire; NJ New Jersey; NM New Mexico; NY New York; NC North Carolina;"
    "ND North Dakota; OH Ohio; OK Oklahoma; OR Oregon; PA Pennsylvania; RI Rhode Island;"
    "SC South Carolina; SD South Dakota; TN Tennessee; TX Texas; UT Utah; VT Vermont; VA Virginia;"
    "WA Washington; WV West Virginia; WI Wisconsin; WY Wyoming; PR Puerto Rico; AB Alberta;"
    "BC British Columbia; MB Manitoba; NB New Brunswick; NS Nova Scotia; ON Ontario; QC Quebec;"
    "SK Saskatchewan; NSW New South Wales; QLD Queensland; VIC Victoria"
)
_STATE_ENDINGS = frozenset(name.split()[-1] for name in _STATES.values())
# Also words, degrees or acronyms: "Ann Lee, MD".
_DOUBTFUL_STATES = word_set("AR CT HI ID IN LA MA MB MD ME MS OH OK ON OR PA PR")
_GOES_SOMEWHERE = word_set(
    "address based branch clinic come deliver delivered delivery drive find flies flight fly go "
    "head headquarters live lives located location mail meet move moved moving office send ship "
    "shipped shipping ships shop store turn visit"
)
_POWER = word_set(
    "adapter amp amplifier bulb bulbs capped charge charger charges charging consumes consumption "
    "draw draws heater idles lamp laptop led microwave motor output panel peaks power rated rating "
    "run running runs set speaker supply use uses wattage"
)
_NOT_A_HOUSE = word_set("a an gate latitude longitude room row seat size")
_HOUSE_NUMBER = re.compile(r"\d{1,5}[A-Z]?")
_ORDINAL = re.compile(r"\d+(?:st|nd|rd|th)")


def _is_name(word: str) -> bool:
    return word[:1].isupper() or bool(_ORDINAL.fullmatch(word))


def follows_house_number(context: Context) -> bool:
    """Whether only a street's name lies between a number and here."""
    for distance in range(1, 6):
        word = context.behind(distance).core
        if _HOUSE_NUMBER.fullmatch(word):
            return not context.behind(distance).trail
        if not _is_name(word):
            break
    return False


def follows_state(context: Context) -> bool:
    before = context.behind().core
    is_code = re.fullmatch("[A-Z]{2}", context.before) or before == "D.C"
    return bool(is_code) or (before in _STATE_ENDINGS and context.behind(2).core.istitle())


def _is_compass_point(context: Context) -> bool:
    """Decided from the left alone, as "40 W" must not wait to be watts."""
    point, before = context.token.core.replace(".", ""), context.before
    dotted = context.token.trail.startswith(".")
    if context.behind().core.lower() in _STREET_WORDS and context.behind().trail in ("", "."):
        return _is_name(context.behind(2).core) and context.behind(2).core not in ("A", "The")
    if before in ("on", "onto", "along", "down"):
        return (dotted or len(point) == 2) and context.mentions(_GOES_SOMEWHERE | {"are", "we're"})
    earlier = context.behind(2).core.lower()
    if before in ("and", "&"):  # a corner
        return earlier in _STREET_WORDS
    if not _HOUSE_NUMBER.fullmatch(before) or earlier in _NOT_A_HOUSE:
        return False
    if point == "W" and context.mentions(_POWER):
        return False
    if earlier == "at" or point in ("NE", "NW", "SW") or context.mentions(_GOES_SOMEWHERE):
        return True
    opens_clause = not earlier or bool(context.behind(2).trail)
    if point == "W":
        return (opens_clause and (dotted or not before.endswith("0"))) or (
            dotted and earlier == "to"
        )
    return dotted or opens_clause or earlier in ("to", "from")


def _ends_street_name(context: Context) -> bool:
    is_place = follows_house_number(context) or context.mentions({"at", "on", "onto"}, 4)
    return is_place and _is_name(context.before)


def _is_state(context: Context) -> bool:
    code, city = context.token.core, context.behind()
    if not (city.core.istitle() and city.core[0].isalpha()) or city.trail not in ("", ","):
        return False
    is_sure = code not in _DOUBTFUL_STATES
    if city.trail and is_sure:
        return len(context.past) > 1 or city.core not in ("Yes", "No", "Sure", "Well", "Thanks")
    if code in ("NJ", "NY", "TX"):
        return True
    if code == "OK" and "?" in context.token.trail:
        return False
    names = 1
    while context.behind(names + 1).core.istitle() and names < len(context.past) - 1:
        names += 1
    opener = context.behind(names + 1).core.lower()
    in_address = names > 1 and context.mentions(_STREET_WORDS - {"dr", "way"}, names + 2)
    if in_address or _HOUSE_NUMBER.fullmatch(opener) or opener in ("in", "near"):
        return is_sure or bool(city.trail) or in_address
    if not (is_sure or city.trail):
        return False
    if code in ("MA", "MD", "MS", "PA") and names > 1:  # a degree after a first and a last name
        return False
    is_destination = opener in ("is", "visit") and context.mentions(_GOES_SOMEWHERE)
    return is_destination or opener in ("to", "from")


def _read_house_number(context: Context) -> Said | None:
    """A long one goes in pairs or in digits: "seventy two seventy seven"."""
    core = context.token.core
    if context.token.trail or not context.mentions({"address", "located"}, 2):
        return None
    if len(core) == 5:
        return Said(digits(core))
    return None if core.endswith("00") else Said(f"{number(core[:2])} {pair(core[2:])}")


def read_place(context: Context) -> Said | None:
    core = context.token.core
    if re.fullmatch(r"[1-9]\d{3,4}", core):
        return _read_house_number(context)
    point = core.replace(".", "")
    if point in _COMPASS and _is_compass_point(context):
        ends_address = context.behind().core.lower() in _STREET_WORDS
        return Said(_COMPASS[point], stop="either" if ends_address else "abbreviates")
    if core in _KINDS and _ends_street_name(context):
        return Said(_KINDS[core], stop="either")
    if core in _INSIDE_A_BUILDING and context.mentions(_STREET_WORDS, 3):
        return Said(_INSIDE_A_BUILDING[core], stop="abbreviates")
    if core in _STATES and _is_state(context):
        return Said(_STATES[core])
    return None
