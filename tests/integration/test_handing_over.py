"""Calls out and warm transfers, with baresip at every end and the real models between."""

import asyncio
import contextlib

import aiohttp
import numpy as np
import psutil
import pytest
from gateways import gateway
from softphone import baresip, needs_baresip
from support import RATE, words

from antiphon import CallEnded, Client
from antiphon.testing.sip_phone import SipPhone

pytestmark = [pytest.mark.slow, needs_baresip]

AGENT = """
keep = "transcript"
[outgoing]
greeting = "Hello {name}."
voicemail = "This is the clinic, about your appointment on {day}."
"""
BEEP = (0.2 * np.sin(2 * np.pi * 1000 * np.arange(RATE // 2) / RATE)).astype(np.float32)


@pytest.fixture(scope="module")
async def line(mesh, tmp_path_factory):
    agents = tmp_path_factory.mktemp("agents")
    (agents / "reminders.toml").write_text(AGENT)
    phone = {"sip_port": 0, "destinations": ["sip:*@127.0.0.1:*"]}
    async with gateway(mesh, gateway={"agents": agents}, phone=phone, voice={"seed": 0}) as running:
        running.uri = running.children["gateway"].facts["sip"]
        yield running


@contextlib.asynccontextmanager
async def softphone(folder, *speech):
    folder.mkdir()
    async with baresip(folder, *speech) as phone:
        (process,) = [p for p in psutil.Process().children() if str(folder) in p.cmdline()]
        (port,) = [
            c.laddr.port for c in process.net_connections("udp") if c.laddr.ip == "127.0.0.1"
        ]
        phone.uri = f"sip:+15550100@127.0.0.1:{port}"
        yield phone


async def pick_up(phone):
    await phone.next("CALL_INCOMING")
    phone.command("accept")


async def words_heard(phone, whisper):
    await phone.next("CALL_CLOSED")
    phone.command("about")  # so that it has closed its recording
    await phone.next(None)
    return {*words(whisper.transcribe(phone.heard()).text)}


async def test_baresip_is_put_through_to_baresip(line, whisper, tmp_path):
    waiting = asyncio.Event()
    accepting = [9.0, *["Yes, put the customer through.", 2.0] * 5]
    async with (
        Client(line.address) as client,
        contextlib.aclosing(client.incoming_calls(on_waiting=waiting.set)) as calls,
        softphone(tmp_path / "caller", 3.0, *["My invoice is wrong.", 2.0] * 9) as caller,
        softphone(tmp_path / "desk", 0.4, "Hello?", *accepting) as desk,
    ):
        ringing = asyncio.ensure_future(anext(calls))
        await waiting.wait()
        caller.command("dial", line.uri)
        async with client.answer(await ringing, greeting="") as call:
            await asyncio.gather(
                call.warm_transfer(desk.uri, "It is about a refund."), pick_up(desk)
            )
            (ended,) = [event async for event in call if isinstance(event, CallEnded)]
        await asyncio.sleep(6)
        caller.command("hangup")
        assert {"refund", "invoice"} <= await words_heard(desk, whisper)
        heard = await words_heard(caller, whisper)
        assert "customer" in heard
        assert "refund" not in heard
        assert (ended.reason, ended.history) == ("transferred", ())
        logged = [each async for each in client.calls.list(caller="+15550100")]
        assert (logged[0]["session_id"], logged[0]["ended"]) == (call.session_id, "transferred")
        assert not [each async for each in client.calls.list(caller=desk.uri)]


async def test_an_agent_leaves_its_message_on_baresips_voicemail(line, whisper, tmp_path):
    greeting = 0.4, "Hi, this is Ana.", 0.6, "You know what to do.", 0.5, BEEP
    async with (
        softphone(tmp_path / "ana", *greeting) as ana,
        aiohttp.ClientSession(line.page) as http,
        Client(line.address) as client,
    ):
        wanted = {"agent": "reminders", "to": ana.uri, "context": {"name": "Ana", "day": "Monday"}}
        placed, _ = await asyncio.gather(http.post("/v1/calls", json=wanted), pick_up(ana))
        assert placed.status == 201
        assert {"clinic", "monday"} <= await words_heard(ana, whisper)
        call = await client.calls.get((await placed.json())["session_id"])
        assert (call["answered_by"], call["left_message"]) == ("voicemail", True)
        assert [said["role"] for said in call["transcript"]][-2:] == ["machine", "assistant"]
        assert "user" not in [said["role"] for said in call["transcript"]]

        assert (await http.post("/v1/calls", json=wanted | {"context": {}})).status == 400
        assert (await http.post("/v1/calls", data="[")).status == 400
        async with SipPhone(("127.0.0.1", int(line.uri.rpartition(":")[2]))) as busy:
            placing = asyncio.ensure_future(http.post("/v1/calls", json=wanted | {"to": busy.uri}))
            busy.respond(await busy.expect("INVITE"), 486)
            refused = await placing
        assert (refused.status, (await refused.json())["error"]["code"]) == (409, "ABORTED")
