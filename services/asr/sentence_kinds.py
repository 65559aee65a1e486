"""Tells a question, a request, a statement and an unfinished sentence apart, by word lists."""

import itertools
import re
from typing import Literal

from antiphon.core.spacing import word_count
from antiphon.recognition.end_of_turn.text import (
    CLOSING_QUOTES,
    FULL_STOPS,
    PAUSE_MARKS,
    QUESTION_MARKS,
    REQUEST,
    last_sentences,
)
from antiphon.text.lexicon import lexicon_of, lower_words

SentenceKind = Literal["question", "request", "statement", "unfinished"]

# No sentence ends with these, whatever punctuation Whisper adds.
_NEVER_LAST = frozenset(
    "a an the my your our their and or but because if than whether although unless "
    "um umm uh uhh er erm hmm i i'm i'd i'll i've it's what's let's".split()
)
# These can end a question ("what is it for?") but seldom a statement.
_RARELY_LAST = frozenset(
    "about at by for from in into of to with like so then when while where which who "
    "is are was were am will would can could should has have had".split()
)
_AUXILIARY = "is|are|was|were|do|does|did|can|could|should|would|will"
# The word order of a question, which Whisper ends with a full stop if the pitch stays flat.
_ASKS = re.compile(
    rf"(what|which|who|where|when|why|how)('s| ({_AUXILIARY}|much|many|long|far|time)) "
    rf"|(what|which) (?!(i|you|he|she|it|we|they) )\w+ ({_AUXILIARY}|has|have) "
    rf"|({_AUXILIARY}) (i|you|we|they|there) |(is|are) (the|it) "
)
_ANSWERS = frozenset(
    "yes yeah yep no nope okay ok sure right correct please thanks thank you stop wait cancel "
    "hello hi hey bye goodbye".split()
)
_DIGITS = frozenset("zero oh one two three four five six seven eight nine double".split())
_PHONE_DIGITS = 10
_SHORTEST_QUESTION = 3  # words; "What?" and "Can you?" are often the start of more
_SELDOM_PUNCTUATED = frozenset("bo ja km lo my th yue zh".split())  # by Whisper


def _trailing_digits(words: list[str]) -> int:
    run = itertools.takewhile(lambda word: word.isdigit() or word in _DIGITS, reversed(words))
    return sum(len(word) if word.isdigit() else 1 for word in run)


def sentence_kind(text: str, language: str) -> SentenceKind:
    """Of the last sentence in `text`."""
    return _english_kind(text) if language == "en" else _other_kind(text, language)


def breaks_off(text: str, language: str) -> bool:
    """Whether it ends on a word such as "y" or "avec", in a language other than English."""
    if text.endswith(QUESTION_MARKS):  # "¿Y?", "Wofür ist das?"
        return False
    words = lower_words(last_sentences(text, 1))
    return bool(lexicon_of(language).never_last.length_at_end(words))


def _other_kind(text: str, language: str) -> SentenceKind:
    lexicon = lexicon_of(language)
    sentence = last_sentences(text, 1).rstrip(CLOSING_QUOTES)
    if not (words := lower_words(sentence)):
        return "question"
    if sentence.endswith(PAUSE_MARKS) or breaks_off(text, language):
        return "unfinished"
    if sentence.endswith(QUESTION_MARKS) or lexicon.question_ends.length_at_end(words):
        is_short = word_count(" ".join(words)) < _SHORTEST_QUESTION
        return "request" if is_short else "question"
    run = itertools.takewhile(str.isdigit, reversed(words))
    if digits := sum(map(len, run)):
        return "unfinished" if digits < _PHONE_DIGITS else "request"
    if not (lexicon.answers | lexicon.assents).others(words) or lexicon.commands.length_at(words):
        return "request"
    is_whole = sentence.endswith(FULL_STOPS) or language in _SELDOM_PUNCTUATED
    return "statement" if is_whole else "unfinished"


def _english_kind(text: str) -> SentenceKind:
    last_sentence = re.split(r"[.?!] ", text.lower())[-1]
    if not (words := re.findall(r"[\w']+", last_sentence)):
        return "question"  # a noise: nothing to wait for
    if words[-1] in _NEVER_LAST or text.endswith((",", "-", "—", "...", "…")):
        return "unfinished"
    phrase = " ".join(words)
    marked = text.rstrip("\"'").endswith(tuple(".?!。？！"))
    if text.endswith(("?", "？")) or (_ASKS.match(phrase) and words[-1] not in _RARELY_LAST):
        doubtful = len(words) < _SHORTEST_QUESTION or words[-1] in _RARELY_LAST or not marked
        if doubtful or REQUEST.match(phrase):
            return "request"
        return "question"
    digits = _trailing_digits(words)
    if words[-1] in _RARELY_LAST or 0 < digits < _PHONE_DIGITS:
        return "unfinished"
    if digits or _ANSWERS.issuperset(words) or REQUEST.match(phrase):
        return "request"
    return "statement" if marked else "unfinished"
