from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import join

from antiphon import Expect
from antiphon.core.settings import load_settings
from antiphon.recognition.end_of_turn.decision import LONGEST_WAIT_MS, SHORTEST_WAIT_MS, Pause
from antiphon.recognition.end_of_turn.prosody import SUREST, Prosody
from antiphon.recognition.end_of_turn.text import plain
from antiphon.recognition.end_of_turn.words import TurnWords
from antiphon.services.asr.cue import Cue
from antiphon.services.asr.endpointing import LearnedWaits
from antiphon.services.asr.pace import Pace
from antiphon.services.asr.servicer import AsrService
from antiphon.v1.asr_pb2 import RecognizeConfig

QUICK_MS, PATIENT_MS = 450, 1200


@pytest.fixture(scope="module")
def words():
    return TurnWords()


async def wait(words, question, text, sound=0.0, expect=None, patience=1, hesitation=0, code="en"):
    async def judge(_):
        return sound

    cue = Cue(question, expect or Expect())
    waits = LearnedWaits(patience, cue, words, judge)
    pause = Pause(text, hesitation)
    needed = await waits.needed_ms(pause, np.zeros(0), code)
    assert waits.shortest_ms <= waits.likely_ms(pause, code) <= needed
    return needed


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Which day?", "Tuesday."),
        ("Anything else?", "No, thank you."),
        ("Which day?", "The fourth of May."),
        ("Who is the gift for?", "It's for my brother."),
        ("", "What is the capital of France?"),
        ("Your date of birth?", "The fourth of May, 1985."),
        ("What's your phone number?", "415-555-0132."),
        ("What's your email?", "ann.lee@example.com"),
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


@pytest.mark.parametrize(
    ("question", "text"),
    [("Have you flown with us?", "No."), ("How can I help?", "The house stood on a low hill.")],
)
async def test_words_that_often_go_on_are_given_time(words, question, text):
    assert await wait(words, question, text, SUREST) > 750


def test_a_pause_is_remembered_for_a_few_turns_unless_it_was_in_dictation():
    pace = Pace()
    pace.utterance_ended("It's K-O-W-A-L.", 900)
    assert pace.least_ms == 0
    pace.utterance_ended("I went out. It rained.", 800)
    assert pace.least_ms == 800
    for _ in range(4):
        pace.utterance_ended("Yes.", 0)
    assert pace.least_ms < SHORTEST_WAIT_MS


async def test_the_sound_tips_a_doubtful_case_and_decides_in_other_languages(words):
    for code, text in (("en", "She walked down the lane."), ("de", "Ich hätte gern einen Tee.")):
        finished = await wait(words, "", text, SUREST, code=code)
        assert finished + 100 < await wait(words, "", text, -SUREST, code=code)
    assert await wait(words, "", "Ich hätte gern einen Tee.", SUREST, code="de") < QUICK_MS


async def test_what_the_application_expects_comes_first(words):
    six = Expect("digits", 6)
    assert await wait(words, "", "It's 4155", expect=six) == LONGEST_WAIT_MS
    assert await wait(words, "", "It's 415523", expect=six, hesitation=900) == SHORTEST_WAIT_MS
    assert await wait(words, "", "The", expect=Expect(choices=["the", "a"])) == SHORTEST_WAIT_MS


async def test_patience_and_hesitation_change_the_wait(words):
    question = "What time do you close?"
    usual = await wait(words, "", question)
    assert await wait(words, "", question, patience=2) == pytest.approx(2 * usual, abs=64)
    assert await wait(words, "", question, hesitation=600) == 900


@pytest.mark.parametrize(
    ("end_of_turn", "conversation", "applies"),
    [("learned", True, False), ("learned", False, True), ("fixed", True, True)],
)
def test_a_config_files_fixed_wait_never_overrules_the_learned_model(
    words, tmp_path, end_of_turn, conversation, applies
):
    file = tmp_path / "antiphon.toml"
    file.write_text(f'version = 1\n[asr]\nend_of_turn = "{end_of_turn}"\nquestion_silence_ms = 900')
    service = AsrService(load_settings(file))
    service._models = Mock(words=words)
    waits = service._waits(RecognizeConfig(conversation=conversation), Cue())
    wait_ms = waits.likely_ms(Pause("What time do you close?"), "en")
    assert wait_ms == 900 if applies else wait_ms < QUICK_MS


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("Thanks. How do you spell that?", "letters"),
        ("Could I have your account number?", "digits"),
        ("What's your booking reference?", "code"),
        ("Your number is 415 555 0132. Is that right?", ""),
        ("What's a good e-mail for the receipt?", "email"),
        ("And when were you born?", "date"),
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
