"""Recognition leans towards listed phrases, and only where Whisper is in doubt."""

import time

import numpy as np
import pytest
from asr_in_process import finals, situation, text_of
from support import join, noise, silence, words

from antiphon import Expect
from antiphon.recognition.whisper.biasing import BiasedChoice
from antiphon.v1.asr_pb2 import Phrases, RecognizeRequest

MENU = ["thin crust", "rye bread", "sixteen inch", "Sourdough", "anchovies"]
END = "<end>"


def listed(*texts):
    return RecognizeRequest(audio=b"", phrases=Phrases(texts=texts))


@pytest.mark.parametrize(
    ("before", "heard", "rival", "behind", "wins"),
    [
        ("a thin", "rust", "crust", 4, True),
        ("a Thin", "rust", "crust", 4, True),
        ("a 16", "each", "inch", 4, True),
        ("a thin", "rust", "crust", 6, False),
        ("some", "bed", "bread", 2, True),
        ("with", "no", "bread", 1, False),
        ("thin crust and", "red", "bread", 2, True),
        ("thin crust", "60", "sixteen", 1, False),
        ("a thin", END, "crust", 1, False),
    ],
)
def test_a_listed_word_wins_only_a_near_miss(whisper, before, heard, rival, behind, wins):
    choice = BiasedChoice(whisper.phrase_trie(MENU))

    def choose(scores):
        logits = np.full(whisper._end + 1, -50, np.float32)
        logits[list(scores)] = list(scores.values())
        return choice.choose(logits)

    for token in whisper._tokens(before):
        choose({token: 0})
    (likeliest,) = [whisper._end] if heard == END else whisper._tokens(heard)
    (second,) = whisper._tokens(rival)
    assert choose({likeliest: 0, second: -behind}) == (second if wins else likeliest)


def test_a_right_guess_is_still_checked_in_one_pass(whisper, monkeypatch):
    encoded = whisper.encode(join(0.3, "I want the big steak.", 0.1))
    phrases = whisper.phrase_trie(["big stake"])
    first = whisper.decode(encoded, phrases=phrases)
    plain = whisper.decode(encoded)
    assert "stake" in words(first.text)
    assert "stake" not in words(plain.text)
    assert whisper.decode(encoded, guess=plain.tokens, phrases=phrases) == first
    passes = []
    run = whisper._run
    monkeypatch.setattr(whisper, "_run", lambda *given: passes.append(1) or run(*given))
    assert whisper.decode(encoded, guess=first.tokens, phrases=phrases) == first
    assert len(passes) == 1


def test_a_stream_follows_its_latest_list():
    said = join(0.3, "I want the big steak.", 2.5)
    heard = finals(listed("big stake"), said, listed(), said, conversation=True)
    assert ["stake" in words(final.text) for final in heard] == [True, False]


def test_other_sounds_and_dictation_are_heard_as_before():
    digits = situation(expect=Expect("digits").to_proto())
    parts = (
        silence(1),
        noise(1, 0.01),
        join("What time do you close?", 2),
        digits,
        join("4, 1, 5.", 0.3),
    )
    assert text_of(finals(listed(*MENU), *parts)) == text_of(finals(*parts))


def test_odd_and_endless_lists_are_cut_short(whisper, question):
    odd = ["", " ", "-", "7", "<|endoftext|>", "x " * 40, "x" * 100_000, "珍珠奶茶", "\0"]
    began = time.thread_time()
    trie = whisper.phrase_trie(odd + [f"Aisle {n} of Hall-{n}" for n in range(100_000)])
    assert time.thread_time() - began < 1
    encoded = whisper.encode(question)
    for phrases in (trie, whisper.phrase_trie([""])):
        assert whisper.decode(encoded, phrases=phrases) == whisper.decode(encoded)


def test_an_expected_choice_outweighs_a_listed_phrase():
    expected = situation(expect=Expect(choices=["red pair", "blue pair"]).to_proto())
    heard = finals(listed("red pear"), expected, join(0.3, "I want the red pair.", 0.3))
    assert "pair" in words(text_of(heard))
