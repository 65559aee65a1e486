"""The application's controls, through real stages. tests/gateway has their logic."""

import asyncio
import io
import itertools
import json

import aiohttp
import numpy as np
import pytest
import soundfile
from support import heard_in, spoken, words

from antiphon import Audio, AudioFormat, InvalidInputError, Speech, TurnEnded, samples
from antiphon.audio.pcm import decode, encode
from antiphon.testing import ScriptedCaller


def speech(response):
    return Speech(bytearray(response.audio), 16_000)


async def test_the_voice_and_the_listening_change_in_mid_call(client, llm, whisper):
    llm.reply = "Good morning."
    options = {"output_format": AudioFormat(), "seed": 0, "barge_in": False}
    async with client.converse(**options) as call, ScriptedCaller(client, call) as caller:
        name = encode(spoken("Please call Megan."))
        before = await caller.say(name)
        for bad, cause in [({"voice": "nobody"}, "nobody"), ({"language": "xx"}, "xx")]:
            with pytest.raises(InvalidInputError, match=cause):
                await call.update(**bad)
        await call.update(voice="john", vocabulary=["Meghann"], system_prompt="Be brief.")
        after = await caller.say(name)
        usage = await call.usage()
    assert ["meghann" in words(turn.transcript) for turn in (before, after)] == [False, True]
    assert before.audio != after.audio
    assert heard_in(speech(after), whisper) == ["good", "morning"]
    assert llm.requests[-1]["messages"][0]["content"] == "Be brief."
    assert (usage.completion_tokens >= 4, usage.tokens_estimated) == (True, True)


async def test_a_file_is_played_at_the_voices_own_rate(client, whisper):
    heard = Speech()
    async with client.converse(barge_in=False) as call:
        await call.play(samples.QUESTION, "A question.")
        async for event in call:
            if isinstance(event, Audio):
                heard.add(event)
            elif isinstance(event, TurnEnded):
                break
    assert (heard.sample_rate, event.reply) == (22_050, "A question.")
    assert heard_in(heard, whisper) == words("what is the capital of france")


@pytest.mark.parametrize("voice", ["ljspeech", "john", "en_US-john-medium"])
async def test_sentences_are_parted_by_a_pause_and_words_are_not(client, voice):
    speech = await Speech.collect(
        client.speak("The door is open. Is it cold? Sit down.", voice=voice)
    )
    loud = np.flatnonzero(np.abs(decode(bytes(speech.pcm))) > 0.01) / speech.sample_rate
    silences = [(start, end) for start, end in itertools.pairwise(loud) if end - start > 0.17]
    assert len(silences) == 2
    for (start, end), following in zip(silences, (speech.words[4], speech.words[7]), strict=True):
        assert end - start < 0.8
        assert following.start == pytest.approx(end, abs=0.2)


async def test_on_the_socket_a_bad_control_is_refused_and_the_call_goes_on(mesh, llm):
    async def until(*kinds):
        async with asyncio.timeout(30):
            while not (message := await socket.receive_json()).keys() & {*kinds}:
                pass
        return message

    async with aiohttp.ClientSession(mesh.children["gateway"].facts["page"]) as http:
        async with http.ws_connect("/v1/converse") as socket:
            history = [{"role": "assistant", "content": "Welcome."}]
            config = {"history": history, "tools": [{"name": "look"}], "record": True}
            await socket.send_json({"config": config | {"no_barge_in": True}})
            session_id = (await until("ready"))["ready"]["session_id"]
            for bad in ({"colour": "red"}, {"patience": "high"}, {"patience": 99}, None, "", []):
                await socket.send_json({"update": bad, "request_id": 7})
                refusal = await until("fault", "done")
                assert (refusal["request_id"], refusal["fault"]["code"]) == (7, "INVALID_ARGUMENT")
            await socket.send_json({"update": {"system_prompt": "Be a pirate.", "tools": []}})
            await socket.send_json({"text": "Hello."})
            await socket.send_json({"hang_up": {"goodbye": "Bye."}})
            ended = (await until("call_ended"))["call_ended"]
        assert [item["content"] for item in ended["history"]] == [
            "Welcome.",
            "Hello.",
            llm.reply,
            "Bye.",
        ]
        assert llm.requests[-1]["messages"][0]["content"] == "Be a pirate."
        assert "tools" not in llm.requests[-1]
        wav = await (await http.get(f"/v1/recordings/{session_id}.wav")).read()
        caller, agent = soundfile.read(io.BytesIO(wav))[0].T
        assert (caller.any(), agent.any()) == (False, True)
        transcript = await (await http.get(f"/v1/recordings/{session_id}.jsonl")).text()
        assert json.loads(transcript.splitlines()[1])["text"] == "Hello."
        assert (await http.get("/v1/recordings/0123456789abcdef.wav")).status == 404
