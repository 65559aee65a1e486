"""Detecting and holding a language, and recognition in languages other than English."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from asr_in_process import COMMIT, finals, recording, situation
from hypothesis import given
from hypothesis import strategies as st
from support import RATE, join, spoken

from antiphon import InvalidInputError
from antiphon.core.spacing import joined, pieces, word_count
from antiphon.models.store import converted
from antiphon.recognition.dictation.choices import chosen
from antiphon.recognition.end_of_turn.decision import Pause, as_expected
from antiphon.recognition.expectation import Expect
from antiphon.recognition.vad.silero import FRAME
from antiphon.recognition.whisper.beams import search
from antiphon.recognition.whisper.language_detection import HeldLanguage
from antiphon.recognition.whisper.languages import is_subtitle_credit
from antiphon.recognition.whisper.model import Hypothesis, Whisper, cut_loop
from antiphon.services.asr.cue import Cue
from antiphon.services.asr.endpointing import LearnedWaits
from antiphon.services.asr.sentence_kinds import sentence_kind
from antiphon.services.asr.utterance import UtteranceBuffer
from antiphon.v1.asr_pb2 import RecognizeRequest
from antiphon.v1.common_pb2 import ListenOptions

SPANISH = HeldLanguage("es", heard=True)


def said(*sounds):
    """Each as an utterance."""
    return [part for sound in sounds for part in (join(0.5, sound, 0.2), COMMIT)]


def languages(*parts, **options):
    return [final.language for final in finals(*parts, language="auto", **options)]


def test_a_language_is_held_through_short_answers_until_the_caller_really_switches():
    turns = said(recording("es-capital"), "Okay.", "John Smith.", "Can we go on in English now?")
    heard = finals(*turns, *said(recording("es-greeting")), language="auto", conversation=True)
    assert [final.language for final in heard] == ["es", "es", "es", "en", "en"]
    assert heard[0].text == "¿Cuál es la capital de Francia?"


def test_a_short_first_utterance_is_enough_and_an_accent_is_not():
    assert languages(*said(recording("es-greeting"))) == ["es"]
    assert languages(*said(recording("en-accented"))) == ["en"]


def test_an_answer_is_not_translated_into_the_language_of_the_question():
    asked = situation(question="How can I help you today?")
    (final,) = finals(asked, *said(recording("es-time")), language="auto", conversation=True)
    assert (final.language, final.text) == ("es", "¿Qué hora es?")


def test_a_new_stream_or_new_options_keep_the_language():
    assert languages(*said("Okay."), held_language="es") == ["es"]
    to_auto = RecognizeRequest(options=ListenOptions(language="auto"))
    heard = finals(*said(recording("es-time")), to_auto, *said("Okay."), language="es-MX")
    assert [final.language for final in heard] == ["es", "es"]


def test_only_a_candidate_is_named():
    assert languages(*said("Okay."), languages=["fr-CA", "en"]) == ["fr"]
    assert languages(*said(recording("es-time")), languages=["de", "pt"])[0] in ("de", "pt")


def test_mandarin_is_written_in_its_readers_script_and_timed_by_character():
    (final,) = finals(recording("zh-booking"), language="auto", word_times=True)
    assert final.language == "zh"
    assert "我们一共有四个人" in final.text
    assert "".join(word.text for word in final.words) == final.text
    assert final.words[0].start < 1 < 3 < final.words[-1].end
    assert "我們" in finals(recording("zh-booking"), language="zh-TW")[0].text


@pytest.mark.parametrize("language", ["hi", "ta"])
def test_a_script_that_takes_many_tokens_is_read_to_the_end(whisper, language):
    audio = recording(f"{language}-booking")
    heard = whisper.transcribe(audio, language=language)
    assert len(heard.text.split()) >= 6
    assert len(heard.text) > 50


def test_a_long_prompt_gives_way_to_a_script_that_takes_many_tokens(whisper):
    audio = np.pad(recording("ta-booking"), (0, 9 * RATE))
    prompt = whisper.prompt(["a"] * 99)
    assert whisper.transcribe(audio, prompt, [400] * 440, language="ta").language == "ta"


def test_such_a_script_is_cut_into_segments_that_fit_the_decoder():
    def seconds_before_a_cut(language):
        utterance = UtteranceBuffer(1, 0, 0, [], language)
        while not utterance.due_cut():
            utterance.append(np.ones(FRAME, np.float32), 1.0)
        return round(utterance.seconds)

    assert [seconds_before_a_cut(code) for code in ("en", "zh", "hi", "bn")] == [20, 20, 13, 7]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"language": "xx"}, "language: .*'xx'; set one of its codes.* or auto"),
        ({"language": "auto", "languages": ["es", "auto"]}, "languages: .*'auto'"),
        ({"language": "auto", "languages": ["es"] * 101}, "at most 100"),
    ],
)
def test_a_language_that_is_not_there_is_named(options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        finals(**options)


def test_an_english_only_model_cannot_detect(tmp_path):
    for file in converted("whisper", "openai/whisper-base").iterdir():
        (tmp_path / file.name).symlink_to(file)
    config = json.loads((path := tmp_path / "generation_config.json").read_text())
    path.unlink()
    path.write_text(json.dumps(config | {"lang_to_id": None}))
    with pytest.raises(InvalidInputError, match=r"only English; for 'auto', set asr\.model"):
        Whisper(tmp_path, spoken("Okay."), "auto", threads=1)


def choose(held, chances, **readings):
    def decode(code):
        text, confidence = readings[code]
        return Hypothesis(text, confidence=confidence, language=code)

    odds = {code: math.log(chances.get(code, 1e-4)) for code in ("en", "es", "hi", "ja", "ur")}
    return held.after(held.detect(odds, decode)).code


@pytest.mark.parametrize(
    "text",
    ["No.", "Yes, thank you.", "Mary Ann Smith.", "555-0123", "S-M-I-T-H", "five five two one"],
)
def test_no_certainty_switches_on_an_answer_a_name_or_a_number(text):
    assert choose(SPANISH, {"en": 0.999}, en=(text, 0.99), es=(text, 0.3)) == "es"


def test_a_doubtful_switch_goes_by_which_reading_is_better():
    chances = {"en": 0.8, "es": 0.15}
    english = "Where is the nearest station?"
    assert choose(SPANISH, chances, en=(english, 0.9), es=("Huérise la estación", 0.4)) == "en"
    assert choose(SPANISH, chances, en=(english, 0.4), es=("¿Dónde está?", 0.9)) == "es"


def test_english_words_are_english_whatever_the_accent():
    same = ("I think that it is the last one.", 0.8)
    assert choose(HeldLanguage(), {"es": 0.9, "en": 0.05}, en=same, es=same) == "en"


def test_a_doubtful_language_that_is_badly_read_is_not_taken_even_at_first():
    chances = {"ja": 0.55, "en": 0.15, "hi": 0.3}
    english = ("With a word or two more.", 0.4)
    assert choose(HeldLanguage(), chances, en=english, ja=("渡すわど通もあ", 0.4)) == "en"
    assert choose(HeldLanguage(), chances, en=english, ja=("今日は何曜日ですか", 0.8)) == "ja"


def test_beam_search_finds_what_the_likeliest_first_token_hides():
    # By the tokens so far, the chances of tokens 0, 1 and 2, and of the end.
    chances = {
        (): [0.5, 0.4, 0.05, 0.05],
        (0,): [0.3, 0.3, 0.3, 0.1],
        (1,): [0.01, 0.01, 0.97, 0.01],
    }
    fed = [None]

    def logits(*texts):
        return np.log([chances.get(text, [0.01, 0.01, 0.01, 0.97]) for text in texts])

    def step(tokens, position, mask):
        fed.extend(tokens)
        texts = [tuple(fed[at] for at in np.flatnonzero(row == 0)[1:]) for row in mask]
        assert {len(text) for text in texts} == {position}
        return logits(*texts)

    assert search(step, logits(()), 1, 2, 5).tokens == (1, 2)


def test_one_beam_reads_as_greedy_decoding_does(whisper):
    memory = whisper.encode(recording("es-capital"))
    greedy = whisper.decode(memory, language="es")
    doubted = replace(greedy, text="Something else.")
    assert whisper.reconsidered(memory, doubted, [], 1).text == greedy.text


def test_a_rarer_neighbour_wins_a_tie_only_if_it_is_listed():
    chances = {"hi": 0.45, "ur": 0.55}
    text = ("कल दिल्ली में मौसम", 0.7)
    assert choose(HeldLanguage(), chances, hi=text, ur=text) == "hi"
    assert choose(HeldLanguage().among(("en", "ur", "hi")), chances, hi=text, ur=text) == "ur"


@given(st.text(alphabet="ab 天気。,กัेक", max_size=30))
def test_pieces_join_into_the_text(text):
    assert "".join(pieces(text)) == text.rstrip()
    assert len(text.split()) <= len(pieces(text))
    assert word_count(text) <= len(pieces(text))


def test_texts_are_joined_as_their_script_is_written():
    assert joined(["你好。", "", "我想", "订位", "OK", "Hola."]) == "你好。我想订位 OK Hola."


def test_stable_text_grows_with_no_spaces_and_starts_again_in_a_new_language():
    utterance = UtteranceBuffer(1, 0, 0, [], "en")
    for text in ("She and", "She and the"):
        utterance.revise(Hypothesis(text, language="en"))
    assert utterance.stable == "She and"
    for text in ("明天北", "明天北京的天"):
        assert utterance.revise(Hypothesis(text, language="zh")) == text
    assert (utterance.stable, utterance.language) == ("明天北", "zh")


@pytest.mark.parametrize(
    ("language", "text", "wait"),
    [
        ("es", "¿A qué hora cierran?", "question"),
        ("es", "Quiero un café y.", "unfinished"),
        ("es", "Sí, gracias.", "request"),
        ("es", "Mi número es 415.", "unfinished"),
        ("fr", "Il y en a.", "statement"),
        ("fr", "Vous fermez à quelle heure ?", "question"),
        ("de", "Das weiß nur er.", "statement"),
        ("pt", "Eu quero só um.", "statement"),
        ("zh", "你好。你们几点关门？", "question"),
        ("zh", "你们今天开门吗", "question"),
        ("zh", "我想订位，", "unfinished"),
        ("ja", "窓側の席がいいです", "statement"),
        ("hi", "मुझे चाय चाहिए।", "statement"),
        ("hi", "मुझे चाय चाहिए और", "unfinished"),
        ("ar", "متى تغلق المكتبة؟", "question"),
    ],
)
def test_the_fixed_waits_follow_the_language(language, text, wait):
    assert sentence_kind(text, language) == wait


def test_the_english_model_of_a_turns_end_is_given_no_other_language():
    def words(*_):
        raise AssertionError

    waits = LearnedWaits(1, Cue(), words, None)
    assert waits.likely_ms(Pause("Quiero un café."), "es") < 500
    assert waits.likely_ms(Pause("Quiero un café con."), "es") > 1000


def test_words_with_no_capitals_are_not_taken_for_dictation():
    four = Expect("digits", 4)
    assert as_expected("我的号码是", four) is None
    assert as_expected("我的号码是12", four) is False
    assert as_expected("我的号码是一二三四。", four) is True
    assert not as_expected("है", Expect(choices=["हाँ"]))


def test_a_choice_replaces_only_its_own_characters():
    hypothesis = Hypothesis("我要靠床的座位，谢谢。")
    assert chosen(hypothesis, ["靠窗", "过道"], lambda _: -1.0).text == "我要靠窗的座位，谢谢。"


def test_loops_and_subtitle_credits_are_dropped_in_any_script():
    assert cut_loop("我想订位好的好的好的好的好的好") == "我想订位好的"
    assert cut_loop("मुझे चाय चाहिए चाहिए चाहिए चाहिए चाहिए") == "मुझे चाय चाहिए"
    assert is_subtitle_credit("Subtítulos realizados por la comunidad de Amara.org")
    assert not is_subtitle_credit("¿Cómo activo los subtítulos?")
    assert not is_subtitle_credit("Please open amara.org")
