"""Keeps the reasoning that a model writes between tags apart from its reply."""

import re

_NAMES = ("think", "thinking", "reasoning")
_TAGS = [f"<{slash}{name}>" for name in _NAMES for slash in ("", "/")]
_TAG = re.compile(f"({'|'.join(_TAGS)})", re.IGNORECASE)


class InlineReasoning:
    """Passes on only the reply, however the text is cut."""

    def __init__(self, starts_inside: bool = False) -> None:
        self.found = False
        self._inside = starts_inside
        self._after_tag = False  # white space there is no part of the reply
        self._ends_in_word = False
        self._held = ""  # may be the start of a tag

    def push(self, delta: str) -> str:
        text = self._held + delta
        tail = text[text.rfind("<") :].lower() if "<" in text else ""
        is_open = tail and any(tag.startswith(tail) and tag != tail for tag in _TAGS)
        cut = text.rfind("<") if is_open else len(text)
        self._held = text[cut:]
        return "".join(map(self._take, _TAG.split(text[:cut])))

    def finish(self) -> str:
        return self._take(self._held)

    def _take(self, piece: str) -> str:
        if _TAG.fullmatch(piece):
            self._inside = not piece.startswith("</")
            self._after_tag = True
            return ""
        if self._inside:
            self.found |= bool(piece.strip())
            return ""
        if self._after_tag and not piece.strip():
            return ""
        if self._after_tag:
            piece = (" " if self._ends_in_word else "") + piece.lstrip()
        self._after_tag = False
        self._ends_in_word = bool(piece[-1:].strip()) if piece else self._ends_in_word
        return piece
