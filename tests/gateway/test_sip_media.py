"""SRTP, and the choice of a codec."""

import asyncio
import base64
import logging

import numpy as np
import pytest
from aiortp import DtmfEvent
from aiosipua import parse_sdp
from phone_rig import rigged
from sip_support import certificate, free_port
from support import eventually

from antiphon import Digit, InvalidInputError, UnavailableError
from antiphon.audio.pcm import decode, encode
from antiphon.audio.rtp_codecs import G722, PCMU, Opus
from antiphon.core.phone_settings import PhoneSettings
from antiphon.services.gateway.edge.phone.sip.media.sdp import OwnSdp
from antiphon.services.gateway.edge.phone.sip.media.srtp import Crypto, Srtp
from antiphon.services.gateway.edge.phone.sip.media.terms import read_terms

KEY = base64.b64encode(bytes(range(30))).decode()
CRYPTO = f"a=crypto:7 AES_CM_128_HMAC_SHA1_80 inline:{KEY}"
OPUS, EVENTS = "a=rtpmap:111 OPUS/48000/2", "a=rtpmap:{} telephone-event/{}".format


@pytest.fixture
async def rig(tmp_path, caplog):
    async with rigged(tmp_path) as rig:
        yield rig
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelno >= logging.ERROR] == []


def sdp(*lines):
    return "\r\n".join(["v=0", "c=IN IP4 127.0.0.1", *lines]).replace("m=", "m=audio 4000 ")


def answer_to(*lines, **settings):
    settings = PhoneSettings(**settings)
    offer = read_terms(sdp(*lines), "127.0.0.1", settings)
    return parse_sdp(OwnSdp("127.0.0.1", 5000, settings).answer(offer, None))


def send_tone(phone, codec, hz, packets=10):
    tone = 0.5 * np.sin(2 * np.pi * hz * np.arange(packets * codec.rate // 50) / codec.rate)
    for payload in map(codec.encoder(20), map(encode, tone.reshape(packets, -1))):
        phone.send_audio(payload)


def seconds_of_tone(pcm, hz):
    """At 16 kHz."""
    blocks = decode(bytes(pcm[: len(pcm) // 320 * 320])).reshape(-1, 160)
    return (np.abs(np.fft.rfft(blocks))[:, hz // 100] > 20).sum() / 100


@pytest.mark.parametrize(
    ("lines", "settings", "formats"),
    [
        (["m=RTP/AVP 8 0"], {}, "8"),
        (["m=RTP/AVP 0 111 9 100", OPUS, EVENTS(100, 8000)], {}, "9 100"),
        (["m=RTP/AVP 111 100 110", OPUS, EVENTS(100, 8000), EVENTS(110, 48000)], {}, "111 110"),
        (["m=RTP/AVP 111 100", OPUS, EVENTS(100, 8000)], {}, "111 100"),
        (["m=RTP/AVP 9 111 0", OPUS], {"codecs": ["PCMU", "Opus"]}, "111"),
    ],
)
def test_our_first_wideband_codec_is_taken_or_else_their_first(lines, settings, formats):
    assert answer_to(*lines, **settings).audio.formats == formats.split()


@pytest.mark.parametrize(
    ("lines", "profiles"),
    [
        (["m=RTP/SAVP 0", f"{CRYPTO}|2^31 WSH=128"], ["RTP/SAVP"]),
        (["m=RTP/AVP 0", CRYPTO], ["RTP/AVP"]),
        (["m=RTP/AVP 0", "m=RTP/SAVP 0", CRYPTO], [None, "RTP/SAVP"]),
        (["m=RTP/SAVPF 0", f"a=crypto:1 F8_128_HMAC_SHA1_80 inline:{KEY}", CRYPTO], ["RTP/SAVPF"]),
    ],
)
def test_srtp_is_taken_wherever_it_is_offered(lines, profiles):
    streams = answer_to(*lines).media
    assert [stream.proto if stream.port else None for stream in streams] == profiles
    (ours,) = map(Crypto.parse, streams[-1].attributes["crypto"])
    assert (ours.tag, ours.suite) == (7, "AES_CM_128_HMAC_SHA1_80")
    assert KEY not in ours.line()


@pytest.mark.parametrize(
    "line", [f"{CRYPTO} UNENCRYPTED_SRTP", f"{CRYPTO}|2^20|1:4", f"{CRYPTO}A", CRYPTO[:-2], ""]
)
def test_srtp_with_no_key_that_we_can_use_is_refused(line):
    with pytest.raises(InvalidInputError, match="SRTP"):
        answer_to("m=RTP/SAVP 0", line)


def test_an_answer_chooses_the_codec_and_sends_with_our_numbers():
    own = OwnSdp("127.0.0.1", 5000, PhoneSettings())
    own.first_offer("none")
    terms = own.read_answer(sdp("m=RTP/AVP 8 111 96", OPUS, EVENTS(96, 8000), CRYPTO), "127.0.0.1")
    assert (terms.codec.name, terms.audio_types[96].name, terms.crypto) == ("PCMA", "opus", None)
    with pytest.raises(InvalidInputError, match="not offered"):
        own.read_answer(sdp("m=RTP/SAVP 0", CRYPTO), "127.0.0.1")


@pytest.mark.parametrize(
    "suite", ["AES_CM_128_HMAC_SHA1_32", "AEAD_AES_128_GCM", "AEAD_AES_256_GCM"]
)
def test_each_suite_hides_packets_and_refuses_changed_or_repeated_ones(suite):
    key, sender, receiver = Crypto.new(1, suite), Srtp(), Srtp()
    sender.use(key, None)
    for sequence in (65_534, 65_535, 0, 1):
        receiver.use(None, Crypto.parse(key.line()))  # as a re-INVITE repeats it
        packet = b"\x80\x00" + sequence.to_bytes(2) + bytes(8) + b"some words"
        sent = sender.protect(packet)
        assert b"words" not in sent
        received = [sent[:12] + bytes([sent[12] ^ 1]) + sent[13:], packet, sent, sent]
        assert [*map(receiver.unprotect, received)] == [b"", b"", packet, b""]


@pytest.mark.parametrize(("codec", "payload_type"), [(G722(), 9), (Opus(16_000), 111)])
async def test_an_encrypted_call_is_wideband_both_ways(rig, codec, payload_type):
    await rig.serve()
    phone = await rig.phone()
    phone.use_srtp()
    phone.use_codec(codec, payload_type)
    async with rig.answered(phone.invite(), keypad_turns=False) as app:
        await eventually(lambda: phone.packets)
        send_tone(phone, codec, 6000)
        await eventually(lambda: seconds_of_tone(rig.stages.audio, 6000) > 0.15)
        phone.press("4")
        assert await app.next(Digit) == Digit("4")
        await app.call.send_digits("2")
        await eventually(lambda: phone.packets[-1].payload_type == payload_type)
    audio = [packet for packet in phone.packets if packet.payload_type == payload_type]
    assert audio[1].timestamp - audio[0].timestamp == codec.clock_rate // 50
    assert len(codec.decoder()(audio[0].payload)) == pytest.approx(640, abs=40)
    assert {DtmfEvent.parse(p.payload).digit for p in phone.packets if p not in audio} == {"2"}


async def test_a_new_codec_or_key_in_mid_call(rig):
    await rig.serve()
    phone, forger = await rig.phone(), await rig.phone()
    phone.use_srtp()
    phone.use_codec(G722(), 9)
    first = await phone.invite()
    forger.media_address = phone.media_address
    send_tone(forger, PCMU, 2000)
    phone.use_codec(PCMU, 0)
    same_key = await phone.invite()
    send_tone(phone, PCMU, 1000)
    await eventually(lambda: seconds_of_tone(rig.stages.audio, 1000) > 0.15)
    await eventually(lambda: phone.packets and phone.packets[-1].payload_type == 0)
    assert len(phone.packets[-1].payload) == 160
    assert (seconds_of_tone(rig.stages.audio, 2000), forger.packets) == (0, [])

    await phone.invite(phone.sdp("inactive"))  # so that no packet with the old key is on its way
    phone.use_srtp()
    new_key = await phone.invite(phone.sdp("inactive"))
    await phone.invite()
    send_tone(phone, PCMU, 3000)
    await eventually(lambda: seconds_of_tone(rig.stages.audio, 3000) > 0.15)
    keys = [parse_sdp(r.text).audio.attributes["crypto"] for r in (first, same_key, new_key)]
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize("required", [False, True])
async def test_a_call_out_by_tls_offers_srtp_and_falls_back_only_if_it_may(rig, required):
    theirs = certificate("theirs")
    settings = {"tls": {"ca": theirs.cert}, "require_encryption": required}
    await rig.serve(destinations=["sip:*@127.0.0.1:*"], **settings)
    friend = await rig.phone(number="friend")
    await friend.listen(theirs.serving())
    placing = asyncio.create_task(rig._stack.enter_async_context(rig.place_call(friend.uri)))
    friend.respond(invite := await friend.expect("INVITE"), 488)
    assert parse_sdp(invite.text).audio.proto == "RTP/SAVP"
    if required:
        with pytest.raises(UnavailableError, match="488"):
            await placing
        with pytest.raises(InvalidInputError, match="require_encryption"):
            await rig.place_call(friend.uri.replace("tls", "tcp")).__aenter__()
    else:
        friend.respond(invite := await friend.expect("INVITE"), 200, friend.sdp())
        assert "crypto" not in invite.text
        await placing


async def test_required_encryption_refuses_all_else(rig):
    ours = certificate("ours")
    await rig.serve(require_encryption=True, tls=ours.files | {"port": 0})
    phone = await rig.phone()
    await phone.connect(ours.trusting())
    assert "SRTP is required" in (await phone.invite()).get_header("Warning")
    phone.use_srtp()
    assert (await phone.invite()).status_code == 200
    assert (
        await phone.invite(phone.sdp().replace("SAVP", "AVP").split("a=crypto")[0])
    ).status_code == 488


@pytest.mark.parametrize("required", [False, True])
async def test_no_key_is_given_in_the_clear_once_tls_is_expected(rig, required):
    ours, plain, secure = certificate("ours"), free_port(), free_port()
    await rig.serve(require_encryption=required, sip_port=plain, tls=ours.files | {"port": secure})
    phone = await rig.phone()
    phone.use_srtp()
    if not required:
        phone.server = "127.0.0.1", secure
        await phone.connect(ours.trusting())
        assert "a=crypto" in (await phone.invite("")).text
        phone.connections.clear()
    phone.server = "127.0.0.1", plain
    refusal = await phone.invite()
    assert (refusal.status_code, refusal.text) == (403, "")
