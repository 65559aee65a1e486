"""What a desk is told of a caller, in a warm transfer."""

from collections import deque

from antiphon.text.languages import primary_language
from antiphon.v1.gateway_pb2 import TurnStarted

from ...reply.fixed_lines import transfer_lines_in
from ...storage.cards import CardMask

_QUOTED_TURNS, _QUOTED_CHARS = 2, 240


class Briefing:
    def __init__(self) -> None:
        self.language = ""  # the caller's
        self._last_turns: deque[str] = deque(maxlen=_QUOTED_TURNS)

    def note(self, started: TurnStarted) -> None:
        self.language = primary_language(started.language) or self.language
        if not started.speech_end:  # keys may be a PIN
            return
        if started.continues_turn_id and self._last_turns:
            self._last_turns.pop()
        self._last_turns.append(started.transcript)

    def text(self, given: str) -> str:
        """One that only copies the caller, as a small LLM's does, gives way to their own words."""
        said = " ".join(self._last_turns)
        if given.casefold() not in said.casefold():
            return given
        mask = CardMask()
        mask.language = self.language or mask.language
        said = mask.masked(said)
        if len(said) > _QUOTED_CHARS:
            said = said[-_QUOTED_CHARS:].split(" ", 1)[-1]
        lines = transfer_lines_in(self.language)
        return f"{lines.opening} {lines.quote.format(said)}" if said else lines.opening
