"""One Converse stream: wires the client, the asr service and turn-taking together."""

import asyncio
import contextlib
import math
from collections.abc import Callable

from prometheus_client import Counter

from antiphon.audio.pcm import AudioFormat
from antiphon.core.errors import InvalidInputError, LimitError, UnavailableError
from antiphon.core.settings import MAX_TEXT_CHARS, Settings
from antiphon.net.rpc import Outbox, code_name, together
from antiphon.recognition.expectation import Expect, check_listening
from antiphon.runtime.streams import Requests
from antiphon.v1.asr_pb2 import RecognizeConfig, RecognizeResponse, Situation
from antiphon.v1.common_pb2 import StreamContext, Transcript
from antiphon.v1.gateway_pb2 import ConverseConfig, ConverseRequest, ConverseResponse, Fault, Ready
from antiphon.v1.llm_pb2 import ChatConfig
from antiphon.v1.predictor_pb2 import Heard, PredictConfig, RunConfig

from .agent import LiveAgent
from .answer import Toolkit
from .chat import ChatSession
from .echo import EchoSuppressor
from .ledger import Job, Ledger
from .listening import Listening
from .microphone import Microphone
from .predictions import Predictions
from .reply import Line
from .situation import Situations
from .stages import Stages
from .synthesis import Synthesizer, output_format, with_engine
from .turn_taking import TurnTaking

_BACKLOG_TURNS = 8  # past this, audio sent faster than real time waits for the answers

_FAULTS = Counter("antiphon_listening_faults", "Times that a conversation lost the asr service")


def _checked(field: str, text: str) -> str:
    if len(text) > MAX_TEXT_CHARS:
        raise LimitError(f"{field} is longer than {MAX_TEXT_CHARS} characters")
    return text


class Conversation:
    def __init__(
        self,
        stages: Stages,
        config: ConverseConfig,
        context: StreamContext,
        responses: Outbox[ConverseResponse],
        tasks: asyncio.TaskGroup,
        cushion: Callable[[], float],
        settings: Settings,
    ) -> None:
        self._stages, self._config, self._context = stages, config, context
        self._responses, self._settings = responses, settings
        check_listening(config.listen)
        self._chat: ChatSession | None = None
        if not config.client_llm:
            stages.require("llm")
            chat = ChatConfig(context=context)
            if config.HasField("system_prompt"):
                chat.system_prompt = _checked("system_prompt", config.system_prompt)
            self._chat = ChatSession(stages, chat, tasks)
        speech = with_engine(config.speech, settings.voice)
        synthesizer = Synthesizer(stages, speech, output_format(config.output))
        self._line = Line(
            context,
            synthesizer,
            responses,
            EchoSuppressor(),
            tasks,
            not config.no_barge_in,
            cushion,
            record_transcripts=settings.record_transcripts,
            situations=Situations(self._tell_asr),
            has_microphone=config.HasField("input"),
        )
        self._agent = LiveAgent(self._line, self._chat, self._reply_ended)
        self._turns = TurnTaking(
            self._agent,
            barge_in=not config.no_barge_in,
            push_to_talk=config.listen.push_to_talk,
            most_drafts=settings.speculation.drafts if self._chat else 0,
        )
        self._asr: Listening | None = None
        self._microphone: Microphone | None = None
        self._turn_over = asyncio.Event()
        self._utterance = Transcript(final=True)  # the last one begun; its text is not kept

    async def run(self, requests: Requests[ConverseRequest], greeting: str) -> None:
        with contextlib.ExitStack() as stack:
            if self._chat:
                stack.callback(self._chat.close)
            await self._open_tools(stack)
            stack.callback(self._agent.utterances.end)
            stack.callback(self._agent.stop)
            await self._line.synthesizer.check(self._context)
            asr = self._open_asr(stack) if self._config.HasField("input") else None
            self._responses.post(ConverseResponse(ready=Ready(session_id=self._context.session_id)))
            if _checked("greeting", greeting).strip():
                self._turns.say(greeting)
            else:
                self._turns.expect_user()
            await together(self._read_client(requests, stack), self._read_asr(asr))
            self._agent.client_finished()
            await self._until(lambda: self._turns.idle)

    async def _open_tools(self, stack: contextlib.ExitStack) -> None:
        """A session with no tools at all keeps the predictor off its path."""
        config, agent, tasks = self._config, self._agent, self._line.tasks
        if config.tools and config.client_llm:
            raise InvalidInputError("with client_llm the client writes the replies, so no tools")
        if config.client_llm or not (config.tools or "predictor" in self._stages):
            return
        if config.caller.ByteSize() > MAX_TEXT_CHARS:
            raise LimitError(f"the caller's id and context are over {MAX_TEXT_CHARS} bytes")
        opening = PredictConfig(context=self._context, tools=config.tools)
        predictions = Predictions(self._stages, opening, tasks, agent.guessed, agent.planned)
        stack.callback(predictions.close)
        with contextlib.suppress(UnavailableError):  # each turn will try again, and report it
            await predictions.plan("", Heard.MOMENT_FINAL)
        tools = self._settings.tools
        expected = config.tools or tools.web or tools.documents or tools.mcp
        if not (predictions.tools or (predictions.tools is None and expected)):
            predictions.close()
            return
        ledger = Ledger(
            self._stages,
            RunConfig(context=self._context, caller=config.caller),
            {tool.name: tool for tool in config.tools},
            self._responses,
            tasks,
            lambda: self._microphone.position if self._microphone else 0.0,
            self._tool_finished,
        )
        stack.callback(ledger.settle)
        agent.kit = Toolkit(predictions, ledger, self._settings.speculation)

    def _tool_finished(self, job: Job) -> None:
        if job.acts:
            self._turns.action_finished(job.use)
        self._agent.read_ahead()

    async def _read_last_results(self, requests: Requests[ConverseRequest], ledger: Ledger) -> None:
        """Turns that are answered after `end` may still need the client's tools."""
        with contextlib.suppress(ConnectionError, InvalidInputError):
            async for request in requests:
                ledger.client_answered(request.client_result)
        ledger.client_left()

    def _open_asr(self, stack: contextlib.ExitStack) -> Listening:
        config = RecognizeConfig(context=self._context, options=self._config.listen)
        config.conversation = True
        config.eager = self._agent.kit is not None and self._settings.speculation.enabled
        audio_format = AudioFormat.from_proto(self._config.input)
        asr = stack.enter_context(contextlib.closing(Listening(self._stages, config)))
        self._microphone = Microphone(asr, audio_format, self._line.echo.filter)
        self._asr = asr
        return asr

    def _tell_asr(self, situation: Situation) -> None:
        if self._asr:
            self._asr.tell(situation)

    def _reply_ended(self, text: str) -> None:
        self._turns.reply_ended(text)
        self._turn_over.set()

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._turn_over.clear()
            await self._turn_over.wait()

    async def _read_client(
        self, requests: Requests[ConverseRequest], session: contextlib.ExitStack
    ) -> None:
        with contextlib.ExitStack() as stack:
            if self._microphone and not self._config.listen.push_to_talk:
                watchdog = self._line.tasks.create_task(self._microphone.commit_on_stalls())
                stack.callback(watchdog.cancel)
            async for request in requests:
                await self._handle(request)
        if self._config.tools and self._agent.kit:
            reading = self._read_last_results(requests, self._agent.kit.ledger)
            session.callback(self._line.tasks.create_task(reading).cancel)
        if self._microphone:
            await self._microphone.finish()

    async def _handle(self, request: ConverseRequest) -> None:
        match kind := request.WhichOneof("kind"):
            case "audio" | "commit" if self._microphone is None:
                raise InvalidInputError("config.input must be set before audio is sent")
            case "audio" if self._microphone:
                await self._microphone.send(request.audio)
            case "commit" if self._microphone:
                await self._microphone.commit()
            case "text" | "say":
                if not (text := _checked(kind, getattr(request, kind))).strip():
                    raise InvalidInputError(f"{kind} is empty")
                await self._responses.room()
                (self._turns.typed if kind == "text" else self._turns.say)(text)
            case "played":
                if not math.isfinite(request.played.seconds):
                    raise InvalidInputError("played.seconds must be a finite number")
                self._agent.played(request.played)
            case "expect" if self._asr:
                await self._asr.room()
                self._line.situations.expecting(Expect.from_proto(request.expect))
            case "received":
                self._agent.received(request.received)
            case "reply" if self._chat:
                raise InvalidInputError("reply needs config.client_llm")
            case "reply":
                self._agent.client_wrote(request.reply)
            case "client_result" if self._agent.kit:
                self._agent.kit.ledger.client_answered(request.client_result)

    async def _read_asr(self, asr: Listening | None) -> None:
        if asr is None or self._microphone is None:
            return
        async for heard in asr:
            await self._responses.room()
            if self._config.no_barge_in and self._chat:  # a client's answers queue behind its audio
                await self._until(lambda: len(self._turns.waiting) < _BACKLOG_TURNS)
            if isinstance(heard, UnavailableError):
                self._lost_hearing(heard)
            elif heard.HasField("speech_started"):
                self._utterance = Transcript(utterance_id=heard.speech_started.utterance_id)
                self._agent.utterances.begin(asr.traceparent(self._utterance.utterance_id))
                if self._agent.said() is not None:
                    self._line.situations.spoken_over(self._agent.overlap(0).question)
                self._turns.speech_started()
            else:
                self._heard(heard, self._microphone)

    def _heard(self, heard: RecognizeResponse, microphone: Microphone) -> None:
        kind = heard.WhichOneof("kind") or "transcript"
        words: Transcript = getattr(heard, kind)
        if words.end - words.start > (limit := self._settings.gateway.max_utterance_s):
            raise LimitError(f"an utterance is too long: gateway.max_utterance_s is {limit:g}")
        if kind == "transcript":
            self._responses.post(ConverseResponse(transcript=words))
        else:
            self._time_speech(heard, words, microphone)
        if kind == "draft":
            self._turns.draft(words)
        elif words.final:
            self._turns.final(words)
            self._end_utterance()
        else:
            overlap = self._agent.overlap(self._line.echo.share(words.start, words.end))
            if kind == "pause":
                self._turns.pause(words, overlap, draft=False)
            else:
                self._turns.partial(Transcript(text=heard.reading or words.text), overlap)

    def _time_speech(
        self, heard: RecognizeResponse, words: Transcript, microphone: Microphone
    ) -> None:
        if not (utterance := self._agent.utterances.open):
            return
        speech_end = microphone.speech_end(words.start, words.end)
        spoke_at = microphone.arrival(speech_end)
        if heard.HasField("pause"):
            self._agent.speech_ended(spoke_at, speech_end)
        elif utterance.end == words.end:
            return  # the draft of a pause that is already timed
        utterance.end, utterance.position = words.end, heard.position
        utterance.paused_at = microphone.arrival(heard.position)
        utterance.silence = max(0, utterance.paused_at - spoke_at)
        utterance.vad_silence = heard.position - words.end

    def _end_utterance(self) -> None:
        self._utterance.final = True
        self._agent.utterances.end([turn.speech[1] for turn in self._turns.waiting if turn.speech])

    def _lost_hearing(self, error: UnavailableError) -> None:
        _FAULTS.inc()
        self._responses.post(ConverseResponse(fault=Fault(error=str(error), code=code_name(error))))
        self._turns.speech_lost()
        if not self._utterance.final:  # an empty final clears its partials
            self._end_utterance()
            self._responses.post(ConverseResponse(transcript=self._utterance))
