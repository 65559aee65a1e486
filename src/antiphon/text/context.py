"""What a rule may see around a token. Looking ahead is the only thing that holds a token back."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Literal

from .tokens import Token, closing_mark

_NOTHING = Token()


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def abbreviation_table(text: str) -> dict[str, str]:
    """From "mr mister; e.g for example"."""
    return dict(entry.strip().split(" ", 1) for entry in text.split(";"))


class UndecidedError(Exception):
    """A rule needs a token that has not arrived. It runs again when one does."""


@dataclass(frozen=True)
class Said:
    """The words for a token, and for the next one if the reading takes that in too."""

    words: str
    next_words: str | None = None
    # A full stop after it ends the sentence, belongs to an abbreviation, or may do both.
    stop: Literal["ends", "abbreviates", "either"] = "ends"
    mark: str = ""  # if the text has none
    pause_before: bool = False
    opens: Literal["", "amount", "code", "label"] = ""  # what the next token may go on with
    tokens: int = 1  # how many make up this one reading: "12,50 €" has two


NOTHING_SAID = Said("")


@dataclass(frozen=True)
class Context:
    past: Sequence[Token]  # the latest tokens of this sentence
    waiting: Sequence[Token]  # the token being read, then those that have arrived after it
    finished: bool
    last: Said = NOTHING_SAID  # for the previous token of this sentence
    day_first: bool = False  # "1/5/2024" is in May

    @property
    def token(self) -> Token:
        return self.waiting[0]

    def behind(self, distance: int = 1) -> Token:
        return self.past[-distance] if distance <= len(self.past) else _NOTHING

    @property
    def before(self) -> str:
        """The previous word, unless punctuation parts it from this one."""
        return "" if closing_mark(self.behind().trail) else self.behind().core

    @property
    def in_quotation(self) -> bool:
        return any(set(token.lead) & set("\"'") for token in (*self.past, self.token))

    def recent(self, count: int | None = None) -> list[str]:
        """The words before this one in lower case, nearest first."""
        return [token.core.lower() for token in reversed(self.past)][:count]

    def mentions(self, words: Set[str], within: int | None = None) -> bool:
        return not words.isdisjoint(self.recent(within))

    def ahead(self, past: str = "", distance: int = 1) -> Token:
        """A later token on this line, unless punctuation other than `past` follows this one."""
        if closing_mark(self.token.trail.removeprefix(past)):
            return _NOTHING
        if distance < len(self.waiting):
            token = self.waiting[distance]
            return _NOTHING if token.newlines or token.directive else token
        if self.finished:
            return _NOTHING
        raise UndecidedError
