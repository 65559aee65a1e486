"""Dictation, listening noises and other people's talk, as sound, through a conversation's asr."""

import numpy as np
import pytest
from asr_in_process import finals, responses_to, situation, spoken_by_a_woman, text_of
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


def heard_and_ignored(*parts):
    responses = responses_to(*parts, conversation=True)
    heard = [words(r.transcript.text) for r in responses if r.transcript.final]
    return heard, [(r.ignored.start, r.ignored.end) for r in responses if r.HasField("ignored")]


def quieter(speech, decibels):
    return speech * np.float32(10 ** (-decibels / 20))


def far_off(speech, decibels=24):
    return quieter(in_room(speech, room_response(0.5, -3, np.random.default_rng(0))), decibels)


FIRST, SECOND = "Turn the heating down in the kitchen.", "And please open the garden door."


@pytest.mark.parametrize(
    ("later", "question", "is_heard"),
    [
        (lambda: quieter(spoken(SECOND), 26), "", True),
        (lambda: quieter(spoken_by_a_woman(SECOND), 12), "", True),
        (lambda: quieter(spoken_by_a_woman(SECOND), 26), "Anything else?", True),
        (lambda: quieter(spoken_by_a_woman(SECOND), 26), "", False),
        (lambda: far_off(spoken_by_a_woman(SECOND), 18), "Anything else?", False),
    ],
    ids=["the caller", "a second speaker", "a soft answer", "soft talk", "across the room"],
)
def test_quiet_speech_is_judged_by_its_voice_and_reported_if_ignored(later, question, is_heard):
    opening = join(0.5, FIRST, 2)
    heard, ignored = heard_and_ignored(opening, situation(question=question), join(later(), 2))
    assert heard == [words(FIRST), words(SECOND)][: 1 + is_heard]
    starts = [start for start, _ in ignored]
    assert starts == ([] if is_heard else [pytest.approx(len(opening) / RATE, abs=0.3)])


def test_a_bystander_who_speaks_first_is_not_taken_for_the_caller():
    heard, ignored = heard_and_ignored(join(0.5, far_off(spoken_by_a_woman(CHATTER)), 1, FIRST, 2))
    assert (heard, len(ignored)) == ([words(FIRST)], 1)


def test_a_distant_caller_who_tries_again_is_heard():
    distant = far_off(spoken(FIRST))
    heard, ignored = heard_and_ignored(join(0.5, distant, 3, distant, 2))
    assert (len(heard), len(ignored)) == (1, 1)


@pytest.mark.parametrize(("decibels", "heard"), [(28, [["wait", "stop"]]), (50, [])])
def test_a_quiet_voice_interrupts_and_a_faint_one_does_not(decibels, heard):
    speech = join(0.5, quieter(spoken("Wait, stop."), decibels), 2)
    assert heard_and_ignored(situation(agent_speaking=True), speech)[0] == heard


def test_a_caller_who_was_cut_in_on_is_given_longer():
    speech = spoken("What time do you close?")
    opening, rest = (
        join(0.5, speech, 0.8, speech[: RATE // 2]),
        join(speech[RATE // 2 :], 0.8, speech, 2),
    )
    assert len(finals(opening, rest, conversation=True)) == 3
    assert len(finals(opening, situation(cut_ins=1), rest, conversation=True)) == 2
