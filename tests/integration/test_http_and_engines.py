"""OpenAI's audio routes with its stock client, and a second engine behind the same API."""

import aiohttp
import openai
import pytest
from support import heard_in, words

from antiphon import Audio, InvalidInputError, Speech, TurnEnded, samples
from antiphon.audio.files import decode_audio
from antiphon.bench.caller import call

TEXT = "Your table by the window is ready."


def openai_client(mesh):
    url = mesh.children["gateway"].facts["page"] + "v1"
    return openai.AsyncOpenAI(base_url=url, api_key="any", max_retries=0)


@pytest.fixture
async def api(mesh):
    async with openai_client(mesh) as client:
        yield client


@pytest.mark.parametrize("kind", ["mp3", "opus", "aac", "flac", "wav", "pcm"])
async def test_each_format_reads_back(api, whisper, kind):
    made = await api.audio.speech.create(
        model="tts-1", voice="alloy", input=TEXT, response_format=kind
    )
    if kind == "pcm":
        heard = heard_in(Speech(bytearray(made.content), 24_000), whisper)
    else:
        heard = words(whisper.transcribe(decode_audio(made.content, kind)).text)
    assert {"table", "window"} <= set(heard)


async def test_speech_is_streamed(api):
    async with api.audio.speech.with_streaming_response.create(
        model="tts-1", voice="alloy", input=" ".join([TEXT] * 400), response_format="pcm"
    ) as response:
        assert "content-length" not in response.headers
        assert 0 < len(await anext(response.iter_bytes())) < 10 * 48_000


async def test_transcriptions(api):
    async def transcribe(**options):
        return await api.audio.transcriptions.create(model="w", file=samples.QUESTION, **options)

    question = "What is the capital of France?"
    assert (
        (await transcribe()).text == (await transcribe(response_format="text")).strip() == question
    )
    (segment,) = (await transcribe(response_format="verbose_json", language="en")).segments
    assert 0 <= segment.start < segment.end < 4
    assert (await transcribe(response_format="srt")).startswith("1\n00:00:00,")
    assert (await transcribe(language="fr")).text != question


async def test_mistakes_are_named(api):
    for options, cause in [
        ({"voice": "nobody"}, "not loaded"),
        ({"speed": 4}, "speed"),
        ({"input": ""}, "input"),
        ({"model": "supertonic"}, "voice.supertonic"),
        ({"response_format": "midi"}, "response_format"),
    ]:
        with pytest.raises(openai.BadRequestError, match=cause):
            await api.audio.speech.create(
                **{"model": "m", "voice": "alloy", "input": "Hi."} | options
            )
    with pytest.raises(openai.BadRequestError, match="cannot read file"):
        await api.audio.transcriptions.create(model="w", file=b"not audio")
    with pytest.raises(openai.APIStatusError, match="larger than 25 MB"):
        await api.audio.transcriptions.create(model="w", file=bytes(25 << 20) + bytes(9))
    async with aiohttp.ClientSession(headers={"Origin": "http://other.test"}) as http:
        assert (await http.post(f"{api.base_url}audio/speech", json={"input": "Hi"})).status == 403


async def test_piper_speaks_behind_the_same_api(client, whisper):
    text = ["Your table by the win", "dow is ready. It costs $5."]
    speech = await Speech.collect(client.speak(text, voice="en_US-john-medium"))
    assert {"table", "window", "costs"} <= set(heard_in(speech, whisper))
    assert [word.text for word in speech.words] == "".join(text).split()
    assert speech.visemes[-1].end == pytest.approx(speech.seconds, abs=0.01)


async def test_a_piper_reply_can_be_interrupted(client, llm):
    llm.reply = " ".join([TEXT] * 6)
    async with call(client, engine="piper") as caller:
        await caller.conversation.send_text("Well?")
        _, audio = await caller.first(Audio)
        await caller.conversation.played(audio.turn_id, 0.2)
        await caller.conversation.send_text("Stop.")
        _, ended = await caller.first(TurnEnded)
    assert ended.interrupted
    assert TEXT.startswith(ended.reply)


async def test_a_language_that_no_voice_has_is_refused_on_connect(client):
    for options in ({}, {"engine": "piper"}):
        with pytest.raises(InvalidInputError, match="cannot speak language 'ko'"):
            async with client.converse(language="ko", **options):
                pass
