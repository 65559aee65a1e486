import itertools

import numpy as np
import pytest
from asr_in_process import loaded_service
from hypothesis import given
from hypothesis import strategies as st
from support import join, words

from antiphon import Expect, InvalidInputError, LimitError
from antiphon.cli.options import expect_from
from antiphon.recognition.ctc import prefix_search
from antiphon.recognition.dictation.addresses import is_dictated_address, with_address
from antiphon.recognition.dictation.alphabets import linked_letters, spelled_in_alphabet
from antiphon.recognition.dictation.choices import chosen
from antiphon.recognition.dictation.head import best_path
from antiphon.recognition.dictation.questions import asked_for
from antiphon.recognition.dictation.symbols import LANGUAGES, SYMBOLS, WORD
from antiphon.recognition.dictation.writing import groups, numeric_date, written
from antiphon.recognition.whisper.model import Hypothesis
from antiphon.services.asr.cue import Cue
from antiphon.services.asr.decoding import DecodeOptions, Earlier, decode
from antiphon.training.dictation.scripts import number_symbols
from antiphon.training.rooms import over_the_phone


def hear(cue, *parts):
    models = loaded_service()._models
    whisper = models.whisper("en")
    audio = over_the_phone(join(0.3, *parts, 0.1))
    return decode(
        whisper, models.dictation(whisper), DecodeOptions("en", cue), audio, Earlier(), None
    )


@pytest.mark.parametrize(
    ("kind", "parts", "text"),
    [
        ("letters", ["V, A, S, Q, U, E, Z."], "V-A-S-Q-U-E-Z"),
        ("letters", ["S, Z, Y,", 0.9, "M, A, N,", 0.9, "S, K, I."], "S-Z-Y-M-A-N-S-K-I"),
        ("digits", ["Nine oh seven, double eight seven, eight five five four."], "9078878554"),
        ("code", ["X, four, seven, K, two."], "X-4-7-K-2"),
        ("letters", ["O, apostrophe, N, E, I, L."], "O'N-E-I-L"),
        ("letters", ["G as in garden, R, A, Y."], "G-R-A-Y"),
        ("letters", ["Romeo, uniform, sierra, hotel."], "R-U-S-H"),
        ("email", ["Q, X, seven, at gmail dot com."], "qx7@gmail.com"),
        ("email", ["Peter dot Brown, at example dot org."], "peter.brown@example.org"),
        ("date", ["Eleven, twenty three, nineteen eighty five."], "11/23/1985"),
    ],
)
def test_dictation_is_heard_on_a_phone_line(kind, parts, text):
    heard = hear(Cue(asked_for=kind), *parts)
    assert heard.text == text
    assert heard.confidence > 0.4


def test_words_around_a_spelling_or_in_its_place_are_kept():
    cue = Cue(expect=Expect("letters"))
    assert words(hear(cue, "My last name is,", 0.2, "P, E, T, R, O, V.").text) == words(
        "My last name is P-E-T-R-O-V"
    )
    assert words(hear(cue, "Why do you need to know?").text) == words("Why do you need to know")


@given(st.integers(10, 999), st.sampled_from(LANGUAGES))
def test_a_number_said_in_words_is_written_whole(number, language):
    assert groups(number_symbols(number, language), "digits", language) == [str(number)]


@pytest.mark.parametrize(
    ("symbols", "kind", "language", "text"),
    [
        ("1 8 100 5 5 5 O 1", "digits", "en", "180055501"),
        ("20 12 double 7", "digits", "en", "201277"),
        ("0 6 60 12 80 1", "digits", "fr", "067281"),
        ("A 2 L E \u0301", "letters", "fr", "A-L-L-É"),
        ("N U Ñ E Z", "letters", "es", "N-U-Ñ-E-Z"),
    ],
)
def test_symbols_are_written_as_they_were_meant(symbols, kind, language, text):
    assert written("".join(groups(symbols.split(), kind, language))) == text


@pytest.mark.parametrize(
    ("said", "date"), [("0 5 0 4 85", "05/04/85"), ("25 12 20 10", "25/12/2010"), ("25 25 10", "")]
)
def test_a_date_in_numbers_keeps_its_order(said, date):
    assert numeric_date(said.split()) == date


@pytest.mark.parametrize(
    ("text", "language", "spelled"),
    [
        ("It's Lima, Eco, Oscar.", "en", "It's L-E-O"),
        ("Madrid, Antonio, Sábado.", "es", "M-A-S"),
        ("Mary King, K-I-N-G.", "en", ""),
        ("Can you say that again?", "en", ""),
    ],
)
def test_an_alphabets_words_are_letters_and_a_name_is_not(text, language, spelled):
    assert spelled_in_alphabet(text, "letters", language) == spelled


def test_the_word_after_a_link_says_which_letter_it_was():
    assert linked_letters("Be as in Victor, A, and for Nancy", "en") == ["V", "N"]


def symbols_of(symbols):
    return tuple(WORD if symbol == "w" else symbol for symbol in symbols.split())


@pytest.mark.parametrize(
    ("whispers", "heads", "language", "text"),
    [
        (
            "It's Ann Dash Lee at x.org, thanks.",
            "w w - w @ w . w w",
            "en",
            "It's ann-lee@x.org thanks",
        ),
        ("kwilfonadoutlook.com", "K W I L S O N @ w . w", "en", "kwilson@outlook.com"),
        ("Chris99atlive.com", "w 9 9 @ w . w", "en", "chris99@live.com"),
        ("Smith, smith at hopmail dot calm", "w S M I T H @ w . w", "en", "smith@hotmail.com"),
        ("R O Y at x.I O", "w w w w w w", "en", "roy@x.io"),
        ("tom at example dot com", "w w w w w", "en", "tom@example.com"),
        ("ana punto ruiz arroba correo punto es", "w . w @ w . w", "es", "ana.ruiz@correo.es"),
        ("I don't have one.", "w w w w", "en", ""),
        ("ann dot lee at", "w . w @", "en", ""),
    ],
)
def test_an_address_has_whispers_words_and_the_heads_letters(whispers, heads, language, text):
    found = with_address({whispers: 0}, {symbols_of(heads): 0}, language)
    assert max(found, key=found.get, default="") == text


def test_an_address_that_nobody_asked_for_must_be_spelled_or_named():
    assert is_dictated_address("rbx at gmail.com", symbols_of("R B X @ w . w"))
    assert is_dictated_address("My email is ann at x.org", symbols_of("w w w w @ w . w"))
    assert not is_dictated_address("Look at amazon.com", symbols_of("w @ w . w"))


@given(
    st.text(max_size=200),
    st.lists(st.sampled_from(SYMBOLS[1:]), max_size=12),
    st.sampled_from(LANGUAGES),
)
def test_any_words_and_symbols_give_one_address_or_none(text, symbols, language):
    found = with_address({text: 0}, {tuple(symbols): 0}, language)
    assert all("@" in address for address in found)
    spelled_in_alphabet(text, "code", language)


@pytest.mark.parametrize(
    ("question", "language", "kind"),
    [
        ("Gracias. ¿Cómo se escribe su correo?", "es", "email"),
        ("Pouvez-vous épeler votre nom ?", "fr", "letters"),
        ("Votre numéro est le 06 12, c'est bien ça ?", "fr", ""),
        ("Wie ist Ihre Nummer?", "de", ""),
    ],
)
def test_a_question_in_spanish_or_french_selects_a_kind(question, language, kind):
    assert asked_for(question, language, None) == kind


def test_a_listed_answer_is_heard_as_it_is_written_and_any_other_as_it_was_said():
    cue = Cue(expect=Expect(choices=["Zylokwik", "Brightpay", "Sunday"]))
    assert hear(cue, "Zylo Kwik.").text == "Zylokwik"
    assert words(hear(cue, "None of those.").text) == words("none of those")


def test_a_choice_replaces_only_the_words_like_it_and_only_if_the_audio_agrees():
    hypothesis = Hypothesis("The I'll seat, please.")
    heard = chosen(hypothesis, ["aisle seat", "window"], lambda text: -2.0 * ("aisle" in text))
    assert heard.text == "The aisle seat, please."
    assert chosen(hypothesis, ["aisle seat"], lambda text: -20.0 * ("aisle" in text)) is hypothesis


def test_noise_lowers_the_confidence():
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
        ({"kind": "email", "length": 4}, "needs a kind: digits"),
        ({"kind": "digits", "length": -1}, "length"),
        ({"choices": ["yes", "?"]}, "no letter or digit"),
        ({"choices": ["yes"] * 51}, "at most 50"),
    ],
)
def test_a_bad_expectation_names_its_cause(fields, cause):
    with pytest.raises((InvalidInputError, LimitError), match=cause):
        Expect(**fields)
