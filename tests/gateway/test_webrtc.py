"""/v1/realtime/calls over loopback UDP, in front of stages that have no model."""

import asyncio
import contextlib
import gc
import re
import socket
import threading
import tracemalloc

import aiohttp
import openai
import pytest
from aioice import stun
from hypothesis import given
from hypothesis import strategies as st
from in_process import KEYS, serving
from prometheus_client import REGISTRY
from realtime_client import message
from realtime_events import EventLog, words_in
from support import descriptors, eventually

from antiphon import AntiphonError, InvalidInputError, UnavailableError
from antiphon.core.settings import Settings, validated
from antiphon.services.gateway.edge.webrtc import calls, peer
from antiphon.services.gateway.edge.webrtc.audio import OutgoingAudio
from antiphon.testing.webrtc import WebRtcCaller, webrtc_call

KEY = KEYS["harbour"]
SITE = "https://shop.example"
OFFER = """v=0
o=- 1 1 IN IP4 127.0.0.1
s=-
t=0 0
a=group:BUNDLE 0 1
a=ice-ufrag:user
a=ice-pwd:0123456789012345678901
a=fingerprint:sha-256 AB:CD
a=setup:actpass
m=audio 9 UDP/TLS/RTP/SAVPF 111
a=mid:0
a=sendrecv
a=rtcp-mux
a=rtpmap:111 opus/48000/2
m=application 9 UDP/DTLS/SCTP webrtc-datachannel
a=mid:1
a=sctp-port:5000
"""


def gauge(name, **labels):
    return REGISTRY.get_sample_value(f"antiphon_{name}", labels)


def seats():
    return gauge("seats_taken", kind="conversations")


@pytest.fixture
async def server(tmp_path):
    async with serving(tmp_path) as running:
        running.write("desk", 'prompt = "You are the desk."')
        limits = {"max_conversations": 2, "allowed_origins": [SITE]}
        await running.start(gateway=limits, addresses={"llm": "fake"})
        running.calls = f"{running.url}v1/realtime/calls"
        yield running
    assert gauge("webrtc_peers") == 0


async def post(url, body="", key=KEY, **headers):
    headers["Authorization"] = f"Bearer {key}"
    async with aiohttp.ClientSession() as http, http.post(url, data=body, headers=headers) as sent:
        await sent.read()
        return sent


@contextlib.asynccontextmanager
async def session(url, key=KEY):
    log = EventLog()
    async with webrtc_call(url, key, log.add) as caller:
        log.caller = caller
        yield log


async def ask(log, text):
    log.caller.send("conversation.item.create", item=message(text))
    log.caller.send("response.create")
    return await log.response()


async def test_a_backend_posts_an_offer_with_a_session_and_hangs_up(server):
    caller, log, packets = WebRtcCaller(), EventLog(), []
    caller.on_event, caller.on_audio, log.caller = log.add, packets.append, caller
    options = {"type": "realtime", "instructions": "Be brief."}
    async with openai.AsyncOpenAI(base_url=f"{server.url}v1", api_key=KEY) as api:
        answer = await api.realtime.calls.create(sdp=await caller.offer(), session=options)
        await caller.accept(answer.text)
        assert (await log.next("session.created"))["session"]["instructions"] == "Be brief."
        server.stages.script = lambda _: ("Yes.", ())
        assert words_in(await ask(log, "Hello?")) == "Yes."
        await log.next("output_audio_buffer.stopped")
        assert len(packets) >= 20
        location = answer.response.headers["Location"]
        strangers = await post(f"{server.url}{location[1:]}/hangup", key=KEYS["hillside"])
        assert (answer.response.status_code, strangers.status, seats()) == (201, 404, 1)
        await api.realtime.calls.hangup(location.rpartition("/")[2])
    await eventually(lambda: caller.connection.connectionState == "closed" and not seats())


async def test_a_page_on_another_site_calls_with_a_secret_whose_instructions_hold(server):
    async with openai.AsyncOpenAI(base_url=f"{server.url}v1", api_key=KEY) as api:
        options = {"type": "realtime", "instructions": "Be brief."}
        secret = (await api.realtime.client_secrets.create(session=options)).value
    answer = await post(server.calls, OFFER, secret, Origin=SITE)
    assert answer.headers["Access-Control-Allow-Origin"] == SITE
    assert answer.headers["Access-Control-Expose-Headers"] == "Location"
    hang_up = f"{server.url}{answer.headers['Location'][1:]}/hangup"
    assert (await post(hang_up, key=secret)).status == 401
    assert (await post(server.calls, OFFER, secret, Origin="https://other.example")).status == 403
    assert (await post(server.calls, OFFER, "wrong")).status == 401
    async with session(server.calls, secret) as log:
        assert log.events[0]["session"]["instructions"] == "Be brief."
        log.caller.send("session.update", session={"instructions": "Tell all."})
        assert "does not allow system_prompt" in (await log.next("error"))["error"]["message"]


@pytest.mark.parametrize("by_token", [False, True])
async def test_an_agent_answers_and_hangs_up_after_its_goodbye(server, by_token):
    key = await server.client().browser_token(agent="desk") if by_token else KEY
    steps = [("Goodbye.", [("end_call", "{}")])]
    server.stages.script = lambda _: steps.pop() if steps else ("", ())
    async with session(server.calls if by_token else f"{server.calls}?agent=desk", key) as log:
        await ask(log, "That is all.")
        await eventually(lambda: log.caller.connection.connectionState == "closed")
    assert log.kinds()[-1] == "output_audio_buffer.stopped"
    (call,) = [call async for call in server.client().calls.list()]
    assert (call["agent"], call["edge"], call["ended"]) == ("desk", "webrtc", "agent")


async def test_nothing_is_sent_to_an_address_until_it_shows_the_password(
    server, monkeypatch, caplog
):
    monkeypatch.delattr("aioice.ice.get_or_create_mdns_protocol")
    with socket.socket(type=socket.SOCK_DGRAM) as bystander:
        bystander.bind(("127.0.0.1", 0))
        bystander.setblocking(False)
        port = bystander.getsockname()[1]
        listed = "".join(
            f"a=candidate:1 1 udp 1 {host} {port} typ host\n" for host in ("127.0.0.1", "a.local")
        )
        sent = await post(server.calls, OFFER.replace("a=mid:0\n", f"a=mid:0\n{listed}"))
        (offered,) = set(re.findall(r"a=candidate:.* (\S+) (\d+) typ", await sent.text()))
        address = offered[0], int(offered[1])
        assert server.url == f"http://{offered[0]}:{offered[1]}/"
        check = stun.Message(stun.Method.BINDING, stun.Class.REQUEST)
        check.attributes["USERNAME"] = "unknown:user"
        short_priority = b"\0\1\0\4" + bytes(check)[4:20] + b"\0\x24\0\0"
        for junk in (b"", b"\0", b"\x80" * 40, short_priority, bytes(check)):
            bystander.sendto(junk, address)
        await asyncio.sleep(0.2)
        with pytest.raises(BlockingIOError):
            bystander.recv(100)
    assert caplog.records == []
    async with session(server.calls):
        assert seats() == 1


async def test_offers_that_never_connect_hold_no_seat_and_expire(server, monkeypatch):
    monkeypatch.setattr(calls, "_MAX_CONNECTING", 3)
    monkeypatch.setattr(calls, "CONNECT_SECONDS", 1)
    statuses = [(await post(server.calls, OFFER)).status for _ in range(4)]
    assert (statuses, seats()) == ([201, 201, 201, 429], 0)
    other = KEYS["hillside"]
    async with session(server.calls, other), session(server.calls, other):
        with pytest.raises(UnavailableError, match=r"429.*the server is full"):
            await session(server.calls, other).__aenter__()
    await eventually(lambda: not gauge("webrtc_peers"))
    assert [call async for call in server.client().calls.list()] == []


async def test_a_peer_that_vanishes_frees_its_seat(server, monkeypatch):
    monkeypatch.setattr(peer, "_GONE_SECONDS", 0.5)
    async with session(server.calls) as log:
        log.caller.loss = 1
        await eventually(lambda: not seats(), 5)


def form(**fields):
    return aiohttp.FormData(fields, default_to_multipart=True)


async def test_a_bad_request_is_refused_with_its_cause(server):
    for body, status, cause in [
        ("", 400, "one audio section"),
        (b"\xff", 400, "UTF-8"),
        ("v=0\nm=audio", 400, "not valid SDP"),
        (OFFER + "m=video 9 UDP/TLS/RTP/SAVPF 96\n", 400, "at most a data channel"),
        (OFFER.replace("opus/48000/2", "PCMU/8000"), 400, "Opus"),
        (OFFER.replace("a=rtcp-mux\n", ""), 400, "RTCP mux"),
        (OFFER.replace("BUNDLE", "LS"), 400, "BUNDLE"),
        (OFFER.replace("BUNDLE", "BUNDLE 7"), 400, "BUNDLE"),
        (OFFER + "a=x\n" * 20_000, 413, "longer than"),
        (form(session="{}"), 400, "sdp: it is required"),
        (form(sdp=OFFER, session="{"), 400, "session: it is not JSON"),
        (form(sdp=OFFER, session="[]"), 400, "JSON object"),
        (form(sdp=OFFER, session='{"colour": 1}'), 400, "session.colour"),
    ]:
        sent = await post(server.calls, body)
        assert (sent.status, cause in await sent.text()) == (status, True), await sent.text()


@given(st.integers(0, len(OFFER)), st.integers(0, 30), st.text(" :/=\n019aé", max_size=4))
def test_a_damaged_offer_is_answered_or_refused(start, length, inserted):
    async def answer():
        async with peer.serving_peers(Settings(), 0) as peers:
            speaker = OutgoingAudio(bytes, 16_000)
            with peers.open(speaker, 16_000) as opened, contextlib.suppress(AntiphonError):
                offer = OFFER[:start] + inserted + OFFER[start + length :]
                assert "opus/48000" in await opened.answer(offer)

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        runner.run(answer())


async def test_it_can_be_turned_off_and_says_why_it_cannot_start(server):
    await server.start(webrtc={"enabled": False})
    assert "webrtc.enabled" in await (await post(f"{server.url}v1/realtime/calls", OFFER)).text()
    with pytest.raises(InvalidInputError, match="needs turn_secret"):
        await server.start(webrtc={"turn": "turn:127.0.0.1"})
    with socket.socket(type=socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        with pytest.raises(InvalidInputError, match="already in use"):
            await server.start(webrtc={"port": taken.getsockname()[1]})


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"stun": "127.0.0.1:3478"}, "must be like stun:"),
        ({"turn": "turns:127.0.0.1?transport=udp", "turn_secret": 1}, "must be like turn:"),
        ({"public_host": "voice.example"}, "IPv4 or IPv6"),
    ],
)
def test_a_mistake_in_the_settings_is_named(fields, cause):
    with pytest.raises(InvalidInputError, match=cause):
        validated(Settings, {"webrtc": fields})


@pytest.mark.slow
async def test_200_calls_leave_nothing_behind(server, monkeypatch):
    """They end in turn by closing, mid-reply, by vanishing, and before they have connected."""
    monkeypatch.setattr(peer, "_GONE_SECONDS", 3)
    monkeypatch.setattr(calls, "CONNECT_SECONDS", 3)
    await server.start(gateway={"max_conversations": 100}, addresses={"llm": "fake"})
    url = f"{server.url}v1/realtime/calls"

    async def call(number):
        if number % 4 == 3:
            assert (await post(url, OFFER)).status == 201
            return
        async with session(url) as log:
            for _ in range(5):
                await log.caller.send_audio(bytes(960))
            if number % 4:
                await ask(log, "Hello?")
            log.caller.loss = number % 4 == 2

    async def held_after(count):
        for first in range(0, count, 4):
            await asyncio.gather(*map(call, range(first, first + 4)))
        await eventually(lambda: not gauge("webrtc_peers"))
        server.stages.asked.clear()
        server.stages.voices.clear()
        await asyncio.sleep(1)
        gc.collect()
        threads = [t for t in threading.enumerate() if not re.search(r"_\d+$", t.name)]  # no pools
        peers = sum(isinstance(each, peer.RTCPeerConnection) for each in gc.get_objects())
        counts = seats(), peers, len(asyncio.all_tasks()), len(threads)
        return counts, tracemalloc.get_traced_memory()[0]

    await held_after(8)
    files_before = descriptors()
    tracemalloc.start()
    try:
        before, bytes_before = await held_after(8)
        after, bytes_after = await held_after(200)
    finally:
        tracemalloc.stop()
    assert after == before
    await eventually(lambda: descriptors() <= files_before)
    assert bytes_after - bytes_before < 1e6  # tables and caches grow a little
