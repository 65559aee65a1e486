"""The options that a phone menu reads out, and the one that words alone can choose."""

import re

from ...text.lexicon import Phrases, lower_words

# English, Spanish, French, German, Italian, Portuguese, Mandarin, Japanese and Hindi.
_KEY_NAMES = {
    "0": "zero cero zéro null 零 शून्य",
    "1": "one won uno un eins um 一 एक",
    "2": "two to too dos deux zwei due dois 二 दो",
    "3": "three tres trois drei tre três 三 तीन",
    "4": "four for cuatro quatre vier quattro quatro 四 चार",
    "5": "five cinco cinq fünf cinque 五 पाँच",
    "6": "six seis sechs sei 六 छह",
    "7": "seven siete sept sieben sette sete 七 सात",
    "8": "eight ocho huit acht otto oito 八 आठ",
    "9": "nine nueve neuf neun nove 九 नौ",
    "*": "star asterisk asterisco étoile sterntaste 星号 米印",
    "#": "pound hash almohadilla numeral dièse carré rautetaste cancelletto 井号 シャープ",
}
_KEYS = {name: key for key, names in _KEY_NAMES.items() for name in (key, *names.split())}
_KEY = "|".join(sorted(map(re.escape, _KEYS), key=len, reverse=True))
_PRESS = (
    "press|dial|select|choose|push|hit|key|enter|option|pulse|marque|presione|oprima|tapez|appuyez"
    "|faites|composez|drücken|wählen|prema|premere|digiti|digitare|digite|tecle|disque|prima"
)
_BETWEEN = "the|number|option|el|la|tecla|sur|le|touche|sie|bitte|die|il|o|a"
_OPTION = re.compile(
    rf"\b(?:{_PRESS})(?:\s+(?:{_BETWEEN}))*\s+(\d{{1,6}}|{_KEY})(?!\w|[ -]\d)"
    rf"|[按拨]\s*({_KEY})|({_KEY})番?\s*(?:を|दबा)",
    re.I,
)
_PURPOSE = r"(?:for|to|if|para|si|pour|für|um|wenn|per|se)\b"
_PURPOSE_BEFORE = re.compile(rf"(?:^|[,;])\s*(?:and |or )?{_PURPOSE}", re.I)
_PURPOSE_AFTER = re.compile(rf"[\s,]*(?:key |now )?{_PURPOSE}", re.I)
_EMERGENCY_NUMBERS = ("911", "999", "112", "111", "000")
_SENTENCE_END = re.compile(r"[.?!。？！।]")
_OPERATOR = Phrases(
    "operator,representative,receptionist,reception,agent,someone,other,anything else,operador,"
    "operadora,agente,conseiller,standard,mitarbeiter,operatore,atendente,人工,オペレーター".split(
        ","
    )
)
_SMALL_WORDS = Phrases("the for and our your with speak talk para pour per für die der".split())
_ENDING = re.compile(r"(?<=\w{3})(?:ings?|s)$")
_STEM = 6  # letters by which "reserve" matches "reservations"


def options_in(menu: str) -> dict[str, str]:
    """What each key is for. That may be said before the key, or after it."""
    options = {}
    found = list(_OPTION.finditer(menu))
    taken = 0  # characters that belong to an earlier option
    for number, option in enumerate(found, 1):
        until = found[number].start() if number < len(found) else len(menu)
        before = _SENTENCE_END.split(menu[taken : option.start()].rstrip(".?! "))[-1]
        after = _SENTENCE_END.split(menu[option.end() : until])[0]
        is_after = not _PURPOSE_BEFORE.search(before) and _PURPOSE_AFTER.match(after)
        taken = option.end() + (len(after) if is_after else 0)
        name = next(filter(None, option.groups())).lower()
        purpose = (after if is_after else before).strip(" ,;，、")
        if purpose and name not in _EMERGENCY_NUMBERS:
            options[_KEYS.get(name, name)] = purpose.removesuffix(", please")
    return options


def _stems(text: str) -> set[str]:
    words = (word for word in lower_words(text) if word not in _SMALL_WORDS)
    return {_ENDING.sub("", word)[:_STEM] for word in words if len(word) > 2 or not word.isascii()}


def key_by_words(options: dict[str, str], wanted: str) -> str:
    """`wanted` may list several names, with commas, and the first that fits counts."""
    keys = (_key_named(options, name) for name in names_in(wanted))
    return next(filter(None, keys), "")


def names_in(wanted: str) -> list[str]:
    return re.split("[,，、]", wanted)


def _key_named(options: dict[str, str], wanted: str) -> str:
    """Of the one option that has the most of those words, and over half; else empty."""
    stems = _stems(wanted)
    shared = {key: len(stems & _stems(purpose)) for key, purpose in options.items()}
    most = max(shared.values(), default=0)
    best = [key for key, count in shared.items() if count == most]
    return best[0] if len(best) == 1 and 2 * most > len(stems) else ""


def operators_key(options: dict[str, str]) -> str:
    having = (key for key, purpose in options.items() if _OPERATOR.spans(lower_words(purpose)))
    return next(having, "")
