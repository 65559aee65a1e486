"""A noun's gender, guessed from its ending, with lists of the common exceptions."""

import regex

from ...context import word_set


class Gender:
    def __init__(self, endings: str, also: str = "", but: str = "") -> None:
        """`endings` is a pattern. `also` and `but` list nouns in the singular and in lower case."""
        self._endings = regex.compile(f"(?r){endings}")
        self._also = word_set(also)
        self._but = word_set(but)

    def __contains__(self, noun: str) -> bool:
        noun = noun.lower()
        forms = {noun, noun.removesuffix("s"), noun.removesuffix("es")}
        if not self._but.isdisjoint(forms):
            return False
        return not self._also.isdisjoint(forms) or any(map(self._endings.match, forms))
