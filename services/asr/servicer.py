import logging

from antiphon.audio.pcm import AudioFormat, StreamDecoder
from antiphon.net.rpc import Outbox, together
from antiphon.recognition.dictation.questions import asked_for
from antiphon.recognition.expectation import Expect, patience_of
from antiphon.recognition.features import RATE
from antiphon.recognition.vad.bystanders import Bystanders
from antiphon.recognition.vad.silero import KeenVadStream, VadStream
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Requests
from antiphon.runtime.telemetry import span
from antiphon.v1 import asr_pb2

from .cue import Cue
from .detector import SpeechDetector
from .endpointing import ExactWait, FixedWaits, LearnedWaits, Waits
from .engines import CircuitBreaker, load_engine
from .models import Models
from .recognizer import Recognizer
from .transcriber import Transcriber

_MOST_VAD_GAIN = 30

log = logging.getLogger(__name__)


class AsrService(Service):
    name = "asr"
    contract = asr_pb2.DESCRIPTOR.services_by_name["AsrService"]

    async def load(self) -> None:
        breaker = None
        if engine := load_engine(self.settings.asr):
            self.cleanup.push_async_callback(engine.close)
            breaker = CircuitBreaker(engine, self.settings.asr)
        self._models = Models(self.settings, breaker)
        await self._models.load()
        self.capacity = await self._models.capacity()
        changed = self.settings.asr.model_dump(exclude_defaults=True)
        waits = [f"asr.{name}" for name in changed if name.endswith("_silence_ms")]
        if waits and self.settings.asr.end_of_turn == "learned":
            log.info(
                "%s: for transcription only; a conversation follows asr.patience, unless "
                'asr.end_of_turn is "fixed"',
                ", ".join(waits),
            )

    def _detector(self, config: asr_pb2.RecognizeConfig) -> SpeechDetector:
        vad = self._models.vad
        if not config.conversation:
            return SpeechDetector(KeenVadStream(vad, _MOST_VAD_GAIN), False, None)
        # No gain, which would raise the agent's echo. The gate itself follows a voice that is lost.
        if self.settings.asr.ignore_distant_talk and not config.options.push_to_talk:
            return SpeechDetector(VadStream(vad), True, Bystanders(self._models.speakers))
        return SpeechDetector(KeenVadStream(vad), True, None)

    def _waits(self, config: asr_pb2.RecognizeConfig, cue: Cue) -> Waits:
        settings = self.settings.asr
        models = self._models
        patience = patience_of(config.options, settings.patience)
        if config.options.silence_ms:
            return ExactWait(config.options.silence_ms)
        if not config.conversation or settings.end_of_turn == "fixed":
            return FixedWaits(settings, patience)
        return LearnedWaits(patience, cue, models.words, models.sounds_finished)

    async def recognize(
        self,
        requests: Requests[asr_pb2.RecognizeRequest],
        responses: Outbox[asr_pb2.RecognizeResponse],
    ) -> None:
        config = requests.first.config
        models = self._models
        usual = Expect.from_proto(config.options.expect)
        cue = Cue(expect=usual)
        transcriber = Transcriber(models, self.settings.asr, config, cue)

        def emit(response: asr_pb2.RecognizeResponse) -> None:
            response.fault = transcriber.take_fault()
            responses.post(response)

        def told(situation: asr_pb2.Situation) -> None:
            cue.update(situation, usual)
            cue.asked_for = asked_for(cue.question, transcriber.language, models.words)
            recognizer.cut_in_on(situation.cut_ins)
            detector.follow(cue)

        detector = self._detector(config)
        waits = self._waits(config, cue)
        recognizer = Recognizer(config, self.settings.asr, detector, transcriber, waits, emit)
        decoder = StreamDecoder(AudioFormat())
        waiting: Outbox[asr_pb2.RecognizeRequest] = Outbox()

        async def receive() -> None:
            async for request in requests:
                await waiting.send(request)
            waiting.close()

        async def listen() -> None:
            async for request in waiting:
                await responses.room()
                if request.HasField("phrases"):
                    await transcriber.lean_towards(request.phrases.texts)
                if request.HasField("situation"):
                    told(request.situation)
                elif request.HasField("options"):
                    await transcriber.update(request.options)
                    config.options.CopyFrom(request.options)
                    recognizer.reconfigure(self._waits(config, cue), config.options.push_to_talk)
                elif request.HasField("mark"):
                    recognizer.mark(request.mark)
                elif request.HasField("commit"):
                    await recognizer.commit()
                audio = decoder.push(request.audio)
                # The VAD runs on the loop: a frame costs less than a hop to the model thread.
                for start in range(0, len(audio), RATE):
                    caught_up = not len(waiting) and start + RATE >= len(audio)
                    await recognizer.push(audio[start : start + RATE], caught_up)
            await recognizer.commit()

        with span("asr", config.context.traceparent), models.serving(config.conversation):
            try:
                await together(receive(), listen())
            finally:
                recognizer.close()
