"""Each codec, through the jitter buffer."""

import random

import numpy as np
import pytest

from antiphon.audio.pcm import decode, encode
from antiphon.audio.rtp_codecs import G722, PCMA, PCMU, Opus
from antiphon.services.gateway.edge.rtp.jitter import JitterBuffer


def packets(codec, hz, packet_ms=20, count=30):
    size, encoder = codec.rate * packet_ms // 1000, codec.encoder(packet_ms)
    tone = 0.3 * np.sin(2 * np.pi * hz * np.arange(count * size) / codec.rate)
    return [encoder(encode(piece)) for piece in tone.reshape(count, size)]


def played(codec, payloads, rate, order=None):
    buffer, pcm, ticks = JitterBuffer(0, rate), b"", codec.ticks(payloads[0])
    for step, number in enumerate(order or range(len(payloads))):
        now = step * ticks / codec.clock_rate
        buffer.put(codec, number, number * ticks, payloads[number], now)
        pcm += buffer.take(now)
    return decode(pcm)


@pytest.mark.parametrize(
    ("codec", "hz", "packet_ms", "rate"),
    [
        (PCMU, 1000, 20, 8000),
        (PCMA, 1000, 30, 16_000),
        (G722(), 6000, 10, 16_000),
        (G722(), 1000, 30, 8000),
        (Opus(16_000), 6000, 20, 16_000),
        (Opus(48_000), 1000, 60, 44_100),
    ],
)
def test_a_tone_keeps_its_pitch_level_and_length(codec, hz, packet_ms, rate):
    heard = played(codec, packets(codec, hz, packet_ms), rate)
    assert len(heard) / rate == pytest.approx(0.03 * packet_ms, abs=0.005)
    assert np.abs(np.fft.rfft(heard)).argmax() * rate / len(heard) == pytest.approx(hz, abs=5)
    assert heard.std() == pytest.approx(0.3 / 2**0.5, rel=0.25)


@pytest.mark.parametrize("codec", [G722(), Opus(16_000)])
def test_a_codec_with_state_is_decoded_in_order(codec):
    payloads = packets(codec, 440)
    swapped = [0, *(number for n in range(1, 29, 2) for number in (n + 1, n)), 29]
    assert (played(codec, payloads, 16_000, swapped) == played(codec, payloads, 16_000)).all()


def test_damaged_opus_costs_only_its_own_packet():
    codec, rng = Opus(16_000), random.Random(0)
    for _ in range(30):
        payloads = packets(codec, 440)
        payloads[10] = rng.randbytes(rng.choice([0, 1, 2, 3, 40]))
        heard = played(codec, payloads, 16_000)
        assert 0.59 < len(heard) / 16_000 < 0.75
        assert heard[-1600:].std() == pytest.approx(0.3 / 2**0.5, rel=0.25)
