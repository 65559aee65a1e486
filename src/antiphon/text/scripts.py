"""What differs in scripts that put no space between words."""

from collections.abc import Iterable

import regex

# Chinese characters and kana. "ー" and "〆" belong to no one script.
HAN_OR_KANA = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}ー〆]")
# Thai, Lao, Khmer and Burmese: a space parts phrases.
SOUTHEAST_ASIAN = regex.compile(r"\p{Line_Break=Complex_Context}")
_CHARS_PER_WORD = 2


def join_words(words: Iterable[str]) -> str:
    """With spaces, but none beside a Chinese character or kana."""
    parts: list[str] = []
    for word in filter(None, words):
        if parts and not (HAN_OR_KANA.match(parts[-1][-1]) or HAN_OR_KANA.match(word)):
            parts.append(" ")
        parts.append(word)
    return "".join(parts)


def word_count(spoken: str) -> float:
    """Two Chinese characters or kana count as a word."""
    if spoken.isascii():
        return len(spoken.split())
    rest, chars = HAN_OR_KANA.subn(" ", spoken)
    return sum(word != "," for word in rest.split()) + chars / _CHARS_PER_WORD
