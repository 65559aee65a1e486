"""Lessons from a caller's words, and a call's own names."""

import numpy as np
import pytest

from antiphon.audio.pcm import ASR_RATE, decode
from antiphon.core.errors import InvalidInputError
from antiphon.pronunciation.memories import Memories
from antiphon.pronunciation.memory import Memory, Pattern
from antiphon.services.gateway.input.last_words import LastWords, sentence_with
from antiphon.v1.common_pb2 import Transcript
from antiphon.v1.pronunciation_pb2 import Lesson, PronunciationEntry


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
        ("Niamh", "It's Neve. Neve, like that.", "it's Niamh Niamh like that"),
        ("Niamh", "Neve, Neve.", ""),
        ("Niamh", "It's Neve, N-I-A-M-H.", "it's Niamh n i a m h"),
        ("Niamh", "It's N.I.A.M.H., said Neve.", "it's n i a m h said Niamh"),
        ("Xiana", "Shana, spelled X, I, A, N, A.", "Xiana spelled x i a n a"),
        ("Ana Xu", "I'm Anna Shoe.", "i'm Ana Xu"),
    ],
)
def test_the_name_is_found_in_what_the_caller_said(word, transcript, sentence):
    assert sentence_with(word, transcript) == sentence


def test_a_name_that_is_only_spelled_is_refused():
    with pytest.raises(InvalidInputError, match="spelled the name, and did not say it"):
        sentence_with("Niamh", "It's N-I-A-M-H.")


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
