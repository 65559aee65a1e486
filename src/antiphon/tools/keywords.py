"""Web look-ups in languages other than English, which the learned classifier cannot read."""

from ..core.spacing import word_count
from ..text.lexicon import lexicon_of, lexicons, lower_words
from .english import FUNCTION_WORDS, REQUEST_VERBS
from .topics import TopicGuess

_SHORT_REQUEST = 4  # words, as in "météo à Lyon demain"
_WORDS_READ = 60
_ENGLISH = FUNCTION_WORDS | REQUEST_VERBS


def by_keywords(clause: str, language: str, asked: bool = False) -> TopicGuess:
    """A topic's keyword, in something that is asked and is about nobody's own affairs."""
    lexicon = lexicon_of(language)
    words = lower_words(clause)
    asked = asked or bool(lexicon.asking.spans(words)) or word_count(clause) <= _SHORT_REQUEST
    if asked and not (lexicon.commands.spans(words) or lexicon.personal.spans(words)):
        for topic, keywords in lexicon.topics.items():
            if keywords.spans(words):
                return TopicGuess(topic, 1.0)
    return TopicGuess("facts", 0.0)


def plain_language(text: str) -> str:
    """For text that comes with no language: the one whose small words it has, if that is plain.

    Empty if it could be English.
    """
    words = lower_words(text[: 20 * _WORDS_READ])[:_WORDS_READ]
    best = ""
    most = sum(word in _ENGLISH for word in words) + 1
    for code, lexicon in lexicons().items():
        requests = lexicon.asking.spans(words) + lexicon.commands.spans(words)
        if not any(words[span.start] not in _ENGLISH for span in requests):
            continue
        lists = lexicon.articles, lexicon.prepositions, lexicon.function_words
        spans = requests + [span for phrases in lists for span in phrases.spans(words)]
        places = {at for span in spans for at in range(span.start, span.stop)}
        if len(places) > most:
            best, most = code, len(places)
    return best
