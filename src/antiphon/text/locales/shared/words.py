"""Abbreviations, initials, Roman numerals and signs."""

from ..english.roman import is_numeral, numeral_value
from .language import Language
from .matching import LETTER, Found, Place, any_of

_OPERAND = r"[\d%)]|\p{Sc}"


class Abbreviations:
    def __init__(self, language: Language) -> None:
        self._language = language
        tables = language.titles, language.abbreviations, language.labels
        self._words: dict[str, str] = {}
        patterns = []
        for entries in tables:
            forms = {key[0].upper() + key[1:]: words for key, words in entries.items()}
            forms |= entries
            patterns.append(any_of(forms))
            self._words |= {key.replace(" ", ""): words for key, words in forms.items()}
        titles, others, labels = patterns
        self._pattern = rf"(?P<title>{titles}(?!\.\.)|{labels}(?= ?:? ?[\d+(]))|{others}"
        # The first token of each, in lower case and without its full stop.
        self.openings = {key.split()[0].lower().rstrip(".") for table in tables for key in table}

    def read(self, place: Place) -> Found | None:
        if place.follows(rf"{LETTER}+'?$"):
            return None
        if match := place.match(self._pattern):
            words = self._words[match[0].replace(" ", "")]
            return Found(words, match.end(), "abbreviates" if match["title"] else "either")
        match = place.match(r"((?:\p{Lu}\.-?)+)(?: (\p{L}+)(\.?))?")
        before_name = match and self._is_name(match[2] or "", match[3])
        if match and (len(match[1]) > 2 or before_name):
            letters = " ".join(filter(str.isalpha, match[1]))
            return Found(letters, match.end(1), "abbreviates" if before_name else "either")
        return None

    def _is_name(self, word: str, dot: str) -> bool:
        """After an initial. "vitamina C. Luego" has none."""
        is_initial = len(word) == 1 and bool(dot)
        return is_initial or (word.istitle() and word.lower() not in self._language.function_words)


def read_roman(language: Language, place: Place) -> Found | None:
    match = place.match(rf"([IVX]++)(?!{LETTER}|[\d'-])")
    if not match or not is_numeral(match[1]):
        return None
    value = numeral_value(match[1])
    if place.follows(language.numbered):
        return Found(language.cardinal(value), match.end())
    name = place.follows(r"(?-i:(\p{Lu}\p{Ll}+)) ")
    if not name or name[1].lower() in language.function_words or match[1] == "X":
        return None
    takes_dot = language.keeps_stop(str(value))
    if takes_dot and not place.match(r"\w+\."):
        return Found(language.cardinal(value), match.end()) if len(match[1]) > 1 else None
    words = language.roman(value, place.with_text(name[1]))
    return Found(words, match.end() + takes_dot) if words else None


def read_sign(language: Language, place: Place) -> Found | None:
    """One that is also markdown or punctuation is said only beside numbers."""
    sign, signs = place.text[0], language.signs
    before_number = place.match(r". ?[-(]?\p{Sc}?\d")
    between_numbers = before_number and place.follows(_OPERAND)
    if place.match("[<>]="):
        return Found(signs["≤" if sign == "<" else "≥"], 2)
    if sign in "&+=×÷≤≥§" and sign in signs:
        return Found(signs[sign], 1)
    if sign == "@":
        return Found(language.address_signs[sign], 1)
    if sign in "<>~#" and before_number:
        return Found(signs[sign], 1)
    if sign in "x*" and between_numbers:
        return Found(signs["×"], 1)
    if sign == ":" and between_numbers:
        return Found(signs[":"], 1)
    if sign == "/" and between_numbers:
        is_sum = place.match(r"/ ?[\d.,]+ ?=")
        return Found(signs["÷" if is_sum else "⁄"], 1)
    return None
