"""The async client."""

import asyncio
import logging
import math
import os
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Callable,
    Iterable,
    Sequence,
)
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from ..audio.pcm import AudioFormat
from ..core.atomic import atomically
from ..core.errors import InvalidInputError
from ..core.settings import DEFAULT_PORT
from ..net.rpc import Rpc, open_channel
from ..net.tls import client_credentials
from ..recognition.expectation import Expect
from ..v1 import gateway_pb2 as pb
from ..v1 import tools_pb2
from ..v1.common_pb2 import End
from ..v1.gateway_pb2_grpc import GatewayServiceStub
from ..v1.phone_pb2 import PhoneConfig
from ..v1.predictor_pb2 import Heard, PredictConfig, PredictRequest, PredictResponse
from . import events
from .arguments import each, listen_options, packets, sendable, speech_options, tool_specs
from .calls import Calls
from .conversation import Conversation
from .history import ItemLike, items_to_wire
from .link import Link
from .phone import IncomingCall, Outgoing, phone_request, ringing
from .pronunciations import Pronunciations
from .tool_runs import ToolRuns
from .tools import Caller, Tool
from .voices import Voices

Item = TypeVar("Item")

_DEFAULT_INPUT, _VOICE_RATE = AudioFormat(), AudioFormat(sample_rate=0)

log = logging.getLogger(__name__)


async def _exchange(
    call: Rpc[Any, Item], requests: AsyncIterable[Any]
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


def _wire_caller(caller: Caller | None) -> tools_pb2.Caller | None:
    return tools_pb2.Caller(id=caller.id, context=caller.context) if caller else None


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
        self.voices = Voices(partial(self._call, "Voices"))
        self.calls = Calls(partial(self._call, "Calls"))

    def _call(self, method: str, config: Any) -> Rpc[Any, Any]:
        return Rpc(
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
        history: Iterable[ItemLike] = (),
        idle_s: float = 0,
        idle_prompt: str = "",
        can_hang_up: bool = False,
        record: bool = False,
        resume_token: str = "",
        reconnect_s: float = 15,
        phone: PhoneConfig | None = None,
        languages: Sequence[str] = (),
        client_ducks: bool = False,
        agent: str = "",
        can_stay_silent: bool = False,
        outgoing: Outgoing | None = None,
    ) -> AsyncIterator[Conversation]:
        """Open a conversation. Leaving the block cancels whatever the mesh is doing for it, but
        waits for any of your actions that is running. `phone` is for `answer` and `dial` to set.
        """
        config = pb.ConverseConfig(
            input=input_format.to_proto(),
            output=output_format.to_proto(),
            speech=speech_options(voice, speed, seed, engine, language, steps),
            listen=listen_options(vocabulary, language, expect, push_to_talk, patience, languages),
            system_prompt=system_prompt,
            greeting=greeting,
            client_llm=client_llm,
            client_ducks=client_ducks,
            no_barge_in=not barge_in,
            tools=tool_specs(tools),
            caller=_wire_caller(caller),
            history=items_to_wire(history),
            idle=pb.IdleOptions(after_s=idle_s, prompt=sendable(idle_prompt)),
            can_hang_up=can_hang_up,
            record=record,
            resume_token=sendable(resume_token),
            phone=phone,
            agent=sendable(agent),
            can_stay_silent=can_stay_silent,
            outgoing=outgoing.to_proto() if outgoing else None,
        )
        link = Link(partial(self._call, "Converse"), config, reconnect_s)
        runs = ToolRuns(link, tools, caller or Caller())
        conversation = Conversation(link, runs, input_format, on_phone=phone is not None)
        try:
            await conversation._wait_until_ready()
            yield conversation
        finally:
            await conversation._close()

    def incoming_calls(
        self, *, reconnect_s: float = 60, on_waiting: Callable[[], object] | None = None
    ) -> AsyncGenerator[IncomingCall, None]:
        """The phone's calls ring here for as long as you iterate: `answer` or `decline` each.
        `on_waiting` is called once they do, and again after a reconnection.
        """
        return ringing(partial(self._call, "Converse"), reconnect_s, on_waiting)

    def answer(
        self, incoming: IncomingCall, *, keypad_turns: bool = True, **options: Any
    ) -> AbstractAsyncContextManager[Conversation]:
        """As `converse`, with its `options`, but the phone line carries the audio. Leaving the
        block hangs up. With `keypad_turns`, keys that the caller presses also become a turn.
        """
        phone = PhoneConfig(answer=incoming.id, no_keypad_turns=not keypad_turns)
        return self.converse(phone=phone, **options)

    async def decline(self, incoming: IncomingCall) -> None:
        """The caller hears that the line is busy."""
        await self._call("Converse", phone_request(PhoneConfig(decline=incoming.id))).try_config()

    def dial(
        self, destination: str, *, caller_id: str = "", keypad_turns: bool = True, **options: Any
    ) -> AbstractAsyncContextManager[Conversation]:
        """As `answer`, for a number or SIP address that the server allows. The block starts once
        they have picked up, and the option `outgoing` says what to do if that is a machine.
        """
        phone = PhoneConfig(dial=sendable(destination), no_keypad_turns=not keypad_turns)
        phone.caller_id = sendable(caller_id)
        return self.converse(phone=phone, **options)

    async def browser_token(
        self,
        seconds: int = 60,
        *,
        system_prompt: str | None = None,
        greeting: str | None = None,
        caller: Caller | None = None,
        record: bool = False,
        allow: Sequence[str] = (),
        agent: str = "",
    ) -> str:
        """A stand-in for this client's API key, which opens conversations and nothing else.

        They have the options given here. `allow` names what its holder may set or do besides
        talking: "system_prompt", "history", "tools", "say" or "record".
        """
        if not 0 < seconds < 2**32:
            raise InvalidInputError(f"a token cannot last {seconds} s")
        config = pb.TokenConfig(
            seconds=math.ceil(seconds),
            system_prompt=system_prompt and sendable(system_prompt),
            greeting=greeting and sendable(greeting),
            caller=_wire_caller(caller),
            record=record,
            allow=[allow] if isinstance(allow, str) else allow,
            agent=sendable(agent),
        )
        request = pb.TokenRequest(config=config)
        with self._call("Token", request) as call:
            (response,) = [response async for response in call]
        return response.token

    async def save_recording(self, session_id: str, path: str | Path) -> None:
        """A recorded call's stereo audio or, if `path` ends in .jsonl, its transcript."""
        target = Path(path)
        transcript = target.suffix.lower() == ".jsonl"
        config = pb.RecordingConfig(session_id=sendable(session_id), transcript=transcript)
        with (
            self._call("Recording", pb.RecordingRequest(config=config)) as call,
            atomically(target) as partial_file,
            partial_file.open("wb") as file,
        ):
            async for response in call:
                file.write(response.data)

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
        config = PredictConfig(tools=tool_specs(tools), assume_search=True)
        with self._call("Predict", PredictRequest(config=config)) as call:
            responses: AsyncIterator[PredictResponse] = aiter(call)
            previous, turn = None, 0
            async for text in each([requests] if isinstance(requests, str) else requests):
                turn += 1
                heard = Heard(text=sendable(text), turn=turn, previous=previous)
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
        languages: Sequence[str] = (),
    ) -> AsyncGenerator[events.Transcript, None]:
        """Partial and final transcripts of raw audio of any length.

        `language="auto"` detects it, among `languages` if they are given.
        """
        listen = listen_options(vocabulary, language, expect, languages=languages)
        config = pb.TranscribeConfig(input=input_format.to_proto(), listen=listen)

        async def requests() -> AsyncIterator[pb.TranscribeRequest]:
            async for chunk in each([audio] if isinstance(audio, bytes) else audio):
                for packet in packets(chunk):
                    yield pb.TranscribeRequest(audio=packet)
            yield pb.TranscribeRequest(end=End())

        call = self._call("Transcribe", pb.TranscribeRequest(config=config))
        async with aclosing(_exchange(call, requests())) as responses:
            async for response in responses:
                if response.HasField("fault"):
                    log.warning("%s", response.fault.error)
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
            speech=speech_options(voice, speed, seed, engine, language, steps),
        )

        async def requests() -> AsyncIterator[pb.SpeakRequest]:
            async for delta in each([text] if isinstance(text, str) else text):
                yield pb.SpeakRequest(text=sendable(delta))
            yield pb.SpeakRequest(end=End())

        call = self._call("Speak", pb.SpeakRequest(config=config))
        async with aclosing(_exchange(call, requests())) as responses:
            async for response in responses:
                if response.HasField("audio"):
                    yield events.audio_from(response.audio)
                elif response.HasField("alignment"):
                    yield events.alignment_from(response.alignment)
                elif response.HasField("fault"):
                    log.warning("%s", response.fault.error)
