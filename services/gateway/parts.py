"""The parts of one call, wired together."""

import asyncio
import copy
from collections.abc import Callable
from functools import partial

from antiphon.audio.pcm import AudioFormat, Samples
from antiphon.core.settings import Settings
from antiphon.net.rpc import Outbox
from antiphon.v1.asr_pb2 import RecognizeConfig
from antiphon.v1.common_pb2 import StreamContext
from antiphon.v1.gateway_pb2 import ConverseConfig, ConverseResponse, ToolEvent
from antiphon.v1.llm_pb2 import ChatConfig
from antiphon.v1.tools_pb2 import ClientResult, ToolSpec, ToolUse

from .call.history import History
from .call.turn_taking import MAX_WAITING_TURNS, TurnTaking
from .call.user_words import StepwiseTurns
from .clients.asr import Listening
from .clients.llm import ChatSession
from .clients.stages import StageCalls
from .clients.synthesis import Synthesizer, output_format, with_engine
from .clock import Clock
from .input.echo import EchoSuppressor
from .input.input import Hearing
from .input.situation import Situations
from .line import Line
from .notices import Guessed, Notices, Planned, ReplyEnded, SpeechUnheard, ToolFinished
from .options import check_config
from .reply.apology import Apology
from .reply.fixed_lines import not_heard_in
from .reply.ledger import bounded_result
from .reply.replies import LiveAgent
from .reply.toolkit import Tooling
from .reply.voice import Voicing
from .storage.meter import Meter


class Parts:
    def __init__(
        self,
        stages: StageCalls,
        config: ConverseConfig,
        context: StreamContext,
        tasks: asyncio.TaskGroup,
        cushion: Callable[[], float],
        settings: Settings,
        clock: Clock,
        apology: Apology,
    ) -> None:
        check_config(config)
        self.config = copy.copy(config)  # as updated, and with no history
        self.config.ClearField("history")
        self.stages = stages
        self.settings = settings
        self.events: Outbox[ConverseResponse] = Outbox()  # for the client
        self.notices = notices = Notices()
        self.meter = Meter(context.tenant, clock)
        self.finished_actions: list[ToolUse] = []  # until they are saved
        self.last_request_id = 0
        self.last_utterance_id = 0  # before this stream
        self.hearing: Hearing | None = None
        speech = with_engine(config.speech, settings.voice)
        self.line = Line(
            context,
            Synthesizer(stages, speech, output_format(config.output), voices=settings.voice),
            self.events,
            EchoSuppressor(),
            tasks,
            not config.no_barge_in,
            cushion,
            record_transcripts=settings.record_transcripts,
            has_microphone=config.HasField("input"),
            clock=clock,
            apology=apology,
            stepwise=config.HasField("stepwise"),
        )
        self.voicing = Voicing(self.line, settings)
        self.chat: ChatSession | None = None
        if not config.client_llm:
            stages.require("llm")
            opening = ChatConfig(context=context)
            self.chat = ChatSession(stages, opening, tasks, self.meter.usage, self.events)
        self.agent = LiveAgent(self.line, self.chat, lambda heard: notices.post(ReplyEnded(heard)))
        self.turns = (
            StepwiseTurns(self.agent, self.config, self.events)
            if self.line.stepwise
            else TurnTaking(self.agent, not config.no_barge_in, config.listen.push_to_talk)
        )
        self.turns.history.add([copy.copy(item) for item in config.history])
        self.tooling = Tooling(stages, self.line, config, settings, self._position, notices)
        self.follow_config()

    def _position(self) -> float:
        return self.hearing.microphone.position if self.hearing else 0.0

    def follow_config(self) -> None:
        self.voicing.configure(self.config)
        if isinstance(self.turns, StepwiseTurns):
            self.turns.configure(self.config)
        if self.hearing:
            self.hearing.microphone.may_stall = self.config.listen.push_to_talk
        if self.chat and self.config.HasField("system_prompt"):
            self.chat.system_prompt = self.config.system_prompt

    def offer_tools(self, catalog: dict[str, ToolSpec] | None) -> None:
        """A client writes nothing before its turn, so its drafts serve only to start tools."""
        self.agent.kit = self.tooling.offer(self.config, catalog)
        self.turns.most_drafts = (
            self.settings.speculation.drafts if self.chat or self.agent.kit else 0
        )

    def listen(self, tap: Callable[[Samples], None] | None) -> None:
        line = self.line
        opening = RecognizeConfig(
            context=line.context, options=self.config.listen, conversation=True
        )
        opening.held_language = line.language if self.voicing.detects else ""
        opening.eager = self.agent.kit is not None and self.settings.speculation.enabled
        audio_format = AudioFormat.from_proto(self.config.input)
        unheard = partial(self.notices.post, SpeechUnheard())
        asr = Listening(self.stages, opening, line.clock, self.last_utterance_id, unheard)
        limit = self.settings.gateway.max_utterance_s
        try:
            self.hearing = Hearing(
                asr, audio_format, line, self.agent, self.turns, self.voicing, limit, tap
            )
        except BaseException:
            asr.close()
            raise
        line.situations = Situations(asr.tell)
        self.follow_config()

    def catch_up(self) -> None:
        """Acts on the notices. Call before reading or changing anything, so that it is current."""
        for notice in self.notices.take():
            match notice:
                case ReplyEnded(heard):
                    self.turns.reply_ended(heard)
                case Guessed(call):
                    self.agent.guessed(call)
                case SpeechUnheard():
                    self._admit_deafness()
                case Planned(parts):
                    self.agent.planned(parts)
                case ToolFinished(job):
                    if job.acts:
                        self.turns.action_finished(job.use)
                        self.finished_actions.append(job.use)
                    self.agent.read_ahead()

    def _admit_deafness(self) -> None:
        words = not_heard_in(self.settings.gateway, self.line.language)
        under_way = [turn.script for turn in (self.turns.active, *self.turns.waiting) if turn]
        has_room = len(self.turns.waiting) < MAX_WAITING_TURNS
        if words and words not in under_way and has_room and not self.turns.hung_up_by:
            self.turns.say(words)

    def client_answered(self, answer: ClientResult) -> None:
        """An action's answer may come after its time is up, or after a resume."""
        if self.tooling.ledger.awaits(answer.id):
            self.tooling.ledger.client_answered(answer)
            return
        self.catch_up()
        if self.line.stepwise:
            self.turns.history.set_result(answer.id, answer.result)
            self.turns.reconsider()
            return
        if not (use := self.turns.unsettled(answer.id)):
            return
        result = bounded_result(answer.result, self.settings.tools.result_chars)
        use.result.CopyFrom(result)
        event = ToolEvent(id=use.id, state=ToolEvent.STATE_USED, call=use.call, result=result)
        self.events.post(ConverseResponse(tool=event))

    def history(self) -> History:
        """With as much of the reply under way as has been heard."""
        if turn := self.turns.active:
            return self.turns.history.with_reply(turn, self.agent.heard())
        return self.turns.history

    def close(self) -> None:
        """Only the server's running actions go on."""
        self.agent.client_finished()
        self.agent.kit = None  # so that a guess still on its way starts nothing
        self.turns.closed = True
        self.catch_up()
        self.turns.line_lost()
        self.agent.utterances.end()
        self.tooling.close()
        self.meter.stop()
        if self.chat:
            self.chat.close()
        if self.hearing:
            self.hearing.asr.close()
