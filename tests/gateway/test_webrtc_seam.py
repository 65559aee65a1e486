"""Audio that a page sends again, once its track has failed, is heard once."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cut, cut_sizes

from antiphon import samples
from antiphon.audio.files import read_audio
from antiphon.audio.pcm import ASR_RATE, encode
from antiphon.services.gateway.edge.webrtc.seam import Seam

NOISE = encode(np.random.default_rng(0).normal(0, 0.1, ASR_RATE).astype(np.float32))
HALF = len(NOISE) // 2


def after(heard, packets):
    seam = Seam()
    seam.hear(heard, ASR_RATE)
    return b"".join(map(seam.join, packets)) + seam.flush()


@given(st.integers(100, ASR_RATE // 4), cut_sizes(3000))
def test_the_repeat_is_left_out_however_it_is_cut(repeat, sizes):
    assert after(NOISE[:HALF], cut(NOISE[HALF - 2 * repeat :], sizes)) == NOISE[HALF:]


@pytest.mark.parametrize("heard", [b"", bytes(HALF), NOISE[:HALF]], ids=["none", "quiet", "other"])
@pytest.mark.parametrize("length", [1, 641, HALF])
def test_what_repeats_nothing_passes_whole(heard, length):
    resent = NOISE[HALF : HALF + length]
    assert after(heard, [resent]) == resent


def test_speech_is_joined_where_the_track_ended():
    speech = encode(read_audio(samples.QUESTION))
    for end in range(16_000, 40_000, 1600):
        assert after(speech[:end], [speech[end - 4000 :]]) == speech[end:]
