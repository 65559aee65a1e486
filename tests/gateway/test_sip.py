"""SIP calls, as phones and PBXs vary."""

import asyncio
import gc
import logging
import random
import socket
import sys

import pytest
from aiortp import DtmfEvent
from aiosipua import SipDigestAuth, SipResponse, parse_auth, parse_sdp
from aiosipua.auth import answer_challenge
from phone_rig import heard_by, rigged
from prometheus_client import REGISTRY
from sip_support import certificate, free_port
from support import descriptors, eventually

from antiphon import CallEnded, Digit, Hold, Latency, TurnEnded
from antiphon.audio.pcm import decode, encode
from antiphon.audio.rtp_codecs import Opus
from antiphon.services.gateway.edge.phone.sip import call as sip_call
from antiphon.services.gateway.edge.phone.sip.media.srtp import Srtp
from antiphon.services.gateway.edge.phone.sip.signalling.endpoint import in_transaction
from antiphon.services.gateway.edge.rtp.jitter import JitterBuffer
from antiphon.testing.sip_phone import SipPhone

LOUD = encode(decode(b"\x00\x20" * 160), "mulaw")


@pytest.fixture
async def rig(tmp_path, caplog):
    async with rigged(tmp_path) as rig:
        yield rig
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelno >= logging.ERROR] == []


def loud_input(rig):
    return (decode(bytes(rig.stages.audio)) > 0.2).sum() / 16_000


@pytest.mark.parametrize(
    ("payload_type", "encoding", "key_events", "packet_ms", "late_offer"),
    [(0, "mulaw", 101, 20, False), (8, "alaw", 96, 30, False), (8, "alaw", 96, 20, True)],
)
async def test_the_agent_hears_and_is_heard(
    rig, payload_type, encoding, key_events, packet_ms, late_offer
):
    await rig.serve()
    rig.llm_does("Hello.")
    phone = await rig.phone()
    phone.payload_type, phone.key_events = payload_type, key_events
    answer = await phone.invite("" if late_offer else phone.sdp(f"ptime:{packet_ms}"))
    formats = (
        ["9", "96", "0", "8", "101", "102"] if late_offer else [str(payload_type), str(key_events)]
    )
    assert parse_sdp(answer.text).audio.formats == formats
    await eventually(lambda: phone.packets)
    for _ in range(10):
        phone.send_audio(encode(decode(b"\x00\x20" * 8 * packet_ms), encoding))
    await eventually(lambda: loud_input(rig) > 0.0095 * packet_ms)
    phone.key_events = 101 if late_offer else key_events  # a sender uses the receiver's number
    phone.press("11#")
    await eventually(lambda: 0.4 <= heard_by(phone, encoding) + 0.001 < 0.402)
    assert rig.user_turns() == ["I pressed 11# on the keypad."]
    assert {len(packet.payload) for packet in phone.packets} == {8 * packet_ms}
    assert (await phone.ask("BYE")).status_code == 200
    await rig.is_empty()


async def test_what_cannot_be_served_gets_its_own_status(rig):
    await rig.serve()
    phone = await rig.phone()
    assert (await phone.ask("OPTIONS")).status_code == 200
    assert (await phone.ask("REGISTER")).status_code == 405
    assert (await phone.ask("BYE")).status_code == 481
    assert (await phone.invite(phone.sdp().replace("AVP 0", "AVP 18"))).status_code == 488
    assert (await phone.invite(phone.sdp().replace("AVP", "SAVP"))).status_code == 488
    assert (await phone.invite(phone.sdp().replace("t=0 0", "t=x y"))).status_code == 400
    assert (await phone.invite(headers={"Require": "100rel"})).status_code == 420
    assert (await phone.invite("hi", {"Content-Type": "text/plain"})).status_code == 415
    rig.stages.down.add("tts")
    assert (await phone.invite()).status_code == 503


async def test_a_repeated_invite_is_one_call_and_the_answer_repeats_until_acknowledged(rig):
    await rig.serve()
    phone = await rig.phone()
    routes = {"Record-Route": "<sip:a.invalid;lr>, <sip:b.invalid;lr>"}
    invite = phone.request("INVITE", phone.sdp(), routes)
    for _ in range(2):
        phone.send(invite)
    answers = [await phone.response(invite) for _ in range(2)]
    phone.send(invite)
    answers.append(await phone.response(invite))
    assert len({bytes(answer) for answer in answers}) == rig.switchboard._seats.taken == 1
    assert ", ".join(answers[0].get_header_values("Record-Route")) == routes["Record-Route"]
    phone.acknowledge(answers[0])
    rig.llm_does(("", "end_call", {}), "Bye.")
    phone.press("#")
    bye, again = await phone.expect("BYE"), await phone.expect("BYE")
    assert heard_by(phone) == 0.4
    assert bytes(bye) == bytes(again)
    assert ", ".join(bye.get_header_values("Route")) == routes["Record-Route"]


async def test_a_full_server_is_busy_until_a_call_ends(rig):
    await rig.serve({"max_conversations": 1})
    first, second = await rig.phone(), await rig.phone()

    def counted(name):
        return REGISTRY.get_sample_value(name, {"edge": "sip"})

    before = counted("antiphon_calls_total"), counted("antiphon_busy_calls_total")
    assert [(await phone.invite()).status_code for phone in (first, second)] == [200, 486]
    assert counted("antiphon_open_calls") == 1
    assert counted("antiphon_calls_total") == before[0] + 1
    assert counted("antiphon_busy_calls_total") == before[1] + 1
    await first.ask("BYE")
    await rig.is_empty()
    assert (await (await rig.phone()).invite()).status_code == 200


async def test_a_caller_may_give_up_while_it_rings(rig):
    await rig.serve()
    await rig.ringing()
    phone = await rig.phone()
    phone.send(invite := phone.request("INVITE", phone.sdp()))
    assert (await phone.response(invite, 180)).status_code == 180
    phone.send(cancel := in_transaction(invite, "CANCEL"))
    assert [(await phone.response(sent)).status_code for sent in (cancel, invite)] == [200, 487]
    await rig.is_empty()


async def test_keys_come_by_info_too_and_go_out_as_events_or_tones(rig):
    await rig.serve()
    phone = await rig.phone()
    async with rig.answered(phone.invite(), keypad_turns=False) as app:
        relay = {"Content-Type": "application/dtmf-relay"}
        info = phone.request("INFO", "Signal=5\r\nDuration=160\r\n", relay)
        phone.send(info)
        phone.send(info)
        await phone.ask("INFO", "Signal= 11\r\nDuration=160\r\n", relay)
        await phone.ask("INFO", "*", {"Content-Type": "application/dtmf"})
        assert [(await app.next(Digit)).key for _ in range(3)] == ["5", "#", "*"]

        await app.call.send_digits("77#")
        events = {p.timestamp: DtmfEvent.parse(p.payload) for p in phone.packets if p.payload_type}
        assert [(e.digit, e.end) for e in events.values()] == [(key, True) for key in "77#"]

        await phone.invite(phone.sdp().replace(" 101\r", "\r"))
        await app.call.send_digits("1")
        await eventually(lambda: heard_by(phone) > 0)
    assert rig.user_turns() == []


async def test_a_reply_waits_on_hold_and_the_music_is_not_heard(rig):
    await rig.serve()
    phone = await rig.phone()
    async with rig.answered(phone.invite()) as app:
        held = await phone.invite(phone.sdp("sendonly"))
        assert parse_sdp(held.text).audio.direction == "recvonly"
        assert await app.next(Hold) == Hold(True)
        await app.call.say("Hello.")
        for _ in range(10):
            phone.send_audio(LOUD)
        await asyncio.sleep(0.7)
        assert (heard_by(phone), loud_input(rig), app.of(TurnEnded)) == (0, 0, [])

        assert (await phone.invite(phone.sdp().replace("AVP 0", "AVP 18"))).status_code == 488
        phone.payload_type = 8
        resumed = await phone.invite()
        versions = [int(parse_sdp(r.text).origin.session_version) for r in (held, resumed)]
        assert versions[1] == versions[0] + 1
        assert (await app.next(TurnEnded)).reply == "Hello."
        await eventually(lambda: heard_by(phone, "alaw") == 0.4)


async def test_speech_stops_a_reply_and_history_has_what_was_played(rig):
    await rig.serve()
    rig.llm_does("Yes.")
    phone = await rig.phone()
    async with rig.answered(phone.invite()) as app:
        await app.call.say("word " * 50)
        await eventually(lambda: heard_by(phone) > 0.5)
        await rig.say("Wait a moment")
        cut, answered = await app.next(TurnEnded), await app.next(TurnEnded)
        await phone.ask("OPTIONS")
        assert (cut.interrupted, answered.reply) == (True, "Yes.")
        assert abs(0.4 * len(cut.reply.split()) - (heard_by(phone) - 0.4)) <= 0.23
        assert "jitter_buffer" in app.of(Latency)[-1].hops


async def test_audio_goes_to_where_it_comes_from_and_not_to_a_stranger(rig):
    await rig.serve()
    phone, inside, stranger = await rig.phone(), await rig.phone(), await rig.phone()
    await phone.invite(inside.sdp())
    await eventually(lambda: inside.packets)
    stranger.media_address = phone.media_address
    for _ in range(5):
        phone.send_audio(bytes([0xFF]) * 160)
        stranger.send_audio(LOUD)
    await eventually(lambda: len(phone.packets) > 3)
    assert (stranger.packets, loud_input(rig)) == ([], 0)


async def test_a_quiet_phone_stays_for_as_long_as_it_answers(rig):
    await rig.serve(media_timeout_s=1)
    phone = await rig.phone()
    async with rig.answered(phone.invite()) as app:
        phone.respond(await phone.expect("OPTIONS"))
        assert app.call.connected
        assert (await app.next(CallEnded)).reason == "lost"
        assert len(rig.stages.audio) > 32_000  # the audio clock ran on
    await phone.expect("BYE")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells of refused packets")
async def test_a_phone_whose_port_has_closed_is_found_before_the_timeout(rig, monkeypatch):
    monkeypatch.setattr(sip_call, "_REFUSED_SECONDS", 0.3)
    monkeypatch.setattr(sip_call, "_PROBE_SECONDS", 0.1)
    await rig.serve(media_timeout_s=3600)
    phone = await rig.phone()
    await phone.invite()
    phone.send_audio(LOUD)
    phone.rtp.close()
    await phone.expect("BYE")


async def test_malformed_packets_disturb_no_call(rig):
    await rig.serve({"max_conversations": 100})
    rig.llm_does("Hello.")
    phone, vandal, rng = await rig.phone(), await rig.phone(), random.Random(0)
    await phone.invite()
    vandal.on_packet = lambda _: None
    own = str(vandal.rtp.get_extra_info("sockname")[1]).encode()
    sound = bytes(vandal.request("INVITE", vandal.sdp()))
    address = sound[sound.index(b"c=IN") : sound.index(own) + len(own)]
    via = sound[sound.index(b"\r\nVia") : sound.index(b"From")]
    for number in range(300):
        damaged = bytearray(sound.replace(b"Call-ID: ", b"Call-ID: %d" % number))
        for _ in range(3):
            damaged[rng.randrange(len(damaged))] = rng.choice(b"\0\xff\r\n:;<>@ 9")
        sent = bytes(damaged[: rng.choice([None, rng.randrange(1, len(damaged))])])
        if address in damaged and via in sent:  # so that all is only ever sent to this test
            vandal.send(sent)
        phone.rtp.sendto(rng.randbytes(rng.randrange(1, 60)), phone.media_address)
        phone.rtp.sendto(b"\x90\x65" + rng.randbytes(rng.randrange(14)), phone.media_address)
        await asyncio.sleep(0.001)
    vandal.send(sound.replace(b":%d;" % vandal.port, b":99999;"))
    vandal.send(rng.randbytes(60_000))
    phone.press("#")
    await eventually(lambda: heard_by(phone) >= 0.4)
    assert (await phone.ask("BYE")).status_code == 200


@pytest.mark.slow
@pytest.mark.parametrize("line", ["udp", "tls in", "tls out"])
async def test_200_calls_leave_nothing_behind(rig, line):
    """One in ten vanishes with no BYE. Those by TLS have a connection each, SRTP and Opus."""
    ours, opus = certificate("ours"), Opus(16_000)
    tls = {"port": free_port(), "ca": ours.cert, **ours.files}
    settings = {"media_timeout_s": 1, "tls": tls, "destinations": ["sip:*@127.0.0.1:*"]}
    await rig.serve({"max_conversations": 200}, **settings)

    async def dial(phone):
        async with rig.place_call(phone.uri) as call:
            async for _ in call:
                pass

    async def call(number):
        address = rig.address if line == "udp" else ("127.0.0.1", tls["port"])
        async with asyncio.TaskGroup() as dialling, SipPhone(address, "friend") as phone:
            if line != "udp":
                phone.use_srtp()
                phone.use_codec(opus, 96)
            if line == "tls in":
                await phone.connect(ours.trusting())
            if line == "tls out":
                await phone.listen(ours.serving())
                dialling.create_task(dial(phone))
                phone.respond(await phone.expect("INVITE"), 200, phone.sdp())
            else:
                assert (await phone.invite()).status_code == 200
            await eventually(lambda: phone.packets)
            phone.send_audio(phone.packets[0].payload)
            if number % 10:
                assert (await phone.ask("BYE")).status_code == 200

    def held():
        return descriptors(), len(asyncio.all_tasks())

    def alive():
        gc.collect()
        kinds = sip_call.SipCall, Srtp, JitterBuffer, asyncio.sslproto.SSLProtocol
        return {kept for kept in gc.get_objects() if issubclass(type(kept), kinds)}

    before, other_tests = held(), alive()
    for first in range(0, 200, 5):
        await asyncio.gather(*map(call, range(first, first + 5)))
    await rig.is_empty()
    await eventually(lambda: all(now <= then for now, then in zip(held(), before, strict=True)))
    rig.stages._pipes.clear()  # the fake keeps its last streams
    for _ in range(10_000):  # asyncio keeps cancelled timers, and their context, until it has many
        asyncio.get_running_loop().call_later(60, print).cancel()
    await asyncio.sleep(0)
    assert alive() - other_tests == set()


async def test_only_an_allowed_network_or_a_password_gets_in(rig):
    await rig.serve(allow=["127.0.0.2"], users={"ana": "secret"})
    phone = await rig.phone()
    challenge = await phone.invite()
    assert challenge.status_code == 401

    def proof(password):
        auth = SipDigestAuth("ana", password)
        return dict([answer_challenge(auth, challenge, 401, "INVITE", phone.dialog.remote_uri)])

    assert (await phone.invite(headers=proof("guess"))).status_code == 401
    assert (await (await rig.phone()).invite(headers=proof("secret"))).status_code == 401  # replay
    assert (await phone.invite(headers=proof("secret"))).status_code == 200


@pytest.mark.parametrize(("network", "status"), [("127.0.0.2/32", 403), ("127.0.0.0/8", 200)])
async def test_the_allow_list(rig, network, status):
    await rig.serve(allow=[network])
    assert (await (await rig.phone()).invite()).status_code == status


async def test_rtp_keeps_to_its_ports(rig):
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1] // 2 * 2
    await rig.serve(rtp_ports=[port, port + 1])
    first, second = await rig.phone(), await rig.phone()
    assert [(await phone.invite()).status_code for phone in (first, second)] == [200, 486]
    assert first.media_address[1] == port


async def test_it_registers_with_a_trunk_dials_through_it_and_leaves(tmp_path):
    challenge = {"WWW-Authenticate": 'Digest realm="pbx", nonce="n", qop="auth"'}

    async def challenged(method):
        pbx.respond(first := await pbx.expect(method), 401, headers=challenge)
        while (request := await pbx.expect(method)).cseq == first.cseq:
            pass
        assert parse_auth(request.get_header("Authorization")).params["username"] == "7001"
        return request

    async def take_the_call():
        invite = await challenged("INVITE")
        assert invite.uri == "sip:+15550123@pbx.invalid"
        pbx.respond(invite, 200, pbx.sdp())
        assert {(await pbx.expect("ACK")).cseq.seq for _ in range(2)} == {1, 2}

    async with SipPhone(("127.0.0.1", 0)) as pbx:
        trunk = {"host": "127.0.0.1", "port": pbx.port, "domain": "pbx.invalid"}
        trunk |= {"username": 7001, "password": "secret", "register_s": 600}
        async with rigged(tmp_path) as rig:
            await rig.serve(trunk=trunk, destinations=["+1555*"])
            pbx.server = rig.address
            await pbx.expect("REGISTER")  # lost, so it comes again
            pbx.respond(await challenged("REGISTER"))
            await eventually(lambda: REGISTRY.get_sample_value("antiphon_sip_registered"))
            taking = asyncio.create_task(take_the_call())
            async with rig.place_call("+15550123", greeting="Hello."):
                await taking
                await eventually(lambda: heard_by(pbx) == 0.4)
            pbx.respond(await pbx.expect("BYE"))
            pbx.unread.clear()
            leaving = asyncio.create_task(challenged("REGISTER"))
        assert (await leaving).get_header("Expires") == "0"
        assert not any(isinstance(message, SipResponse) for message in pbx.unread)
