import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from stdnum import luhn

from antiphon.services.gateway.storage.cards import MASK, CardMask, Line


def kept(*texts, spoken=False, language="en"):
    """The caller and the agent take turns."""
    mask, lines = CardMask(), []
    mask.language = language
    for number, text in enumerate(texts):
        lines += mask.push(Line("assistant" if number % 2 else "user", text, 0, 1, spoken))
    return [line.text.replace(MASK, "#") for line in lines + mask.flush()]


@pytest.mark.parametrize(
    "card",
    [
        "4111111111111111",
        "4111-1111-1111-1111",
        "3782 822463 10005",
        "4111 1111 1111 1111 12/28 123",
        "41111111111111111228",
        "4, 1, 1, 1. 1, 1, 1, 1, um, 1111 and then 1111",
        "four one one one, double one double one, eleven eleven, triple one one",
        "Forty-two forty-two, 4242, forty two forty two, 4242",
        "four oh one two 8888 8888 1881",
        "４１１１ １１１１ １１１１ １１１１",
        "四一一一一一一一一一一一一一一一",
    ],
)
def test_a_card_is_masked_however_it_is_written(card):
    assert kept(f"It is {card}, thanks.") == ["It is #, thanks."]


def test_number_words_of_the_calls_language():
    assert kept("Es cuatro" + " uno" * 15, language="es") == ["Es #"]


@pytest.mark.parametrize(
    "text",
    [
        "Call 415-555-0132, or 415-555-0199.",
        "It is +49 151 2345 6787.",
        "Order 1234 5678 9012 3456 of 2027-01-04, 2027-01-05, at 09:00, 10:00.",
        "The one on the third, for two.",
    ],
)
def test_other_numbers_stay(text):
    assert kept(text) == [text]


def test_a_misheard_or_mistyped_card_is_masked_too():
    assert kept("It is 4111 111 1111 1111.", spoken=True) == ["It is #."]
    assert kept("Hi.", "Your card?", "4111 1111 1111 1112")[2] == "#"


def test_a_card_in_parts_is_masked_with_what_was_read_back():
    turns = ["4242", "42 42, yes.", "4242", "Go on.", "Hang on.", "Sure.", "4242 4242", "4242, ok."]
    assert kept(*turns, "At 10.") == [
        *("#", "#, yes.", "#", "Go on.", "Hang on.", "Sure.", "#", "#, ok."),
        "At 10.",
    ]
    plain = ["It is 415 555 0132.", "And your birthday?", "04 12 1985."]
    assert kept(*plain, spoken=True) == plain


def test_arguments_stay_json():
    mask = CardMask()
    (line,) = mask.push(Line("tool", "", 0, 0, arguments='{"a": [4111111111111111], "b": 2}'))
    assert json.loads(line.arguments) == {"a": [MASK], "b": 2}


@given(st.text("0123456789", min_size=14, max_size=14), st.sets(st.integers(1, 15)), st.booleans())
def test_however_a_keyed_card_is_cut_no_digit_is_kept(middle, cuts, in_turns):
    card = f"4{middle}{luhn.calc_check_digit(f'4{middle}')}"
    ends = [0, *sorted(cuts), 16]
    parts = [card[start:end] for start, end in itertools.pairwise(ends)]
    turns = [text for part in parts for text in (f"I pressed {part} on the keypad.", "Go on.")]
    assert not any(map(str.isdigit, "".join(kept(*turns if in_turns else [" ".join(parts)]))))
