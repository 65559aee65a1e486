"""How a question and an answer are written for the end-of-turn model."""

import itertools
import re
from typing import Any

from ..dictation.symbols import DIGIT_NAMES

FORMAT_VERSION = 2  # of the model's folder; raise it when anything here changes
EXPECTED = ("", "letters", "digits", "code", "email", "date")  # what a question can ask for
QUESTION_MARKS = ("?", "？", "؟")
FULL_STOPS = (".", "!", "。", "！", "।", "۔")
PAUSE_MARKS = (",", "-", "—", "...", "…", "、", "，", "،")
CLOSING_QUOTES = "\"'»”」"
# How commands and orders open, in lower case.
REQUEST = re.compile(
    r"(please|(can|could|may) i (get|have)|i (want|need)|(i'd|i would) like|add|book|bring|call"
    r"|cancel|change|check|close|delete|explain|find|get|give|help|list|lock|make|open|order|play"
    r"|put|read|remind|repeat|search|send|set|show|start|stop|switch|tell|turn) "
)
_QUESTION_TOKENS, _ANSWER_TOKENS = 24, 36  # the last of each are read
_LAST_CHARS = 400
_PIECES = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?|\d+")
_ADDRESS = re.compile(r"\S+@(?:\S*\w)?")
_MOST_COUNTED = 20
_BETWEEN_SENTENCES = re.compile(r"(?<=[.?!؟।۔])\s+|(?<=[。？！])\s*(?=\S)")


def last_sentences(text: str, count: int = 2) -> str:
    return " ".join(_BETWEEN_SENTENCES.split(text[-_LAST_CHARS:].strip())[-count:])


def _dictated(piece: str) -> tuple[str, int]:
    """("#", how many digits), ("@", how many letters) or ("", 0)."""
    if piece.isdecimal():
        return "#", len(piece)
    if piece.lower() in DIGIT_NAMES:
        return "#", 1
    if len(piece) == 1 or (piece.isupper() and piece != "OK"):
        return ("@", len(piece)) if piece.isalpha() else ("", 0)
    return "", 0


def _as_said(address: re.Match[str]) -> str:
    return address[0].replace("@", " at ").replace(".", " dot ")


def plain(text: str) -> str:
    """No case or punctuation, which recognition gives unreliably. A run of digits or letters
    becomes its length, since the model could not count them: "it's 555-01" is "it's # 5".
    """
    words: list[str] = []
    said = _ADDRESS.sub(_as_said, text[-_LAST_CHARS:].replace("’", "'"))
    pieces = _PIECES.findall(said)
    for mark, group in itertools.groupby(pieces, lambda piece: _dictated(piece)[0]):
        run = list(group)
        length = sum(_dictated(piece)[1] for piece in run)
        if length > (1 if mark == "#" else 2):
            words += [mark, str(min(length, _MOST_COUNTED))]
        else:
            words += [DIGIT_NAMES[int(piece)] if piece.isdecimal() else piece for piece in run]
    return " ".join(words).lower()


def holds_dictation(text: str) -> bool:
    return bool(re.search(r"@ \d|# (?:[3-9]|\d\d)", plain(text))) or "@" in text


def plain_question(text: str) -> str:
    """An agent's own punctuation can be trusted."""
    return plain(last_sentences(text)) + " ?" * text.rstrip().endswith("?")


def token_ids(tokenizer: Any, question: str, answer: str) -> list[int]:
    """Of texts that are already plain. The model's verdict is read at the last token."""
    opening, separator = tokenizer.encode("").ids
    asked, said = (tokenizer.encode(t, add_special_tokens=False).ids for t in (question, answer))
    return [opening, *asked[-_QUESTION_TOKENS:], separator, *said[-_ANSWER_TOKENS:], separator]
