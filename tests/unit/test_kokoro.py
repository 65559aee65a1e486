"""Kokoro's phonemisers, its real graph and its files."""

import importlib.util
import os
import sys

import numpy as np
import pytest

from antiphon import InvalidInputError, ModelError
from antiphon.audio.levels import first_audible
from antiphon.core.voice_settings import KokoroSettings
from antiphon.models.kokoro import kokoro_files
from antiphon.text.phonemes.espeak import phonemize
from antiphon.tts.alignment import phonemes_by_reading
from antiphon.tts.clauses import ClauseCutter, text_of
from antiphon.tts.kokoro_engine import KokoroEngine
from antiphon.tts.kokoro_english import from_espeak
from antiphon.tts.kokoro_phonemes import phonemizer
from antiphon.tts.kokoro_voices import LANGUAGES
from antiphon.v1.common_pb2 import SpeechOptions


@pytest.fixture(scope="module")
def engine():
    return KokoroEngine(KokoroSettings(preload=(), voices=("em_alex",), threads=1), "cpu")


def clause_of(text, language):
    cutter = ClauseCutter(language)
    (clause,) = cutter.push(text) + cutter.push(None)
    return clause


@pytest.mark.parametrize(
    ("voice", "text", "expected"),
    [
        ("a", "The egg costs a dollar.", "ði|ˈɛɡ|kˈɔsts|ɐ|dˈɑləɹ."),
        ("a", "I have read it.", "ˌI|hæv|ɹˈɛd|ɪt."),
        ("b", "Water, please.", "wˈɔːtə,|plˈiːz."),
        ("e", "¿Hay mucho aire?", "ˈI|mˈuʧo|ˈIɾe?"),
        ("f", "Les enfants.", "lez|ɑ̃fˈɑ̃."),
        ("i", "Adesso.", "adˈɛSo."),
        ("z", "银行有apple pie。", "i↗n|xa↗ŋ|jou↓|ˈæpᵊl|pˈI."),
        ("j", "東京でcoffeeを。", "toːkʲoː de|kˈɔfi|o."),
    ],
    ids=lambda value: value[:1],
)
def test_each_word_gets_the_phonemes_that_it_has_in_its_clause(voice, text, expected):
    language = LANGUAGES[voice]
    clause = clause_of(text, language.tag)
    pieces = phonemes_by_reading(clause, language.tag, phonemizer(language), from_espeak)
    assert "|".join(piece.strip() for piece in pieces) == expected


@pytest.mark.parametrize(
    ("language", "text", "first"),
    [
        ("zh", "我们明天上午在火车站的东边入口见面。", "我们明天上午"),
        ("ja", "明日の午前中に駅の東口で友達と会います。", "明日の午前中に"),
    ],
)
def test_text_with_no_spaces_starts_short_between_words(engine, language, text, first):
    speaker = engine.speaker(SpeechOptions(language=language), 1)
    cutter = ClauseCutter(language, speaker.is_slow, speaker.phrase_ends)
    assert text_of((cutter.push(text) + cutter.push(None))[0], language) == first


def test_a_character_with_no_reading_is_left_out():
    mandarin = phonemizer(LANGUAGES["z"])
    assert mandarin("嗯，好瓧。") == mandarin("嗯，好。") != mandarin("，好。")


def test_it_shares_pipers_espeak_and_loads_no_spacy():
    before = phonemize("The child chose to buy.", "en-us")
    assert "ʧ" in phonemizer(LANGUAGES["e"])("mucho")
    assert phonemize("The child chose to buy.", "en-us") == before
    phonemizer(LANGUAGES["a"])
    assert "spacy" not in sys.modules


def test_a_taught_sound_is_put_in_its_symbols():
    assert from_espeak("tʃˈoʊɾeɪ") == "ʧˈOTA"
    assert from_espeak("tʃˈoʊ", british=True) == "ʧˈQ"


def test_times_follow_the_sound_which_starts_at_once(engine):
    speaker = engine.speaker(SpeechOptions(), 1)
    made = speaker.say(clause_of("Bueno, papá.", speaker.language))
    rate = speaker.sample_rate

    def level(start, end):
        return np.sqrt(np.mean(made.audio[round(start * rate) : round(end * rate)] ** 2))

    assert speaker.language == "es"
    assert first_audible(made.audio) < 0.05 * rate
    assert [word.text for word in made.words] == ["Bueno,", "papá."]
    assert made.visemes[-1].end == pytest.approx(len(made.audio) / rate)
    assert all(a.end == b.start for a, b in zip(made.visemes, made.visemes[1:], strict=False))
    vowel, lips, stressed = made.visemes[-4:-1]  # of "apá"
    assert (vowel.name, lips.name, stressed.name) == ("aa", "PP", "aa")
    assert level(lips.start, lips.end) < 0.7 * level(vowel.start, vowel.end)


def test_a_reply_that_is_stopped_makes_no_more(engine):
    speaker = engine.speaker(SpeechOptions(), 1)
    speaker.stop()
    with pytest.raises(Exception, match="terminate"):
        speaker.say(clause_of("Hola.", "es"))


def test_the_language_and_its_region_choose_the_voice(engine):
    assert len(kokoro_files(KokoroSettings()).voices) == 54
    for asked, read_as in [("en", "en-US"), ("en_GB", "en_GB"), ("pt", "pt-BR"), ("es-MX",) * 2]:
        assert engine.speaker(SpeechOptions(language=asked), 1).language == read_as
    assert engine.speaker(SpeechOptions(voice="bm_george"), 1).language == "en-GB"
    for options, cause in [
        ({"language": "de"}, "which has en, es.* cannot speak language 'de'"),
        ({"voice": "af_heart", "language": "fr"}, "af_heart cannot speak language 'fr'"),
        ({"voice": "../af_heart"}, "no voice '../af_heart'; it has af_alloy"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            engine.speaker(SpeechOptions(**options), 1)


def test_a_missing_phonemiser_names_its_extra(engine, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name != "jieba")
    assert engine.speaker(SpeechOptions(language="fr"), 1)
    with pytest.raises(ModelError, match=r"zh needs Antiphon's \[kokoro-zh\] extra"):
        engine.speaker(SpeechOptions(language="zh"), 1)


def test_a_folder_is_only_read_and_its_faults_are_named(tmp_path):
    settings = KokoroSettings(folder=tmp_path)
    with pytest.raises(ModelError, match="has no voices"):
        KokoroEngine(settings, "cpu")
    for name in ("voices/ef_mine.bin", "tokenizer.json", "onnx/model_quantized.onnx"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("text")
    with pytest.raises(ModelError, match=r"ef_mine\.bin is not a Kokoro voice"):
        KokoroEngine(settings, "cpu")
    np.zeros((510, 256), "<f4").tofile(tmp_path / "voices/ef_mine.bin")
    with pytest.raises(ModelError, match="does not hold Kokoro's ONNX export"):
        KokoroEngine(settings, "cpu")


def test_another_package_of_voices_is_refused_and_not_kept(tmp_path, monkeypatch):
    npm = tmp_path / "npm"
    npm.write_text("#!/bin/sh\necho other > kokoro-js.tgz\n")
    npm.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    monkeypatch.setenv("ANTIPHON_CACHE_DIR", str(tmp_path))
    with pytest.raises(ModelError, match=r"wrong checksum; or set voice\.kokoro\.folder"):
        kokoro_files(KokoroSettings())
    assert not list(tmp_path.rglob("*voices"))


def test_with_no_npm_the_voices_come_from_the_hub_once(tmp_path, monkeypatch):
    voice = tmp_path / "hub/voices/af_heart.bin"
    voice.parent.mkdir(parents=True)
    voice.write_text("a voice")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("ANTIPHON_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda *_, **__: tmp_path / "hub")
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: voice)
    first = kokoro_files(KokoroSettings())
    voice.unlink()
    assert kokoro_files(KokoroSettings()) == first
    assert [file.read_text() for file in first.voices] == ["a voice"]
