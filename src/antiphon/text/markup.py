"""Finds the markup that can span white space: tags, reasoning, link targets and citations.

It decides character by character, so the result cannot depend on where the deltas were cut.
"""

import re
from collections.abc import Callable, Iterator

from .ssml import UNFINISHED_TAG, Directive, parse_tag

# (as written, as shown). Hidden markup shows nothing; what shows as white space parts two tokens.
Char = tuple[str, str]
# A directive comes before its opening tag, after its closing one, and in place of a silent one.
Piece = Char | Directive

_MAX_PENDING = 300  # characters; anything longer is text after all
_REASONING = "think|thinking|reasoning"
_BLOCKS = "blockquote|br|details|div|h[1-6]|hr|li|ol|p|pre|summary|table|tbody|thead|tr|ul"
_INLINE = "a|abbr|b|cite|code|del|em|font|i|img|kbd|mark|s|small|span|strong|sub|sup|td|th|u"
_KNOWN_TAG = rf"</?(?:{_REASONING}|{_BLOCKS}|{_INLINE})"
# Attributes need a value, so that "a<b and c>d" is no tag.
_ATTRIBUTES = r"(?: +[\w-]+=[^<>\n]*| */?)"

_MAY_START_MARKUP = "<[【`("
_MAY_BE_MARKUP = re.compile(
    rf"{_KNOWN_TAG}(?: +[\w-]*|{_ATTRIBUTES})|</?(?:[a-z][\w-]*/?)?|<!-?|<\|[\w|]*"
    r"|\[(?:x|\^[\w-]*|\d{1,3}(?:[,–-] ?\d{0,3}){0,9})?|【(?:\d[^【】\n]*)?|``?"
    rf"|{UNFINISHED_TAG}",
    re.IGNORECASE,
)
_SILENT = re.compile(
    rf"{_KNOWN_TAG}{_ATTRIBUTES}>|(?-i:\[x\])|</[\w-]+>|<[\w-]+/>|<\|\w+\|>|\[[\d^].*\]|【\d.*】",
    re.IGNORECASE,
)
_BLOCK_TAG = re.compile(rf"</?(?:{_BLOCKS})\b", re.IGNORECASE)
_SENTENCE_TAG = re.compile(r"</?s\b")  # outside SSML it strikes text through
_CELL_END = re.compile(r"</t[dh]>", re.IGNORECASE)
_OPENS_REASONING = re.compile(rf"<(?:{_REASONING})(?: [^<>]*)?(?<!/)>", re.IGNORECASE)
_CLOSES_REASONING = re.compile(rf"</(?:{_REASONING})>\Z", re.IGNORECASE)
_TAIL = len("</reasoning>")


class Markup:
    def __init__(self) -> None:
        self._state: Callable[[str], Iterator[Piece]] = self._text
        self._pending = ""  # may yet turn out to be markup
        self._tail = ""  # the latest characters, the current one included
        self._depth = 0  # of parentheses in a link's target
        self._in_title = False
        self._in_speak = False

    @property
    def in_reasoning(self) -> bool:
        return self._state == self._reasoning

    def push(self, delta: str) -> Iterator[Piece]:
        for char in delta:
            self._tail = (self._tail + char)[-_TAIL:]
            yield from self._state(char)

    def finish(self) -> Iterator[Piece]:
        pending, self._pending = self._pending, ""
        return ((char, char) for char in pending)

    def _text(self, char: str) -> Iterator[Piece]:
        if not self._pending and char not in _MAY_START_MARKUP:
            yield char, char
            return
        held, self._pending = self._pending, ""
        seen = held + char
        if len(seen) <= _MAX_PENDING and _MAY_BE_MARKUP.fullmatch(seen):
            self._pending = seen
        elif _OPENS_REASONING.fullmatch(seen) or seen == "<!--":
            self._state = self._comment if seen == "<!--" else self._reasoning
            yield from ((c, " ") for c in seen)
        elif seen == "```":
            self._state = self._fence
            yield from ((c, "") for c in seen)
        elif char == ">" and (directive := parse_tag(seen)):
            yield from self._ssml(seen, directive)
        elif _SILENT.fullmatch(seen):
            is_block = _BLOCK_TAG.match(seen) or (self._in_speak and _SENTENCE_TAG.match(seen))
            gap = "\f" if is_block else " " if _CLOSES_REASONING.match(seen) else ""
            yield from ((c, gap) for c in held)
            yield char, "|" if _CELL_END.match(seen) else gap
        elif held:
            yield from ((c, c) for c in held)
            yield from self._text(char)
        elif self._tail.endswith("]("):
            self._state, self._depth, self._in_title = self._link_target, 1, False
            yield char, ""
        else:
            yield char, char

    def _ssml(self, tag: str, directive: Directive) -> Iterator[Piece]:
        self._in_speak |= tag.lower().startswith("<speak")
        if directive.kind != "end":
            yield directive
        if directive.kind != "silent":
            yield from ((char, "") for char in tag)
        if directive.kind in ("end", "break"):
            yield Directive("end")

    def _reasoning(self, char: str) -> Iterator[Piece]:
        if char == ">" and _CLOSES_REASONING.search(self._tail):
            self._state = self._text
        yield char, " "

    def _comment(self, char: str) -> Iterator[Piece]:
        if self._tail.endswith("-->"):
            self._state = self._text
        yield char, " "

    def _fence(self, char: str) -> Iterator[Piece]:
        """The name of a code block's language; with no line break after it, it is inline code."""
        if len(self._pending) < _MAX_PENDING and (char.isalnum() or char in "+#-\r"):
            self._pending += char
            return
        name, self._pending, self._state = self._pending, "", self._text
        yield from ((c, "" if char == "\n" else c) for c in name)
        yield from [(char, "\f")] if char == "\n" else self._text(char)

    def _link_target(self, char: str) -> Iterator[Piece]:
        after_space = self._tail[-2] == " "
        self._in_title |= after_space and char in "\"'"
        if char == "\n" or (after_space and not self._in_title):  # it was never closed
            self._state = self._text
            yield from self._text(char)
            return
        self._depth += (char == "(") - (char == ")")
        if not self._depth:
            self._state = self._text
        yield char, ""
