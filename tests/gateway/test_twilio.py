"""Media Streams, against a stand-in written from Twilio's documentation."""

import asyncio
import contextlib
from xml.etree import ElementTree

import aiohttp
import pytest
from aiohttp import web
from phone_rig import loud_seconds, rigged
from support import eventually

from antiphon import CallEnded, Digit, LimitError, TurnEnded, UnavailableError
from antiphon.audio.pcm import decode
from antiphon.services.gateway.edge.phone.twilio.routes import signature
from antiphon.testing.twilio import ACCOUNT_SID, signed, twilio_call

TOKEN = "a-token-for-tests"


@pytest.fixture
async def rig(tmp_path):
    async with rigged(tmp_path) as rig:
        yield rig


@contextlib.asynccontextmanager
async def answered(rig, **options):
    calls = await rig.ringing()
    async with (
        twilio_call(rig.webhook, TOKEN, "+15550142") as twilio,
        rig.answered(asyncio.sleep(0), calls, **options) as app,
    ):
        yield twilio, app


def test_the_signature_of_twilios_own_example():
    form = {"CallSid": "CA1234567890ABCDE", "Caller": "+14158675309", "Digits": "1234"}
    form |= {"From": "+14158675309", "To": "+18005551212"}
    url = "https://mycompany.com/myapp.php?foo=1&bar=2"
    assert signature("12345", url, form.items()) == "RSOYDt4T1cUTdK1PDd93/VVr8B8="


async def test_both_routes_need_a_signature_for_the_public_url(rig):
    public = "https://agent.example.com"
    await rig.serve(twilio={"auth_token": TOKEN, "public_url": public})
    form = {"From": '"/><Dial>+19005550100</Dial>', "To": "+15550199"}
    good = signed(TOKEN, f"{public}:443/twilio/voice", form)
    stream = rig.webhook.replace("voice", "stream")
    async with aiohttp.ClientSession() as session:
        for headers, data in (
            ({}, form),
            (signed("guess", rig.webhook), form),
            (good, {"From": "x"}),
        ):
            assert (await session.post(rig.webhook, data=data, headers=headers)).status == 403
        twiml = await (await session.post(rig.webhook, data=form, headers=good)).text()
        assert '<Stream url="wss://agent.example.com/twilio/stream">' in twiml
        assert "<Dial>" not in twiml
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            await session.ws_connect(stream, headers=good)
        headers = signed(TOKEN, "wss://agent.example.com/twilio/stream/")
        async with session.ws_connect(stream, headers=headers) as socket:
            await socket.send_str("[]")
            assert (await socket.receive()).type is aiohttp.WSMsgType.CLOSE


async def test_the_servers_agent_answers_past_malformed_events_and_a_full_server_is_busy(rig):
    await rig.serve({"max_conversations": 1}, twilio={"auth_token": TOKEN})
    rig.llm_does(("", "end_call", {}), "Bye.")
    async with twilio_call(rig.webhook, TOKEN) as twilio:
        await eventually(lambda: rig.stages.heard is not None)
        with pytest.raises(LimitError, match='<Reject reason="busy"'):
            async with twilio_call(rig.webhook, TOKEN):
                pass
        for text in ("{", "[]", '{"event": "media", "media": {"payload": 3}}', "[" * 20_000):
            await twilio.socket.send_str(text)
        await twilio.send("mark", name=["?"])
        await twilio.press("4#")
        await twilio.closed.wait()
    assert rig.user_turns()[0] == "I pressed 4# on the keypad."
    assert loud_seconds(twilio.played) == 0.4


async def test_speech_clears_the_reply_and_marks_say_what_was_heard(rig):
    await rig.serve(twilio={"auth_token": TOKEN})
    rig.llm_does("Yes.")
    async with answered(rig, greeting="word " * 50, keypad_turns=False) as (twilio, app):
        assert (rig.incoming.number, rig.incoming.dialed) == ("+15550142", "+15550199")
        await twilio.send_audio(bytes([0xFF]) * 800)
        await eventually(lambda: loud_seconds(twilio.played) > 0.5)
        await rig.say("Wait a moment")
        cut, _ = await app.next(TurnEnded), await app.next(TurnEnded)
        assert "clear" in [message["event"] for message in twilio.received]
        assert abs(0.4 * len(cut.reply.split()) - (loud_seconds(twilio.played) - 0.4)) <= 0.41
        await twilio.press("9")
        assert await app.next(Digit) == Digit("9")
        await twilio.hang_up()
        assert (await app.next(CallEnded)).reason == "caller"


async def test_a_reply_goes_on_more_quietly_through_a_noise(rig):
    await rig.serve(twilio={"auth_token": TOKEN})
    async with answered(rig, greeting="One two three.") as (twilio, app):
        await twilio.send_audio(bytes([0xFF]) * 800)
        await eventually(lambda: twilio.played)
        await rig.say("")
        assert (await app.next(TurnEnded)).reply == "One two three."
    assert "clear" not in [message["event"] for message in twilio.received]
    assert loud_seconds(twilio.played) == 1.2
    assert decode(bytes(twilio.played), "mulaw").min() == pytest.approx(0.35 * 0.25, abs=0.01)


async def test_a_transfer_gives_the_call_new_twiml(rig):
    statuses, asked = [400, 200], []

    async def update(request):
        assert request.headers["Authorization"].startswith("Basic ")
        asked.append((request.match_info["call"], (await request.post())["Twiml"]))
        return web.Response(status=statuses.pop(0))

    api = await rig.http([web.post(f"/2010-04-01/Accounts/{ACCOUNT_SID}/Calls/{{call}}", update)])
    await rig.serve(twilio={"auth_token": TOKEN, "api_url": api}, destinations=["+1555*"])
    async with answered(rig) as (twilio, app):
        with pytest.raises(UnavailableError, match="HTTP 400"):
            await app.call.transfer("+15550123")
        await app.call.transfer("+15550123")
        assert (await app.next(CallEnded)).reason == "transferred"
    dial = f'<Response><Dial action="{rig.webhook}"><Number>+15550123</Number></Dial></Response>'
    assert asked[-1] == (f"{twilio.call_sid}.json", dial)
    for status, verb in ("completed", "Hangup"), ("no-answer", "Connect"), ("busy", "Connect"):
        form = {"From": "+15550142", "DialCallStatus": status}
        headers = signed(TOKEN, rig.webhook, form)
        async with aiohttp.request("POST", rig.webhook, data=form, headers=headers) as response:
            assert ElementTree.fromstring(await response.text())[0].tag == verb


@pytest.mark.parametrize("odd", ["\x00", "\x0b", "\x1b", "\r\n", "\uffff"])
async def test_the_twiml_is_valid_whatever_the_callers_name(rig, odd):
    await rig.serve(twilio={"auth_token": TOKEN})
    form = {"From": f"+15550123{odd}", "CallerName": f"Zoë{odd}<&>"}
    headers = signed(TOKEN, rig.webhook, form)
    async with aiohttp.request("POST", rig.webhook, data=form, headers=headers) as response:
        parameters = ElementTree.fromstring(await response.text()).iter("Parameter")
    assert [parameter.get("value") for parameter in parameters] == ["+15550123", "Zoë <&>"]


@pytest.mark.parametrize(("status", "reason"), [(200, "transferred"), (400, "caller")])
async def test_a_stream_that_stops_in_mid_transfer_ends_as_the_api_says(rig, status, reason):
    async def update(_):
        await twilio.hang_up()
        await asyncio.sleep(0.05)
        return web.Response(status=status)

    api = await rig.http([web.post("/{path:.*}", update)])
    await rig.serve(twilio={"auth_token": TOKEN, "api_url": api}, destinations=["+1555*"])
    async with answered(rig) as (twilio, app):
        with contextlib.nullcontext() if status == 200 else pytest.raises(UnavailableError):
            await app.call.transfer("+15550123")
        assert (await app.next(CallEnded)).reason == reason
