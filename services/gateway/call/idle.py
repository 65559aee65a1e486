"""Tells the application when a call has been silent for too long."""

import math

from antiphon.v1.gateway_pb2 import Activity, Idle, IdleOptions

from ..input.input import Input
from ..reply.output import Output
from ..scope import Scope
from .turn_taking import TurnTaking

_UNREAD_SECONDS = 30  # for which it waits to learn that the last audio was silence


class IdleTimer:
    def __init__(self, scope: Scope, turns: TurnTaking, caller: Input, output: Output) -> None:
        self._scope = scope
        self._turns = turns
        self._input = caller
        self._output = output
        self._count = 0  # since the user's last turn
        self._is_away = False  # on hold, or being transferred
        self._silent_since = math.inf
        self._due_position: float | None = None  # the input's audio clock when the time was up

    def note(self, activity: Activity) -> None:
        self._is_away = activity.on_hold or activity.transferring
        self._restart(math.inf)

    def watch(self, options: IdleOptions) -> float:
        """Call after each change. Returns when to look again."""
        now = self._scope.clock()
        if self._turns.active and self._turns.active.turn.transcript:
            self._count = 0
        if self._is_away or not self._turns.quiet or not options.after_s:
            self._restart(math.inf)
            return math.inf
        self._silent_since = max(min(self._silent_since, now), self._output.quiet_at)
        due_at = self._silent_since + options.after_s
        if now < due_at:
            return due_at
        if self._due_position is None:
            self._due_position = self._input.position
        if now < due_at + _UNREAD_SECONDS and not self._input.has_read(self._due_position):
            return due_at + _UNREAD_SECONDS
        self._count += 1
        self._restart(now)
        self._scope.tell(idle=Idle(count=self._count))
        if self._count == 1 and options.prompt.strip():
            self._turns.say(options.prompt)
        return now

    def _restart(self, silent_since: float) -> None:
        self._silent_since = silent_since
        self._due_position = None
