"""The engines that work a clause at a time, and how one is chosen."""

import itertools
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import supertonic
from hypothesis import given
from hypothesis import strategies as st
from support import cut, cut_sizes

from antiphon import InvalidInputError, ModelError
from antiphon.cli.mesh import pull
from antiphon.core.settings import load_settings
from antiphon.core.voice_settings import SupertonicSettings, VoiceSettings
from antiphon.models.store import cache_dir, piper_voice
from antiphon.services.gateway.clients.synthesis import with_engine
from antiphon.text.phonemes.espeak import phonemize_with_marks
from antiphon.text.reader import Sound
from antiphon.tts.alignment import phonemes_by_reading
from antiphon.tts.choice import stand_in
from antiphon.tts.clauses import ClauseCutter, text_of
from antiphon.tts.piper_engine import PiperEngine
from antiphon.tts.supertonic_engine import SupertonicEngine
from antiphon.v1.common_pb2 import SpeechOptions

JOHN = "en_US-john-medium"


def clauses(deltas, language="en", short_start=False):
    cutter = ClauseCutter(language, short_start)
    return [clause for delta in [*deltas, None] for clause in cutter.push(delta)]


@given(cut_sizes(9))
def test_clauses_do_not_depend_on_the_cut(sizes):
    text = "Yes, it costs $5, or **less**.\n- Tea\n- Rice"
    assert [text_of(clause) for clause in clauses(cut(text, sizes))] == [
        "Yes, it costs five dollars,",
        "or less.",
        "Tea.",
        "Rice.",
    ]


@given(cut_sizes(9))
def test_a_slow_engine_starts_short_and_cuts_between_phrases(sizes):
    text = "Your table by the window is ready and the waiter will bring the menu in a moment. Go."
    assert [text_of(clause) for clause in clauses(cut(text, sizes), short_start=True)] == [
        "Your table by the window",
        "is ready and the waiter will bring",
        "the menu in a moment.",
        "Go.",
    ]


@given(
    st.lists(st.sampled_from(["a", "the", "window", "yes,", "no.", "$5", "你好", "-"]), max_size=90)
)
def test_cutting_short_loses_no_word_and_bounds_each_clause(words):
    text = " ".join(words)
    short = clauses([text], short_start=True)
    assert [*itertools.chain(*short)] == [*itertools.chain(*clauses([text]))]
    assert all(0 < len(clause) <= 28 for clause in short)


def test_with_no_dictionary_chinese_is_cut_only_at_marks():
    text = "我们明天上午在火车站的东边入口见面，好吗？"
    assert [text_of(c, "zh") for c in clauses(text, "zh", short_start=True)] == [
        text[:-3],
        "好吗？",
    ]


@pytest.mark.parametrize(("text", "language"), [("7" * 3000, "ja"), ("ab" * 2000, "es")], ids=len)
def test_no_token_makes_a_clause_too_long_for_one_step(text, language):
    made = clauses([text], language)
    assert max(len(text_of(clause, language).encode()) for clause in made) < 1000
    assert "".join(reading.text for clause in made for reading in clause) == text


def test_a_long_break_is_a_clause_of_silence():
    first, pause, second = clauses(['One. <break time="2s"/> Two.'])
    assert (text_of(first), pause[0].pause, text_of(second)) == ("One.", 2, "Two.")


@given(st.lists(st.sampled_from(["of", "the", "apple", "no", "$5", "12,"]), min_size=1, max_size=9))
def test_the_phonemes_of_the_words_are_those_of_their_clause(words):
    def phonemize(text):
        return phonemize_with_marks(text, "en-us")

    for clause in clauses([" ".join(words)]):
        pieces = phonemes_by_reading(clause, "en", phonemize, str)
        assert "".join(pieces) == phonemize(text_of(clause))
        for reading, piece in zip(clause, pieces, strict=True):
            assert reading.text != "apple" or piece.strip(" .").endswith("æpəl")


def test_piper_says_a_taught_word_as_taught():
    speaker = PiperEngine([JOHN], 1, "cpu").speaker(SpeechOptions(), 1)
    (clause,) = clauses(["I saw Niamh."])
    clause[2] = replace(clause[2], sounds=(Sound("nˈiːv"),))
    made = speaker.say(clause)
    shapes = [shape.name for shape in made.visemes if shape.end > made.words[2].start]
    assert shapes == ["nn", "ih", "FF", "sil"]


def test_piper_times_each_word_and_mouth_shape():
    speaker = PiperEngine([JOHN], 1, "cpu").speaker(SpeechOptions(), 1)
    made = speaker.say(*clauses(["Most of the people paid $5."]))
    assert [word.text for word in made.words] == "Most of the people paid $5.".split()
    times = [time for word in made.words for time in (word.start, word.end)]
    assert times == sorted(times)
    assert made.visemes[-1].end == pytest.approx(len(made.audio) / speaker.sample_rate)
    for word in (made.words[0], made.words[3], made.words[4]):  # each starts with closed lips
        assert next(v.name for v in made.visemes if v.end > word.start) == "PP"


def test_a_piper_voice_brings_its_language(tmp_path):
    """English weights with a German front end: this checks the routing, not the sound."""
    model, source = tmp_path / "de_DE-test-medium.onnx", piper_voice(JOHN)
    model.symlink_to(source)
    config = json.loads(Path(f"{source}.json").read_text())
    config |= {"espeak": {"voice": "de"}, "language": {"code": "de_DE"}}
    Path(f"{model}.json").write_text(json.dumps(config))
    engine = PiperEngine([JOHN, str(model)], 1, "cpu")
    speaker = engine.speaker(SpeechOptions(language="de-AT"), 1)
    made = speaker.say(*clauses(["Es sind 5."], speaker.language))
    assert [word.spoken for word in made.words] == ["Es", "sind", "fünf."]
    assert "FF" in [shape.name for shape in made.visemes]  # of "fünf"
    with pytest.raises(InvalidInputError, match="cannot speak language 'de'"):
        engine.speaker(SpeechOptions(voice=JOHN, language="de"), 1)
    model.unlink()
    model.write_text("not a model")
    with pytest.raises(ModelError, match="not a Piper voice"):
        PiperEngine([str(model)], 1, "cpu")


class Network(onnxruntime.InferenceSession):
    def __init__(self, compute):
        self.compute, self.inputs = compute, []

    def run(self, _, inputs):
        self.inputs.append(inputs)
        return [self.compute(inputs)]


def test_supertonic_through_its_own_package(tmp_path, monkeypatch):
    """Only the four networks are stand-ins; the package's loading and pipeline are real."""
    sizes = {"ae": {"sample_rate": 8000, "base_chunk_size": 100}}
    sizes["ttl"] = {"chunk_compress_factor": 3, "latent_dim": 2}
    style = dict.fromkeys(["style_ttl", "style_dp"], {"dims": [1, 1, 1], "data": [0]})  # noqa: RUF024
    files = {"onnx/tts.json": sizes, "onnx/unicode_indexer.json": [*range(128)]}
    files |= {f"voice_styles/{name}.json": style for name in ("F1", "M1")}
    files |= dict.fromkeys(supertonic.loader.get_all_onnx_module_relative_paths())
    with pytest.raises(ModelError, match="did not load"):
        SupertonicEngine(SupertonicSettings(folder=tmp_path), 1)
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(json.dumps(content))
    networks = _, encoder, estimator, _ = [
        Network(lambda _: np.array([2.0], "f4")),
        Network(lambda _: np.zeros(1)),
        Network(lambda inputs: inputs["noisy_latent"]),
        Network(lambda inputs: np.ones((1, 300 * inputs["latent"].shape[2]), "f4")),
    ]
    monkeypatch.setattr(supertonic.loader, "load_onnx_modules", lambda *_: networks)
    engine = SupertonicEngine(SupertonicSettings(folder=tmp_path), 1)
    speaker = engine.speaker(SpeechOptions(voice="M1", language="es", steps=3), 2)
    made = speaker.say(*clauses(["Hola 東京 amigo."], "es"))
    assert bytes(encoder.inputs[0]["text_ids"][0].tolist()) == b"<es>Hola amigo.</es>"
    assert len(estimator.inputs) == 3
    assert (made.audio.sum(), len(made.audio), made.words[-1].end) == (8000, 8800, 1)
    for options, cause in [({"language": "xx"}, "language 'xx'"), ({"voice": "Z"}, "F1, M1")]:
        with pytest.raises(InvalidInputError, match=cause):
            engine.speaker(SpeechOptions(**options), 1)


@pytest.mark.parametrize(
    ("options", "engine"),
    [
        ({}, "antiphon"),
        ({"language": "en-GB"}, "antiphon"),
        ({"voice": JOHN}, "piper"),
        ({"language": "de"}, "piper"),
        ({"language": "ko"}, "supertonic"),
        ({"language": "de", "voice": "ljspeech"}, "antiphon"),
        ({"language": "de", "engine": "supertonic"}, "supertonic"),
    ],
)
def test_the_voice_or_the_language_picks_the_engine(options, engine):
    settings = VoiceSettings(piper=[JOHN, "voices/de_DE-x-low.onnx"], supertonic={})
    assert with_engine(SpeechOptions(**options), settings).engine == engine


REMOTE = {"url": "http://127.0.0.1:1/v1"}


@pytest.mark.parametrize(
    ("settings", "options", "engine"),
    [
        ({"kokoro": True}, {"language": "en-GB"}, "antiphon"),
        ({"kokoro": True}, {"language": "auto"}, "antiphon"),
        ({"kokoro": True}, {"language": "pt-BR"}, "kokoro"),
        ({"kokoro": True}, {"voice": "af_heart"}, "kokoro"),
        ({"kokoro": True, "engine": "kokoro"}, {"language": "en"}, "kokoro"),
        ({"kokoro": True, "piper": ["es_ES-x-low"]}, {"language": "es"}, "piper"),
        ({"kokoro": True, "piper": [JOHN], "engine": "piper"}, {"language": "es"}, "kokoro"),
        ({"kokoro": True, "engine": "kokoro", "remote": REMOTE}, {"language": "de"}, "remote"),
        ({"piper": ["mine.onnx"], "engine": "piper"}, {"language": "de"}, "piper"),
        ({"remote": REMOTE, "engine": "remote"}, {"voice": "af_heart"}, "remote"),
        ({"plugins": {"mine": {}}}, {"engine": "mine"}, "mine"),
    ],
)
def test_english_stays_with_the_default_and_other_languages_find_an_engine(
    settings, options, engine
):
    chosen = with_engine(SpeechOptions(**options), VoiceSettings(**settings))
    assert chosen.engine == engine
    assert chosen.language == options.get("language", "").replace("auto", "")


@pytest.mark.parametrize(
    ("settings", "language", "remedy"),
    [
        ({}, "pt-BR", "'pt'; set voice.kokoro = true"),
        ({"kokoro": True, "piper": [JOHN]}, "de", "'de'; add a voice that can to voice.piper"),
        ({"remote": REMOTE | {"languages": ["fr"]}}, "ko", "'ko'"),
    ],
)
def test_a_language_that_no_engine_has_says_what_to_set(settings, language, remedy):
    with pytest.raises(InvalidInputError, match=f"cannot speak language {remedy}"):
        with_engine(SpeechOptions(language=language), VoiceSettings(**settings))


def test_the_stand_in_is_a_local_engine_that_has_the_language():
    settings = VoiceSettings(engine="remote", remote=REMOTE, kokoro=True)
    found = [stand_in("remote", language, settings) for language in ("", "fr", "de")]
    assert found == ["antiphon", "kokoro", None]
    assert stand_in("kokoro", "en", settings) is None


def test_kokoro_is_a_switch_or_a_table(monkeypatch):
    assert load_settings(voice={"kokoro": False}).voice.tts_engines == ()
    assert load_settings(voice={"kokoro": {"threads": 3}}).voice.kokoro.threads == 3
    monkeypatch.setenv("ANTIPHON_VOICE__KOKORO", "true")
    assert load_settings().voice.tts_engines == ("kokoro",)
    with pytest.raises(InvalidInputError, match=r"voice\.kokoro: must be true, false or a table"):
        load_settings(voice={"kokoro": "af_heart"})


def test_pulling_downloads_supertonic_into_the_model_cache(tmp_path, monkeypatch):
    def download(folder, model):
        raise OSError(f"asked for {model} in {folder.relative_to(cache_dir())}")

    monkeypatch.setattr(supertonic.loader, "download_model", download)
    monkeypatch.setattr(supertonic.loader, "has_all_onnx_modules", lambda _: False)
    (tmp_path / "antiphon.toml").write_text("voice.supertonic = true")
    with pytest.raises(ModelError, match="asked for supertonic-3 in supertonic-3"):
        pull(tmp_path / "antiphon.toml")
