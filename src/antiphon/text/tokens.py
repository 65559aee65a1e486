"""Cuts streamed text at white space, and parts each token from the punctuation around it."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from .markup import Piece
from .ssml import Directive

MAX_TOKEN_CHARS = 64  # a longer run is cut, so that text without spaces cannot stall speech
_MAX_URL_CHARS = 2000
MAX_FORCED_CHARS = 200  # an SSML element that is still open then ends at the next white space
_URL = re.compile(r"(?:https?://|www\.)\w")
WIDE_MARKS = "。！？，、；："  # no space follows these
_STRAIGHTEN = str.maketrans(
    {"’": "'", "‘": "'", "“": '"', "”": '"', "…": "...", "–": "-", "−": "-", "‑": "-", "μ": "µ"}
    | dict(zip(WIDE_MARKS + "؟،।", ".!?,,;:?,.", strict=True))
)
_EMOJI = re.compile(
    "(?:[0-9#*]\ufe0f?\u20e3|[\U0001f000-\U0001faff\u2300-\u23ff\u25a0-\u27bf\u2b00-\u2bff"
    "\U000e0020-\U000e007f\ufe0f\u2122\u2139\u00ae])\u200d?"
)
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")
_CONTROL = re.compile("[\x00-\x1f\ud800-\udfff]")
_ENTITY = re.compile(r"&#?\w{1,8};")
_OPENERS = " \"'([{<*_`~#>|•"
_CLOSERS = " \"')]}>*_`~.,;:!?—|"


@dataclass(frozen=True)
class Token:
    text: str = ""  # as written
    start: int = 0  # offset in the whole text, in code points
    newlines: int = 0  # line breaks since the previous token
    lead: str = ""  # lead, core and trail make up the text, less hidden markup and emoji
    core: str = ""
    trail: str = ""
    directive: Directive | None = None  # of an SSML element, whose whole content is the core
    gap: str = ""  # what parts it from the previous token, as written; not kept in English

    @property
    def shown(self) -> str:
        return self.lead + self.core + self.trail


def joined(first: Token, second: Token) -> Token:
    """One token for two. Its text ends where hidden markup parts them."""
    text = first.text + second.gap
    is_whole = first.start + len(text) == second.start
    return replace(
        first,
        text=text + second.text if is_whole else first.text,
        core=first.core + first.trail + " " * bool(second.gap) + second.lead + second.core,
        trail=second.trail,
    )


def closing_mark(trail: str) -> str:
    for mark in "?!.;:,":
        if mark in trail:
            return "," if "..." in trail else mark
    return "," if set(trail) & set("—)|") else ""


def _cleaned(shown: str) -> str:
    shown = _ENTITY.sub(lambda match: html.unescape(match[0]), shown)
    shown = _CONTROL.sub(" ", _EMOJI.sub(" ", _INVISIBLE.sub("", shown)))
    return unicodedata.normalize("NFC", shown).translate(_STRAIGHTEN).strip()


def _parts(shown: str) -> tuple[str, str, str]:
    shown = _cleaned(shown)
    rest = shown.lstrip(_OPENERS)
    core = rest.rstrip(_CLOSERS)
    return shown[: len(shown) - len(rest)], core, rest[len(core) :]


class TokenSplitter:
    def __init__(self) -> None:
        self._written: list[str] = []
        self._shown = ""
        self._offset = 0
        self._start = self._end = 0  # of the text of the token being gathered
        self._newlines = 1  # the text starts on a new line
        self._directive: Directive | None = None
        self._content: str | None = None  # of the directive's element, once that has closed

    def push(self, chars: Iterable[Piece]) -> Iterator[Token]:
        for piece in chars:
            if isinstance(piece, Directive):
                yield from self._direct(piece)
            elif self._in_element and not self._is_overlong(piece[1]):
                self._add(*piece)
            else:
                yield from self._push_char(*piece)

    def finish(self) -> Iterator[Token]:
        text, shown = "".join(self._written), self._shown
        directive, content = self._directive, self._content
        self._written, self._shown = [], ""
        self._directive = self._content = None
        if not (shown or directive):
            return
        if not directive:
            parts = _parts(shown)
        elif content is None:
            parts = "", *_parts(shown)[1:]
        else:
            parts = "", _cleaned(content), _cleaned(shown)
        newlines, self._newlines = self._newlines, 0
        yield Token(text, self._start, newlines, *parts, directive)

    @property
    def _in_element(self) -> bool:
        return self._directive is not None and self._content is None

    def _is_overlong(self, shown: str) -> bool:
        limit = MAX_FORCED_CHARS + (0 if shown.isspace() else MAX_TOKEN_CHARS)
        return len(self._shown) >= limit

    def _direct(self, directive: Directive) -> Iterator[Token]:
        if directive.kind == "silent":
            self._skip(directive.value)
        elif directive.kind != "end":
            yield from self.finish()
            self._directive = directive
        elif self._in_element:
            self._content, self._shown = self._shown, ""

    def _skip(self, tag: str) -> None:
        """Outside an element, the tag stays out of a token's text, where names are looked for."""
        if self._in_element:
            self._add(tag, "")
            return
        if not (self._shown or self._directive):
            self._written = []
        self._offset += len(tag)

    def _add(self, written: str, shown: str) -> None:
        if not self._written:
            self._start = self._end = self._offset
        if self._end == self._offset:  # else a skipped tag has ended the text
            self._written.append(written)
            self._end += len(written)
        self._offset += len(written)
        self._shown += shown

    def _push_char(self, written: str, shown: str) -> Iterator[Token]:
        if written.isspace() or shown.isspace():
            yield from self.finish()
            self._offset += 1
            self._newlines += {"\n": 1, "\f": 2}.get(shown, 0)
            return
        # Only punctuation or "'s" joins an element that has closed.
        trail = (self._shown + shown).translate(_STRAIGHTEN) if self._directive else ""
        leaves_element = trail.removeprefix("'s").strip(_CLOSERS)
        if leaves_element or self._is_full():
            yield from self.finish()
        self._add(written, shown)
        if shown and shown in WIDE_MARKS:
            yield from self.finish()

    def _is_full(self) -> bool:
        size = len(self._shown)
        return size >= MAX_TOKEN_CHARS and (
            size >= _MAX_URL_CHARS or not _URL.search(self._shown, 0, MAX_TOKEN_CHARS)
        )
