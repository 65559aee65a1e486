"""One call, whatever the edge. It is the only thing that changes the call's state.

Client requests, what the asr service hears and finished work all arrive in one inbox, and `_take`
acts on each without waiting. Whatever is slow is a task that posts its result there. Events for
the client leave by one outbox.
"""

import asyncio
import logging
import math

from antiphon.audio.pcm import AudioFormat
from antiphon.core.errors import AntiphonError, InvalidInputError
from antiphon.net.rpc import Outbox
from antiphon.recognition.expectation import Expect
from antiphon.runtime.streams import Requests
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.asr_pb2 import RecognizeResponse
from antiphon.v1.common_pb2 import Transcript
from antiphon.v1.saved_call_pb2 import SavedCall
from antiphon.v1.tools_pb2 import ClientResult, ToolResult

from ..admission import GRANT, Seats
from ..clients.asr import AsrLost, AsrStream, InputEnded, SpeechUnheard
from ..clients.llm import LlmStream
from ..clients.predictor import Guessed, Planned
from ..faults import request_id_of
from ..input.echo import EchoSuppressor
from ..input.input import Input
from ..input.microphone import Microphone
from ..input.situation import Situations
from ..input.utterances import Utterances
from ..reply.apology import Apology
from ..reply.fixed_lines import not_heard_in
from ..reply.ledger import Ledger, ToolFinished, bounded_result
from ..reply.output import Output
from ..reply.replies import Replies
from ..reply.reply import ReplyPlayed
from ..reply.toolkit import Toolkit
from ..reply.voice import Voice
from ..scope import Scope, TaskFailed
from ..storage.entry import Ending
from ..storage.keeper import Keeper, Outcomes, TakenOver
from .configuration import Configuration
from .controls import CONTROLS, Control, Controls
from .idle import IdleTimer
from .names import Names
from .overlaps import Overlap
from .pickup import Pickup
from .policy import Policy
from .steps import Steps
from .turn_taking import TurnTaking
from .user_words import JoinedTurns, StepwiseItems

_BACKLOG_TURNS = 8  # past this, audio sent faster than real time waits for the answers
_UNSAVED_IDS = 100  # skipped on resuming: a gateway that was killed has used some since it saved
_OUTCOME_UNKNOWN = ToolResult(
    text="The line dropped while it ran, so it may have been done. Check before doing it again.",
    pending=True,
)

log = logging.getLogger(__name__)


class _ClientLeft:
    """It can no longer answer a tool's call."""


class Call:
    def __init__(
        self,
        scope: Scope,
        config: pb.ConverseConfig,
        keeper: Keeper,
        seats: Seats,
        apology: Apology,
    ) -> None:
        self.saved = asyncio.Event()  # for the last time, after `run`
        self._scope = scope
        self._keeper = keeper
        self._last_request_id = 0
        self._input_ended = False
        self._taken_over = False

        echo = EchoSuppressor()
        has_input = config.HasField("input")
        audio_format = AudioFormat.from_proto(config.input) if has_input else AudioFormat()
        microphone = Microphone(audio_format, scope.clock)
        self._asr = AsrStream(scope, config.listen)
        self._input = Input(scope, config, microphone, echo, self._asr)
        self._utterances = Utterances(scope.context, scope.clock)
        self._situations = Situations(self._asr)

        llm = None if config.client_llm else LlmStream(scope, keeper.meter.usage)
        voice = self._voice = Voice(scope, config, apology)
        self._output = Output(scope, config, echo, self._situations, seats)
        self._ledger = Ledger(scope, config.caller, microphone)
        toolkit = self._toolkit = Toolkit(scope, self._ledger)
        self._replies = Replies(
            scope, llm, toolkit, self._ledger, voice, self._output, self._utterances
        )

        items = StepwiseItems(scope) if config.HasField("stepwise") else None
        turns = self._turns = TurnTaking(self._replies, items or JoinedTurns(), Policy.of(config))
        self._idle = IdleTimer(scope, turns, self._input, self._output)
        self._pickup = Pickup(scope, config, turns, self._input, self._utterances, keeper.meter)
        self._setup = Configuration(scope, config, turns, self._input, voice, toolkit, llm)
        self._steps = items and Steps(
            scope, self._setup, turns, items, self._input, self._utterances, keeper.meter
        )
        self._controls = {
            "update": self._setup.update,
            "learn_name": Names(scope, self._input, voice).learn,
            **Controls(scope, turns, voice, toolkit, self._ledger, keeper, bool(items)).by_name,
            **(self._steps.by_name if self._steps else {}),
        }

    async def run(
        self,
        requests: Requests[pb.ConverseRequest],
        responses: Outbox[pb.ConverseResponse],
        resumed: SavedCall | None,
    ) -> str:
        """Returns why the server ended it, as in CallEnded, or nothing if the client did."""
        scope = self._scope
        try:
            await self._open(resumed)
            scope.start(self._read(requests))
            scope.start(self._deliver(responses))
            scope.start(self._keep())
            while (reason := self._why_over()) is None:
                self._take(await scope.inbox.take(self._next_look() - scope.clock()))
                self._asr.hold_back(self._has_backlog())
            self._close()
            await self._save()
            if reason:
                self._flush(responses)  # so that the usage counts all that was sent
                usage = self._keeper.meter.read()
                ended = pb.CallEnded(reason=reason, usage=usage, history=self._turns.history)
                scope.tell(call_ended=ended)
            return reason
        finally:
            self._close()
            self._flush(responses)
            await scope.wait_closed()

    @property
    def config(self) -> pb.ConverseConfig:
        return self._setup.config

    def give_up(self) -> None:
        """Another stream is about to resume the call."""
        self._scope.inbox.post(TakenOver())

    async def wind_up(self, ending: Ending) -> None:
        """After `run`, however it ended: saves the call, and sees its actions through."""
        try:
            await self._keeper.write(last=True)
            await self._save(last=True)
        finally:
            self.saved.set()
        while self._ledger.running_actions:
            if isinstance(event := await self._scope.inbox.take(), ToolFinished):
                self._take(event)
                outcome = "failed" if event.result.error else "finished"
                session, tool = self._scope.context.session_id, event.job.event.call.tool
                log.info("%s: %s %s after the call", session, tool, outcome)
                await self._save()
        self._flush(Outbox())
        await self._keeper.close(ending)

    async def extract(self) -> None:
        """After `wind_up`: the fields that its agent's file asks for."""
        await self._keeper.extract(self._voice.language)

    async def _open(self, resumed: SavedCall | None) -> None:
        if resumed:
            self._restore(resumed)
        await self._setup.open()
        self._take(await self._keeper.outcomes(self._actions_elsewhere()))
        self._keeper.open(self._voice.output.encoding, bool(resumed and resumed.keeping_paused))
        eager = self._toolkit.is_on and self._scope.settings.speculation.enabled
        self._input.open(self._voice.language if self._voice.detects else "", eager)
        ready = pb.Ready(session_id=self._scope.context.session_id, history=self._turns.history)
        ready.resume_token = self._keeper.resume_token
        ready.last_request_id = self._last_request_id
        self._scope.tell(ready=ready)
        if resumed:
            self._turns.go_on(resumed)
        else:
            self._pickup.greet(self._setup.greeting)
        self._turns.expect_user()

    def _why_over(self) -> str | None:
        """None while it goes on, and empty if the client has ended it."""
        if self._taken_over:
            return "resumed"
        if not self._turns.idle or self._ledger.running_actions or self._pickup.owes_greeting:
            return None
        has_played = self._output.quiet_at <= self._scope.clock()
        if self._input_ended or (self._turns.hung_up_by and has_played):
            return self._turns.hung_up_by
        return None

    def _next_look(self) -> float:
        """When time alone could change something."""
        look_at = self._pickup.watch()
        if not (self._turns.hung_up_by or self._pickup.has_machine):
            return min(look_at, self._idle.watch(self._setup.config.idle))
        quiet_at = self._output.quiet_at
        return min(look_at, quiet_at if quiet_at > self._scope.clock() else math.inf)

    def _has_backlog(self) -> bool:
        """A client's own answers queue behind its audio, so that cannot wait for them."""
        config = self._setup.config
        may_wait = config.no_barge_in and not config.client_llm
        return may_wait and len(self._turns.waiting) >= _BACKLOG_TURNS

    def _close(self) -> None:
        """Only the server's running actions go on."""
        if self._scope.is_closed:
            return
        self._scope.close()
        self._replies.client_finished()
        self._turns.start_no_more()
        for event in self._scope.inbox.take_all():
            if isinstance(event, ReplyPlayed | ToolFinished):
                self._take(event)
        self._turns.line_lost()
        if self._steps:
            self._steps.close()
        self._utterances.end()
        self._ledger.close()
        self._asr.close()
        self._keeper.meter.stop()

    # In: the client's requests.

    async def _read(self, requests: Requests[pb.ConverseRequest]) -> None:
        async for request in requests:
            await self._pass_on(request)
        self._scope.start(self._input.finish())
        try:  # turns that are answered after `end` may still need the client's tools
            async for request in requests:
                if request.WhichOneof("kind") in (*CONTROLS, "client_result", "phone"):
                    await self._pass_on(request)
        except (ConnectionError, InvalidInputError):
            pass
        self._scope.inbox.post(_ClientLeft())

    async def _pass_on(self, request: pb.ConverseRequest) -> None:
        """Returns once it has been acted on, so that requests take effect in order."""
        kind = request.WhichOneof("kind") or ""
        if kind == "audio":
            samples = self._input.decode(request.audio)
            self._keeper.heard(samples)
            self._pickup.listen(samples)
            await self._input.send(samples)
        elif kind == "commit":
            await self._input.commit()
        else:
            try:
                event = await self._prepared(kind, request)
            except AntiphonError as error:
                await self._scope.outbox.room()
                self._scope.tell_fault(error, request_id_of(request))
            else:
                await self._scope.inbox.send(event)

    async def _prepared(self, kind: str, request: pb.ConverseRequest) -> object:
        if grant := GRANT.get():
            grant.check(request)
        if prepare := self._controls.get(kind):
            await self._scope.outbox.room()
            return Control(request_id_of(request), await prepare(request))
        if kind in CONTROLS:
            raise InvalidInputError(f"{kind} needs config.stepwise")
        if kind == "phone":  # a phone line takes these before they come here
            raise InvalidInputError("this is not a phone call")
        if kind == "expect":
            await self._asr.room()
        return request

    # The inbox.

    def _take(self, event: object) -> None:
        match event:
            case RecognizeResponse():
                if event.sustained:
                    self._turns.speech_sustained()
                is_news = self._input.note(event)
                if self._pickup.passes(event) and is_news and not self._turns.hung_up_by:
                    self._hear(event)
            case pb.ConverseRequest():
                self._take_report(event)
            case Control():
                self._apply(event)
            case ReplyPlayed(reply):
                self._turns.reply_played(reply)
            case Guessed(call):
                self._replies.guessed(call)
            case Planned(parts):
                self._replies.planned(parts)
            case ToolFinished(job, result):
                if self._ledger.finish(job, result) and job.acts:
                    self._turns.action_finished(job.use)
                    self._keeper.action_finished(job.use)
                self._replies.read_ahead()
            case Outcomes(uses):
                for use in uses:
                    self._turns.action_finished(use)
            case AsrLost(error):
                self._input.lost(error)
                self._pickup.speech_lost()
                self._turns.speech_lost()
                self._utterances.end(self._turns.waiting_speech)
            case SpeechUnheard():
                limits = self._scope.settings.gateway
                self._turns.say_once(not_heard_in(limits, self._voice.language))
            case InputEnded():
                self._input_ended = True
                self._pickup.stand_down()
                self._replies.client_finished()
            case _ClientLeft():
                self._ledger.client_left()
            case TakenOver():
                self._taken_over = True
            case TaskFailed(error):
                raise error

    def _apply(self, control: Control) -> None:
        try:
            done = control.change()
        except AntiphonError as error:
            self._scope.tell_fault(error, control.request_id)
            return
        if done is not None:
            self._last_request_id = max(self._last_request_id, control.request_id or 0)
            self._scope.tell(request_id=control.request_id, done=done)

    def _take_report(self, request: pb.ConverseRequest) -> None:
        """These get no answer, and a wrong one ends the call."""
        reply = self._replies.current
        match request.WhichOneof("kind"):
            case "played":
                if not math.isfinite(request.played.seconds):
                    raise InvalidInputError("played.seconds must be a finite number")
                self._output.client_reports = True
                if reply and reply.turn.id == request.played.turn_id:
                    reply.played(request.played.seconds)
            case "received" if reply and reply.turn.id == request.received:
                reply.received()
            case "expect":
                self._situations.expecting(Expect.from_proto(request.expect))
            case "activity":
                self._idle.note(request.activity)
                if request.activity.key_pressed:
                    self._keeper.key_pressed()
                self._ledger.set_transferring(request.activity.transferring)
            case "reply":
                self._replies.client_wrote(request.reply)
            case "client_result":
                self._client_answered(request.client_result)

    def _client_answered(self, answer: ClientResult) -> None:
        """An action's answer may come after its time is up, or after a resume."""
        if self._ledger.awaits(answer.id):
            self._ledger.client_answered(answer)
        elif self._steps:
            self._turns.history.set_result(answer.id, answer.result)
            self._turns.reconsider()
        elif use := self._turns.unsettled(answer.id):
            limit = self._scope.settings.tools.result_chars
            use.result.CopyFrom(bounded_result(answer.result, limit))
            used = pb.ToolEvent.STATE_USED
            event = pb.ToolEvent(id=use.id, state=used, call=use.call, result=use.result)
            self._scope.tell(tool=event)

    def _hear(self, heard: RecognizeResponse) -> None:
        kind = heard.WhichOneof("kind") or "transcript"
        if kind == "speech_started":
            self._utterances.begin(self._asr.traceparent(heard.speech_started.utterance_id))
            self._setup.listen_for_tools()  # the server's may have come late, or changed
            if self._turns.active and self._turns.active.sounded:
                self._situations.spoken_over(self._overlap(0).question)
            self._turns.speech_started(heard.position)
            return
        words: Transcript = getattr(heard, kind)
        if kind != "transcript":
            self._time_pause(heard, words)
        is_partial = kind == "transcript" and not words.final  # whose language is a guess
        if not is_partial and self._voice.follow(words.language):
            self._turns.reconsider()
        if kind == "draft":
            self._turns.draft(words)
        elif words.final:
            self._input.ignored(words, self._turns.ignored_as)
            self._turns.final(words, self._input.is_flushed(heard.position))
            self._utterances.end(self._turns.waiting_speech)
        elif is_partial:
            self._turns.partial(heard.reading or words.text, self._overlap(self._input.echo(words)))
        else:
            self._turns.pause(words.text, self._overlap(self._input.echo(words)))
        self._situations.cut_in_on(self._turns.cut_ins)

    def _time_pause(self, heard: RecognizeResponse, words: Transcript) -> None:
        if not (utterance := self._utterances.open):
            return
        if heard.HasField("pause") and (reply := self._replies.current):
            reply.speech_ended(*self._input.speech_end(words))
        if heard.HasField("pause") or utterance.end != words.end:
            self._input.time_pause(utterance, words, heard.position)

    def _overlap(self, echo_share: float) -> Overlap:
        """With the reply that is sounding, or else the last one."""
        reply = self._turns.active
        said = reply.text if reply and reply.sounded else self._replies.last_said
        heard = len(reply.heard) if reply and reply.sounded else len(said)
        expects_answer = bool(self._situations.expect)
        return Overlap(said, heard, echo_share, expects_answer, self._voice.language or "en")

    # Out: events for the client, and what is kept.

    async def _deliver(self, responses: Outbox[pb.ConverseResponse]) -> None:
        outbox = self._scope.outbox
        while await outbox.news():
            await responses.room()
            if self._keeper.saves_before(outbox.peek()):
                await self._save()
            self._send(outbox.take(), responses)

    def _flush(self, responses: Outbox[pb.ConverseResponse]) -> None:
        for event in self._scope.outbox.take_all():
            self._send(event, responses)

    def _send(self, event: pb.ConverseResponse, responses: Outbox[pb.ConverseResponse]) -> None:
        self._keeper.see(event, self._voice.seconds_of(event.audio) if event.audio.data else 0)
        responses.post(event)

    async def _keep(self) -> None:
        while True:
            await self._keeper.next_tick()
            await self._scope.inbox.send(await self._keeper.outcomes(self._actions_elsewhere()))
            await self._save()
            await self._keeper.write()

    def _actions_elsewhere(self) -> list[str]:
        """The ids of those that were running on the gateway that had this call before."""
        here = {job.event.id for job in self._ledger.running_actions}
        pending = (use.id for use in self._turns.history.unsettled() if use.result.pending)
        return [call_id for call_id in pending if call_id not in here]

    async def _save(self, last: bool = False) -> None:
        """As the call would be left if its line dropped now."""
        if not self._keeper.saves:
            return
        saved = SavedCall(config=self._setup.config, last_request_id=self._last_request_id)
        saved.last_utterance_id = self._asr.last_utterance_id
        self._voice.save(saved)
        self._turns.save(saved)
        await self._keeper.save(saved, last)

    def _restore(self, saved: SavedCall) -> None:
        """All but its config, from which this call was made."""
        self._last_request_id = saved.last_request_id
        self._asr.last_utterance_id = saved.last_utterance_id + _UNSAVED_IDS
        self._turns.last_id = saved.last_turn_id + _UNSAVED_IDS
        self._turns.history.extend(saved.config.history)
        for use in self._turns.history.unsettled():
            if use.result.pending:
                use.result.CopyFrom(_OUTCOME_UNKNOWN)
        self._voice.restore(saved)
        self._keeper.meter.resume(saved.usage)
        self._ledger.acted = True
