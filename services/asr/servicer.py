import logging

from antiphon.audio.pcm import AudioFormat, StreamDecoder
from antiphon.net.rpc import Outbox, together
from antiphon.recognition.expectation import Expect, patience_of
from antiphon.recognition.features import RATE
from antiphon.recognition.foreground import Foreground
from antiphon.recognition.vad import KeenVadStream, VadStream
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Requests
from antiphon.runtime.telemetry import span
from antiphon.v1 import asr_pb2

from .cue import Cue
from .endpointing import ExactWait, FixedWaits, LearnedWaits, Waits
from .engines import GuardedEngine, load_engine
from .models import Models
from .recognizer import Answering, Recognizer
from .transcriber import Readings

_MOST_VAD_GAIN = 30

log = logging.getLogger(__name__)


class AsrService(Service):
    name = "asr"
    contract = asr_pb2.DESCRIPTOR.services_by_name["AsrService"]

    async def load(self) -> None:
        guarded = None
        if engine := load_engine(self.settings.asr):
            self.cleanup.push_async_callback(engine.close)
            guarded = GuardedEngine(engine, self.settings.asr)
        self._models = Models(self.settings, guarded)
        await self._models.load()
        changed = self.settings.asr.model_dump(exclude_defaults=True)
        waits = [f"asr.{name}" for name in changed if name.endswith("_silence_ms")]
        if waits and self.settings.asr.end_of_turn == "learned":
            log.info(
                "%s: for transcription only; a conversation follows asr.patience, unless "
                'asr.end_of_turn is "fixed"',
                ", ".join(waits),
            )

    def _vad_stream(self, conversation: bool, gated: bool) -> VadStream:
        vad = self._models.vad
        if not conversation:
            return KeenVadStream(vad, _MOST_VAD_GAIN)
        # No gain, which would raise the agent's echo. The gate itself follows a voice that is lost.
        return VadStream(vad) if gated else KeenVadStream(vad)

    def _waits(self, config: asr_pb2.RecognizeConfig, cue: Cue) -> Waits:
        settings, models = self.settings.asr, self._models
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
        config, settings, models = requests.first.config, self.settings.asr, self._models
        options = config.options
        usually = Expect.from_proto(options.expect)
        cue, foreground = Cue(expect=usually), Foreground()
        readings = Readings(models, settings, config, cue)

        def emit(response: asr_pb2.RecognizeResponse) -> None:
            if response.HasField("speech_started"):
                readings.utterance = response.speech_started.utterance_id
                if models.engine:
                    models.engine.keep_warm()
            response.fault = readings.take_fault()
            responses.post(response)

        def told(situation: asr_pb2.Situation) -> None:
            foreground.agent_speaking = situation.agent_speaking
            still = cue.spoken_over and situation.question == cue.question
            cue.spoken_over = still or (situation.agent_speaking and bool(situation.question))
            cue.question = situation.question
            cue.expect = Expect.from_proto(situation.expect) or usually
            readable = cue.question and readings.language == "en"
            cue.asked_for = models.words(cue.question).asked_for if readable else ""

        gated = settings.ignore_distant_talk and not options.push_to_talk
        answering = Answering(
            readings.early, models.has_time, foreground if gated else None, models.is_crowded
        )
        decoder = StreamDecoder(AudioFormat())
        recognizer = Recognizer(
            self._vad_stream(config.conversation, gated),
            readings.transcribe,
            settings,
            options.push_to_talk,
            emit,
            config.eager,
            self._waits(config, cue),
            answering if config.conversation else None,
            read_timed=readings.timed,
            word_times=options.word_times and not config.conversation,
            reread=readings.reread if models.engine else None,
            settled=readings.settled,
            expected_language=lambda: readings.language,
        )
        waiting: Outbox[asr_pb2.RecognizeRequest] = Outbox()

        async def receive() -> None:
            async for request in requests:
                await waiting.send(request)
            waiting.close()

        async def listen() -> None:
            async for request in waiting:
                await responses.room()
                if request.HasField("situation"):
                    told(request.situation)
                elif request.HasField("options"):
                    readings.set_options(request.options)
                    options.CopyFrom(request.options)
                    recognizer.waits = self._waits(config, cue)
                    recognizer.push_to_talk = options.push_to_talk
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
