import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from support import RATE, cut, cut_sizes, join, noise, silence, spoken

from antiphon import AudioFormat
from antiphon.audio.pcm import encode
from antiphon.recognition.vad.foreground import Foreground, voiced_level
from antiphon.recognition.vad.silero import FRAME, VadStream, load_vad
from antiphon.services.gateway.input.echo import EchoSuppressor
from antiphon.training.rooms import in_room, room_response

REPLY = "Take the stairs. Turn left. The door code is 5082."


def speech_frames(played, microphone):
    suppressor = EchoSuppressor()
    suppressor.play(encode(played), AudioFormat())
    cleaned = np.concatenate([suppressor.filter(packet) for packet in cut(microphone, [320])])
    return sum(score >= 0.5 for _, score in VadStream(load_vad()).push(cleaned))


@pytest.mark.parametrize("delay", [0.0, 0.14, 0.6])
def test_the_agents_echo_is_not_speech_but_a_voice_over_it_is(delay):
    reply, stop = spoken(REPLY), spoken("Wait, stop.")
    echo = join(delay, reply * 10 ** (-15 / 20), 0.5)
    echo += noise(len(echo) / RATE, 0.001)
    assert speech_frames(reply[:0], echo) > 50
    assert speech_frames(reply, echo) == 0
    echo[RATE : RATE + len(stop)] += stop
    assert speech_frames(reply, echo) > 10


def cancelled(played, microphone, sizes=(320,)):
    suppressor = EchoSuppressor()
    suppressor.play(encode(played), AudioFormat())
    return np.concatenate([*map(suppressor.filter, cut(microphone, sizes))]), suppressor


def callers_seconds(audio, agent_speaking=False):
    """When the frames are that count as the caller's."""
    foreground = Foreground()
    foreground.agent_speaking = agent_speaking
    frames = VadStream(load_vad()).push(audio)
    scores = np.array([foreground.score(voiced_level(frame), score) for frame, score in frames])
    return np.flatnonzero(scores >= 0.5) * FRAME / RATE


def across_a_room(audio, gain_db, delay=0.0):
    response = room_response(0.5, 0, np.random.default_rng(1))
    return join(delay, in_room(audio, response) * np.float32(10 ** (gain_db / 20)))


@pytest.mark.parametrize("delay", [0.05, 0.7])
def test_a_loudspeaker_in_a_room_is_not_the_caller_but_a_voice_over_it_is(delay):
    reply, stop = spoken(REPLY), spoken("Wait, stop.")
    microphone = across_a_room(reply, -6, delay)
    microphone += noise(len(microphone) / RATE, 0.001)
    cleaned, suppressor = cancelled(reply, microphone)
    assert len(callers_seconds(microphone, True)) > 50
    assert len(callers_seconds(cleaned, True)) == 0
    assert suppressor.share(2, 3) > 0.9
    microphone[2 * RATE : 2 * RATE + len(stop)] += stop
    cleaned, suppressor = cancelled(reply, microphone)
    assert len(callers_seconds(cleaned, True)) > 10
    assert suppressor.share(2, 2 + len(stop) / RATE) < 0.6


def test_a_line_with_no_echo_is_left_untouched():
    answer = join(0.5, "The window seat, please.")
    cleaned, suppressor = cancelled(spoken(REPLY)[::-1], answer)
    np.testing.assert_array_equal(cleaned, answer[: len(cleaned)])
    assert suppressor.share(0, 9) == 0


@settings(max_examples=5)
@given(cut_sizes(3000).filter(lambda sizes: sum(sizes) > 100))
def test_cancelling_does_not_depend_on_packets(sizes):
    reply = spoken("Take the stairs.")
    microphone = across_a_room(reply, -6, 0.1)
    np.testing.assert_array_equal(
        cancelled(reply, microphone, sizes)[0], cancelled(reply, microphone)[0]
    )


def test_audio_played_to_a_silent_microphone_does_not_pile_up():
    suppressor, ten_seconds = EchoSuppressor(), encode(silence(10))
    tracemalloc.start()
    for _ in range(60):
        suppressor.play(ten_seconds, AudioFormat())
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 6e6


def test_distant_talk_neither_holds_a_turn_open_nor_opens_the_next():
    caller, talk = spoken("Please turn the heating down."), spoken(REPLY)
    audio = np.tile(across_a_room(talk, -24), 2)
    audio[: len(caller)] += caller
    assert (np.array([s for _, s in VadStream(load_vad()).push(audio)]) > 0.5).mean() > 0.6
    assert callers_seconds(audio).max() < len(caller) / RATE + 0.5


@pytest.mark.parametrize(("level", "heard"), [(-20, True), (-40, False)])
def test_a_voice_at_the_callers_level_goes_on_though_the_vad_doubts_it(level, heard):
    foreground = Foreground()
    for frame in [(-70, 0.0)] * 40 + [(-20, 0.9)] * 10 + [(-70, 0.0)] * 20:
        foreground.score(*frame)
    assert (foreground.score(level, 0.2) >= 0.5) == heard
    assert [foreground.score(level, 0.2) for _ in range(70)][-1] < 0.5  # a tone, not a voice


def test_a_caller_is_heard_in_a_loud_room():
    speech = spoken("Please turn the heating down.")
    loud = join(2, speech) + noise(2 + len(speech) / RATE, speech.std() / 2)
    assert len(callers_seconds(loud)) > 30
