"""The engines that work a clause at a time, and how one is chosen."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import supertonic
from hypothesis import given
from support import cut, cut_sizes

from antiphon import InvalidInputError, ModelError
from antiphon.core.settings import SupertonicSettings, VoiceSettings
from antiphon.models.store import piper_voice
from antiphon.services.gateway.synthesis import with_engine
from antiphon.services.vocoder.clauses import ClauseCutter, text_of
from antiphon.services.vocoder.piper_engine import PiperEngine
from antiphon.services.vocoder.supertonic_engine import SupertonicEngine
from antiphon.v1.common_pb2 import SpeechOptions

JOHN = "en_US-john-medium"


def clauses(deltas, language="en"):
    cutter = ClauseCutter(language)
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
    assert [word.spoken for word in made.words] == ["Es", "sind", "5."]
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
