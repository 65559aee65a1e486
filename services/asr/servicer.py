import asyncio
import dataclasses
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from onnxruntime import RunOptions

from antiphon import samples
from antiphon.audio.files import read_audio
from antiphon.audio.pcm import AudioFormat, StreamDecoder
from antiphon.models.store import converted
from antiphon.net.rpc import Outbox, together
from antiphon.recognition.dictation import Dictation
from antiphon.recognition.dictation_head import DictationHead
from antiphon.recognition.expectation import Expect, check_listening, patience_of
from antiphon.recognition.features import RATE, Floats
from antiphon.recognition.foreground import Foreground
from antiphon.recognition.prosody import Prosody
from antiphon.recognition.turn_words import TurnWords
from antiphon.recognition.vad import KeenVadStream, VadStream, load_vad
from antiphon.recognition.whisper import Hypothesis, Whisper
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Requests
from antiphon.runtime.telemetry import derived_traceparent, span
from antiphon.runtime.worker import Worker
from antiphon.text.languages import primary_language
from antiphon.v1 import asr_pb2
from antiphon.v1.common_pb2 import ListenOptions

from .cue import Cue
from .reader import read
from .recognizer import Answering, Recognizer
from .waiting import FixedWaits, LearnedWaits, Waits

Result = TypeVar("Result")

_PARTIAL_NICENESS = 15
_MOST_VAD_GAIN = 30


class AsrService(Service):
    name = "asr"
    contract = asr_pb2.DESCRIPTOR.services_by_name["AsrService"]

    async def load(self) -> None:
        # Nobody waits for a partial, so partials get one thread and only the CPU that is left over.
        self._worker, self._partial_worker = Worker(), Worker(_PARTIAL_NICENESS)
        self._whisper, self._partial_whisper = await asyncio.gather(
            self._worker.run(partial(self._load, self.settings.asr.threads)),
            self._partial_worker.run(partial(self._load, 1)),
        )
        await self._worker.run(self._load_small_models)
        self._jobs = 0  # that the worker has

    def _load(self, threads: int) -> Whisper:
        asr, sample = self.settings.asr, read_audio(samples.QUESTION)
        whisper = Whisper(
            converted("whisper", asr.model), sample, asr.language, threads, self.settings.device
        )
        whisper.transcribe(sample, whisper.prompt(asr.vocabulary))
        return whisper

    def _load_small_models(self) -> None:
        self._vad, self._words = load_vad(), TurnWords()
        self._prosody = Prosody(self.settings.asr.threads)
        self._prosody(read_audio(samples.QUESTION))
        head = DictationHead()
        fits = head.whisper == self._whisper.fingerprint
        self._dictation = Dictation(self._whisper, head) if fits else None

    async def _urgently(self, job: Callable[[], Result]) -> Result:
        self._jobs += 1
        try:
            return await self._worker.run(job)
        finally:
            self._jobs -= 1

    def _is_english(self, options: ListenOptions) -> bool:
        return primary_language(options.language or self.settings.asr.language) == "en"

    def _vocabulary(self, options: ListenOptions) -> list[str]:
        return [*self.settings.asr.vocabulary, *options.vocabulary]

    def _check(self, options: ListenOptions) -> None:
        check_listening(options)
        self._whisper.prompt(self._vocabulary(options))
        self._whisper.start_tokens(options.language)

    def _vad_stream(self, conversation: bool, gated: bool) -> VadStream:
        if not conversation:
            return KeenVadStream(self._vad, _MOST_VAD_GAIN)
        # No gain, which would raise the agent's echo. The gate itself follows a voice that is lost.
        return VadStream(self._vad) if gated else KeenVadStream(self._vad)

    def _waits(self, config: asr_pb2.RecognizeConfig, cue: Cue) -> Waits:
        settings = self.settings.asr
        english = self._is_english(config.options)
        patience = patience_of(config.options, settings.patience)
        if not config.conversation or settings.end_of_turn == "fixed":
            return FixedWaits(settings, patience)

        async def sound(audio: Floats) -> float:
            return await self._urgently(partial(self._prosody, audio))

        return LearnedWaits(settings, patience, cue, self._words if english else None, sound)

    async def recognize(
        self,
        requests: Requests[asr_pb2.RecognizeRequest],
        responses: Outbox[asr_pb2.RecognizeResponse],
    ) -> None:
        config, settings = requests.first.config, self.settings.asr
        options = config.options
        self._check(options)
        usually = Expect.from_proto(options.expect)
        cue, foreground = Cue(expect=usually), Foreground()
        utterance = 0

        def emit(response: asr_pb2.RecognizeResponse) -> None:
            nonlocal utterance
            utterance = response.speech_started.utterance_id or utterance
            responses.post(response)

        def reading(
            whisper: Whisper,
            audio: Floats,
            guess: Sequence[int],
            stop: RunOptions | None,
            timed: bool = False,
        ) -> Callable[[], Hypothesis]:
            dictation = self._dictation if self._is_english(options) else None
            vocabulary = self._vocabulary(options)
            now = dataclasses.replace(cue)
            return partial(
                read,
                whisper,
                dictation,
                vocabulary,
                options.language,
                now,
                audio,
                guess,
                stop,
                timed,
            )

        async def read_early(
            audio: Floats, guess: Sequence[int], stop: RunOptions | None
        ) -> Hypothesis:
            return await self._urgently(reading(self._whisper, audio, guess, stop))

        async def read_now(audio: Floats, guess: Sequence[int], timed: bool) -> Hypothesis:
            turn = config.trace_seed and derived_traceparent(config.trace_seed, utterance)
            with span("asr.transcribe", turn or config.context.traceparent) as decoding:
                decoding.set_attribute("audio.seconds", len(audio) / RATE)
                return await self._urgently(reading(self._whisper, audio, guess, None, timed))

        async def transcribe(
            audio: Floats, guess: Sequence[int], stop: RunOptions | None
        ) -> Hypothesis:
            if stop is None:
                return await read_now(audio, guess, timed=False)
            job = reading(self._partial_whisper, audio, guess, stop)
            return await self._partial_worker.run(job)

        def told(situation: asr_pb2.Situation) -> None:
            foreground.agent_speaking = situation.agent_speaking
            still = cue.spoken_over and situation.question == cue.question
            cue.spoken_over = still or (situation.agent_speaking and bool(situation.question))
            cue.question = situation.question
            cue.expect = Expect.from_proto(situation.expect) or usually
            readable = cue.question and self._is_english(options)
            cue.asked_for = self._words(cue.question).asked_for if readable else ""

        gated = settings.ignore_distant_talk and not options.push_to_talk
        answering = Answering(read_early, lambda: not self._jobs, foreground if gated else None)
        decoder = StreamDecoder(AudioFormat())
        recognizer = Recognizer(
            self._vad_stream(config.conversation, gated),
            transcribe,
            settings,
            options.push_to_talk,
            emit,
            config.eager,
            self._waits(config, cue),
            answering if config.conversation else None,
            read_timed=partial(read_now, timed=True),
            word_times=options.word_times and not config.conversation,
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
                    self._check(request.options)
                    options.CopyFrom(request.options)
                    recognizer.waits = self._waits(config, cue)
                elif request.HasField("commit"):
                    await recognizer.commit()
                audio = decoder.push(request.audio)
                # The VAD runs on the loop: a frame costs less than a hop to the model thread.
                for start in range(0, len(audio), RATE):
                    caught_up = not len(waiting) and start + RATE >= len(audio)
                    await recognizer.push(audio[start : start + RATE], caught_up)
            await recognizer.commit()

        with span("asr", config.context.traceparent):
            try:
                await together(receive(), listen())
            finally:
                recognizer.stop_partial()
