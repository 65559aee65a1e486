"""The async client."""

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable, Sequence
from contextlib import aclosing, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from ..audio.pcm import AudioFormat
from ..core.errors import InvalidInputError, LimitError, UnavailableError
from ..core.settings import DEFAULT_PORT, MAX_STEPS, MAX_TEXT_CHARS
from ..net.rpc import Call, open_channel
from ..net.tls import client_credentials
from ..recognition.expectation import Expect
from ..v1 import gateway_pb2 as pb
from ..v1 import tools_pb2
from ..v1.common_pb2 import Commit, End, ListenOptions, SpeechOptions
from ..v1.gateway_pb2_grpc import GatewayServiceStub
from ..v1.predictor_pb2 import Heard, PredictConfig, PredictRequest, PredictResponse
from . import events
from .pronunciations import Pronunciations
from .tools import Caller, Tool

Item = TypeVar("Item")

_PACKET_BYTES = 32_000
_DEFAULT_INPUT, _VOICE_RATE = AudioFormat(), AudioFormat(sample_rate=0)


def _speech_options(
    voice: str | None,
    speed: float | None,
    seed: int | None,
    engine: str | None,
    language: str | None,
    steps: int | None,
) -> SpeechOptions:
    if seed is not None and not 0 <= seed < 2**64:
        raise InvalidInputError(f"seed must be from 0 to 2**64 - 1, not {seed}")
    if steps is not None and not 1 <= steps <= MAX_STEPS:
        raise InvalidInputError(f"steps must be from 1 to {MAX_STEPS}, not {steps}")
    return SpeechOptions(
        voice=voice, speed=speed, seed=seed, engine=engine, language=language, steps=steps
    )


def _text(text: str) -> str:
    if len(text) > MAX_TEXT_CHARS:
        raise LimitError(f"text is longer than {MAX_TEXT_CHARS} characters")
    return text.encode(errors="replace").decode()  # protobuf refuses lone surrogates


def _listen_options(
    vocabulary: Sequence[str],
    language: str | None,
    expect: Expect | None,
    push_to_talk: bool = False,
    patience: float | None = None,
) -> ListenOptions:
    terms = [vocabulary] if isinstance(vocabulary, str) else vocabulary
    return ListenOptions(
        vocabulary=terms,
        language=language,
        push_to_talk=push_to_talk,
        patience=patience,
        expect=expect.to_proto() if expect else None,
    )


def _specs(tools: Sequence[Tool[..., Any]]) -> list[tools_pb2.ToolSpec]:
    if plain := [tool for tool in tools if not isinstance(tool, Tool)]:
        raise InvalidInputError(f"{plain[0]!r} is not a tool: decorate it with @antiphon.tool")
    return [tool.spec for tool in tools]


def _packets(audio: bytes) -> Iterable[bytes]:
    return (audio[start : start + _PACKET_BYTES] for start in range(0, len(audio), _PACKET_BYTES))


async def _each(items: Iterable[Item] | AsyncIterable[Item]) -> AsyncIterator[Item]:
    if isinstance(items, AsyncIterable):
        async for item in items:
            yield item
    else:
        for item in items:
            yield item
            await asyncio.sleep(0)


async def _exchange(
    call: Call[Any, Item], requests: AsyncIterable[Any]
) -> AsyncGenerator[Item, None]:
    """Yield responses while `requests` is sent. If that raises, so does this."""

    async def send() -> None:
        async for request in requests:
            await call.requests.send(request)
        call.requests.close()

    def cancel_on_failure(task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception():
            call.cancel()

    sender = asyncio.create_task(send())
    sender.add_done_callback(cancel_on_failure)
    try:
        with call:
            async for response in call:
                yield response
    except asyncio.CancelledError:
        if sender.done() and not sender.cancelled() and (failure := sender.exception()):
            raise failure from None
        raise
    finally:
        sender.cancel()


class Conversation:
    """Send with the methods, from any task, and iterate in one task for the events."""

    def __init__(
        self,
        call: Call[pb.ConverseRequest, pb.ConverseResponse],
        tools: Sequence[Tool[..., Any]] = (),
        caller: Caller | None = None,
    ) -> None:
        self.session_id = ""
        self._call, self._responses = call, aiter(call)
        self._tools, self._caller = {tool.spec.name: tool for tool in tools}, caller or Caller()
        self._running: dict[str, tuple[asyncio.Task[None], bool]] = {}  # by id: task, read-only
        self._ended = False

    async def _wait_until_ready(self) -> None:
        if (first := await anext(self._responses, None)) is None:
            raise UnavailableError("the server closed the conversation at once")
        self.session_id = first.ready.session_id

    async def __aiter__(self) -> AsyncIterator[events.Event]:
        async for response in self._responses:
            if response.HasField("client_call"):
                self._start_tool(response.client_call)
            elif response.HasField("latency") and not self._ended:
                self._call.requests.post(pb.ConverseRequest(received=response.turn_id))
            elif response.tool.state > pb.ToolEvent.STATE_STARTED:  # nobody waits for it now
                self._stop_reads(response.tool.id)
            if event := events.event_from(response):
                yield event

    def _start_tool(self, asked: tools_pb2.ClientCall) -> None:
        tool = self._tools[asked.call.tool]

        async def run() -> None:
            result = await tool.run(asked.call.arguments, self._caller)
            answer = tools_pb2.ClientResult(id=asked.id, result=result)
            self._call.requests.post(pb.ConverseRequest(client_result=answer))

        task = asyncio.create_task(run())
        self._running[asked.id] = task, tool.spec.read_only
        task.add_done_callback(lambda _: self._running.pop(asked.id))

    def _stop_reads(self, only: str | None = None) -> None:
        """A tool with side effects is never cancelled, which could leave it half done."""
        for call_id, (task, read_only) in self._running.items():
            if read_only and only in (None, call_id):
                task.cancel()

    async def _send(self, **request: Any) -> None:
        if not self._ended:
            await self._call.requests.send(pb.ConverseRequest(**request))

    async def send_audio(self, audio: bytes) -> None:
        """The microphone, silence included. It may be cut anywhere."""
        for packet in _packets(audio):
            await self._send(audio=packet)

    async def commit(self) -> None:
        """End the user's turn now, as on releasing a push-to-talk button."""
        await self._send(commit=Commit())

    async def send_text(self, text: str) -> None:
        """A typed user turn."""
        await self._send(text=_text(text))

    async def say(self, text: str) -> None:
        """Have the agent say exactly this, once neither side is speaking."""
        await self._send(say=_text(text))

    async def expect(self, kind: str = "", *, length: int = 0, choices: Sequence[str] = ()) -> None:
        """What the user's next turn is likely to be, as in `Expect`; by default, anything."""
        await self._send(expect=Expect(kind, length, choices).to_proto())

    async def played(self, turn_id: int, seconds: float) -> None:
        """Report playback, about ten times a second and on `Paused`, to keep history exact."""
        await self._send(played=pb.Played(turn_id=turn_id, seconds=seconds))

    async def reply(self, turn_id: int, text: str | Iterable[str] | AsyncIterable[str]) -> None:
        """In client-LLM mode, the answer to a turn. Speech starts while `text` still streams."""
        try:
            async for delta in _each([text] if isinstance(text, str) else text):
                await self._send(reply=pb.ClientReply(turn_id=turn_id, text=_text(delta)))
        finally:
            self._call.requests.post(
                pb.ConverseRequest(reply=pb.ClientReply(turn_id=turn_id, last=True))
            )

    async def end(self) -> None:
        """Send nothing more. What was said is still answered, and then the events end."""
        await self._send(end=End())
        self._ended = True
        if not self._tools:  # their results may still be needed
            self._call.requests.close()


class Client:
    """A connection to a gateway. Create and use it in one event loop."""

    def __init__(
        self,
        server: str = f"127.0.0.1:{DEFAULT_PORT}",
        *,
        api_key: str | None = None,
        ca: str | Path | None = None,
    ) -> None:
        """`server` is HOST:PORT, or grpcs://HOST:PORT for TLS. `ca` is a file of certificates to
        trust in place of the public ones. The defaults are ANTIPHON_API_KEY and ANTIPHON_CA.
        """
        key = (api_key or os.environ.get("ANTIPHON_API_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise InvalidInputError("an API key is printable ASCII")
        address, trusted = server.removeprefix("grpcs://"), ca or os.environ.get("ANTIPHON_CA")
        secure = address != server or ca
        credentials = client_credentials(Path(trusted) if trusted else None) if secure else None
        self._peer = f"the server at {server}"
        self._metadata = [("authorization", f"Bearer {key}")] if key else []
        self._channel = open_channel(address, credentials)
        self._stub = GatewayServiceStub(self._channel)
        self.pronunciations = Pronunciations(partial(self._call, "Pronounce"))

    def _call(self, method: str, config: Any) -> Call[Any, Any]:
        return Call(
            partial(getattr(self._stub, method), metadata=self._metadata), self._peer, config
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._channel.close()

    @asynccontextmanager
    async def converse(
        self,
        *,
        input_format: AudioFormat = _DEFAULT_INPUT,
        output_format: AudioFormat = _VOICE_RATE,
        system_prompt: str | None = None,
        greeting: str | None = None,
        voice: str | None = None,
        speed: float | None = None,
        seed: int | None = None,
        engine: str | None = None,
        language: str | None = None,
        steps: int | None = None,
        vocabulary: Sequence[str] = (),
        push_to_talk: bool = False,
        barge_in: bool = True,
        client_llm: bool = False,
        tools: Sequence[Tool[..., Any]] = (),
        caller: Caller | None = None,
        patience: float | None = None,
        expect: Expect | None = None,
    ) -> AsyncIterator[Conversation]:
        """Open a conversation. Leaving the block cancels whatever the mesh is doing for it."""
        config = pb.ConverseConfig(
            input=input_format.to_proto(),
            output=output_format.to_proto(),
            speech=_speech_options(voice, speed, seed, engine, language, steps),
            listen=_listen_options(vocabulary, language, expect, push_to_talk, patience),
            system_prompt=system_prompt,
            greeting=greeting,
            client_llm=client_llm,
            no_barge_in=not barge_in,
            tools=_specs(tools),
            caller=tools_pb2.Caller(id=caller.id, context=caller.context) if caller else None,
        )
        call: Call[pb.ConverseRequest, pb.ConverseResponse]
        with self._call("Converse", pb.ConverseRequest(config=config)) as call:
            conversation = Conversation(call, tools, caller)
            await conversation._wait_until_ready()
            try:
                yield conversation
            finally:
                conversation._stop_reads()

    async def predict(
        self,
        requests: Iterable[str] | AsyncIterable[str],
        *,
        tools: Sequence[Tool[..., Any]] = (),
        follow_ups: bool = False,
    ) -> AsyncGenerator[tuple[str, list[events.Candidate]], None]:
        """Each request, with the calls that it would start early. None is run, and web search
        need not be configured. With `follow_ups`, the requests are turns of one conversation.
        """
        config = PredictConfig(tools=_specs(tools), assume_search=True)
        call: Call[PredictRequest, PredictResponse]
        with self._call("Predict", PredictRequest(config=config)) as call:
            responses: AsyncIterator[PredictResponse] = aiter(call)
            previous, turn = None, 0
            async for text in _each([requests] if isinstance(requests, str) else requests):
                turn += 1
                heard = Heard(text=_text(text), turn=turn, previous=previous)
                heard.moment, heard.silence_ms = Heard.MOMENT_PAUSE, float("inf")
                call.requests.post(PredictRequest(heard=heard))
                guesses: list[tools_pb2.ToolCall] = []
                async for response in responses:
                    guesses += response.guesses.calls
                    if response.HasField("plan"):
                        parts = response.plan.parts
                        previous = parts[-1].call if parts and follow_ups else None
                        break
                yield text, [events.candidate_from(guess) for guess in guesses]

    async def transcribe(
        self,
        audio: bytes | Iterable[bytes] | AsyncIterable[bytes],
        *,
        input_format: AudioFormat = _DEFAULT_INPUT,
        vocabulary: Sequence[str] = (),
        language: str | None = None,
        expect: Expect | None = None,
    ) -> AsyncGenerator[events.Transcript, None]:
        """Partial and final transcripts of raw audio of any length."""
        config = pb.TranscribeConfig(
            input=input_format.to_proto(), listen=_listen_options(vocabulary, language, expect)
        )

        async def requests() -> AsyncIterator[pb.TranscribeRequest]:
            async for chunk in _each([audio] if isinstance(audio, bytes) else audio):
                for packet in _packets(chunk):
                    yield pb.TranscribeRequest(audio=packet)
            yield pb.TranscribeRequest(end=End())

        call: Call[pb.TranscribeRequest, pb.TranscribeResponse]
        call = self._call("Transcribe", pb.TranscribeRequest(config=config))
        async with aclosing(_exchange(call, requests())) as responses:
            async for response in responses:
                yield events.transcript_from(response.transcript)

    async def speak(
        self,
        text: str | Iterable[str] | AsyncIterable[str],
        *,
        output_format: AudioFormat = _VOICE_RATE,
        voice: str | None = None,
        speed: float | None = None,
        seed: int | None = None,
        engine: str | None = None,
        language: str | None = None,
        steps: int | None = None,
    ) -> AsyncGenerator[events.Audio | events.Alignment, None]:
        """Speech for text that may still be arriving. Closing the generator stops every stage."""
        config = pb.SpeakConfig(
            output=output_format.to_proto(),
            speech=_speech_options(voice, speed, seed, engine, language, steps),
        )

        async def requests() -> AsyncIterator[pb.SpeakRequest]:
            async for delta in _each([text] if isinstance(text, str) else text):
                yield pb.SpeakRequest(text=_text(delta))
            yield pb.SpeakRequest(end=End())

        call: Call[pb.SpeakRequest, pb.SpeakResponse]
        call = self._call("Speak", pb.SpeakRequest(config=config))
        async with aclosing(_exchange(call, requests())) as responses:
            async for response in responses:
                if response.HasField("audio"):
                    yield events.audio_from(response.audio)
                elif response.HasField("alignment"):
                    yield events.alignment_from(response.alignment)
