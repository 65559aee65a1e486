import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import join

from antiphon import Expect
from antiphon.core.asr_settings import AsrSettings
from antiphon.recognition.end_of_turn import LONGEST_WAIT_MS, SHORTEST_WAIT_MS
from antiphon.recognition.prosody import SUREST, Prosody
from antiphon.recognition.turn_text import plain
from antiphon.recognition.turn_words import TurnWords
from antiphon.services.asr.cue import Cue
from antiphon.services.asr.endpointing import LearnedWaits

QUICK_MS, PATIENT_MS = 450, 1200


@pytest.fixture(scope="module")
def words():
    return TurnWords()


async def wait(words, question, text, sound=0.0, expect=None, patience=1, hesitation=0, **settings):
    async def judge(_):
        return sound

    cue = Cue(question, expect or Expect())
    waits = LearnedWaits(AsrSettings(**settings), patience, cue, words, judge)
    needed = await waits.needed_ms(text, hesitation, np.zeros(0))
    assert waits.shortest_ms <= waits.likely_ms(text, hesitation) <= needed
    return needed


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Which day?", "Tuesday."),
        ("Which day?", "The fourth of May."),
        ("Who is the gift for?", "It's for my brother."),
        ("", "What is the capital of France?"),
        ("Your date of birth?", "The fourth of May, 1985."),
        ("What's your phone number?", "415-555-0132."),
        ("What's your phone number?", "Sorry, can you repeat that?"),
    ],
)
async def test_a_whole_answer_is_not_kept_waiting(words, question, answer):
    assert await wait(words, question, answer) < QUICK_MS


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Your date of birth?", "The fourth of May."),
        ("Could you spell that for me?", "K-O-W."),
        ("Could you spell that for me?", "See you."),  # misheard letters
        ("What's your phone number?", "Four one five, 555."),
        ("Where shall I send it?", "18 Birch Road."),
        ("", "My number is 555."),
        ("", "I want tea and."),
    ],
)
async def test_half_an_answer_is_waited_for_however_final_it_sounds(words, question, answer):
    assert await wait(words, question, answer, SUREST) > PATIENT_MS


async def test_the_sound_tips_a_doubtful_case_and_decides_in_other_languages(words):
    for model, text in ((words, "She walked down the lane."), (None, "Ich hätte gern einen Tee.")):
        assert await wait(model, "", text, SUREST) + 100 < await wait(model, "", text, -SUREST)
    assert await wait(None, "", "Ich hätte gern einen Tee.", SUREST) < QUICK_MS


async def test_what_the_application_expects_comes_first(words):
    six = Expect("digits", 6)
    assert await wait(words, "", "It's 4155", expect=six) == LONGEST_WAIT_MS
    assert await wait(words, "", "It's 415523", expect=six, hesitation=900) == SHORTEST_WAIT_MS
    assert await wait(words, "", "The", expect=Expect(choices=["the", "a"])) == SHORTEST_WAIT_MS


async def test_patience_hesitation_and_the_fixed_settings_change_the_wait(words):
    question = "What time do you close?"
    usual = await wait(words, "", question)
    assert await wait(words, "", question, patience=2) == pytest.approx(2 * usual, abs=64)
    assert await wait(words, "", question, hesitation=600) == 900
    assert await wait(words, "", question, question_silence_ms=2000) == 2000
    assert await wait(words, "", question, question_silence_ms=100) == 100
    assert await wait(words, "", question, statement_silence_ms=2000) == usual
    assert await wait(words, "", "I want tea and", unfinished_silence_ms=2500) == 2500


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("Thanks. How do you spell that?", "letters"),
        ("Could I have your account number?", "digits"),
        ("What's your booking reference?", "code"),
        ("Your number is 415 555 0132. Is that right?", ""),
        ("How many people?", ""),
    ],
)
def test_the_question_says_what_to_listen_for(words, question, kind):
    assert words(question).asked_for == kind


def test_ways_to_write_a_number_or_a_spelling_read_alike():
    assert {*map(plain, ["It's 555-01.", "it’s five five five, 0 1", "It's 55501"])} == {"it's # 5"}
    assert {*map(plain, ["K-O-W", "k, o, w.", "KOW"])} == {"@ 3"}


@given(st.text(), st.text())
def test_any_text_is_judged(words, question, answer):
    assert np.isfinite(words(question * 50, answer * 50).finished)


def test_prosody_tells_a_sentence_from_one_that_is_cut_short():
    prosody, speech = Prosody(), join("What is the tallest mountain in the world?")
    assert prosody(join(speech, 0.1)) > 1 + prosody(join(speech[: len(speech) * 6 // 10], 0.1))
