"""The gRPC methods. The other edges translate into these."""

import contextlib
from collections import deque
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import AbstractContextManager

from antiphon.audio.pcm import AudioFormat, Samples, StreamDecoder, encode
from antiphon.core.errors import AntiphonError, InvalidInputError, UnavailableError
from antiphon.core.settings import Settings
from antiphon.net.rpc import Outbox, together
from antiphon.runtime.streams import TENANT, Requests
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.asr_pb2 import RecognizeConfig, RecognizeRequest
from antiphon.v1.common_pb2 import Commit, End, SpeechOptions, StreamContext
from antiphon.v1.predictor_pb2 import PredictRequest, PredictResponse
from antiphon.v1.pronunciation_pb2 import PronounceRequest, PronounceResponse, Taught
from antiphon.v1.voices_pb2 import VoicesRequest, VoicesResponse

from ..admission import Seats, Tenants
from ..clients.cloning import Cloning
from ..clients.previews import lesson_in, preview
from ..clients.speech_listener import SpeechListener
from ..clients.stages import Stages
from ..clients.synthesis import Synthesizer, output_format, with_engine
from ..faults import fault_of
from ..input.microphone import by_the_second
from ..storage.call_log import CallLog
from ..switchboard import Switchboard
from .phone.exchange import Exchange


class _SpeakOutput(SpeechListener):
    def __init__(self, responses: Outbox[pb.SpeakResponse]) -> None:
        self._responses = responses

    async def tokens(self, seconds: float, alignment: pb.Alignment, text_read: int = 0) -> None:
        if alignment.words or alignment.visemes:
            await self._responses.send(pb.SpeakResponse(alignment=alignment))

    async def audio(self, chunk: pb.AudioChunk) -> None:
        await self._responses.send(pb.SpeakResponse(audio=chunk))

    def fell_back(self, error: AntiphonError) -> None:
        self._responses.post(pb.SpeakResponse(fault=fault_of(error)))


async def _texts(requests: AsyncIterable[pb.SpeakRequest]) -> AsyncIterator[str]:
    async for request in requests:
        yield request.text


class GrpcMethods:
    def __init__(
        self,
        settings: Settings,
        stages: Stages,
        tenants: Tenants,
        switchboard: Switchboard,
        exchange: Exchange,
        log: CallLog,
    ) -> None:
        self.converse = exchange.converse
        self._exchange = exchange
        self._voices = settings.voice
        self._stages = stages
        self._tenants = tenants
        self._switchboard = switchboard
        self._log = log
        self._requests = Seats("requests", settings.gateway.max_requests)
        self._cloning = Cloning(stages, settings)

    def _seat(self, method: str) -> AbstractContextManager[StreamContext]:
        self._tenants.require_key()
        return self._requests.take(method)

    async def token(
        self, requests: Requests[pb.TokenRequest], responses: Outbox[pb.TokenResponse]
    ) -> None:
        wanted = requests.first.config
        token = self._tenants.issue_token(wanted)
        if wanted.agent:
            await self._switchboard.agents.named(TENANT.get(), wanted.agent)
        responses.post(token)

    async def calls(
        self, requests: Requests[pb.CallsRequest], responses: Outbox[pb.CallsResponse]
    ) -> None:
        asked, log = requests.first.config, self._log
        with self._seat("calls") as context:
            await self._switchboard.settled()
            match asked.WhichOneof("command"):
                case "list":
                    answer = await log.page(context.tenant, asked.list)
                case "get":
                    answer = pb.CallsResponse(calls=[await log.get(context.tenant, asked.get)])
                case "delete":
                    answer = pb.CallsResponse(
                        deleted=await log.delete(context.tenant, asked.delete)
                    )
                case "delete_caller":
                    count = await log.delete_caller(context.tenant, asked.delete_caller)
                    answer = pb.CallsResponse(deleted=count)
                case "place":
                    answer = pb.CallsResponse(calls=[await self._exchange.place(asked.place)])
                case _:
                    raise InvalidInputError("config has no command, such as list or get")
        responses.post(answer)

    async def recording(
        self, requests: Requests[pb.RecordingRequest], responses: Outbox[pb.RecordingResponse]
    ) -> None:
        wanted = requests.first.config
        with self._seat("recording"):
            async for data in self._switchboard.recording(wanted.session_id, wanted.transcript):
                await responses.send(pb.RecordingResponse(data=data))

    async def speak(
        self, requests: Requests[pb.SpeakRequest], responses: Outbox[pb.SpeakResponse]
    ) -> None:
        config = requests.first.config
        with self._seat("speak") as context:
            speech = with_engine(config.speech, self._voices)
            output = output_format(config.output)
            synthesizer = Synthesizer(self._stages, speech, output, voices=self._voices)
            await synthesizer.speak(context, _texts(requests), _SpeakOutput(responses))

    async def predict(
        self, requests: Requests[PredictRequest], responses: Outbox[PredictResponse]
    ) -> None:
        with self._seat("predict") as context:
            requests.first.config.context.CopyFrom(context)
            requests.first.config.ClearField("agent")  # it names folders
            async with self._stages.relay("predictor", requests.first, requests) as answers:
                async for response in answers:
                    await responses.send(response)

    async def pronounce(
        self, requests: Requests[PronounceRequest], responses: Outbox[PronounceResponse]
    ) -> None:
        with self._seat("pronounce") as context:
            requests.first.config.context.CopyFrom(context)
            lessons: deque[tuple[Synthesizer, Taught]] = deque()

            async def after_the_old_sound() -> AsyncIterator[PronounceRequest]:
                async for request in requests:
                    if asked := lesson_in(request):
                        lesson, name = asked
                        voice = SpeechOptions(engine="antiphon", voice=name, seed=0)
                        speech = Synthesizer(self._stages, voice, AudioFormat(sample_rate=0))
                        lessons.append((speech, await preview(speech, context, lesson)))
                    yield request

            commands = after_the_old_sound()
            async with self._stages.relay("pronunciation", requests.first, commands) as answers:
                async for response in answers:
                    if response.HasField("taught"):
                        (speech, before), entry = lessons.popleft(), response.taught.entry
                        response.taught.MergeFrom(before)
                        with contextlib.suppress(UnavailableError):  # it is stored all the same
                            response.taught.MergeFrom(
                                await preview(speech, context, entry.lesson, entry)
                            )
                    await responses.send(response)

    async def voices(
        self, requests: Requests[VoicesRequest], responses: Outbox[VoicesResponse]
    ) -> None:
        with self._seat("voices") as context:
            async for command in requests:
                for voice in await self._cloning.run(context, command):
                    await responses.send(VoicesResponse(voice=voice))
                await responses.send(VoicesResponse(done=End()))

    async def transcribe(
        self, requests: Requests[pb.TranscribeRequest], responses: Outbox[pb.TranscribeResponse]
    ) -> None:
        config = requests.first.config
        with self._seat("transcribe") as context:
            opening = RecognizeRequest(
                config=RecognizeConfig(context=context, options=config.listen)
            )
            with self._stages.call("asr", opening) as asr:
                decoder = StreamDecoder(AudioFormat.from_proto(config.input))

                async def send_audio(samples: Samples) -> None:
                    for second in by_the_second(samples):
                        await asr.requests.send(RecognizeRequest(audio=encode(second)))

                async def send() -> None:
                    async for request in requests:
                        if request.HasField("commit"):
                            await asr.requests.send(RecognizeRequest(commit=Commit()))
                        else:
                            await send_audio(decoder.push(request.audio))
                    await send_audio(decoder.push(b"", last=True))
                    await asr.finish(RecognizeRequest(end=End()))

                async def receive() -> None:
                    fault = None
                    async for heard in asr:
                        if heard.fault:
                            fault = pb.Fault(error=heard.fault, code="UNAVAILABLE")
                        if heard.HasField("transcript"):
                            words = heard.transcript
                            await responses.send(
                                pb.TranscribeResponse(transcript=words, fault=fault)
                            )
                            fault = None

                await together(send(), receive())
