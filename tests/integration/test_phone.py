"""A gateway with a SIP port and a Twilio route, called by baresip and by a stand-in for Twilio."""

import asyncio
import contextlib
import re
import subprocess
import sys
from pathlib import Path

import pytest
import soxr
from gateways import gateway
from softphone import bad_network, baresip, needs_baresip
from support import eventually, join, words

from antiphon import CallEnded, Client, Digit, Hold
from antiphon.audio.pcm import encode
from antiphon.testing.llm import ScriptedLlm
from antiphon.testing.sip_phone import SipPhone
from antiphon.testing.twilio import twilio_call

ROOT = Path(__file__).parents[2]
QUESTION = "What is the capital of France?"
PHONE = {
    "sip_port": 0,
    "destinations": ["sip:desk@127.0.0.1:*"],
    "twilio": {"auth_token": "for-tests"},
}


@pytest.fixture(scope="module")
async def line(mesh):
    keys = {"api_keys": {"default": "a-key-for-tests"}}
    async with gateway(mesh, gateway=keys, phone=PHONE, voice={"seed": 0}) as running:
        running.uri = running.children["gateway"].facts["sip"]
        running.sip = "127.0.0.1", int(running.uri.rpartition(":")[2])
        yield running


@pytest.fixture(autouse=True)
def _script(llm):
    rules = ScriptedLlm("Sorry?")
    rules.on(
        "capital of France", "The capital of France is Paris.", calls=[("end_call", {})], then=""
    )
    llm.script = rules.script


@pytest.fixture(autouse=True)
def _api_key(monkeypatch):
    monkeypatch.setenv("ANTIPHON_API_KEY", "a-key-for-tests")


@contextlib.asynccontextmanager
async def application(*arguments):
    """A script that says when it is waiting for calls."""
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-u", *arguments, stdout=subprocess.PIPE
    )
    try:
        assert b"waiting" in await process.stdout.readline()
        yield process.stdout
    finally:
        process.kill()
        await process.wait()


def last_question(llm):
    return words([m for m in llm.requests[-1]["messages"] if m["role"] == "user"][-1]["content"])


@needs_baresip
@pytest.mark.parametrize(("codec", "loss", "jitter_s"), [("PCMA", 0, 0), ("PCMU", 0.05, 0.06)])
async def test_baresip_is_understood_hears_the_answer_and_is_hung_up_on(
    line, llm, whisper, tmp_path, codec, loss, jitter_s
):
    async with (
        bad_network(line.sip, loss, jitter_s) as (uri, lost),
        baresip(tmp_path, 0.4, QUESTION, codec=codec) as phone,
    ):
        phone.command("dial", uri if loss else line.uri)
        await phone.next("CALL_CLOSED")
        phone.command("about")  # so that it has closed its recording
        await phone.next(None)
    assert last_question(llm) == words(QUESTION)
    assert {"capital", "france", "paris"} <= {*words(whisper.transcribe(phone.heard()).text)}
    assert bool(lost) == bool(loss)


@needs_baresip
async def test_baresip_trades_digits_holds_and_is_transferred(line, tmp_path):
    waiting = asyncio.Event()
    async with (
        Client(line.address) as client,
        contextlib.aclosing(client.incoming_calls(on_waiting=waiting.set)) as calls,
        baresip(tmp_path) as phone,
        SipPhone(line.sip, "desk") as desk,
    ):
        ringing = asyncio.ensure_future(anext(calls))
        await waiting.wait()
        phone.command("dial", line.uri)
        assert (await ringing).number == "+15550100"
        async with client.answer(await ringing, keypad_turns=False) as call:
            events = aiter(call)
            await phone.next("CALL_ESTABLISHED")
            phone.command("sndcode", "42#")
            assert [await anext(events) for _ in range(3)] == [*map(Digit, "42#")]
            await call.send_digits("7*")
            assert [(await phone.next("CALL_DTMF_START"))["param"] for _ in range(2)] == ["7", "*"]
            for command in ("hold", "resume"):
                phone.command(command)
                assert await anext(events) == Hold(command == "hold")
                await asyncio.sleep(0.2)  # baresip ignores a command in the middle of a re-INVITE

            transfer = asyncio.create_task(call.transfer(desk.uri))
            invite = await desk.expect("INVITE")
            desk.server = invite.via[0].host, invite.via[0].port
            desk.respond(invite, 200, desk.sdp())
            await transfer
            ended = await anext(events)
            assert (type(ended), ended.reason) == (CallEnded, "transferred")
            await eventually(lambda: desk.packets)


async def test_the_documented_application_answers_a_twilio_call(line, llm):
    (example,) = re.findall(r"```python3\n(.*?)```", (ROOT / "docs/phone.md").read_text(), re.S)
    async with (
        application("-c", example.replace("127.0.0.1:7710", line.address)) as printed,
        twilio_call(f"{line.page}twilio/voice", "for-tests") as twilio,
    ):
        assert b"+15550100" in await printed.readline()
        await eventually(lambda: twilio.played)
        await twilio.send_audio(
            encode(soxr.resample(join(0.2, QUESTION, 2), 16_000, 8000), "mulaw")
        )
        await eventually(lambda: llm.requests and last_question(llm) == words(QUESTION))
        await twilio.press("9")
        await twilio.closed.wait()
