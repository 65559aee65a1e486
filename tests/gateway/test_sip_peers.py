"""Headers, offers, timers and packets, as carriers and PBXs send them."""

import logging

import pytest
from aiortp import DtmfEvent, RtpPacket
from aiosipua import parse_sdp
from phone_rig import rigged
from support import eventually

from antiphon import CallEnded
from antiphon.services.gateway.edge.phone.sip.media import rtp
from antiphon.services.gateway.edge.phone.sip.media.key_events import KeyEvents

QUIET = b"\xff" * 160


@pytest.fixture
async def rig(tmp_path, caplog):
    async with rigged(tmp_path) as rig:
        yield rig
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelno >= logging.ERROR] == []


@pytest.mark.parametrize(
    ("written", "uri", "number", "name"),
    [
        ("<{}>", "sip:+15550123;verstat=TN-Validation-Passed@carrier", "+15550123", ""),
        ('"Ann <Sales>" <{}>', "sip:+15550123@c;user=phone", "+15550123", "Ann <Sales>"),
        (r'"A \"B\", C;tag=x" <{}>', "SIPS:%2B15550123:pw@c", "+15550123", 'A "B", C;tag=x'),
        ("Lee, Ann\x07 <{}>", "sip:+15550123%0d%0a@[::1]:5070", "+15550123", "Lee, Ann"),
        ("<{}>", "sip:ann%0d%0aX%3A%00y@c", "ann X: y", ""),
        ("<{}>", "tel:+15550123", "+15550123", ""),
        ("<{}>", "TEL:5550123;phone-context=+1", "5550123", ""),
        ("{} ", "tel:+15550123", "+15550123", ""),
        ("<{}>", "sip:Anonymous;x=1@anonymous.invalid", "", ""),
        ("<{}>", "sip:carrier.invalid", "", ""),
    ],
)
async def test_the_caller_is_read_as_text_and_named_as_they_came(rig, written, uri, number, name):
    await rig.serve()
    phone = await rig.phone()
    contact = "sip:+15550123;tgrp=A;trunk-context=b.invalid@sbc.invalid:5070;transport=udp"
    headers = {
        "From": f"{written.format(uri)};tag={phone.dialog.local_tag}",
        "To": '"<Shop>" <tel:+15550199;npdi>',
        "Contact": f'"x, <y>" <{contact}>',
    }
    calls = await rig.ringing()
    phone.send(invite := phone.request("INVITE", phone.sdp(), headers))
    incoming = await calls.get()
    assert (incoming.number, incoming.name, incoming.dialed) == (number, name, "+15550199")
    async with rig.answer(incoming):
        await phone.response(invite)
    bye = await phone.expect("BYE")
    assert (bye.uri, bye.get_header("To")) == (contact, f"<{uri}>;tag={phone.dialog.local_tag}")
    assert bye.get_header("From").startswith("<tel:+15550199;npdi>;tag=")


@pytest.mark.parametrize("first", ["RTP/SAVP 0", "RTP/AVP 18"])
async def test_the_stream_that_we_speak_is_taken_from_several(rig, first):
    await rig.serve()
    phone, other = await rig.phone(), await rig.phone()
    port = other.rtp.get_extra_info("sockname")[1]
    offer = phone.sdp().replace("m=audio", f"m=audio {port} {first}\r\nm=audio")
    answer = await phone.invite(offer + f"m=video {port} RTP/AVP 31\r\n")
    own_offer = await phone.ask("INVITE")
    for sdp in (parse_sdp(answer.text), parse_sdp(own_offer.text)):
        assert [(m.proto, bool(m.port)) for m in sdp.media] == [
            (first.split()[0], False),
            ("RTP/AVP", True),
            ("RTP/AVP", False),
        ]
    await eventually(lambda: phone.packets)
    assert other.packets == []


@pytest.mark.parametrize("host", ["127.0.0.1", "pbx.invalid", "10.0.0.5"])
async def test_with_no_rport_answers_go_to_the_port_in_via(rig, host):
    await rig.serve()
    calls, phone, high = await rig.ringing(), await rig.phone(), await rig.phone()
    via = {"Via": f"SIP/2.0/UDP {host}:{phone.port};branch=z9hG4bK1"}
    high.send(invite := phone.request("INVITE", phone.sdp(), via))
    async with rig.answered(phone.response(invite), calls):
        assert rig.connected.status_code == 200
    behind_nat = host == "10.0.0.5"
    await (high if behind_nat else phone).expect("BYE")
    assert bool(high.unread) == behind_nat


async def test_an_update_while_it_rings_here(rig):
    await rig.serve()
    calls, phone = await rig.ringing(), await rig.phone()
    phone.send(invite := phone.request("INVITE", phone.sdp()))
    phone.dialog.remote_tag = (await phone.response(invite, 180)).to_addr.tag
    assert (await phone.ask("UPDATE")).status_code == 200
    too_soon = await phone.ask("UPDATE", phone.sdp())
    assert too_soon.status_code == 500
    assert 0 <= int(too_soon.get_header("Retry-After")) <= 10
    async with rig.answered(phone.response(invite), calls):
        assert rig.connected.status_code == 200


@pytest.mark.parametrize(
    ("asked", "agreed"),
    [
        ({"Require": "timer"}, None),
        ({"Require": "Timer", "Session-Expires": "1800"}, "1800;refresher=uac"),
        ({"Supported": "100rel, timer", "x": "90 ;refresher=UAS"}, "90;refresher=uas"),
        ({"Session-Expires": "1800"}, None),  # a proxy's, for a phone that has no timer
    ],
)
async def test_a_session_timer_is_agreed(rig, asked, agreed):
    await rig.serve()
    phone = await rig.phone()
    for answer in (await phone.invite(headers=asked), await phone.ask("UPDATE", headers=asked)):
        assert (answer.status_code, answer.get_header("Session-Expires")) == (200, agreed)
        assert answer.get_header("Require") == (agreed and "timer")


@pytest.mark.parametrize("method", ["UPDATE", "INVITE"])
async def test_we_refresh_the_session_if_we_are_told_to(rig, method):
    await rig.serve()
    phone = await rig.phone()
    asked = {"Require": "timer", "Session-Expires": "1;refresher=uas", "Allow": f"BYE, {method}"}
    async with rig.answered(phone.invite(headers=asked)) as app:
        refresh = await phone.expect(method)
        assert refresh.get_header("Session-Expires") == "1;refresher=uac"
        assert refresh.text == (rig.connected.text if method == "INVITE" else "")
        phone.respond(refresh, 200, refresh.text and phone.sdp())
        if method == "INVITE":
            assert (await phone.expect("ACK")).cseq.seq == refresh.cseq.seq
        while (again := await phone.expect(method)).cseq == refresh.cseq:
            pass
        phone.respond(again, 481)
        assert (await app.next(CallEnded)).reason == "lost"


async def test_late_packets_do_not_take_the_audio_back_to_the_old_port(rig, monkeypatch):
    await rig.serve()
    old, new = await rig.phone(), await rig.phone()
    await old.invite()
    old.send_audio(QUIET)
    await old.invite(new.sdp())
    for _ in range(3):
        old.send_audio(QUIET)
    await old.ask("OPTIONS")
    old.packets.clear()
    await eventually(lambda: len(new.packets) > 5)
    assert old.packets == []

    monkeypatch.setattr(rtp, "_MOVE_SECONDS", 0)
    for _ in range(20):  # so only its SDP had changed, as behind NAT
        old.send_audio(QUIET)
    await eventually(lambda: old.packets)


def press(at, timestamp, seconds, updates=None, marker=True, ends=3):
    """(time, timestamp, marker, end, duration) for each packet of the key 7."""
    steps = range(1, round(seconds * 50))[:updates]
    packets = [(at + n / 50, timestamp, marker and n == 1, False, 160 * n) for n in steps]
    return packets + [(at + seconds, timestamp, False, True, round(8000 * seconds))] * ends


@pytest.mark.parametrize(
    ("packets", "keys"),
    [
        (press(0, 0, 1.2, updates=3), "7"),
        (press(0, 0, 5, updates=0), "7"),
        (press(0, 0, 3)[::40], "7"),
        ([*press(0, 0, 0.1), (2, 0, False, True, 800), (3, 0, False, False, 480)], "7"),
        (press(0, 0, 8, ends=0) + press(8.2, 0xFFFF, 1, marker=False), "7"),
        (press(0, 0, 0.1) + press(0.1, 800, 0.1, marker=False), "77"),
        (press(0, 0, 0.1, ends=0) + press(0.2, 1600, 0.1)[1:], "77"),
        (press(0, 0, 0.1) + press(1, 0, 0.1), "77"),  # a recording, played twice
    ],
)
def test_each_press_is_one_key(packets, keys):
    events, pressed = KeyEvents(), ""
    for now, timestamp, marker, end, duration in packets:
        payload = DtmfEvent(7, end, 10, duration).serialize()
        pressed += events.pressed(RtpPacket(101, int(marker), 0, timestamp, 1, payload), now)
    assert pressed == keys
