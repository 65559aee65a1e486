"""Words in scripts that put no space between them. There, each character stands for a word."""

import math
import re
from collections.abc import Iterable

# Ranges for a regular expression's set.
_HAN = (
    "\u2e80-\u2fdf\u3005-\u3007\u3021-\u3029\u3038-\u303b\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U0003ffff"
)
_KANA = (
    "\u3041-\u3096\u309d-\u30fa\u30fc-\u30ff\u31f0-\u31ff\u32d0-\u32fe\u3300-\u3357\uff66-\uff9d"
)
_SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
UNSPACED = _HAN + _KANA + _SOUTHEAST_ASIAN

HAN_OR_KANA = re.compile(f"[{_HAN}{_KANA}]")
# A character keeps its vowel signs and the punctuation after it.
_PIECE = re.compile(rf"\s*(?:[{UNSPACED}][^\w\s]*|[^\s{UNSPACED}]+)")
_STARTS_UNSPACED = re.compile(rf"\s*[{UNSPACED}]")
_WIDE = re.compile(rf"[{_HAN}{_KANA}。、，？！；：「」]")
_NO_SPACE_AFTER = tuple("。、，？！；：")


def pieces(text: str) -> list[str]:
    """Its words, each with the space before it, so that they join into the text again."""
    return _PIECE.findall(text.rstrip())


def starts_unspaced(text: str) -> bool:
    return bool(_STARTS_UNSPACED.match(text))


def word_count(text: str) -> int:
    """Of a transcript. Two characters of a script with no spaces count as a word."""
    words = pieces(text)
    characters = sum(map(starts_unspaced, words))
    return len(words) - characters + math.ceil(characters / 2)


def space_between(before: str, after: str) -> str:
    """Chinese and Japanese have none. Thai has one between phrases."""
    if not before or not after or before.endswith(_NO_SPACE_AFTER):
        return ""
    return "" if _WIDE.match(before[-1]) and _WIDE.match(after) else " "


def joined(texts: Iterable[str]) -> str:
    """Whole phrases. A Latin word keeps the space that parts it from a Chinese character."""
    parts = [""]
    for text in filter(None, texts):
        parts += space_between(parts[-1], text), text
    return "".join(parts)


def join_words(words: Iterable[str]) -> str:
    """Words to be said, with no space beside a Chinese character or kana."""
    parts: list[str] = []
    for word in filter(None, words):
        if parts and not (HAN_OR_KANA.match(parts[-1][-1]) or HAN_OR_KANA.match(word)):
            parts.append(" ")
        parts.append(word)
    return "".join(parts)


def spoken_words(spoken: str) -> float:
    """Of a token's words. A Chinese character or kana is half of one, so that the counts add up."""
    if spoken.isascii():
        return len(spoken.split())
    rest, characters = HAN_OR_KANA.subn(" ", spoken)
    return sum(word != "," for word in rest.split()) + characters / 2
