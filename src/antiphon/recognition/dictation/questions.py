"""Which kind of dictation an agent's question asks for."""

from collections.abc import Callable

from ...text.lexicon import Phrases, lower_words
from ..end_of_turn.text import last_sentences
from ..end_of_turn.words import TurnVerdict
from .symbols import LANGUAGES, spoken_in


def asked_for(question: str, language: str, english: Callable[[str], TurnVerdict]) -> str:
    """Empty if none. A number in the question is being read back, and not asked for."""
    if not question or language not in LANGUAGES:
        return ""
    if language == "en":
        return english(question).asked_for
    asked = last_sentences(question, 1)
    if "@" in asked or any(map(str.isdecimal, asked)):
        return ""
    words = lower_words(asked)
    kinds = spoken_in(language).asks.items()
    return next((kind for kind, phrases in kinds if Phrases(phrases).spans(words)), "")
