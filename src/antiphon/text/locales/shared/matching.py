"""What a rule is shown, what it answers, and the pieces that its patterns are made of."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import regex

LETTER = r"[\p{Latin}\p{Devanagari}]"  # of a script that parts its words
BOUNDARY = rf"(?:(?<!{LETTER})|(?!{LETTER}|'))"  # the "l" of "l'eau" is no litre
NEVER = "(?!)"
# `regex` takes longer to look in its own cache than most patterns here take to match.
compiled = functools.cache(regex.compile)


@dataclass(frozen=True)
class Place:
    """A point in a sentence. Markup is gone, digits are ASCII, and each gap is one space."""

    before: str
    text: str  # from this point on, as far as the look-ahead goes
    starts_line: bool = False

    def match(self, pattern: str) -> regex.Match | None:
        return compiled(pattern).match(self.text)

    def follows(self, pattern: str) -> regex.Match | None:
        """Whether the text before ends in `pattern`, in either case, and perhaps a space."""
        return compiled(rf"(?ri)(?:(?<!{LETTER})|(?!{LETTER}))(?:{pattern}) ?").match(self.before)

    def with_text(self, text: str) -> "Place":
        return Place(self.before, text)

    def skip(self, length: int) -> "Place":
        return Place(self.before + self.text[:length], self.text[length:])


@dataclass(frozen=True)
class Found:
    words: str
    length: int  # characters of the place's text that they stand for
    # What a full stop that is the last of those characters does to the sentence.
    stop: Literal["abbreviates", "either"] = "either"
    reread: bool = False  # `words` is only another way to write it, and still has figures


def any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of them that is a whole word. Spaces inside one are optional."""
    longest_first = sorted(words, key=lambda word: (-len(word), word))
    choices = "|".join(regex.escape(word).replace(r"\ ", " ?") for word in longest_first)
    return f"(?:{choices or NEVER}){BOUNDARY}"
