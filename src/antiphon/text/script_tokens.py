"""Tokens outside English: other punctuation, full-width forms, and text with no spaces."""

import functools
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace

import regex

from ..core.spacing import HAN_OR_KANA
from .markup import Piece
from .ssml import Directive
from .tokens import MAX_TOKEN_CHARS, Token, TokenSplitter

_LONGEST_GAP = 8  # characters of white space kept before a token
_PLAIN = (
    dict.fromkeys("«»„‟‹›「」『』《》〈〉", '"')
    | dict.fromkeys("।॥۔։።။។", "。")  # a full stop that needs no space after it
    | dict.fromkeys("¿¡", "")
    | {"【": "[", "】": "]", "〔": "(", "〕": ")", "〜": "~", "―": "—", "‐": "-", "ʼ": "'"}
)
# Full- and half-width forms, "㎞", "℃" and "①". The splitter knows the wide marks by sight.
_COMPATIBLE = regex.compile(r"(?![！？，；：])[\uff01-\uffee\u3300-\u33ff℃℉]")
_CIRCLED = regex.compile("[①-⑳]")
_OPENING = regex.compile(r"""[ "'“‘(\[{<*_`#>|•]*""")
_CLOSING = regex.compile(r"""["'”’)\]}*_`.,;:!?…—|。！？，、；：\p{M}]""")
_IN_A_NUMBER = regex.compile(r"\d：|[０-９]，")  # a time, or a full-width thousand


@functools.lru_cache(maxsize=4096)
def _plain(shown: str) -> str:
    if _CIRCLED.match(shown):
        return unicodedata.normalize("NFKC", shown) + ")"
    if _COMPATIBLE.match(shown):
        return unicodedata.normalize("NFKC", shown).replace("∕", "/")
    return _PLAIN.get(shown, shown)


class ScriptSplitter(TokenSplitter):
    """With `by_character`, each Chinese character or kana is a token, with its punctuation."""

    def __init__(self, by_character: bool) -> None:
        super().__init__()
        self._by_character = by_character
        self._gap = ""
        self._has_character = False  # the token being gathered
        self._needs_digit = False  # to go on past a wide mark

    def push(self, chars: Iterable[Piece]) -> Iterator[Token]:
        return super().push(
            piece if isinstance(piece, Directive) else (piece[0], _plain(piece[1]))
            for piece in chars
        )

    def finish(self) -> Iterator[Token]:
        self._has_character = self._needs_digit = False
        for token in super().finish():
            gap, self._gap = self._gap, ""
            yield replace(token, gap=gap) if gap else token

    def _push_char(self, written: str, shown: str) -> Iterator[Token]:
        if written.isspace() or shown.isspace():
            yield from super()._push_char(written, shown)
            self._gap = (self._gap + written)[:_LONGEST_GAP]
            return
        if shown and self._starts_token(written, shown):
            yield from self.finish()
        latest = self._written[-1] if self._written and not self._directive else ""
        self._needs_digit = bool(_IN_A_NUMBER.match(latest + shown))
        if self._needs_digit or self._is_accent(shown):
            self._add(written, shown)
            return
        yield from super()._push_char(written, shown)
        self._has_character |= self._by_character and bool(HAN_OR_KANA.match(shown))

    def _is_accent(self, shown: str) -> bool:
        """A long run of Thai is not cut between a letter and its vowel or tone mark."""
        is_long = MAX_TOKEN_CHARS <= len(self._shown) < 2 * MAX_TOKEN_CHARS
        return is_long and bool(shown) and unicodedata.category(shown[0]).startswith("M")

    def _starts_token(self, written: str, shown: str) -> bool:
        if self._needs_digit:
            return not shown.isdecimal()
        if not self._by_character:
            return False
        opens = unicodedata.category(written) in ("Ps", "Pi")
        if self._has_character:
            return opens or not _CLOSING.match(shown)
        is_wide_bracket = opens and not written.isascii()
        starts = is_wide_bracket or HAN_OR_KANA.match(shown)
        return bool(starts) and not _OPENING.fullmatch(self._shown)
