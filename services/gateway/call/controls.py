"""What the application can do to a call. A control that is refused changes nothing."""

import asyncio
from collections.abc import Coroutine
from dataclasses import replace

from antiphon.audio.pcm import AudioFormat
from antiphon.core.errors import AntiphonError, InvalidInputError, LimitError
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.asr_pb2 import RecognizeConfig, RecognizeRequest
from antiphon.v1.common_pb2 import ListenOptions
from antiphon.v1.pronunciation_pb2 import Teach
from antiphon.v1.tools_pb2 import ToolCall

from ..clients.synthesis import Synthesizer, with_engine
from ..faults import fault_of
from ..options import bounded_text, updated
from ..parts import Parts
from ..reply.clip import Clip
from ..reply.ledger import Job
from .names import CallNames
from .steps import STEPS, Steps
from .user_words import StepwiseTurns

CONTROLS = frozenset(
    {
        "update",
        "announce",
        "interrupt",
        "hang_up",
        "add_items",
        "delete_items",
        "get_history",
        "get_usage",
        "run_tool",
        "learn_name",
        *STEPS,
    }
)
_MAX_WAITING_AUDIO_BYTES = 16 << 20
_MAX_RUNNING_TOOLS = 32


def refusal(error: AntiphonError, request_id: int | None) -> pb.ConverseResponse:
    return pb.ConverseResponse(request_id=request_id, fault=fault_of(error))


class Controls:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._turns = parts.turns
        self._running: set[asyncio.Task[None]] = set()  # each waits for a tool or a lesson
        self._names = CallNames(parts)
        turns = parts.turns
        self._steps = Steps(parts, turns) if isinstance(turns, StepwiseTurns) else None

    async def handle(self, request: pb.ConverseRequest) -> None:
        request_id = request.request_id if request.HasField("request_id") else None
        try:
            if request.HasField("run_tool"):
                self._run_tool(request.run_tool, request_id)
            elif request.HasField("learn_name"):
                self._start(self._learn(self._names.begin(request.learn_name), request_id))
            else:
                self.acknowledge(request_id, await self._apply(request))
        except AntiphonError as error:
            self._parts.events.post(refusal(error, request_id))

    def acknowledge(self, request_id: int | None, done: pb.Done) -> None:
        self._parts.last_request_id = max(self._parts.last_request_id, request_id or 0)
        self._parts.events.post(pb.ConverseResponse(request_id=request_id, done=done))

    def close(self) -> None:
        for task in self._running:
            task.cancel()
        if self._steps:
            self._steps.close()

    async def _apply(self, request: pb.ConverseRequest) -> pb.Done:
        match kind := request.WhichOneof("kind"):
            case "update":
                await self._update(request.update)
            case "announce":
                await self._announce(request.announce)
            case "interrupt" if self._steps and request.interrupt.turn_id:
                self._steps.stop(request.interrupt.turn_id)
            case "interrupt":
                self._turns.interrupt()
            case "hang_up":
                self._hang_up(request.hang_up)
            case "add_items":
                self._turns.history.add(list(request.add_items.items), request.add_items.before_id)
                self._turns.reconsider()
                return pb.Done(items=request.add_items.items)
            case "delete_items":
                self._turns.history.delete(request.delete_items.ids)
                self._turns.reconsider()
            case "get_history":
                return pb.Done(items=self._parts.history())
            case "get_usage":
                return pb.Done(usage=self._parts.meter.read())
            case _ if self._steps:
                await self._steps.take(request)
            case _:
                raise InvalidInputError(f"{kind} needs config.stepwise")
        return pb.Done()

    async def _update(self, update: pb.Update) -> None:
        parts = self._parts
        old = parts.config
        new = updated(old, update)
        new_tools = new.tools != old.tools or new.can_hang_up != old.can_hang_up
        catalog = await parts.tooling.check(new) if new_tools else None
        synthesizer = await self._voice(new) if new.speech != old.speech else None
        if parts.hearing and new.listen != old.listen:
            await self._check_listening(new.listen)
        choice = new.stepwise.style.tool_choice
        if self._steps and choice != old.stepwise.style.tool_choice:
            await self._steps.check_choice(choice, new.tools)

        parts.catch_up()
        parts.config = new
        if new_tools:
            parts.offer_tools(catalog)
        if synthesizer:
            taught = parts.line.synthesizer.pronunciations
            parts.line.synthesizer = replace(synthesizer, pronunciations=taught)
        parts.follow_config()
        if parts.hearing and new.listen != old.listen:
            parts.hearing.asr.set_options(new.listen)
        self._turns.reconsider()
        if synthesizer and parts.agent.reply:
            parts.agent.reply.wake()

    async def _exact_output(self) -> AudioFormat:
        """A client may have set its speaker up for the first voice, so the call keeps that rate."""
        line = self._parts.line
        output = await line.synthesizer.exact_output(line.context)
        line.synthesizer = replace(line.synthesizer, output=output)
        return output

    async def _voice(self, config: pb.ConverseConfig) -> Synthesizer:
        voices = self._parts.settings.voice
        options = with_engine(config.speech, voices)
        output = await self._exact_output()
        synthesizer = Synthesizer(self._parts.stages, options, output, voices=voices)
        await synthesizer.check(self._parts.line.context)
        return synthesizer

    async def _check_listening(self, options: ListenOptions) -> None:
        """On a stream of its own, which a mistake can end."""
        config = RecognizeConfig(context=self._parts.line.context, options=options)
        await self._parts.stages.call("asr", RecognizeRequest(config=config)).try_config()

    async def _announce(self, wanted: pb.Announcement) -> None:
        text = bounded_text("announce.text", wanted.text).strip()
        if not (text or wanted.audio):
            raise InvalidInputError("announce has neither text nor audio")
        clip = None
        if wanted.audio:
            source = AudioFormat.from_proto(wanted.format)
            clip = Clip(wanted.audio, source, await self._exact_output())
            self._parts.catch_up()
        reply = self._parts.agent.reply if self._turns.active else None
        asides = [aside for _, aside in reply.asides] if reply else []
        self._turns.require_room(len(asides))
        waiting = [turn.clip for turn in self._turns.waiting] + asides
        if sum(len(c.data) for c in (*waiting, clip) if c) > _MAX_WAITING_AUDIO_BYTES:
            raise LimitError(
                f"over {_MAX_WAITING_AUDIO_BYTES >> 20} MB of audio is waiting to play"
            )
        if wanted.at_once and reply and reply.takes_asides and reply.turn.script is None:
            reply.asides.append((text, clip))
            reply.wake()
            if wanted.uninterruptible:
                self._turns.protect()
        else:
            self._turns.say(text, clip, not wanted.uninterruptible, first=wanted.at_once)

    def _hang_up(self, wanted: pb.HangUp) -> None:
        goodbye = bounded_text("hang_up.goodbye", wanted.goodbye).strip()
        if goodbye and not wanted.now:
            self._turns.require_room()
        self._turns.hang_up("application")
        if wanted.now:
            self._turns.interrupt()
        if goodbye:
            self._turns.say(goodbye, interruptible=False)

    def _run_tool(self, asked: ToolCall, request_id: int | None) -> None:
        kit = self._parts.agent.kit
        if not kit or asked.tool not in (kit.predictions.tools or {}):
            raise InvalidInputError(f"there is no tool {asked.tool[:80]!r}")
        if len(self._running) >= _MAX_RUNNING_TOOLS:
            raise LimitError(f"{_MAX_RUNNING_TOOLS} tools are running already")
        arguments = bounded_text("run_tool.arguments", asked.arguments)
        call = ToolCall(tool=asked.tool, topic=asked.tool, arguments=arguments or "{}")
        acts = kit.acts(call)
        job = None if acts else kit.ledger.find(call, reworded=True)
        job = job or kit.ledger.start(call, acts, early=False)
        job.turn_over = True  # the application is waiting, whatever becomes of the turn
        if acts:
            self._record(job)
        if kit.ends_call(call):
            self._turns.hang_up("agent")
        self._start(self._answer_with(job, request_id))

    def _start(self, work: Coroutine[None, None, None]) -> None:
        task = self._parts.line.tasks.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    async def _learn(self, teach: Teach, request_id: int | None) -> None:
        try:
            self.acknowledge(request_id, pb.Done(pronunciation=await self._names.learn(teach)))
        except AntiphonError as error:
            self._parts.events.post(refusal(error, request_id))

    def _record(self, job: Job) -> None:
        if turn := self._turns.active:
            turn.acted |= job.acts
            turn.own_calls.add(job.event.id)
            turn.record(job.use)
        else:
            self._turns.history.add_call(job.use)

    async def _answer_with(self, job: Job, request_id: int | None) -> None:
        asked_at = self._parts.line.clock()
        await job.done.wait()
        self._parts.catch_up()
        if not job.acts:
            self._parts.tooling.ledger.used(job, asked_at, max(0, job.done_at - asked_at))
            self._record(job)
        self._parts.events.post(
            pb.ConverseResponse(request_id=request_id, done=pb.Done(tool=job.use))
        )
