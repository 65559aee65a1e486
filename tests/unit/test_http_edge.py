"""The HTTP server on loopback, with stand-ins for the gateway's methods."""

import asyncio
import base64
import contextlib
import io
import json
import tracemalloc
from types import SimpleNamespace

import aiohttp
import numpy as np
import openai
import pytest
import soundfile
from aiohttp.test_utils import TestClient, TestServer
from openai.types import Model
from openai.types.audio import Transcription, TranscriptionStreamEvent, TranscriptionVerbose
from pydantic import TypeAdapter
from support import eventually, noise

from antiphon import LimitError, UnavailableError
from antiphon.audio import files
from antiphon.audio.pcm import encode
from antiphon.core.settings import load_settings
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Streams
from antiphon.services.gateway.admission import Tenants
from antiphon.services.gateway.agents import Agents
from antiphon.services.gateway.edge.http import _application
from antiphon.v1 import gateway_pb2 as pb

SITE = "https://shop.example"
SPEECH = encode(noise(0.5, 0.1))
SAID = [("Hello there.", 0.1), ("Goodbye.", 2.0)]


class Gateway:
    handler = Service.handler

    def __init__(self, settings):
        self.settings = settings
        self.streams = Streams(lambda: True)
        self.cleanup = contextlib.AsyncExitStack()
        self.on_audio = lambda audio: None
        self.may_listen = asyncio.Event()
        self.may_listen.set()
        self.transcribing = 0

    async def speak(self, requests, responses):
        async for request in requests:
            if request.text == "...":
                return
            if "Привет" in request.text:
                fault = {"error": "cannot speak language 'ru'", "code": "INVALID_ARGUMENT"}
                await responses.send(pb.SpeakResponse(fault=fault))
            for start in range(0, len(SPEECH), 4000):
                await responses.send(pb.SpeakResponse(audio={"data": SPEECH[start : start + 4000]}))
            if request.text == "Break.":
                raise UnavailableError("the vocoder has gone")

    async def transcribe(self, requests, responses):
        self.transcribing += 1
        try:
            await self.may_listen.wait()
            async for request in requests:
                self.on_audio(request.audio)
        finally:
            self.transcribing -= 1
        for text, start in SAID:
            final = {"text": text, "final": True, "start": start, "end": start + 1}
            if requests.first.config.listen.word_times:
                final["words"] = [
                    {"text": word, "start": start + at / 2, "end": start + (at + 1) / 2}
                    for at, word in enumerate(text.split())
                ]
            await responses.send(pb.TranscribeResponse(transcript={"text": "partial"}))
            await responses.send(pb.TranscribeResponse(transcript=final))

    async def converse(self, requests, responses):
        async for request in requests:
            await responses.send(pb.ConverseResponse(turn_id=len(request.audio)))

    pronounce = voices = converse
    token = recording = None


@contextlib.asynccontextmanager
async def serving(**limits):
    limits = {"api_keys": {"a": "key"}, "allowed_origins": [SITE]} | limits
    gateway = Gateway(load_settings(gateway=limits))
    tenants = Tenants(gateway.settings.gateway)
    gateway.streams.admit = tenants.admit
    switchboard = SimpleNamespace(agents=Agents(None, gateway.settings))
    server = TestServer(_application(gateway, tenants, switchboard, None, ()))
    async with TestClient(server, headers={"Authorization": "Bearer key"}) as http:
        url = str(server.make_url("/v1"))
        async with openai.AsyncOpenAI(base_url=url, api_key="key", max_retries=0) as api:
            yield SimpleNamespace(gateway=gateway, http=http, api=api, url=url)


@pytest.fixture
async def edge():
    async with serving() as running:
        yield running


def flac(samples, rate=16_000):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format="FLAC")
    return file.getvalue()


def silence(seconds):
    return flac(np.zeros(16_000 * seconds, np.int16))


def upload(edge, file, **options):
    return edge.api.audio.transcriptions.with_raw_response.create(model="m", file=file, **options)


def events(text):
    return [json.loads(event.removeprefix("data: ")) for event in text.split("\n\n") if event]


@pytest.mark.parametrize("kind", ["pcm", "mp3", "wav"])
async def test_speech_events_carry_the_same_bytes_as_the_plain_stream(edge, kind):
    options = {"model": "m", "voice": "alloy", "input": "Hi.", "response_format": kind}
    plain = await edge.api.audio.speech.create(**options)
    streamed = await edge.api.audio.speech.create(**options, stream_format="sse")
    assert streamed.response.headers["content-type"] == "text/event-stream"
    *deltas, done = events(streamed.text)
    assert {delta["type"] for delta in deltas} == {"speech.audio.delta"}
    assert len(deltas) > 1
    assert all(delta["audio"] for delta in deltas)
    assert b"".join(base64.b64decode(delta["audio"]) for delta in deltas) == plain.content
    assert done["type"] == "speech.audio.done"
    assert done["usage"].keys() == {"input_tokens", "output_tokens", "total_tokens"}


async def test_events_that_break_off_do_not_look_whole(edge):
    body = {"input": "Break.", "stream_format": "sse", "response_format": "pcm"}
    with pytest.raises(aiohttp.ClientError):
        await (await edge.http.post("/v1/audio/speech", json=body)).read()


@pytest.mark.parametrize(("text", "cause"), [("...", "nothing"), ("Say Привет.", "language 'ru'")])
async def test_text_that_would_not_be_said_is_refused(edge, text, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        await edge.api.audio.speech.create(model="m", voice="alloy", input=text)


async def test_models_are_listed(edge):
    listed = await (await edge.http.get("/v1/models")).json()
    assert listed["object"] == "list"
    names = [Model.model_validate(model).id for model in listed["data"]]
    assert names == ["antiphon", "whisper-base"]
    assert (await edge.api.models.retrieve("antiphon")).id == "antiphon"
    with pytest.raises(openai.NotFoundError):
        await edge.api.models.retrieve("piper")


async def test_transcriptions_validate_against_openais_types(edge):
    async def verbose(**options):
        answer = await upload(edge, silence(3), response_format="verbose_json", **options)
        return TranscriptionVerbose.model_validate_json(answer.content, strict=True)

    plain = Transcription.model_validate_json((await upload(edge, silence(3))).content)
    segments = await verbose()
    assert plain.text == segments.text == "Hello there. Goodbye."
    assert [(segment.text, segment.start) for segment in segments.segments] == SAID
    assert (segments.duration, segments.words) == (3, None)
    timed = await verbose(timestamp_granularities=["word", "segment"])
    words = [(word.word, word.start, word.end) for word in timed.words]
    assert words == [("Hello", 0.1, 0.6), ("there.", 0.6, 1.1), ("Goodbye.", 2.0, 2.5)]


async def test_a_transcription_is_streamed_as_events(edge):
    answer = await upload(edge, silence(1), stream=True)
    sent = events((await answer.http_response.aread()).decode())
    *deltas, done = TypeAdapter(list[TranscriptionStreamEvent]).validate_python(sent)
    assert "".join(event.delta for event in deltas) == done.text == "Hello there. Goodbye."


async def test_a_listed_site_gets_a_preflight_and_can_read_every_answer(edge):
    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,x-stainless-os",
    }
    url = f"{edge.url}/audio/speech"
    async with aiohttp.ClientSession(headers={"Origin": SITE}) as browser:
        preflight = await browser.options(url, headers=asking)
        assert preflight.headers["Access-Control-Allow-Headers"] == "authorization,x-stainless-os"
        assert "POST" in preflight.headers["Access-Control-Allow-Methods"]
        keyless = await browser.post(url, json={"input": "Hi."})
        key = {"Authorization": "Bearer key"}
        streamed = await browser.post(url, json={"input": "Hi."}, headers=key)
        for answer, status in ((preflight, 204), (keyless, 401), (streamed, 200)):
            assert (answer.status, answer.headers["Access-Control-Allow-Origin"]) == (status, SITE)
            assert answer.headers["Vary"] == "Origin"
        other = await browser.options(url, headers=asking | {"Origin": "https://other.example"})
        assert other.status == 403
        assert "Access-Control-Allow-Origin" not in other.headers


async def test_an_upload_gives_the_samples_of_the_whole_file(edge):
    left = np.concatenate([np.zeros(44_100 * 6), np.tile(noise(1, 0.1), 8)])
    file = flac(np.stack([left, -left], 1), 44_100)  # the mix cancels, but not in the first block
    pieces = []
    edge.gateway.on_audio = pieces.append
    await upload(edge, file)
    whole = files.decode_audio(file, "file")
    assert b"".join(pieces) == encode(whole)
    assert whole[-16_000:].std() > 0.01


async def test_a_long_upload_is_never_held_whole(edge):
    file = silence(600)  # 38 MB as samples
    sizes = []
    edge.gateway.on_audio = lambda audio: sizes.append(len(audio))
    await upload(edge, silence(1))  # for the imports
    tracemalloc.start()
    try:
        await upload(edge, file)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert sum(sizes) == 601 * 32_000
    assert peak < 10 << 20


async def status_before_the_body(edge):
    async def stalled():
        yield b"--b\r\n"
        await asyncio.Event().wait()

    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    async with edge.http.post("/v1/audio/transcriptions", data=stalled(), headers=headers) as sent:
        return sent.status, (await sent.json())["error"]["message"]


async def test_an_upload_is_admitted_before_it_is_read():
    async with serving(max_requests=1, streams_per_minute=3) as edge:
        edge.gateway.may_listen.clear()
        first = asyncio.create_task(upload(edge, silence(1)))
        await eventually(lambda: edge.gateway.transcribing)
        full = await status_before_the_body(edge)
        assert full == (429, "the server is full: gateway.max_requests is 1")
        edge.gateway.may_listen.set()
        await first
        await upload(edge, silence(1))
    async with serving(streams_per_minute=1) as edge:
        await upload(edge, silence(1))
        hasty = await status_before_the_body(edge)
        assert hasty == (429, "too many requests: gateway.streams_per_minute is 1")


async def test_an_upload_that_is_abandoned_gives_back_its_seat():
    async with serving(max_requests=1) as edge:
        sending = asyncio.create_task(upload(edge, silence(600)))
        edge.gateway.on_audio = lambda _: sending.cancel()
        await asyncio.wait([sending])
        await eventually(lambda: not edge.gateway.transcribing)
        await upload(edge, silence(1))


async def test_whatever_is_too_large_is_413_and_names_its_limit(edge, monkeypatch):
    monkeypatch.setattr(files, "MAX_SECONDS", 20)
    heard = []
    edge.gateway.on_audio = heard.append

    def speak(text):
        return edge.api.audio.speech.create(model="m", voice="alloy", input=text)

    for request, limit in [
        (upload(edge, silence(21)), "longer than"),
        (upload(edge, bytes(26 << 20)), "25 MB"),
        (speak("a" * 20_001), "20000 characters"),
        (speak("a" * (2 << 20)), "1 MiB"),
        (edge.api.post("/tokens", cast_to=object, body={"a": "a" * (2 << 20)}), "1 MiB"),
    ]:
        with pytest.raises(openai.APIStatusError, match=limit) as refused:
            await request
        assert refused.value.status_code == 413
    assert not heard
    await speak("a" * 20_000)


async def test_a_stages_limit_is_413_too(edge):
    def refuse(_):
        raise LimitError("that is over some limit")

    edge.gateway.on_audio = refuse
    with pytest.raises(openai.APIStatusError, match="413"):
        await upload(edge, silence(1))


@pytest.mark.parametrize(("size", "as_text"), [((1 << 20) + 1, False), (8 << 20, True)])
async def test_a_socket_says_that_a_message_is_too_large(edge, size, as_text):
    async with edge.http.ws_connect("/v1/converse") as socket:
        await socket.send_json({"config": {}})
        await socket.send_bytes(bytes(1 << 20))
        assert (await socket.receive_json())["turn_id"] == 1 << 20
        await (socket.send_str("a" * size) if as_text else socket.send_bytes(bytes(size)))
        error = (await socket.receive_json())["error"]
        assert error["code"] == "RESOURCE_EXHAUSTED"
        assert "1 MiB" in error["message"]
        assert (await socket.receive()).data == aiohttp.WSCloseCode.MESSAGE_TOO_BIG
