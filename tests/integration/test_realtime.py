"""/v1/realtime on the real mesh, with other people's clients."""

import asyncio
import base64
import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import aiohttp
import pytest
import soxr
from realtime_events import EventLog, words_in
from support import RATE, join, words

from antiphon.audio.pcm import AudioFormat, encode

CLIENTS = Path(__file__).parents[1] / "realtime_clients"
FIRST, SECOND = "What is the weather in London?", "Tell me the capital of France."
FORECAST = "{result} there, and it will go on for the rest of the day and most of the night. " * 2


@pytest.fixture
def address(mesh):
    return mesh.children["gateway"].facts["page"].removeprefix("http://").rstrip("/")


def pcm24(samples):
    return encode(soxr.resample(samples, RATE, 24_000))


def weather_line(body):
    last = body["messages"][-1]
    if last["role"] == "tool":
        return FORECAST.replace("{result}", last["content"]), ()
    if "france" in last["content"].lower():
        return "The capital of France is Paris.", ()
    if "weather" in last["content"]:
        return "", [("weather", {"city": "London"})]
    return "Hello.", ()


needs_node_modules = pytest.mark.skipif(
    not os.environ.get("BROWSER_NODE_MODULES"), reason="make test-realtime-clients runs it"
)


def in_own_environment(name):
    python = os.environ.get(f"{name.upper()}_PYTHON")
    skipped = pytest.mark.skipif(not python, reason="make test-realtime-clients runs it")
    return pytest.param(name, python, marks=skipped, id=name)


@pytest.mark.parametrize(
    ("name", "python"),
    [
        pytest.param("openai", sys.executable, id="openai"),
        pytest.param("agents", sys.executable, id="agents", marks=pytest.mark.slow),
        in_own_environment("pipecat"),
        in_own_environment("livekit"),
        pytest.param("browser", sys.executable, id="browser", marks=needs_node_modules),
    ],
)
async def test_a_client_asks_runs_a_function_and_interrupts(
    address, llm, client, tmp_path, name, python
):
    llm.script = weather_line
    (tmp_path / "first.pcm").write_bytes(pcm24(join(0.5, FIRST)))
    (tmp_path / "second.pcm").write_bytes(pcm24(join(SECOND)))
    command = python, CLIENTS / f"with_{name}.py", address, tmp_path
    ran = await asyncio.to_thread(
        subprocess.run, command, capture_output=True, text=True, timeout=120
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr[-6000:]
    report = json.loads(ran.stdout.splitlines()[-1])
    assert [words(heard) for heard in report.pop("transcripts")] == [words(FIRST), words(SECOND)]
    assert report == {"cities": ["London"], "interruptions": 1, "errors": []}
    system, *_, result, cut_off, _ = llm.requests[-1]["messages"]
    assert system["content"].startswith("You are a weather line.")
    assert "It is raining" in result["content"]
    assert cut_off["role"] == "assistant"
    assert 1 < len(cut_off["content"].split()) < 18
    reply = (tmp_path / "reply.pcm").read_bytes()
    heard = [said async for said in client.transcribe(reply, input_format=AudioFormat(24_000))]
    assert words(heard[-1].text)[-6:] == words("The capital of France is Paris")


@contextlib.asynccontextmanager
async def connected(address, query=""):
    log = EventLog()

    async def read():
        async for message in socket:
            log.add(message.json())

    async with (
        aiohttp.ClientSession() as http,
        http.ws_connect(f"ws://{address}/v1/realtime{query}") as socket,
        asyncio.TaskGroup() as tasks,
    ):
        reading = tasks.create_task(read())
        log.send = lambda kind, **fields: socket.send_json({"type": kind, **fields})
        yield log
        reading.cancel()


def in_base64(data):
    return base64.b64encode(data).decode()


async def test_a_manual_turn_in_mulaw_spans_a_long_pause(address, llm):
    speech = soxr.resample(join("What is the time?", 2.0, "Where is the station?"), RATE, 8000)
    heard = {"format": {"type": "audio/pcmu"}, "turn_detection": None}
    async with connected(address) as session:
        await session.send("session.update", session={"audio": {"input": heard}})
        await session.send(
            "input_audio_buffer.append", audio=in_base64(encode(speech[:6000], "mulaw"))
        )
        await session.send("input_audio_buffer.clear")
        await session.send("input_audio_buffer.append", audio=in_base64(encode(speech, "mulaw")))
        await session.send("input_audio_buffer.commit")
        options = {"output_modalities": ["text"], "max_output_tokens": 50}
        options |= {"tools": [{"type": "function", "name": "clock"}], "tool_choice": "required"}
        await session.send("response.create", response=options)
        assert words_in(await session.response()) == llm.reply
    (request,) = llm.requests
    assert words(request["messages"][-1]["content"]) == words(
        "What is the time? Where is the station?"
    )
    assert (request["max_tokens"], request["tool_choice"]) == (50, "required")


async def test_a_transcription_session_waits_for_the_silence_that_it_sets(address, llm):
    detection = {"type": "server_vad", "silence_duration_ms": 1800}
    speech = pcm24(join("What is the time?", 1.4, "Where is the station?", 2.0, "Thank you.", 2.0))
    async with connected(address, "?intent=transcription") as session:
        assert (await session.next("session.created"))["session"]["type"] == "transcription"
        await session.send(
            "session.update", session={"audio": {"input": {"turn_detection": detection}}}
        )
        await session.send("input_audio_buffer.append", audio=in_base64(speech))
        heard = [(await session.next("transcription.completed"))["transcript"] for _ in range(2)]
    assert [len(words(text)) for text in heard] == [8, 2]
    assert llm.requests == []


async def test_an_item_may_hold_audio_and_a_greeting_needs_no_item(address, llm):
    part = {"type": "input_audio", "audio": in_base64(pcm24(join(FIRST)))}
    async with connected(address) as session:
        await session.send("response.create", response={"output_modalities": ["text"]})
        await session.response()
        item = {"type": "message", "role": "user", "content": [part]}
        await session.send("conversation.item.create", item=item)
        (added,) = (await session.next("conversation.item.added"))["item"]["content"]
    assert words(added["transcript"]) == words(FIRST)
    assert [message["role"] for message in llm.requests[0]["messages"]] == ["system", "user"]
