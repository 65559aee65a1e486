"""Words in scripts that put no space between them. There, each character stands for a word."""

import math
import re
from collections.abc import Iterable

# Ranges for a regular expression's set.
_CHINESE_OR_KANA = "\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
UNSPACED = _CHINESE_OR_KANA + _SOUTHEAST_ASIAN

# A character keeps its vowel signs and the punctuation after it.
_PIECE = re.compile(rf"\s*(?:[{UNSPACED}][^\w\s]*|[^\s{UNSPACED}]+)")
_STARTS_UNSPACED = re.compile(rf"\s*[{UNSPACED}]")
_WIDE = re.compile(rf"[{_CHINESE_OR_KANA}。、，？！；：「」]")
_NO_SPACE_AFTER = tuple("。、，？！；：")


def pieces(text: str) -> list[str]:
    """Its words, each with the space before it, so that they join into the text again."""
    return _PIECE.findall(text.rstrip())


def starts_unspaced(text: str) -> bool:
    return bool(_STARTS_UNSPACED.match(text))


def word_count(text: str) -> int:
    """Two characters of a script with no spaces count as a word."""
    words = pieces(text)
    characters = sum(map(starts_unspaced, words))
    return len(words) - characters + math.ceil(characters / 2)


def space_between(before: str, after: str) -> str:
    """Chinese and Japanese have none. Thai has one between phrases."""
    if not before or not after or before.endswith(_NO_SPACE_AFTER):
        return ""
    return "" if _WIDE.match(before[-1]) and _WIDE.match(after) else " "


def joined(texts: Iterable[str]) -> str:
    parts = [""]
    for text in filter(None, texts):
        parts += space_between(parts[-1], text), text
    return "".join(parts)
