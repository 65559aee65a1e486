"""A call's events on their way to the client: each is counted, recorded and, if need be, saved."""

import asyncio
import logging

from antiphon.net.rpc import Outbox
from antiphon.v1.gateway_pb2 import ConverseResponse, ToolEvent

from ..clock import wait_at_most
from ..parts import Parts
from ..saving import snapshot
from .checkpoints import Checkpoints
from .recorder import Recorder

_TICK_SECONDS = 0.4  # a gateway that is killed loses little more of the reply that was being heard
_FIRST_AUDIO_SECONDS = 0.02  # a turn's first audio goes out before the turn is saved

log = logging.getLogger(__name__)


def _is_a_promise(event: ConverseResponse) -> bool:
    """The client may count on what it says, so that must outlast this process."""
    kind = event.WhichOneof("kind")
    return kind in ("ready", "done", "turn_ended") or (kind == "tool" and not event.tool.early)


class Delivery:
    def __init__(
        self, parts: Parts, responses: Outbox[ConverseResponse], checkpoints: Checkpoints | None
    ) -> None:
        self.recorder: Recorder | None = None
        self.opened = False  # until then, saving would overwrite what the call was resumed from
        self._parts = parts
        self._responses = responses
        self._checkpoints = checkpoints
        self._waiting: ConverseResponse | None = None  # for a save
        self._user_spoke = asyncio.Event()

    async def run(self) -> None:
        """Runs until cancelled."""
        async for event in self._parts.events:
            self._waiting = event
            await self._responses.room()
            if self._checkpoints and _is_a_promise(event) and not self._checkpoints.failing:
                await self.save()
            self._waiting = None
            self._send(event)

    def flush(self) -> None:
        """Sends what is left, at once."""
        waiting, self._waiting = self._waiting, None
        for event in filter(None, [waiting, *self._parts.events.take_all()]):
            self._send(event)

    async def keep(self) -> None:
        """Runs until cancelled."""
        while self._checkpoints or self.recorder:
            await wait_at_most(self._user_spoke, _TICK_SECONDS)
            await asyncio.sleep(_FIRST_AUDIO_SECONDS)
            self._user_spoke.clear()
            await self.learn_outcomes()
            await self.save()
            if self.recorder:
                await self.recorder.flush()

    async def learn_outcomes(self) -> None:
        """Of actions that another gateway was running when this one took the call over."""
        running = {job.event.id for job in self._parts.tooling.ledger.running_actions}
        pending = (use for use in self._parts.turns.history.unsettled() if use.result.pending)
        if self._checkpoints and any(use.id not in running for use in pending):
            for use in await self._checkpoints.outcomes():
                self._parts.turns.action_finished(use)

    async def wind_up(self, saved: asyncio.Event) -> None:
        """Once the stream is over. `saved` is set as soon as the call can be resumed."""
        try:
            if self.recorder:
                await self.recorder.flush(last=True)
            await self.save(last=True)
        finally:
            saved.set()
        for job in self._parts.tooling.ledger.running_actions:
            await job.done.wait()
            outcome = "failed" if job.event.result.error else "finished"
            session = self._parts.line.context.session_id
            log.info("%s: %s %s after the call", session, job.event.call.tool, outcome)
            await self.save()
        self.flush()
        self._parts.meter.report()
        if self.recorder:
            await self.recorder.close(self._parts.meter.read())

    async def save(self, last: bool = False) -> None:
        self._parts.catch_up()
        if not (self._checkpoints and self.opened):
            return
        await self._checkpoints.save(snapshot(self._parts), self._parts.finished_actions, last)
        if self._checkpoints.taken_over:
            self._parts.notices.news.set()

    def _send(self, event: ConverseResponse) -> None:
        meter = self._parts.meter
        match event.WhichOneof("kind"):
            case "audio":
                samples = len(event.audio.data) / self._parts.line.synthesizer.output.frame_bytes
                meter.usage.spoken_seconds += samples / event.audio.sample_rate
            case "tool":
                meter.usage.tool_calls += event.tool.state == ToolEvent.STATE_STARTED
            case "transcript" if event.transcript.final:
                self._user_spoke.set()
            case "turn_ended" if event.turn_ended.HasField("usage"):
                self._responses.post(event)  # text outside the conversation is not recorded
                return
            case "turn_ended":
                event.turn_ended.usage.CopyFrom(meter.read())
        if self.recorder:
            self.recorder.see(event)
        self._responses.post(event)
