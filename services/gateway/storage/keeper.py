"""Keeps what outlasts one stream of a call: its saved state, its recording and its usage."""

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
from .meter import Meter
from .recorder import Recorder
from .recordings import Recordings

_TICK_SECONDS = 0.4  # a gateway that is killed loses little more of the reply that was being heard
_FIRST_AUDIO_SECONDS = 0.02  # a turn's first audio goes out before the turn is saved


@dataclass(frozen=True)
class Outcomes:
    """Of actions that were running on the gateway that had this call before."""

    uses: Sequence[ToolUse]


class TakenOver:
    """Another stream has resumed the call."""


class Keeper:
    def __init__(
        self, scope: Scope, checkpoints: Checkpoints | None, recordings: Recordings | None
    ) -> None:
        """The call resumes only if there are `checkpoints`, and is recorded in `recordings`."""
        self.meter = Meter(scope.context.tenant, scope.clock)
        self.resume_token = checkpoints.token if checkpoints else ""
        self.saves = False  # until it is open, saving would overwrite what the call resumes from
        self._scope = scope
        self._checkpoints = checkpoints
        self._recordings = recordings
        self._recorder: Recorder | None = None
        self._finished_actions: list[ToolUse] = []  # until they are saved
        self._user_spoke = asyncio.Event()

    def open(self, encoding: Encoding) -> None:
        """`encoding` is that of the agent's audio."""
        context = self._scope.context
        if self._recordings:
            part = self._recordings.new_part(context.tenant, context.session_id)
            self._recorder = Recorder(part, encoding, self._scope.clock)
        self.saves = self._checkpoints is not None

    async def close(self) -> None:
        self.meter.report()
        if self._recorder:
            await self._recorder.close(self.meter.read())

    def heard(self, samples: Samples) -> None:
        if self._recorder:
            self._recorder.caller(samples)

    def typed(self, text: str) -> None:
        if self._recorder:
            self._recorder.typed(text)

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
        if self._recorder:
            self._recorder.see(event)

    async def next_tick(self) -> bool:
        """Waits until it is time to save and record again. False if nothing is kept."""
        if not (self._checkpoints or self._recorder):
            return False
        await wait_at_most(self._user_spoke, _TICK_SECONDS)
        await asyncio.sleep(_FIRST_AUDIO_SECONDS)
        self._user_spoke.clear()
        return True

    async def outcomes(self, call_ids: Sequence[str]) -> Outcomes:
        found = await self._checkpoints.outcomes() if self._checkpoints and call_ids else []
        return Outcomes([use for use in found if use.id in call_ids])

    async def save(self, call: SavedCall, last: bool) -> None:
        assert self._checkpoints
        call.version = FORMAT_VERSION
        call.session_id = self._scope.context.session_id
        call.usage.CopyFrom(self.meter.read())
        await self._checkpoints.save(call, self._finished_actions, last)
        if self._checkpoints.taken_over:
            self._scope.inbox.post(TakenOver())

    async def write_recording(self, last: bool = False) -> None:
        if self._recorder:
            await self._recorder.flush(last)
