"""When to guess, and how many guesses a turn may have."""

from collections.abc import Container

from antiphon.core.settings import SpeculationSettings
from antiphon.tools.identity import call_key
from antiphon.v1.tools_pb2 import ToolCall

from .router import Routing


class Triggers:
    """For one turn."""

    def __init__(self, settings: SpeculationSettings, read_only: Container[str]) -> None:
        self._settings, self._read_only = settings, read_only
        self._next_words = settings.first_words
        self._guessed: set[str] = set()
        self._mid_clause = 0

    def fires(self, words: int) -> bool:
        """For a partial of this many words."""
        if words < self._next_words:
            return False
        self._next_words = words + self._settings.every_words
        return True

    def guesses(self, routing: Routing, paused: bool) -> list[ToolCall]:
        """Calls from a clause that may yet go on get at most half of the budget."""
        calls = []
        for part in routing.parts:
            call, key = part.call, call_key(part.call)
            if call.tool not in self._read_only:
                break  # what is read after a change must see it
            if key in self._guessed or len(self._guessed) >= self._settings.budget:
                continue
            if part is routing.parts[-1] and routing.last_is_open and not paused:
                if not routing.last_may_be_whole or 2 * self._mid_clause >= self._settings.budget:
                    continue
                self._mid_clause += 1
            self._guessed.add(key)
            calls.append(call)
        return calls
