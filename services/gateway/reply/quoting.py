"""Reads out a search's top hit when a small model's answer has taken nothing from it."""

from antiphon.text.languages import primary_language
from antiphon.tools.english import FUNCTION_WORDS, words_of
from antiphon.tools.results import bounded

_LONGEST_QUOTE = 200  # characters


def quote_if_ignored(question: str, hits: str, answer: str, language: str = "en") -> str:
    """What to add to `answer`. In another language, a translated hit would look ignored."""
    if primary_language(language or "en") != "en":
        return ""
    title, _, content = hits.partition("\n")[0].partition(": ")
    top = content or title
    news = {*words_of(top)} - {*words_of(question)} - FUNCTION_WORDS
    if not news or news & {*words_of(answer)}:
        return ""
    return f"The top result says: {bounded(top, _LONGEST_QUOTE)}"
