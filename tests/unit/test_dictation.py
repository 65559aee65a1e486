import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import join, words

from antiphon import Expect, InvalidInputError, LimitError
from antiphon.cli.options import expect_from
from antiphon.recognition.ctc import prefix_search
from antiphon.recognition.dictation.choices import chosen
from antiphon.recognition.dictation.decoder import Dictation
from antiphon.recognition.dictation.head import DictationHead, best_path
from antiphon.recognition.dictation.symbols import SYMBOLS
from antiphon.recognition.whisper.model import Hypothesis
from antiphon.services.asr.cue import Cue
from antiphon.services.asr.decoding import DecodeOptions, decode
from antiphon.training.rooms import over_the_phone


@pytest.fixture(scope="module")
def hear(whisper):
    head = DictationHead()
    assert head.whisper == whisper.fingerprint

    def hear(cue, *parts):
        audio = over_the_phone(join(0.3, *parts, 0.1))
        return decode(whisper, Dictation(whisper, head), DecodeOptions("en", cue), audio, (), None)

    return hear


@pytest.mark.parametrize(
    ("kind", "parts", "text"),
    [
        ("letters", ["V, A, S, Q, U, E, Z."], "V-A-S-Q-U-E-Z"),
        ("letters", ["S, Z, Y,", 0.9, "M, A, N,", 0.9, "S, K, I."], "S-Z-Y-M-A-N-S-K-I"),
        ("digits", ["Nine oh seven, double eight seven, eight five five four."], "9078878554"),
        ("code", ["X, four, seven, K, two."], "X-4-7-K-2"),
    ],
)
def test_dictation_is_heard_on_a_phone_line(hear, kind, parts, text):
    heard = hear(Cue(asked_for=kind), *parts)
    assert heard.text == text
    assert heard.confidence > 0.6


def test_words_around_a_spelling_or_in_its_place_are_kept(hear):
    cue = Cue(expect=Expect("letters"))
    assert words(hear(cue, "My name is spelled,", 0.2, "P, E, T, R, O, V.").text) == words(
        "My name is spelled P-E-T-R-O-V"
    )
    assert words(hear(cue, "Why do you need to know?").text) == words("Why do you need to know")


def test_a_listed_answer_is_heard_as_it_is_written_and_any_other_as_it_was_said(hear):
    cue = Cue(expect=Expect(choices=["Zylokwik", "Brightpay", "Sunday"]))
    assert hear(cue, "Zylo Kwik.").text == "Zylokwik"
    assert words(hear(cue, "None of those.").text) == words("none of those")


def test_a_choice_replaces_only_the_words_like_it_and_only_if_the_audio_agrees():
    hypothesis = Hypothesis("The I'll seat, please.")
    heard = chosen(hypothesis, ["aisle seat", "window"], lambda text: -2.0 * ("aisle" in text))
    assert heard.text == "The aisle seat, please."
    assert chosen(hypothesis, ["aisle seat"], lambda text: -20.0 * ("aisle" in text)) is hypothesis


def test_noise_lowers_the_confidence(hear):
    speech = join("Please cancel my appointment.")
    hiss = np.random.default_rng(0).normal(0, 1.5 * speech.std(), len(speech)).astype("f4")
    assert hear(Cue(), speech).confidence > hear(Cue(), speech + hiss).confidence + 0.1


@given(st.integers(0, 2**32), st.integers(1, 3))
def test_the_beam_search_sums_every_alignment(seed, frames):
    chances = np.full((frames, len(SYMBOLS)), 1e-30)
    chances[:, :3] = np.random.default_rng(seed).uniform(0.1, 1, (frames, 3))
    expected = {}
    for path in itertools.product(range(3), repeat=frames):
        said = tuple(SYMBOLS.index(s) for s, _ in best_path(np.eye(len(SYMBOLS))[list(path)]))
        expected[said] = expected.get(said, 0) + chances[range(frames), path].prod()
    found = {said: chance for said, chance in prefix_search(np.log(chances)).items() if chance}
    assert found == pytest.approx(expected)


def test_the_flag_takes_what_people_type():
    assert expect_from(" Digits: 10") == Expect("digits", 10)
    assert expect_from("aisle, window,") == Expect(choices=["aisle", "window"])


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"kind": "colours"}, "no kind 'colours'"),
        ({"kind": "digits", "choices": ["one"]}, "not both"),
        ({"length": 4}, "needs a kind"),
        ({"kind": "digits", "length": -1}, "length"),
        ({"choices": ["yes", "?"]}, "no letter or digit"),
        ({"choices": ["yes"] * 51}, "at most 50"),
    ],
)
def test_a_bad_expectation_names_its_cause(fields, cause):
    with pytest.raises((InvalidInputError, LimitError), match=cause):
        Expect(**fields)
