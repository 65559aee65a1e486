"""What the router needs to know of a language. This is English's; others override it."""

import json
import re
from collections.abc import Sequence

from antiphon.core.settings import SpeculationSettings
from antiphon.tools import english
from antiphon.tools.english import ARTICLES, FUNCTION_WORDS
from antiphon.tools.identity import SEARCHES
from antiphon.tools.words import Clause, RequestWord, read_words
from antiphon.v1.tools_pb2 import ToolCall

from . import clauses, queries, repairs
from .clauses import TOPIC_NOUNS, lows, phrase

LONGEST_FOLLOW_UP = 5  # words

_KEPT_FUNCTION_WORDS = frozenset({"who", "when", "where", "why"})
_FOLLOWS_UP = re.compile(r"((and|also|or|ok|okay|so) )*((what|how) about |and |also )")
_SMALL_TALK = frozenset(
    "thank bye goodbye yes no nothing all else great good fine cool sure really why more".split()
)


class Grammar:
    longest_value = 8  # words, of a tool's argument

    def words(self, text: str) -> Clause:
        return read_words(text)

    def meant(self, words: Clause, settings: SpeculationSettings) -> list[Clause]:
        """The clauses that still stand, once corrections are applied."""
        return repairs.meant(words, settings)

    def bare(self, clause: Clause) -> Clause:
        return queries.bare(clause)

    def search_query(self, clause: Clause, topic: str = "") -> Clause:
        return queries.search_query(clause, topic)

    def asks(self, clause: Clause) -> bool:
        return clauses.opens_request(self.bare(clause)) or clause[-1].mark == "?"

    def content(self, words: Sequence[RequestWord]) -> Clause:
        """The words that name something."""
        return [word for word in words if word.low not in FUNCTION_WORDS]

    def may_be_whole(self, query: Clause) -> bool:
        return queries.may_be_whole(query)

    def may_match_loosely(self, clause: Clause) -> bool:
        return True

    def forms(self, words: Clause) -> list[Clause]:
        """The ways in which to compare it with an example, whose forms are in the same order.

        The last has no articles, and "what's" as "what is".
        """
        evened = []
        for word in words:
            if word.low in english.WH_WORDS and word.low.endswith("'s"):
                evened += [RequestWord(word.text[:-2], word.low[:-2]), RequestWord("is", "is")]
            elif word.low not in ARTICLES:
                evened.append(word)
        return [evened]

    def spelling(self, text: str) -> list[str]:
        """What is compared of a value and one of an argument's choices."""
        return english.words_of(text)

    def stems(self, words: Sequence[RequestWord]) -> set[str]:
        plain = (word.low.removesuffix("'s") for word in words)
        kept = (word for word in plain if word not in FUNCTION_WORDS - _KEPT_FUNCTION_WORDS)
        return {re.sub(r"(?<=\w{3})(ing|ed|es|e|s)$", "", word) for word in kept}

    def number(self, words: Sequence[RequestWord]) -> int | float | None:
        """ "12.5", "twenty one", or digits read out one by one."""
        parts = [
            part for word in words for part in re.split(r"(?<=\w)-", word.low) if part != "and"
        ]
        digits = [
            str(english.NUMBERS.get(part, part)).lstrip("$£€").replace(",", "") for part in parts
        ]
        if len(digits) == 1 and re.fullmatch(r"-?\d{1,15}\.\d+", digits[0]):
            return float(digits[0])
        one_by_one = all(english.NUMBERS.get(part, 0) < 10 for part in parts)
        if one_by_one and re.fullmatch(r"-?\d{1,18}", "".join(digits)):
            return int("".join(digits))
        total = group = 0
        for part in parts:
            if part in english.NUMBERS and not (
                group % 10 or (group % 100 and english.NUMBERS[part] > 9)
            ):
                group += english.NUMBERS[part]
            elif part == "hundred":
                group = (group or 1) * 100
            elif part in english.SCALES:
                total, group = total + (group or 1) * english.SCALES[part], 0
            else:
                return None
        return total + group if parts else None

    def follow_up(self, clause: Clause, previous: ToolCall) -> Clause | None:
        """The previous request again, with what "and tomorrow?" changes."""
        opening = _FOLLOWS_UP.match(" ".join(lows(clause)) + " ")
        change = self.bare(clause[opening[0].count(" ") :] if opening else clause)
        said = {*lows(change)}
        if not change or len(change) > LONGEST_FOLLOW_UP or said & _SMALL_TALK:
            return None
        adverbial = change[0].low in english.PREPOSITIONS or said <= english.DAYS
        request = self.words(previous.query)
        if not (opening or (adverbial and change[-1].mark == "?")):
            return None
        if said & TOPIC_NOUNS - {*lows(request)}:  # "and the news?" is a request of its own
            return None
        if previous.tool not in SEARCHES and not adverbial:
            # What follows a declared tool is a new value for its one argument.
            values = list(json.loads(previous.arguments).values())
            if (
                len(values) == 1
                and not clauses.opens_request(change)
                and not said & english.PRONOUNS
            ):
                old = re.escape(str(values[0]))
                again = re.sub(rf"\b{old}\b", lambda _: phrase(change), previous.query, count=1)
                if again != previous.query:
                    return self.words(again)
        return repairs.amend(request, change)


ENGLISH = Grammar()
