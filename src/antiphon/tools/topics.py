"""Does a clause need a web look-up, and on which topic? The topics, and the baseline's rules."""

import re
from collections.abc import Callable
from typing import NamedTuple, get_args

from ..core.settings import Topic
from .english import AUXILIARIES, CURRENCIES, WH_WORDS, words_of


class TopicGuess(NamedTuple):
    topic: str  # the likeliest
    confidence: float  # that the clause needs any look-up
    wholeness: float = 1.0  # the chance that it is a whole request, and not the start of one


Classifier = Callable[[str], TopicGuess]

TOPICS: tuple[str, ...] = get_args(Topic)
LABELS = ("none", *TOPICS)

_KEYWORDS = {
    topic: re.compile(rf"\b({keywords})\b")
    for topic, keywords in {
        "weather": r"weather|forecast|temperature|(rain|snow)\w*|sunny|windy|humid\w*|umbrella",
        "exchange": "exchange|currency|" + "|".join(sorted(CURRENCIES)),
        "markets": r"stocks?|shares? price|shares|nasdaq|dow|bitcoin|market|trading at",
        "traffic": r"traffic|congest\w+|commute|road ?works|accidents?|how far",
        "transit": r"flights?|trains?|bus(es)?|ferry|subway|metro|airport",
        "sport": r"scores?|who won|match|league|playoffs|standings|(foot|basket|base)ball|soccer",
        "news": r"news|headlines?|latest on|happening in",
        "events": r"concerts?|events?|festivals?|movies?|films?|showtimes|cinemas?|theat(er|re)s?",
        "recipes": r"recipes?|ingredients?|cook|bake|boil|roast|substitute",
        "places": r"restaurants?|nearby|nearest|closest|near me|directions|hotels?|cafes?|open",
        "shopping": r"price|cheapest|deals?|on sale|buy|in stock|how much (is|are|does)",
        "facts": r"^(who|(when|where) (is|was|did)|how (many|tall|old|big)|define|what is the)"
        r"|mean",
    }.items()
}
_NOT_A_LOOKUP = re.compile(
    r"^(add|book|call|cancel|delete|don't|order|play|put|remind|send|set|text|turn|write)\b"
    r"|\b(your|are you|do you (like|have)|my (\w+ )?(list|calendar|account|card|order|alarm|email))"
)
_REQUEST = re.compile(r"\b(find|tell|check|show|give|get|look|search|know|need|want|any|suggest)\b")


def by_rules(clause: str) -> TopicGuess:
    """The baseline: a topic's keyword in something that is asked."""
    words = words_of(clause)
    text = " ".join(words)
    asked = words and (
        len(words) <= 4 or words[0] in AUXILIARIES or WH_WORDS & set(words) or _REQUEST.search(text)
    )
    if asked and not _NOT_A_LOOKUP.search(text):
        for topic, keywords in _KEYWORDS.items():
            if keywords.search(text):
                return TopicGuess(topic, 1.0)
    return TopicGuess("facts", 0.0)
