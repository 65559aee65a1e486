"""What the application can do to a call. A control that is refused changes nothing.

Each has two halves. The first may wait, and changes nothing. It returns the second, a `Change`,
which the call runs when it takes it from its inbox.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from antiphon.audio.pcm import AudioFormat
from antiphon.core.errors import InvalidInputError, LimitError
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.tools_pb2 import ToolCall

from ..faults import request_id_of
from ..options import bounded_text
from ..reply.clip import Clip
from ..reply.ledger import Job, Ledger
from ..reply.toolkit import Toolkit
from ..reply.voice import Voice
from ..scope import Scope
from ..storage.keeper import Keeper
from .turn_taking import TurnTaking

Change = Callable[[], pb.Done | None]  # None if there is no answer, or it comes later
Prepare = Callable[[pb.ConverseRequest], Awaitable[Change]]

# gateway.proto's: each gets an answer, and may follow `end`.
CONTROLS = frozenset(
    "update announce interrupt hang_up add_items delete_items get_history get_usage run_tool "
    "pause_keeping learn_name respond commit_input clear_input truncate".split()
)
_MAX_WAITING_AUDIO_BYTES = 16 << 20
_MAX_RUNNING_TOOLS = 32


@dataclass(frozen=True)
class Control:
    request_id: int | None
    change: Change


def at_once(change: Callable[[pb.ConverseRequest], pb.Done | None]) -> Prepare:
    """For a control with no first half."""

    async def prepare(request: pb.ConverseRequest) -> Change:
        return partial(change, request)

    return prepare


class Controls:
    def __init__(
        self,
        scope: Scope,
        turns: TurnTaking,
        voice: Voice,
        toolkit: Toolkit,
        ledger: Ledger,
        keeper: Keeper,
        is_stepwise: bool,
    ) -> None:
        self._scope = scope
        self._turns = turns
        self._voice = voice
        self._toolkit = toolkit
        self._ledger = ledger
        self._keeper = keeper
        self._is_stepwise = is_stepwise
        self._running_tools = 0
        self.by_name: dict[str, Prepare] = {
            "text": at_once(self._words),
            "say": at_once(self._words),
            "announce": self._announce,
            "interrupt": at_once(self._interrupt),
            "hang_up": at_once(self._hang_up),
            "add_items": at_once(self._add_items),
            "delete_items": at_once(self._delete_items),
            "get_history": at_once(lambda _: pb.Done(items=turns.heard_history())),
            "get_usage": at_once(lambda _: pb.Done(usage=keeper.meter.read())),
            "run_tool": at_once(self._run_tool),
            "pause_keeping": at_once(self._pause_keeping),
        }

    def _words(self, request: pb.ConverseRequest) -> pb.Done | None:
        kind = "text" if request.HasField("text") else "say"
        text = bounded_text(kind, getattr(request, kind))
        if not text.strip():
            raise InvalidInputError(f"{kind} is empty")
        self._turns.require_room()
        if kind == "say":
            self._turns.say(text)
        else:
            self._keeper.typed(text)
            if not self._turns.hung_up_by:
                self._turns.typed(text)
        return pb.Done() if request.HasField("request_id") else None

    async def _announce(self, request: pb.ConverseRequest) -> Change:
        wanted = request.announce
        text = bounded_text("announce.text", wanted.text).strip()
        if not (text or wanted.audio):
            raise InvalidInputError("announce has neither text nor audio")
        clip = None
        if wanted.audio:
            source = AudioFormat.from_proto(wanted.format)
            clip = Clip(wanted.audio, source, await self._voice.exact_output())
        return partial(self._say, wanted, text, clip)

    def _say(self, wanted: pb.Announcement, text: str, clip: Clip | None) -> pb.Done:
        reply = self._turns.active
        asides = [aside for _, aside in reply.asides] if reply else []
        self._turns.require_room(len(asides))
        clips = [*(turn.clip for turn in self._turns.waiting), *asides, clip]
        if sum(len(each.data) for each in clips if each) > _MAX_WAITING_AUDIO_BYTES:
            megabytes = _MAX_WAITING_AUDIO_BYTES >> 20
            raise LimitError(f"over {megabytes} MB of audio is waiting to play")
        if not (wanted.at_once and reply and reply.add_aside(text, clip)):
            self._turns.say(text, clip, not wanted.uninterruptible, first=wanted.at_once)
        elif wanted.uninterruptible:
            self._turns.protect()
        return pb.Done()

    def _interrupt(self, _: pb.ConverseRequest) -> pb.Done:
        self._turns.interrupt()
        return pb.Done()

    def _hang_up(self, request: pb.ConverseRequest) -> pb.Done:
        goodbye = bounded_text("hang_up.goodbye", request.hang_up.goodbye).strip()
        if goodbye and not request.hang_up.now:
            self._turns.require_room()
        self._turns.hang_up("application")
        if request.hang_up.now:
            self._turns.interrupt()
        if goodbye:
            self._turns.say(goodbye, interruptible=False)
        return pb.Done()

    def _add_items(self, request: pb.ConverseRequest) -> pb.Done:
        self._turns.history.add(list(request.add_items.items), request.add_items.before_id)
        for item in request.add_items.items:
            if self._is_stepwise and item.role == "user":  # which is how its user types
                self._keeper.typed(item.content)
        self._turns.reconsider()
        return pb.Done(items=request.add_items.items)

    def _delete_items(self, request: pb.ConverseRequest) -> pb.Done:
        self._turns.history.delete(request.delete_items.ids)
        self._turns.reconsider()
        return pb.Done()

    def _pause_keeping(self, request: pb.ConverseRequest) -> pb.Done:
        self._keeper.set_paused(request.pause_keeping)
        return pb.Done()

    def _run_tool(self, request: pb.ConverseRequest) -> None:
        asked = request.run_tool
        if asked.tool not in (self._toolkit.catalog or {}):
            raise InvalidInputError(f"there is no tool {asked.tool[:80]!r}")
        if self._running_tools >= _MAX_RUNNING_TOOLS:
            raise LimitError(f"{_MAX_RUNNING_TOOLS} tools are running already")
        arguments = bounded_text("run_tool.arguments", asked.arguments)
        call = ToolCall(tool=asked.tool, topic=asked.tool, arguments=arguments or "{}")
        acts = self._toolkit.acts(call)
        job = None if acts else self._ledger.find(call, reworded=True)
        job = job or self._ledger.start(call, acts, early=False)
        job.turn_over = True  # the application is waiting, whatever becomes of the turn
        if acts:
            self._record(job)
        if self._toolkit.ends_call(call):
            self._turns.hang_up("agent")
        self._running_tools += 1
        self._scope.start(self._wait_for(job, request_id_of(request)))

    async def _wait_for(self, job: Job, request_id: int | None) -> None:
        asked_at = self._scope.clock()
        await job.done.wait()
        self._scope.inbox.post(Control(request_id, partial(self._tool_ran, job, asked_at)))

    def _tool_ran(self, job: Job, asked_at: float) -> pb.Done:
        self._running_tools -= 1
        if not job.acts:
            self._ledger.used(job, asked_at, max(0, job.done_at - asked_at))
            self._record(job)
        return pb.Done(tool=job.use)

    def _record(self, job: Job) -> None:
        if reply := self._turns.active:
            reply.turn.acted |= job.acts
            reply.turn.own_calls.add(job.event.id)
            reply.turn.record(job.use)
        else:
            self._turns.history.add_call(job.use)
