"""The Render RPC: text in, and out an engine's audio with its alignment."""

import contextlib
from functools import partial

import numpy as np

from antiphon.audio.pcm import AudioFormat, Resampler, Samples, encode
from antiphon.core.errors import InvalidInputError, LimitError
from antiphon.core.settings import MAX_TEXT_CHARS
from antiphon.net.rpc import Outbox, together
from antiphon.pronunciation.corrector import Corrector
from antiphon.pronunciation.memories import Memories
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Requests
from antiphon.runtime.telemetry import span
from antiphon.runtime.worker import PlayoutDeadline, Worker
from antiphon.text.languages import primary_language
from antiphon.tts.clauses import ClauseCutter
from antiphon.tts.engine import Clause, ClauseEngine, Rendered, Speaker
from antiphon.tts.registry import load_engine
from antiphon.v1 import tts_pb2
from antiphon.v1.vocoder_pb2 import RenderRequest, RenderResponse
from antiphon.voice.library import speed_of
from antiphon.voice.metrics import AUDIO_SECONDS
from antiphon.voice.timing import delay

_PACKET_SECONDS = 0.25  # of a clause's audio, so that the gateway can pace it
_READ_CHARS = 64  # text is read as it is needed, so a long one starts as soon as a short one


class _Rendering:
    def __init__(
        self,
        speaker: Speaker,
        worker: Worker,
        taught: Corrector | None,
        output: AudioFormat,
        responses: Outbox[RenderResponse],
    ) -> None:
        self._speaker = speaker
        self._worker = worker
        self._taught = taught
        self._encoding = output.encoding
        self._rate = output.sample_rate or speaker.sample_rate
        self._responses = responses
        self._cutter = ClauseCutter(speaker.language, speaker.is_slow, speaker.phrase_ends)
        self._resampler = Resampler(speaker.sample_rate, self._rate)
        self._deadline = PlayoutDeadline()
        self._seconds = 0.0  # of audio made
        self._text_read = 0

    async def read(self, delta: str | None) -> None:
        """None ends the text."""
        self._text_read += 1 if delta is None else len(delta)
        readings = self._cutter.read(delta)
        if self._taught:
            readings = self._taught.push(readings, last=delta is None)
        for clause in self._cutter.cut(readings):
            if clause[0].spoken:
                await self._say(clause)
            else:
                samples = round(clause[0].pause * self._speaker.sample_rate)
                await self._send(Rendered(np.zeros(samples, np.float32)), self._seconds)
        if delta is None:
            await self._send_audio(np.zeros(0, np.float32), last=True)

    async def _say(self, clause: Clause) -> None:
        await self._responses.send(
            RenderResponse(text_read=self._text_read, clause_offset=clause[0].start)
        )
        start = self._seconds
        made = await self._worker.run(partial(self._speaker.say, clause), self._deadline.next)
        if isinstance(made, Rendered):
            await self._send(made, start)
            return
        async with contextlib.aclosing(made):
            async for piece in made:
                await self._send(piece, start)

    async def _send(self, made: Rendered, clause_start: float) -> None:
        if made.words or made.visemes:
            delay(made.words, made.visemes, clause_start)
            await self._responses.send(RenderResponse(words=made.words, visemes=made.visemes))
        seconds = len(made.audio) / self._speaker.sample_rate
        self._deadline.produced(seconds)
        self._seconds += seconds
        AUDIO_SECONDS.inc(seconds)
        step = round(_PACKET_SECONDS * self._speaker.sample_rate)
        for start in range(0, len(made.audio), step):
            await self._send_audio(made.audio[start : start + step])

    async def _send_audio(self, samples: Samples, last: bool = False) -> None:
        resampled = self._resampler.push(samples.astype(np.float32, copy=False), last)
        if audio := encode(resampled, self._encoding):
            await self._responses.send(RenderResponse(audio=audio, sample_rate=self._rate))


class TtsService(Service):
    """Each engine has a thread of its own, so that a slow one holds up no other."""

    name = "tts"
    contract = tts_pb2.DESCRIPTOR.services_by_name["TtsService"]

    async def load(self) -> None:
        names = self.settings.voice.tts_engines
        self._memories = Memories(self.settings.redis if names else None)
        self._engines: dict[str, tuple[ClauseEngine, Worker]] = {}

        async def load_one(name: str) -> None:
            worker = Worker()
            engine = await worker.run(partial(load_engine, name, self.settings))
            self._engines[name] = engine, worker

        await together(*(load_one(name) for name in names))
        await self._memories.first_copy()

    async def render(
        self, requests: Requests[RenderRequest], responses: Outbox[RenderResponse]
    ) -> None:
        with span("tts", requests.first.config.context.traceparent):
            await self._render(requests, responses)

    async def _render(
        self, requests: Requests[RenderRequest], responses: Outbox[RenderResponse]
    ) -> None:
        config = requests.first.config
        options = config.options
        output = AudioFormat.from_proto(config.format)
        if options.engine not in self._engines:
            raise InvalidInputError(
                f"the server has no voice.{options.engine[:80]} in its settings"
            )
        engine, worker = self._engines[options.engine]
        speaker = engine.speaker(options, speed_of(options, self.settings.voice))
        is_english = primary_language(speaker.language) == "en"
        taught = self._memories.tenants_corrector(
            config.context.tenant, None, is_english, config.pronunciations
        )
        reply = _Rendering(speaker, worker, taught, output, responses)
        length = 0
        try:
            async for request in requests:
                length += len(request.text)
                if length > MAX_TEXT_CHARS:
                    raise LimitError(f"text is longer than {MAX_TEXT_CHARS} characters")
                for start in range(0, len(request.text), _READ_CHARS):
                    await reply.read(request.text[start : start + _READ_CHARS])
            await reply.read(None)
        finally:
            speaker.stop()
