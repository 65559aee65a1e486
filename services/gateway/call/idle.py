"""When a call has been silent for too long. Methods take the time, so there is no clock here."""

import math


class IdleTimer:
    def __init__(self) -> None:
        self.count = 0  # since the user's last turn
        self._silent_since = math.inf
        self.due_position: float | None = None  # the input's audio clock when the time was up

    def busy(self, user_has_turn: bool) -> None:
        self._silent_since = math.inf
        self.due_position = None
        if user_has_turn:
            self.count = 0

    def silent(self, now: float, audio_ends_at: float) -> None:
        self._silent_since = max(min(self._silent_since, now), audio_ends_at)

    def due_at(self, after_s: float) -> float:
        return self._silent_since + after_s if after_s else math.inf

    def fire(self, now: float) -> None:
        self.count += 1
        self.due_position = None
        self._silent_since = now
