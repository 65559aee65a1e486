"""Cuts a request into clauses, with or without punctuation."""

import re
from collections.abc import Sequence

from antiphon.core.settings import SpeculationSettings
from antiphon.tools import english
from antiphon.tools.english import AUXILIARIES, FILLERS, PREPOSITIONS, REQUEST_VERBS, WH_WORDS
from antiphon.tools.words import Clause, RequestWord

# Nouns that name a kind of look-up. After "and the", one of them starts a new request.
TOPIC_NOUNS = frozenset(
    "weather forecast temperature traffic news headlines latest score scores result standings "
    "rate price prices stock stocks shares flight flights train trains bus ferry recipe recipes "
    "concerts events showtimes directions nearest closest restaurants".split()
)
# After these, a question is part of the sentence: "tell me | what is ...".
_EMBEDS = frozenset(
    "me us know see check wonder wondering ask asking out up sure idea explain say tell find like "
    "is was that please remember".split()
)
_JOINERS = frozenset({"also", "then", "finally", "lastly", "after", "that", "next", "just"})
_NEW_REQUEST = re.compile(
    r"(what|who|where|when|how)('s|s| is| are| was| did| does| do| will| time| much| many| long) "
    r"|who won |(tell|show|give|find) me |(can|could|would) you |look up "
)


def lows(words: Sequence[RequestWord]) -> list[str]:
    return [word.low for word in words]


def phrase(words: Sequence[RequestWord]) -> str:
    return "".join(word.before * bool(at) + word.text for at, word in enumerate(words))


def opens_request(words: Sequence[RequestWord]) -> bool:
    """Does it start as a question, a command or a statement does?"""
    first = next((word.low for word in words if word.low not in FILLERS | _JOINERS), "")
    return any(first in kind for kind in (WH_WORDS, AUXILIARIES, REQUEST_VERBS, english.SUBJECTS))


def _names_a_topic(words: Sequence[RequestWord]) -> bool:
    """Looks only at the first noun phrase: "the yen exchange rate"."""
    for word in words[:5]:
        if word.low in TOPIC_NOUNS:
            return True
        if word.mark or word.low in PREPOSITIONS or word.low == "and":
            break
    return False


def _starts_anew(clause: Clause, rest: Clause, joined_by: str) -> bool:
    """`joined_by` is the conjunction or comma between them, if any."""
    if not joined_by:
        last = clause[-1].low
        embedded = last in _EMBEDS or last in english.FUNCTION_WORDS
        opening = " ".join(lows(rest[:3])) + " "
        return len(clause) > 2 and not embedded and bool(_NEW_REQUEST.match(opening))
    if clause[-1].low in _EMBEDS and joined_by == ",":
        return False
    if joined_by == "because" or opens_request(rest[:4]):
        return rest[0].low != "of"
    if rest[0].low in ("whether", "if", "any", "my"):
        return True
    # "the weather and the news" is two requests, and "a fish and chips recipe" is one.
    if rest[0].low in english.ARTICLES:
        between = "between" in lows(clause[-5:])
        return not between and (_names_a_topic(rest) or bool(PREPOSITIONS & {*lows(rest[:5])}))
    return _names_a_topic(rest) and any(word.low in TOPIC_NOUNS for word in clause)


def split(words: Clause, settings: SpeculationSettings) -> list[Clause]:
    """A conjunction that starts a clause stays with it."""
    clauses: list[Clause] = []
    for index, word in enumerate(words):
        clause = clauses[-1] if clauses else []
        last_mark = clause[-1].mark if clause else ""
        if not clause or (last_mark and last_mark in settings.sentence_marks):
            new = True
        elif all(w.low in settings.conjunctions or w.low in FILLERS | _JOINERS for w in clause[:6]):
            new = False
        elif word.low in settings.conjunctions:
            rest = [w for w in words[index + 1 : index + 8] if w.low not in _JOINERS]
            new = not rest or _starts_anew(clause, rest, word.low)
        else:
            new = _starts_anew(clause, words[index : index + 7], last_mark and ",")
        if new:
            clauses.append([])
        clauses[-1].append(word)
    return clauses
