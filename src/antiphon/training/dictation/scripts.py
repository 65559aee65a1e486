"""What made-up callers dictate, with the symbols that the head is to hear in it."""

import random
import string
from collections.abc import Sequence
from typing import NamedTuple

from num2words import num2words

from ...core.accents import without_accents
from ...recognition.dictation.symbols import ACCENTS, MARKS, REPEATS, WORD, spoken_in

_ASIDES = {
    "en": "It's|That's|It is|My name is|My surname is|It's spelled|That's spelled|Spelled|Sure|Yes"
    "|My number is|The code is|My email is|Yeah, it's|Okay|Um|Uh|No, sorry|I think|Thank you|Why?"
    "|and then|Sorry, can you say that again?|Hold on a second|I don't have one|capital|thousand",
    "es": "Es|Sí, es|Mi apellido es|Se escribe|Mi número es|Mi correo es|Claro|Vale|Pues|No, perdón"
    "|Gracias|¿Puede repetir?|Un momento|No lo tengo|No lo sé|mayúscula|mil",
    "fr": "C'est|Oui, c'est|Mon nom est|Ça s'écrit|Mon numéro est le|C'est le|Alors|Bien sûr|Merci"
    "|Non, pardon|Vous pouvez répéter ?|Un instant|Je ne sais pas|majuscule|mille",
}
_HOSTS = "gmail|yahoo|outlook|hotmail|i cloud|example|proton|orange|mail".split("|")
_ENDINGS = "com com com com org net".split()
_CONFUSABLE = "BCDEGPTVZFSMNAKJIR"  # get more than their share of the random letters


class Part(NamedTuple):
    text: str
    symbols: list[str]


def words(text: str) -> Part:
    return Part(text, [WORD] * len(text.split()))


def number_symbols(number: int, language: str) -> list[str]:
    """As its words: in French, 72 is 60 and 12."""
    hundreds, rest = divmod(number, 100)
    symbols = [str(hundreds)] if hundreds > 1 or (hundreds and language == "en") else []
    symbols += ["100"] * bool(hundreds)
    tens = rest // 10 * 10 if rest >= 20 else 0
    if language == "fr" and tens in (70, 90):
        tens -= 10
    return symbols + [str(part) for part in (tens, rest - tens) if part]


class ScriptWriter:
    def __init__(
        self, language: str, names: Sequence[str], sentences: Sequence[str], rng: random.Random
    ) -> None:
        self._language = language
        self._spoken = spoken_in(language)
        self._names = names
        self._sentences = sentences
        self._rng = rng

    def script(self, count: int) -> Part:
        """A breath's worth, of about `count` symbols or words."""
        rng = self._rng
        kinds = {self._letters: 46, self._digits: 15, self._numbers: 12, self._address: 12}
        kinds |= {self._linked: 8, self._talk: 7}
        parts = rng.choices(list(kinds), list(kinds.values()))[0](count)
        if rng.random() < 0.12:
            parts.insert(0, self._aside())
        gaps = rng.choice([[", "], [", "], [". "], [" "], [" ", " ", ", "]])
        text = ""
        for part in parts:
            gap = " " if part.symbols[-1] in REPEATS else rng.choice(gaps)
            text += part.text + (
                ", " if part.text == "A" and gap == " " else gap
            )  # not the article
        symbols = [symbol for part in parts for symbol in part.symbols]
        return Part(text.rstrip(",. ") + rng.choice("..,"), symbols)

    def _said(self, symbol: str) -> Part:
        names = self._spoken.names[symbol]
        return Part(self._rng.choice([names[0], *names]), [symbol])

    def _aside(self) -> Part:
        asides = _ASIDES[self._language].split("|")
        return words(self._rng.choice(self._rng.choice([asides, asides, self._names])))

    def _with_repeats(self, symbols: Sequence[str]) -> list[Part]:
        repeats = [symbol for symbol in REPEATS if symbol in self._spoken.names]
        parts = []
        for symbol in symbols:
            chance = self._rng.random()
            if chance < 0.03:
                parts.append(self._said(self._rng.choice(repeats)))
            parts += [self._said(symbol)] * (2 if chance > 0.92 else 1)
        return parts

    def _letters(self, count: int) -> list[Part]:
        rng = self._rng
        letters = string.ascii_uppercase + _CONFUSABLE + string.digits * (rng.random() < 0.2)
        symbols = rng.choices(letters, k=count)
        if rng.random() < 0.25:
            symbols = list(rng.choice(self._names).upper()[: count + 2])
        rarer = [symbol for symbol in ("Ñ", *ACCENTS, *MARKS) if symbol in self._spoken.names]
        if rng.random() < 0.4:
            mark = rng.choice(rarer)
            at = rng.randrange(len(symbols) + 1)
            symbols[at:at] = [rng.choice("AEE"), mark] if mark in ACCENTS else [mark]
        return self._with_repeats(symbols)

    def _digits(self, count: int) -> list[Part]:
        digits = string.digits + "O" * (self._language == "en")
        return self._with_repeats(self._rng.choices(digits, k=count))

    def _numbers(self, count: int) -> list[Part]:
        """In twos and threes, as phone numbers are said in French and Spanish."""
        parts = []
        for _ in range(1 + count // 2):
            number = self._rng.randrange(10, 1000 if self._rng.random() < 0.12 else 100)
            said = num2words(number, lang=self._language).replace(" and ", " ")
            parts.append(Part(said, number_symbols(number, self._language)))
        return parts

    def _address(self, count: int) -> list[Part]:
        """One side of an e-mail address."""
        rng = self._rng

        def name() -> list[Part]:
            return self._letters(2) if rng.random() < 0.3 else [words(rng.choice(self._names))]

        if rng.random() < 0.5:
            mark = self._said(rng.choice("...__-"))
            return [*name(), mark, *name(), *self._numbers(1)[: rng.random() < 0.25]]
        host = words(rng.choice(rng.choice([_HOSTS, _HOSTS, self._names])))
        ending = [words(rng.choice(_ENDINGS))] if rng.random() < 0.8 else self._letters(2)
        return [*name(), self._said("@"), host, self._said("."), *ending]

    def _linked(self, count: int) -> list[Part]:
        """As in "B as in boy", or "bravo" alone."""
        rng = self._rng
        links = self._spoken.links
        link = rng.choice([links[0], *links])
        parts = []
        for _ in range(1 + count // 4):
            word = rng.choice(rng.choice([self._spoken.alphabets, self._names]))
            letter = self._said(without_accents(word[0]).upper())
            example = words(f"{link} {word}")
            linked = Part(f"{letter.text} {example.text}", letter.symbols + example.symbols)
            parts.append(linked if rng.random() < 0.8 else words(word))
        return parts

    def _talk(self, count: int) -> list[Part]:
        if self._rng.random() < 0.4:
            return [self._aside()]
        return [words(" ".join(self._rng.choice(self._sentences).split()[: count + 2]))]
