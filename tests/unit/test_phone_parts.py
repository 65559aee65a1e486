"""The jitter buffer, where calls may go, and the phone's settings."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import REGISTRY

from antiphon import InvalidInputError
from antiphon.audio.pcm import decode
from antiphon.audio.rtp_codecs import Codec
from antiphon.core.phone_settings import PhoneSettings
from antiphon.core.settings import load_settings
from antiphon.runtime.exposure import check_exposure
from antiphon.runtime.telemetry import start_root
from antiphon.services.gateway.edge.phone.destinations import allowed_caller_id, allowed_destination
from antiphon.services.gateway.edge.phone.keypad import tones
from antiphon.services.gateway.edge.rtp.jitter import JitterBuffer
from antiphon.services.gateway.input.utterances import Utterance
from antiphon.services.gateway.reply.hops import BUFFER_DELAY, Hops


class Uncompressed(Codec):
    def encoder(self, packet_ms):
        return bytes

    def decoder(self):
        return bytes

    def ticks(self, payload):
        return len(payload) // 2


RAW = Uncompressed("L16", 8000, 8000)


def played_out(arrivals, size=160, first=0, seconds=None, step=(0, 0)):
    """`arrivals` are (time, packet number). Packet n holds samples of the value n + 1.

    From the packet `step[0]` on, timestamps are `step[1]` samples earlier.
    """
    buffer, output = JitterBuffer(0, 8000), b""
    ticks = np.arange(0, seconds or max(arrivals)[0] + 0.15, 0.02)
    for now, number in sorted([*arrivals, *((tick, -1) for tick in ticks)]):
        if number >= 0:
            pcm = np.full(size, number + 1, "<i2").tobytes()
            timestamp = first + number * size - (step[1] if number >= step[0] else 0)
            buffer.put(RAW, (first + number) % 2**16, timestamp % 2**32, pcm, now)
        output += buffer.take(now)
    return np.frombuffer(output, "<i2"), buffer


@given(st.sampled_from([80, 160, 240, 480]), st.integers(2**32 - 4000, 2**32), st.integers(0, 99))
def test_reordered_and_repeated_packets_come_out_once_and_in_order(size, first, seed):
    rng = random.Random(seed)
    numbers = [*range(1, 60), *rng.sample(range(1, 60), 10)]
    arrivals = [(0, 0), *((n * size / 8000 + rng.uniform(0, 0.04), n) for n in numbers)]
    output, _ = played_out(arrivals, size, first)
    assert output.tolist() == np.repeat(np.arange(1, 61), size).tolist()


@pytest.mark.parametrize("jitter", [0.06, 0.12])
def test_with_loss_and_jitter_nearly_all_that_arrives_is_in_its_place(jitter):
    rng = random.Random(0)
    kept = [n for n in range(1, 1000) if rng.random() > 0.05]
    output, _ = played_out([(0, 0), *((n / 50 + rng.uniform(0, jitter), n) for n in kept)])
    in_place = [n for n in kept if (output[160 * n : 160 * (n + 1)] == n + 1).all()]
    assert len(in_place) > 0.99 * len(kept)


def test_only_audio_behind_a_missing_packet_waits_and_the_gap_is_covered():
    output, buffer = played_out([(n / 50, n) for n in range(100, 120) if n != 110], seconds=2.39)
    start = np.flatnonzero(output)[0]
    assert output[start + 1600 : start + 1760].min() > 50
    delays = [buffer.delay_at((start + 160 * n) / 8000) for n in (5, 12, 19)]
    assert delays == [0, pytest.approx(0.05, abs=0.011), 0]


def test_silence_that_is_not_sent_keeps_the_clock():
    output, _ = played_out([(n / 50, n) for n in (*range(10), *range(110, 120))])
    assert abs(np.flatnonzero(output == 111)[0] - 110 * 160) <= 160


def test_no_audio_is_lost_to_a_stall_or_to_a_jump_in_timestamps():
    late = [(max(n / 50, 0.8 + n / 1e4) if n > 9 else n / 50, n) for n in range(50)]
    jumped = [(n / 50, n + 20_000 * (20 <= n < 35)) for n in range(50)]
    for arrivals in (late, jumped):
        output, _ = played_out(arrivals)
        assert all((output == number + 1).sum() >= 160 for _, number in arrivals)
        assert len(output) < 2 * 8000


@pytest.mark.parametrize("samples", [40, 160, 800, 3200, 3999, 8000])
@pytest.mark.parametrize("lost", [None, 28, 30])
def test_no_audio_is_lost_when_timestamps_step_back(samples, lost):
    numbers = [n for n in range(70) if n != lost]
    repeated = (0.65, 27)  # from before the step
    arrivals = [repeated, *((n / 50, n) for n in numbers)]
    output, _ = played_out(arrivals, first=2**32 - 31, step=(30, samples))
    assert all((output == number + 1).sum() >= 160 for number in numbers)
    assert len(output) <= 70 * 160


def test_the_buffers_wait_is_a_hop_of_its_own():
    series = "antiphon_ttfa_seconds_sum", {"agent": "none", "edge": "grpc"}

    def hops_and_ttfa(delay):
        BUFFER_DELAY.set(delay)
        spoken = Utterance(start_root("turn"), end=1.0, paused_at=5.0, position=1.2, silence=0.2)
        hops = Hops(spoken, lambda: 5.1, "a-call")
        before = REGISTRY.get_sample_value(*series) or 0
        first = hops.finish().hops[0]
        hops.report()
        ttfa = REGISTRY.get_sample_value(*series) - before
        return first.name, round(first.milliseconds), round(ttfa, 3)

    assert hops_and_ttfa({1.2: 0.06}.get) == ("jitter_buffer", 60, 0.36)
    assert hops_and_ttfa(None) == ("asr", 100, 0.3)


ALLOWED = PhoneSettings(
    destinations=["+1555*", "sip:*@pbx.example.com", "sip:desk@10.0.0.5:*", "sips:*@safe.example"],
    transfers={"sales": "+442071234567"},
)


@pytest.mark.parametrize(
    "asked",
    [
        "+15550123",
        "sip:ana@PBX.example.com:5060",
        "sip:desk@10.0.0.5:5080",
        "sales",
        "sips:ana@pbx.example.com:5061",
        "sip:ana@pbx.example.com;transport=TCP",
        "sip:ana@safe.example;transport=tls",
    ],
)
def test_allowed_destinations(asked):
    assert allowed_destination(asked, ALLOWED) == ALLOWED.transfers.get(asked, asked)


@pytest.mark.parametrize(
    "asked",
    [
        "",
        "+1900555",
        "+1555*",
        "+1555\n",
        "+1555@evil.example",
        "sip:+15550123@evil.example",
        "sip:a@pbx.example.com.evil.example",
        "sip:a@evil.example;x=@pbx.example.com",
        "sip:a@pbx.example.com;maddr=evil.example",
        "sip:a@pbx.example.com:22",
        "sip:a@pbx.example.com>\r\nRoute: <sip:evil.example",
        "sip:desk@10.0.0.5:99999",
        "sip:a@safe.example",
        "sips:a@safe.example:5060",
        "sip:a@pbx.example.com;transport=tcp;maddr=evil.example",
    ],
)
def test_refused_destinations(asked):
    with pytest.raises(InvalidInputError):
        allowed_destination(asked, ALLOWED)


def test_a_caller_id_is_one_of_the_operators_however_it_is_punctuated():
    trunk = {"host": "pbx.invalid", "number": "7001"}
    settings = PhoneSettings(caller_ids=["+1 (555) 010-0199", 5550100], trunk=trunk)
    asked = ["", "1-555-010-0199", "5550100", "7001"]
    assert [allowed_caller_id(a, settings) for a in asked] == ["", "+15550100199", *asked[2:]]
    for refused in ("+15550100198", "7001>\r\nX: y", " "):
        with pytest.raises(InvalidInputError, match=r"phone\.caller_ids"):
            allowed_caller_id(refused, settings)


@pytest.mark.parametrize("rate", [8000, 16_000])
def test_a_keys_tones(rate):
    spectrum = np.abs(np.fft.rfft(decode(tones("8", rate))[: rate // 10]))
    assert sorted(10 * spectrum.argsort()[-2:]) == pytest.approx([852, 1336], abs=10)


def test_off_loopback_sip_needs_a_guard_even_if_insecure():
    def check(**phone):
        settings = load_settings(host="0.0.0.0", insecure=True, phone={"sip_port": 5060, **phone})
        check_exposure("gateway", settings)

    with pytest.raises(InvalidInputError, match=r"phone\.allow"):
        check()
    check(host="127.0.0.1")
    check(allow=["192.0.2.0/24"])
    check(users={"ana": 1234})


@pytest.mark.parametrize(
    "listening", [{}, {"insecure": True}, {"host": "0.0.0.0", "insecure": True}]
)
def test_twilio_needs_api_keys_even_on_loopback_or_if_insecure(listening):
    given = {"phone": {"twilio": {"auth_token": "token"}}, **listening}
    with pytest.raises(InvalidInputError, match=r"phone\.twilio.*set gateway\.api_keys$"):
        check_exposure("gateway", load_settings(**given))
    check_exposure("gateway", load_settings(**given, gateway={"api_keys": {"shop": "shop-key"}}))


@pytest.mark.parametrize(
    "phone",
    [
        {"destinations": ["sip:*@*.example.com"]},
        {"transfers": {"anyone": "+1*"}},
        {"codecs": ["G.729"]},
        {"tls": {"cert": "with-no-key.pem"}},
        {"require_encryption": True, "trunk": {"host": "pbx.invalid", "transport": "udp"}},
        {"require_encryption": True, "allow": ["192.0.2.0/24"]},
        {"caller_ids": ["+1555*"]},
        {"rtp_ports": [10_001, 10_002]},
        {"allow": ["pbx.example.com"]},
    ],
)
def test_a_wrong_setting_is_named(phone):
    with pytest.raises(InvalidInputError, match=f"phone.*{next(iter(phone))}"):
        load_settings(phone=phone)


def test_only_the_gateway_needs_twilios_token():
    settings = load_settings(phone={"twilio": {"public_url": "https://example.com"}})
    check_exposure("asr", settings)
    with pytest.raises(InvalidInputError, match="AUTH_TOKEN"):
        check_exposure("gateway", settings)
