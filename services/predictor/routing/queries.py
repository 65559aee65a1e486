"""A clause without the courtesies around it, so that they cannot change a call."""

import re

from antiphon.tools.english import FILLERS, FUNCTION_WORDS, TIME_MODIFIERS
from antiphon.tools.words import Clause

from .clauses import TOPIC_NOUNS, lows

_COURTESY = re.compile(
    rf"(({'|'.join(sorted(FILLERS))}|and|but|also|then|so|plus|just|first|finally|lastly"
    r"|after that|alexa|siri|olly|(can|could|would|will) you|i('d| would) like( you)? to"
    r"|i (want|need)( you)? to|go ahead and) )*"
)
_ASKING = re.compile(
    r"((do you (happen to )?)?know|(tell|show|give|get) (me|us)|let me know|find( out| me)?"
    r"|i('m| was| am) wondering|i wonder|look up|pull up|search( the web| online)?( for)?"
    r"|check( on)?|see) "
)
_CLOSING = re.compile(r" (please|thanks|thank you|for me|for us|too|as well|again|okay|ok)$")
_PRESENT = re.compile(r" ((for )?today|(right )?now|currently|at the moment|outside|like)$")
_LIVE_TOPICS = "weather", "traffic", "news", "exchange", "markets"  # they mean now anyway


def _without_start(words: Clause, pattern: re.Pattern[str]) -> Clause:
    found = pattern.match(" ".join(lows(words)) + " ")
    return words[found[0].count(" ") :] if found else words


def _without_end(words: Clause, pattern: re.Pattern[str]) -> Clause:
    while found := pattern.search(" ".join(lows(words[-5:]))):
        words = words[: -found[0].count(" ")]
    return words


def bare(clause: Clause) -> Clause:
    """ "Could you add tea, please" is "add tea"."""
    return _without_end(_without_start(clause, _COURTESY), _CLOSING)


def search_query(clause: Clause, topic: str = "") -> Clause:
    query = _without_start(bare(clause), _ASKING)
    return _without_end(query, _PRESENT) if topic in _LIVE_TOPICS else query


def may_be_whole(query: Clause) -> bool:
    """For a clause that is still being said: could it stop here?"""
    last = query[-1].low if query else "the"
    if last in FUNCTION_WORDS or last in TIME_MODIFIERS:
        return False
    content = [word for word in query if word.low not in FUNCTION_WORDS]
    return len(content) > 1 or last in TOPIC_NOUNS
