"""One stream's events as lines that may be kept: with cards masked, and none from a pause."""

import math
from collections import deque
from typing import Any

from antiphon.text.languages import primary_language
from antiphon.v1.common_pb2 import Transcript as Heard
from antiphon.v1.gateway_pb2 import ConverseResponse, ToolEvent

from .cards import CardMask, Line
from .timeline import Timeline

_MARGIN_SECONDS = 0.3  # of audio that is silenced with a line, on each side
_PAUSES_REMEMBERED, _LINES_REMEMBERED = 64, 32


class Transcript:
    def __init__(self, timeline: Timeline, mask_cards: bool, may_be_machine: bool = False) -> None:
        self._timeline = timeline
        self._mask = CardMask() if mask_cards else None
        self._lines: list[Line] = []  # that are ready to be taken
        self._pauses: deque[tuple[float, float]] = deque(maxlen=_PAUSES_REMEMBERED)
        self._reply_at: float | None = None
        self._turn_at = 0.0
        self._tools_at: dict[str, float] = {}  # when each running call started, by its id
        self._unfinished: Heard | None = None
        self._may_be_machine = may_be_machine
        self._last_spoken: deque[tuple[float, Line]] = deque(maxlen=_LINES_REMEMBERED)  # by end
        self._is_unclear = False  # whose the last of those are, so no line is given out

    def set_paused(self, paused: bool) -> None:
        now = self._timeline.position()
        if paused:
            self._pauses.append((now, math.inf))
            self._pass_on(Line("paused", "", now, now))
        else:
            self._pauses[-1] = self._pauses[-1][0], now

    def typed(self, text: str) -> None:
        now = self._timeline.position()
        self._add(Line("user", text, now, now))

    def see(self, event: ConverseResponse) -> None:
        match event.WhichOneof("kind"):
            case "transcript":
                self._unfinished = None if event.transcript.final else event.transcript
                if event.transcript.final and event.transcript.text:
                    self._heard(event.transcript)
            case "turn_started":
                self._turn_at = self._timeline.position()
                self._note_language(event.turn_started.language)
            case "audio" if self._reply_at is None:
                self._reply_at = self._timeline.agent_position()
            case "turn_ended":
                self._replied(event.turn_ended.reply, event.turn_ended.interrupted)
            case "tool":
                self._called(event.tool)
            case "answered":
                self._may_be_machine = event.answered.by != "person"
                self._is_unclear &= self._may_be_machine
            case "speech_ignored" if event.speech_ignored.reason == "machine":
                self._was_machine(event.speech_ignored.end)
            case "keys_pressed":
                now = self._timeline.position()
                self._add(Line("keys", event.keys_pressed, now, now))

    def take(self, last: bool = False) -> list[Line]:
        if self._is_unclear and not last:
            return []
        if last and self._unfinished:
            self._heard(self._unfinished)
            self._unfinished = None
        if last and self._mask:
            self._lines += self._mask.flush()
        lines, self._lines = self._lines, []
        return [line for line in lines if not line.hidden]

    def masked(self, value: Any) -> Any:
        return self._mask.masked_value(value) if self._mask else value

    def _note_language(self, language: str) -> None:
        if self._mask and language:
            self._mask.language = primary_language(language)

    def _heard(self, heard: Heard) -> None:
        self._note_language(heard.language)
        at = self._timeline.from_input(heard.start)
        until = self._timeline.from_input(heard.end) if heard.final else math.inf
        line = Line("user", heard.text, at, until, spoken=True, interrupted=not heard.final)
        line.hidden = not heard.final  # a partial is only a guess
        self._last_spoken.append((heard.end, line))
        self._is_unclear = self._may_be_machine
        self._add(line)

    def _was_machine(self, end: float) -> None:
        """`end` is that of one utterance, on the input's audio clock."""
        self._is_unclear = False
        for its_end, line in self._last_spoken:
            if its_end == end:
                line.role = "machine"

    def _replied(self, text: str, interrupted: bool) -> None:
        at = self._turn_at if self._reply_at is None else self._reply_at
        self._reply_at = None
        if text:
            until = self._timeline.agent_position()
            self._add(Line("assistant", text, at, until, interrupted=interrupted))

    def _called(self, event: ToolEvent) -> None:
        now = self._timeline.position()
        if event.state == ToolEvent.STATE_STARTED:
            self._tools_at[event.id] = now
        elif event.state == ToolEvent.STATE_DISCARDED:
            self._tools_at.pop(event.id, None)
        elif event.state == ToolEvent.STATE_USED:
            result = event.result
            at = self._tools_at.pop(event.id, now)
            line = Line("tool", result.error or result.text, at, at, tool=event)
            line.arguments = event.call.arguments
            if self._was_paused(min(self._turn_at, at), now):
                line.text, line.arguments = "", ""
            self._pass_on(line)

    def _was_paused(self, start: float, end: float) -> bool:
        return any(began <= end and start < ended for began, ended in self._pauses)

    def _add(self, line: Line) -> None:
        """The mask sees a hidden line too, since a card in it may be read back later."""
        if self._was_paused(line.at, max(line.until, self._timeline.position())):
            line.hidden = True
            self._silence(line)
        self._pass_on(line)

    def _pass_on(self, line: Line) -> None:
        self._lines += self._mask.push(line) if self._mask else [line]
        while self._mask and self._mask.to_silence:
            self._silence(self._mask.to_silence.pop())

    def _silence(self, line: Line) -> None:
        """The agent's words may also have come back as an echo."""
        if line.until > line.at:
            start, end = line.at - _MARGIN_SECONDS, line.until + _MARGIN_SECONDS
            self._timeline.silence(start, end, agent_too=line.role == "assistant")
