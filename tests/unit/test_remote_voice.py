"""The remote engine against a stand-in, and another package's engine through its entry point."""

import asyncio
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from speech_server import RATE, SpeechServer, wav_header
from support import cut, cut_sizes

from antiphon import InvalidInputError, ModelError, UnavailableError
from antiphon.audio.pcm import decode
from antiphon.core.settings import load_settings
from antiphon.core.voice_settings import RemoteVoiceSettings
from antiphon.runtime.streams import respond
from antiphon.services.tts.servicer import TtsService
from antiphon.tts.clauses import ClauseCutter
from antiphon.tts.remote_audio import BodyDecoder
from antiphon.tts.remote_engine import RemoteEngine
from antiphon.v1.common_pb2 import SpeechOptions
from antiphon.v1.vocoder_pb2 import RenderRequest, VocodeConfig


@pytest.fixture
async def server():
    async with SpeechServer().serving() as running:
        yield running


def engine_of(server, **settings):
    return RemoteEngine(RemoteVoiceSettings(url=server.url, **{"timeout_s": 30} | settings))


def saying(speaker, text):
    cutter = ClauseCutter(speaker.language)
    return speaker.say(*cutter.push(text), *cutter.push(None))


async def said(speaker, text):
    return [piece async for piece in saying(speaker, text)]


async def test_it_asks_as_set_up_on_the_connection_that_it_opened_early(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-this-server")
    settings = {"voices": {"es": "dora"}, "language_field": "lang", "extra": {"style": "calm"}}
    engine = engine_of(server, **settings)
    speaker = engine.speaker(SpeechOptions(language="es-MX"), 1.5)
    await engine._api.warming
    (warm,) = engine._api.http._transport._pool.connections
    pieces = await said(speaker, "Son 2 gatos.")
    await said(speaker, "Gracias.")
    assert server.requests[0] == {
        "model": "tts-1",
        "voice": "dora",
        "input": "Son dos gatos.",
        "response_format": "pcm",
        "speed": 1.5,
        "lang": "es-MX",
        "style": "calm",
    }
    assert server.keys == ["Bearer none"] * 2
    assert engine._api.http._transport._pool.connections == [warm]
    assert server.peers[0] == server.peers[1]
    words = [word for piece in pieces for word in piece.words]
    assert [word.text for word in words] == ["Son", "2", "gatos."]
    assert words[-1].end == pytest.approx(sum(len(piece.audio) for piece in pieces) / RATE)


async def test_audio_and_words_come_early_and_a_barge_in_ends_the_request(server):
    pieces = saying(engine_of(server).speaker(SpeechOptions(), 1), "Stall for a long while.")
    async for piece in pieces:
        if piece.words:
            break
    assert piece.words[0].text == "Stall"
    await pieces.aclose()
    await server.abandoned.wait()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Refuse.", r"answered 401 \(set ANTIPHON_TTS_API_KEY\): bad Bearer \*\*\*$"),
        ("Mpeg.", "cannot be played: audio/mpeg in place of pcm"),
        ("Empty.", "sent no audio"),
        ("Endless.", "far more audio"),
        ("Break.", "broke off"),
    ],
)
async def test_a_failure_is_named(server, monkeypatch, text, cause):
    monkeypatch.setenv("ANTIPHON_TTS_API_KEY", "secret")
    speaker = engine_of(server).speaker(SpeechOptions(), 1)
    with pytest.raises(UnavailableError, match=cause):
        await said(speaker, text)
    assert await said(speaker, "Fine.")


async def test_a_server_that_went_silent_is_not_waited_for_again_at_once(server):
    speaker = engine_of(server, timeout_s=0.2, retry_s=600).speaker(SpeechOptions(), 1)
    with pytest.raises(UnavailableError, match=r"no audio for 0\.2 s"):
        await said(speaker, "Stall.")
    with pytest.raises(UnavailableError, match="too slow a moment ago"):
        await said(speaker, "Fine.")


@given(st.binary(max_size=60), cut_sizes(30), st.sampled_from([0, 0xFFFFFFFF]), st.integers(1, 2))
def test_a_streamed_wav_may_be_cut_anywhere(data, sizes, length, channels):
    decoder = BodyDecoder("audio/wav", "pcm", RATE)
    pieces = [
        decoder.push(piece) for piece in cut(wav_header(RATE, channels, length) + data, sizes)
    ]
    whole = decode(data[: len(data) - len(data) % (2 * channels)]).reshape(-1, channels).mean(1)
    assert np.array_equal(np.concatenate([*pieces, decoder.push(b"", last=True)]), whole)


def test_a_wav_brings_its_own_rate_and_must_be_one():
    body = wav_header(8000) + bytes(16_000)
    assert len(BodyDecoder("", "wav", RATE).push(body, last=True)) == RATE
    for body in (wav_header(5) + bytes(99), b"<html>" * 999):
        with pytest.raises(InvalidInputError):
            BodyDecoder("", "wav", RATE).push(body)


PLUGIN = """
import numpy as np
from antiphon.tts.engine import Rendered, Speaker

stopped = []

class Hum:
    def __init__(self, options):
        self.level = options["level"]

    def speaker(self, options, speed):
        def say(clause):
            return Rendered(np.full(800 * len(clause), self.level))

        return Speaker(8000, "en", say, stop=lambda: stopped.append(1))
"""


async def test_another_package_supplies_an_engine(tmp_path, monkeypatch):
    (tmp_path / "hum_engine.py").write_text(PLUGIN)
    (info := tmp_path / "hum-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: hum\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[antiphon.tts]\nhum = hum_engine:Hum\n")
    monkeypatch.syspath_prepend(tmp_path)
    service = TtsService(load_settings(voice={"plugins": {"hum": {"level": 0.5}}}))
    await service.load()
    audio = bytearray()
    spoken = asyncio.Event()

    async def requests():
        yield RenderRequest(config=VocodeConfig(options=SpeechOptions(engine="hum")))
        yield RenderRequest(text='One two. <break time="1s"/> Three. And')
        await asyncio.Event().wait()

    async def write(response):
        audio.extend(response.audio)
        if len(audio) >= 2 * 10_400:
            spoken.set()

    reply = asyncio.create_task(respond(service.render, requests(), write))
    await spoken.wait()
    reply.cancel()
    await asyncio.wait([reply])
    assert decode(bytes(audio)).tolist() == [0.5] * 1600 + [0] * 8000 + [0.5] * 800
    assert sys.modules["hum_engine"].stopped
    with pytest.raises(ModelError, match="entry point 'other'; those installed are: hum"):
        await TtsService(load_settings(voice={"plugins": {"other": {}}})).load()
    with pytest.raises(ModelError, match=r"hum did not load: KeyError\('level'\)"):
        await TtsService(load_settings(voice={"plugins": {"hum": {}}})).load()
