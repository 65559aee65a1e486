"""Keeps what outlasts one stream of a call: its saved state, recording and entry in the log."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from antiphon.audio.pcm import Encoding, Samples
from antiphon.v1.gateway_pb2 import ConverseResponse, ToolEvent
from antiphon.v1.saved_call_pb2 import SavedCall
from antiphon.v1.tools_pb2 import ToolUse

from ..clock import wait_at_most
from ..scope import Scope
from .checkpoints import FORMAT_VERSION, Checkpoints
from .entry import Ending, Entry
from .meter import Meter
from .recorder import Recorder
from .recordings import Recordings
from .timeline import Timeline
from .transcript import Transcript

_TICK_SECONDS = 0.4  # a gateway that is killed loses little more of the reply that was being heard
_FIRST_AUDIO_SECONDS = 0.02  # a turn's first audio goes out before the turn is saved
_KEY_TONE_SECONDS = 1.0  # on each side of a key's report


@dataclass(frozen=True)
class Outcomes:
    """Of actions that were running on the gateway that had this call before."""

    uses: Sequence[ToolUse]


class TakenOver:
    """Another stream has resumed the call."""


class Keeper:
    def __init__(
        self,
        scope: Scope,
        checkpoints: Checkpoints | None,
        recordings: Recordings | None,
        entry: Entry | None,
        may_be_machine: bool = False,
    ) -> None:
        """The call resumes only if there are `checkpoints`, and is recorded in `recordings`."""
        self.meter = Meter(scope.context.tenant, scope.clock)
        self.resume_token = checkpoints.token if checkpoints else ""
        self.is_paused = False
        self._is_open = False  # until it is, saving would overwrite what the call resumes from
        self._scope = scope
        self._checkpoints = checkpoints
        self._recordings = recordings
        self._entry = entry
        self._may_be_machine = may_be_machine
        self._recorder: Recorder | None = None
        self._timeline = Timeline(scope.clock, 0)  # these two are made afresh when it opens
        self._transcript = Transcript(self._timeline, mask_cards=False)
        own = scope.agent.mask_cards if scope.agent else None
        self._masks_cards = scope.settings.gateway.mask_cards if own is None else own
        self._finished_actions: list[ToolUse] = []  # until they are saved
        self._user_spoke = asyncio.Event()

    @property
    def saves(self) -> bool:
        return self._is_open and bool(self._checkpoints) and not self._is_deleted

    @property
    def _is_deleted(self) -> bool:
        """The call then goes on, and nothing more of it is kept."""
        return bool(self._entry and self._entry.deleted.is_set())

    def open(self, encoding: Encoding, paused: bool) -> None:
        """`encoding` is that of the agent's audio."""
        context, clock = self._scope.context, self._scope.clock
        if self._recordings:
            part = self._recordings.new_part(context.tenant, context.session_id)
            self._recorder = Recorder(part, encoding, clock)
        self._timeline = self._recorder or Timeline(clock, self.meter.read().seconds)
        has_words = self._recorder or (self._entry and self._entry.has_words)
        masks_cards = bool(has_words) and self._masks_cards
        self._transcript = Transcript(self._timeline, masks_cards, self._may_be_machine)
        self._is_open = True
        self.set_paused(paused)
        if self._entry:
            self._entry.write(self.meter.read())

    def set_paused(self, paused: bool) -> None:
        if paused != self.is_paused:
            self.is_paused = self._timeline.is_muted = paused
            self._transcript.set_paused(paused)

    def heard(self, samples: Samples) -> None:
        self._timeline.caller(samples)

    def typed(self, text: str) -> None:
        self._transcript.typed(text)

    def key_pressed(self) -> None:
        """Its tone may be in the audio too, and any key may be part of a card."""
        if self._masks_cards:
            now = self._timeline.position()
            self._timeline.silence(now - _KEY_TONE_SECONDS, now + _KEY_TONE_SECONDS / 2)

    def action_finished(self, use: ToolUse) -> None:
        if self._checkpoints:
            self._finished_actions.append(use)

    def saves_before(self, event: ConverseResponse) -> bool:
        """The client may count on what some events say, so that must outlast this process."""
        if not self._checkpoints or self._checkpoints.failing:
            return False
        kind = event.WhichOneof("kind")
        return kind in ("ready", "done", "turn_ended") or (kind == "tool" and not event.tool.early)

    def see(self, event: ConverseResponse, audio_seconds: float) -> None:
        """Each event as it goes to the client. A turn's end gets the usage so far."""
        self.meter.usage.spoken_seconds += audio_seconds
        match event.WhichOneof("kind"):
            case "tool":
                self.meter.usage.tool_calls += event.tool.state == ToolEvent.STATE_STARTED
            case "transcript" if event.transcript.final:
                self._user_spoke.set()
            case "turn_ended" if event.turn_ended.HasField("usage"):
                return  # text outside the conversation has its own, and is not recorded
            case "turn_ended":
                event.turn_ended.usage.CopyFrom(self.meter.read())
                if self._entry:
                    self._entry.spoke(event.turn_ended)
            case "answered" if self._entry:
                self._entry.answered(event.answered.by)
            case "latency" if self._entry:
                self._entry.turn(self._timeline.agent_position(), event.latency)
        self._transcript.see(event)
        if self._recorder:
            self._recorder.see(event)

    async def next_tick(self) -> None:
        """Waits until it is time to save and record again."""
        await wait_at_most(self._user_spoke, _TICK_SECONDS)
        await asyncio.sleep(_FIRST_AUDIO_SECONDS)
        self._user_spoke.clear()

    async def outcomes(self, call_ids: Sequence[str]) -> Outcomes:
        found = await self._checkpoints.outcomes() if self._checkpoints and call_ids else []
        return Outcomes([use for use in found if use.id in call_ids])

    async def save(self, call: SavedCall, last: bool) -> None:
        assert self._checkpoints
        call.version = FORMAT_VERSION
        call.session_id = self._scope.context.session_id
        call.usage.CopyFrom(self.meter.read())
        call.keeping_paused = self.is_paused
        await self._checkpoints.save(call, self._finished_actions, last)
        if self._checkpoints.taken_over:
            self._scope.inbox.post(TakenOver())

    async def write(self, last: bool = False) -> None:
        """To the log and the recording. The `last` ends the audio."""
        lines = self._transcript.take(last)
        if self._entry:
            self._entry.add(lines)
            if self._entry.is_due and not last:
                self._entry.write(self.meter.read())
        if self._recorder:
            await self._recorder.flush(lines, last, discard=self._is_deleted)

    async def close(self, ending: Ending) -> None:
        """Once its actions have finished."""
        self.meter.report()
        lines = self._transcript.take(last=True)
        if self._recorder and not self._is_deleted:
            await self._recorder.close(lines, self.meter.read())
        if self._entry and self._is_open:
            self._entry.add(lines)
            self._entry.end(self.meter.read(), ending)

    async def extract(self, language: str) -> None:
        """After `close`."""
        if self._entry and self._is_open:
            await self._entry.extract(language, self._transcript.masked)
