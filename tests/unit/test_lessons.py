"""Weighing candidates, lessons from a caller's words, and a call's own names."""

import numpy as np
import pytest
import torch

from antiphon.audio.pcm import ASR_RATE, decode
from antiphon.core.errors import InvalidInputError
from antiphon.pronunciation.memories import Memories
from antiphon.pronunciation.memory import Memory, Pattern
from antiphon.pronunciation.phones import PHONES
from antiphon.services.gateway.input.last_words import LastWords, sentence_with
from antiphon.services.pronunciation.candidates import Evidence, agree, ranked, sound_of
from antiphon.v1.common_pb2 import Transcript
from antiphon.v1.pronunciation_pb2 import Lesson, PronunciationEntry

NEEVE, MEEVE, NEEF = map(sound_of, ("niːv", "miːv", "niːf"))


def evidence(*phones):
    """Each phone is a dictionary of probabilities."""
    frames = [frame for phone in phones for frame in ({"": 1}, phone)]
    odds = torch.tensor([[frame.get(phone, 1e-6) for phone in PHONES] for frame in frames])
    return Evidence(odds.log(), Lesson(word="Xyz"), sound_of("zaɪzɒkɒk"))


def best(*recordings):
    return next(iter(ranked(recordings)))


def test_two_recordings_are_right_where_neither_is_alone():
    first = evidence({"m": 0.6, "n": 0.4}, {"iː": 1}, {"v": 0.95, "f": 0.05})
    second = evidence({"m": 0.05, "n": 0.95}, {"iː": 1}, {"v": 0.4, "f": 0.6})
    assert (best(first), best(second)) == (MEEVE, NEEF)
    assert agree(first, second)
    assert best(first, second) == NEEVE


def test_a_clearly_different_recording_does_not_refine():
    assert not agree(
        evidence({"n": 1}, {"iː": 1}, {"v": 1}), evidence({"n": 1}, {"eɪ": 1}, {"v": 1})
    )


def test_whisper_settles_a_doubt_and_cannot_overrule_a_clear_sound():
    unsure = evidence({"m": 0.6, "n": 0.4}, {"iː": 1}, {"v": 1})
    sure = evidence({"m": 1}, {"iː": 1}, {"v": 1})
    unsure.written = sure.written = {NEEVE: 0.0}
    assert (best(unsure), best(sure)) == (NEEVE, MEEVE)


@pytest.mark.parametrize(
    ("word", "transcript", "sentence"),
    [
        ("Niamh", "It's said Neve.", "it's said Niamh"),
        ("Niamh", "Neve.", ""),
        ("Niamh", "No, it's not Nyam, it's Eve, thanks.", "no it's not nyam it's Niamh thanks"),
        ("Niamh", "Not Nyam, Neve.", "not nyam Niamh"),
        ("Siobhan", "My name is pronounced shiv on.", "my name is pronounced Siobhan"),
        ("Siobhan", "It's Shivon and I need a table.", "it's Siobhan and i need a table"),
        ("Uil", "It is said Will.", "it is said Uil"),
        ("Ana Xu", "I'm Anna Shoe.", "i'm Ana Xu"),
    ],
)
def test_the_name_is_found_in_what_the_caller_said(word, transcript, sentence):
    assert sentence_with(word, transcript) == sentence


def test_the_application_may_say_which_words_are_the_name():
    assert sentence_with("Niamh", "Niamh rhymes with leave.", "leave") == "niamhh rhymes with Niamh"
    with pytest.raises(InvalidInputError, match="without 'Eve'"):
        sentence_with("Niamh", "It's Neve.", "Eve")


def test_a_lesson_has_the_last_utterance_however_long_ago():
    words = LastWords()
    for second in range(100):
        words.push(np.full(ASR_RATE, second / 100, np.float32))
        if second == 50:
            words.keep(Transcript(text="It's Neve.", start=48.2, end=49.8))
    words.keep(Transcript(text="", start=98, end=99))  # a noise
    assert {*(100 * decode(words.lesson("Niamh", "").recording)).round()} <= {48, 49}
    assert len(words.lesson("Niamh", "").recording) == pytest.approx(4 * ASR_RATE, abs=4)
    words.keep(Transcript(text="It's Neve.", start=75, end=99))
    with pytest.raises(InvalidInputError, match="too long"):
        words.lesson("Niamh", "")


def entry(word, phonemes):
    return PronunciationEntry(lesson=Lesson(word=word), phonemes=phonemes)


def test_a_calls_own_names_go_before_the_tenants_and_need_no_redis():
    tenants = Memory(map(Pattern.of, [entry("Niamh", "niːv"), entry("Jean Luc", "ʒɒn luːk")]))
    memory = Memory([Pattern.of(entry("Niamh", "niːəv"))], under=tenants)
    assert memory.recall(("niamh's",)).entry.phonemes == "niːəv"
    assert memory.recall(("jean", "luc")).entry.phonemes == "ʒɒn luːk"
    assert ("jean",) in memory.openings
    assert Memories(None).tenants_corrector("", None) is None
    assert Memories(None).tenants_corrector("", None, own=[entry("Niamh", "niːv")])
