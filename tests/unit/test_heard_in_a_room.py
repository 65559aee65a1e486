"""Dictation, listening noises and other people's talk, as sound, through a conversation's asr."""

import numpy as np
import pytest
from asr_in_process import finals, situation, spoken_by_a_woman, text_of
from support import RATE, join, silence, spoken, words

from antiphon.services.gateway.call.overlaps import Overlap, is_listening_noise
from antiphon.training.rooms import in_room, over_the_phone, room_response

DIRECTIONS = "Take the stairs. Turn left and walk to the very end of the hall, and then wait."
CHATTER = "Seven green parrots were sitting quietly on the garden fence"


def babble(samples, level):
    """Eight people talking at once across a room, at an RMS of `level`."""
    rng = np.random.default_rng(0)
    talk = np.zeros(samples)
    for voice in 4 * (spoken(CHATTER), spoken_by_a_woman(CHATTER)):
        heard = in_room(voice, room_response(0.5, -6, rng))[: len(voice)]
        talk += np.resize(np.roll(heard, rng.integers(len(heard))), samples)
    return (talk * level / talk.std()).astype(np.float32)


def in_babble(speech, below_db=15):
    audio = join(1.5, speech, 2.5)
    return audio + babble(len(audio), speech.std() * 10 ** (-below_db / 20))


def test_a_turn_in_babble_has_its_own_words_and_ends_with_them():
    speech = spoken("Turn the heating down in the kitchen.")
    (final,) = finals(in_babble(speech), conversation=True)
    assert words(final.text) == words("Turn the heating down in the kitchen")
    assert final.end == pytest.approx(1.5 + len(speech) / RATE, abs=0.5)


def test_babble_alone_does_not_interrupt_the_agent():
    room = join(babble(4 * RATE, 0.02), silence(1))
    assert finals(situation(agent_speaking=True), room, conversation=True) == []


@pytest.mark.parametrize(
    ("question", "parts", "text"),
    [
        ("How do you spell that?", ["K, O, W,", 0.9, "A, L, S, K, I."], "K-O-W-A-L-S-K-I"),
        ("What's your account number?", ["Four one five,", 0.9, "double two, nine."], "415229"),
    ],
)
def test_dictation_with_a_pause_is_one_turn_on_a_phone_in_babble(question, parts, text):
    audio = over_the_phone(in_babble(join(*parts), below_db=20))
    heard = finals(situation(question=question), audio, conversation=True)
    assert [final.text for final in heard] == [text]


@pytest.mark.parametrize(
    ("voice", "sound", "only_listening"),
    [
        (spoken, "Uh-huh.", True),
        (spoken, "Right.", True),
        (spoken_by_a_woman, "Yeah, okay.", True),
        (spoken_by_a_woman, "Wait, stop.", False),
    ],
)
def test_a_listening_noise_is_told_from_an_interruption_by_its_sound(voice, sound, only_listening):
    speaking = situation(question="Take the stairs.", agent_speaking=True)
    heard = text_of(finals(speaking, join(0.5, voice(sound), 2), conversation=True))
    assert heard
    assert is_listening_noise(heard, Overlap(DIRECTIONS, heard=16)) == only_listening, heard
