import asyncio
from collections.abc import Sequence
from functools import partial

from onnxruntime import RunOptions

from antiphon import samples
from antiphon.audio.files import read_audio
from antiphon.audio.pcm import AudioFormat, StreamDecoder
from antiphon.models.store import converted
from antiphon.rpc import Outbox, together
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Requests
from antiphon.runtime.telemetry import derived_traceparent, span
from antiphon.runtime.worker import Worker
from antiphon.v1 import asr_pb2

from .features import RATE, Floats
from .recognizer import Recognizer
from .vad import VadStream, load_vad
from .whisper import Hypothesis, Whisper

_PARTIAL_NICENESS = 15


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
        self._vad = load_vad()

    def _load(self, threads: int) -> Whisper:
        asr, sample = self.settings.asr, read_audio(samples.QUESTION)
        whisper = Whisper(
            converted("whisper", asr.model), sample, asr.language, threads, self.settings.device
        )
        whisper.transcribe(sample, whisper.prompt(asr.vocabulary))
        return whisper

    async def recognize(
        self,
        requests: Requests[asr_pb2.RecognizeRequest],
        responses: Outbox[asr_pb2.RecognizeResponse],
    ) -> None:
        config, settings = requests.first.config, self.settings.asr
        prompt = self._whisper.prompt([*settings.vocabulary, *config.options.vocabulary])
        language = config.options.language
        self._whisper.start_tokens(language)  # refuses an unknown one now
        utterance = 0

        def emit(response: asr_pb2.RecognizeResponse) -> None:
            nonlocal utterance
            utterance = response.speech_started.utterance_id or utterance
            responses.post(response)

        async def transcribe(
            audio: Floats, guess: Sequence[int], stop: RunOptions | None
        ) -> Hypothesis:
            if stop is None:
                turn = config.trace_seed and derived_traceparent(config.trace_seed, utterance)
                with span("asr.transcribe", turn or config.context.traceparent) as decoding:
                    decoding.set_attribute("audio.seconds", len(audio) / RATE)
                    return await self._worker.run(
                        partial(self._whisper.transcribe, audio, prompt, guess, None, language)
                    )
            job = partial(self._partial_whisper.transcribe, audio, prompt, guess, stop, language)
            return await self._partial_worker.run(job)

        vad, decoder = VadStream(self._vad), StreamDecoder(AudioFormat())
        recognizer = Recognizer(
            vad, transcribe, settings, config.options.push_to_talk, emit, config.eager
        )
        waiting: Outbox[asr_pb2.RecognizeRequest] = Outbox()

        async def read() -> None:
            async for request in requests:
                await waiting.send(request)
            waiting.close()

        async def listen() -> None:
            async for request in waiting:
                await responses.room()
                if request.HasField("commit"):
                    await recognizer.commit()
                audio = decoder.push(request.audio)
                # The VAD runs on the loop: a frame costs less than a hop to the model thread.
                for start in range(0, len(audio), RATE):
                    caught_up = not len(waiting) and start + RATE >= len(audio)
                    await recognizer.push(audio[start : start + RATE], caught_up)
            await recognizer.commit()

        with span("asr", config.context.traceparent):
            try:
                await together(read(), listen())
            finally:
                recognizer.stop_partial()
