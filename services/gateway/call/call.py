"""One call, whatever the edge: requests go down to its parts, and their events come up."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import Any

from antiphon.core.errors import AntiphonError, InvalidInputError
from antiphon.core.settings import Settings
from antiphon.net.rpc import Outbox, together
from antiphon.recognition.expectation import Expect
from antiphon.runtime.streams import Requests
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.common_pb2 import StreamContext
from antiphon.v1.gateway_pb2 import ConverseConfig, ConverseRequest, ConverseResponse

from ..admission import GRANT
from ..clients.stages import StageCalls
from ..clock import Clock, wait_at_most
from ..options import bounded_text
from ..parts import Parts
from ..reply.apology import Apology
from ..reply.fixed_lines import apology_in
from ..saving import go_on, restore
from ..storage.keeper import Delivery
from ..storage.keeping import Keeping
from ..storage.recorder import Recorder
from .controls import CONTROLS, Controls, refusal
from .idle import IdleTimer

_BACKLOG_TURNS = 8  # past this, audio sent faster than real time waits for the answers
_UNREAD_SECONDS = 30  # for which an idle event waits to learn that the last audio was silence
_NOT_KEPT = Keeping()


class Conversation:
    def __init__(
        self,
        stages: StageCalls,
        config: ConverseConfig,
        context: StreamContext,
        responses: Outbox[ConverseResponse],
        tasks: asyncio.TaskGroup,
        cushion: Callable[[], float],
        settings: Settings,
        clock: Clock = time.monotonic,
        keeping: Keeping = _NOT_KEPT,
        apology: Apology | None = None,
    ) -> None:
        if config.HasField("stepwise"):
            keeping = replace(keeping, checkpoints=None)
        apology = apology or Apology(apology_in(settings.gateway), None, settings.gateway)
        self.saved = asyncio.Event()  # for the last time, after `run`
        self._parts = Parts(stages, config, context, tasks, cushion, settings, clock, apology)
        self._turns = self._parts.turns
        self._controls = Controls(self._parts)
        self._delivery = Delivery(self._parts, responses, keeping.checkpoints)
        self._keeping = keeping
        self._clock = clock
        self._idle = IdleTimer()
        self._activity = pb.Activity()
        self._changed = self._parts.notices.news
        self._backlog_shorter = asyncio.Event()
        self._jobs: list[asyncio.Task[None]] = []
        self._client_finished = False
        self._given_up = False
        if keeping.resumed:
            restore(self._parts, keeping.resumed)

    async def run(self, requests: Requests[ConverseRequest], greeting: str) -> None:
        try:
            await self._open(bounded_text("greeting", greeting))
            self._start(self._delivery.run())
            self._start(self._delivery.keep())
            self._start(self._read(requests))
            reason = await self._steer()
            self._close()
            await self._delivery.save()
            self._delivery.flush()
            if reason:
                usage = self._parts.meter.read()
                self._post(
                    call_ended=pb.CallEnded(reason=reason, usage=usage, history=self._turns.history)
                )
        finally:
            self._close()
            self._delivery.flush()

    async def wind_up(self) -> None:
        """After `run`, however it ended: saves the call, and sees its actions through."""
        await self._delivery.wind_up(self.saved)

    def give_up(self) -> None:
        """Another stream is about to resume the call."""
        self._given_up = True
        self._changed.set()

    def _start(self, job: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self._parts.line.tasks.create_task(job)
        self._jobs.append(task)
        if self._turns.closed:  # by a reader whose own cancellation is still on its way
            task.cancel()
        return task

    def _post(self, **event: Any) -> None:
        self._parts.events.post(ConverseResponse(**event))

    def _close(self) -> None:
        for job in self._jobs:
            job.cancel()
        self._controls.close()
        if not self._turns.closed:
            self._parts.close()

    async def _open(self, greeting: str) -> None:
        parts = self._parts
        context = parts.line.context
        keeping = self._keeping
        parts.offer_tools(await parts.tooling.check(parts.config))
        await parts.line.synthesizer.check(context)
        await self._delivery.learn_outcomes()
        recorder = None
        if keeping.recordings:
            part = keeping.recordings.new_part(context.tenant, context.session_id)
            recorder = Recorder(part, parts.line.synthesizer.output.encoding, self._clock)
        self._delivery.recorder = recorder
        if parts.line.has_microphone:
            parts.listen(recorder.caller if recorder else None)
        ready = pb.Ready(session_id=context.session_id, history=self._turns.history)
        ready.resume_token = keeping.checkpoints.token if keeping.checkpoints else ""
        ready.last_request_id = parts.last_request_id
        self._post(ready=ready)
        self._delivery.opened = True
        if keeping.resumed:
            go_on(parts, keeping.resumed)
        elif greeting.strip():
            self._turns.say(greeting)
        self._turns.expect_user()

    async def _steer(self) -> str:
        """Until the call is over. Returns the reason, unless the client ended it."""
        parts = self._parts
        checkpoints = self._keeping.checkpoints
        while not (self._given_up or (checkpoints and checkpoints.taken_over)):
            self._changed.clear()
            parts.catch_up()
            self._backlog_shorter.set()
            settled = self._turns.idle and not parts.tooling.ledger.running_actions
            if settled and self._client_finished:
                return self._turns.hung_up_by
            if settled and self._turns.hung_up_by:
                if (wake_at := parts.line.quiet_at) <= self._clock():
                    return self._turns.hung_up_by
            else:
                wake_at = self._watch_silence()
            await wait_at_most(self._changed, wake_at - self._clock())
        return "resumed"

    def _watch_silence(self) -> float:
        """Returns when to look again."""
        now = self._clock()
        options = self._parts.config.idle
        away = self._activity.on_hold or self._activity.transferring
        if away or not self._turns.quiet or self._turns.hung_up_by or not options.after_s:
            self._idle.busy(bool(self._turns.active and self._turns.active.transcript))
            return math.inf
        self._idle.silent(now, self._parts.line.quiet_at)
        if now < (due_at := self._idle.due_at(options.after_s)):
            return due_at
        if (hearing := self._parts.hearing) and now < due_at + _UNREAD_SECONDS:
            if self._idle.due_position is None:
                self._idle.due_position = hearing.microphone.position
            if not hearing.has_read(self._idle.due_position):
                return due_at + _UNREAD_SECONDS
        self._idle.fire(now)
        self._post(idle=pb.Idle(count=self._idle.count))
        if self._idle.count == 1 and options.prompt.strip():
            self._turns.say(options.prompt)
        return now

    async def _read(self, requests: Requests[ConverseRequest]) -> None:
        await together(self._read_client(requests), self._read_asr())
        self._parts.agent.client_finished()
        self._client_finished = True
        self._changed.set()

    async def _read_client(self, requests: Requests[ConverseRequest]) -> None:
        hearing = self._parts.hearing
        with contextlib.ExitStack() as stack:
            if hearing:
                stack.callback(self._start(hearing.microphone.commit_on_stalls()).cancel)
            async for request in requests:
                await self._handle(request)
        self._start(self._read_after_end(requests))
        if hearing:
            await hearing.microphone.finish()

    async def _read_after_end(self, requests: Requests[ConverseRequest]) -> None:
        """Turns that are answered after `end` may still need the client's tools."""
        with contextlib.suppress(ConnectionError, InvalidInputError):
            async for request in requests:
                if request.WhichOneof("kind") in (*CONTROLS, "client_result"):
                    await self._handle(request)
        self._parts.tooling.ledger.client_left()

    async def _read_asr(self) -> None:
        if not (hearing := self._parts.hearing):
            return
        # A client's own answers queue behind its audio, so that cannot wait for them.
        may_wait = self._parts.config.no_barge_in and self._parts.chat
        async for heard in hearing.asr:
            await self._parts.events.room()
            while may_wait and len(self._turns.waiting) >= _BACKLOG_TURNS:
                self._backlog_shorter.clear()
                await self._backlog_shorter.wait()
            if self._turns.closed:
                return
            self._parts.catch_up()
            hearing.take(heard)
            self._changed.set()

    async def _handle(self, request: ConverseRequest) -> None:
        parts = self._parts
        hearing = parts.hearing
        if self._turns.closed:  # cancelling this reader takes a few steps of the loop
            return
        try:
            if grant := GRANT.get():
                grant.check(request)
        except AntiphonError as error:
            await self._refuse(request, error)
            return
        match kind := request.WhichOneof("kind"):
            case "audio" | "commit" if hearing is None:
                raise InvalidInputError("config.input must be set before audio is sent")
            case "audio" if hearing:
                await hearing.microphone.send(request.audio)
            case "commit" if hearing:
                await hearing.microphone.commit()
            case "played":
                if not math.isfinite(request.played.seconds):
                    raise InvalidInputError("played.seconds must be a finite number")
                parts.agent.played(request.played)
            case "expect" if hearing:
                await hearing.asr.room()
                parts.line.situations.expecting(Expect.from_proto(request.expect))
            case "activity":
                self._activity = request.activity
                self._idle.busy(user_has_turn=False)
                parts.tooling.ledger.set_transferring(request.activity.transferring)
                self._changed.set()
            case "received":
                parts.agent.received(request.received)
            case "reply" if parts.chat:
                raise InvalidInputError("reply needs config.client_llm")
            case "reply":
                parts.agent.client_wrote(request.reply)
            case "client_result":
                parts.client_answered(request.client_result)
            case _ if kind in ("text", "say", *CONTROLS):
                await parts.events.room()
                parts.catch_up()
                if kind in CONTROLS:
                    await self._controls.handle(request)
                else:
                    try:
                        self._take_words(request)
                    except AntiphonError as error:
                        await self._refuse(request, error)
                self._changed.set()

    async def _refuse(self, request: ConverseRequest, error: AntiphonError) -> None:
        request_id = request.request_id if request.HasField("request_id") else None
        await self._parts.events.send(refusal(error, request_id))

    def _take_words(self, request: ConverseRequest) -> None:
        kind = "text" if request.HasField("text") else "say"
        text = bounded_text(kind, getattr(request, kind))
        if not text.strip():
            raise InvalidInputError(f"{kind} is empty")
        self._turns.require_room()
        if kind == "say":
            self._turns.say(text)
        elif not self._turns.hung_up_by:
            self._turns.typed(text)
        if kind == "text" and self._delivery.recorder:
            self._delivery.recorder.typed(text)
        if request.HasField("request_id"):
            self._controls.acknowledge(request.request_id, pb.Done())
