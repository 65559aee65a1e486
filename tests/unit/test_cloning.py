"""The cloning model's parts, in one process."""

import json
from pathlib import Path

import numpy as np
import pytest
import soxr
import torch
from hypothesis import given, settings
from safetensors.torch import load_file
from support import RATE, cut, cut_sizes, join, noise, pitch_of, silence, six_seconds, spoken, words

from antiphon import InvalidInputError, LimitError, ModelError
from antiphon.core.voice_settings import VoiceSettings
from antiphon.services.acoustic.engine import LatentStream, PromptedAcousticModel
from antiphon.services.gateway.clients.synthesis import with_engine
from antiphon.services.lm.chunks import Chunker
from antiphon.services.lm.engine import TokenStream
from antiphon.services.lm.model import PromptedSpeechModel
from antiphon.text.phonemes.multilingual import front_end_for
from antiphon.training.cloning.dataset import LANGUAGES
from antiphon.training.cloning.utterances import SYMBOL_IDS, phonemized
from antiphon.v1.common_pb2 import SpeechOptions
from antiphon.voice import tracks
from antiphon.voice.cloning import clones, shipped
from antiphon.voice.cloning.analysis import analyse
from antiphon.voice.cloning.frames import ENVELOPE, HOP, PITCH, VOICING, power
from antiphon.voice.cloning.postfilter import postfiltered
from antiphon.voice.cloning.prompt import is_speech
from antiphon.voice.cloning.recording import measure
from antiphon.voice.cloning.source_filter import SourceFilter
from antiphon.voice.folder import CloningFolder, VoiceFolder
from antiphon.voice.networks.prompted import CloningNetworks

SENTENCE = "Please bring the yellow folder to the meeting."
FORMAT_1 = Path(__file__).parents[1] / "data" / "cloned-voice-1.json"


@pytest.fixture(scope="module")
def frames():
    return analyse(spoken(SENTENCE))


@pytest.fixture(scope="module")
def lm():
    return PromptedSpeechModel(CloningFolder())


@pytest.fixture(scope="module")
def acoustic():
    return PromptedAcousticModel(CloningFolder())


@pytest.fixture(scope="module")
def prompt():
    return clones.packed(measure(six_seconds())[0])


def tokens_for(lm, prompt, deltas, language="en", drafts=3, seed=0):
    stream = TokenStream(lm.speaking_as(prompt, language), 1, 0.7, drafts, seed, None, language)
    chunker = Chunker(stream, lm.voice, 0.1)
    tokens = []
    for delta in [*deltas, None]:
        chunk = chunker.next([delta])
        while chunk:
            tokens += chunk.speech.tokens
            chunk = chunker.next([])
    return tokens


def decoded(acoustic, prompt, pieces, language="en", noise=0.7):
    stream = LatentStream(acoustic.speaking_as(prompt, language), 2, noise, 0)
    return np.concatenate([*map(stream.push, pieces), stream.finish()])


def said(lm, acoustic, prompt, text, language="en", seed=0):
    tokens = tokens_for(lm, prompt, [text], language, seed=seed)
    return SourceFilter(seed=0).push(decoded(acoustic, prompt, [tokens], language), last=True)


def usual_pitch(lm, acoustic, prompt):
    """One sentence's strays by about a tenth."""
    takes = [said(lm, acoustic, prompt, SENTENCE, seed=seed) for seed in range(7)]
    return np.median([pitch_of(take) for take in takes])


@pytest.mark.parametrize("speed", [1, 1.5])
def test_the_vocoder_keeps_the_words_pitch_and_loudness_at_any_speed(frames, whisper, speed):
    real = spoken(SENTENCE)
    made = SourceFilter(speed, seed=0).push(frames, last=True)
    assert words(whisper.transcribe(join(0.2, made)).text) == words(SENTENCE)
    assert len(made) == int(len(frames) * HOP / speed)
    assert pitch_of(made) == pytest.approx(pitch_of(real), rel=0.04)
    assert made.std() == pytest.approx(real.std(), rel=0.2)


@settings(max_examples=15)
@given(sizes=cut_sizes(30))
def test_how_the_frames_are_cut_does_not_change_the_audio(frames, sizes):
    stream = SourceFilter(1.3, seed=0)
    pieces = [*map(stream.push, cut(frames[:70], sizes)), stream.push(frames[:0], last=True)]
    whole = SourceFilter(1.3, seed=0).push(frames[:70], last=True)
    np.testing.assert_allclose(np.concatenate(pieces), whole, atol=1e-4)


@pytest.mark.parametrize("count", [0, 1, 2])
def test_the_vocoder_loses_no_frame_of_a_tiny_stream(frames, count):
    assert len(SourceFilter().push(frames[:count], last=True)) == count * HOP


def test_the_postfilter_deepens_formants_and_silence_but_keeps_the_loudness(frames):
    usual = frames[is_speech(frames)].mean(0)
    vowels, hiss = frames[frames[:, VOICING] > 0.9], usual - 5
    mended = postfiltered(np.vstack([vowels, hiss]), usual)
    np.testing.assert_allclose(power(mended[:-1]), power(vowels), rtol=1e-3)
    assert np.diff(mended[:-1, ENVELOPE]).std() > 1.15 * np.diff(vowels[:, ENVELOPE]).std()
    assert power(mended[-1]) < power(hiss) / 100


def test_frames_that_are_far_too_loud_do_not_clip(frames):
    loud = frames.copy()
    loud[:, ENVELOPE] += 4
    assert 0.7 < np.abs(SourceFilter(seed=0).push(loud, last=True)).max() <= 1


@pytest.mark.parametrize(
    ("recording", "reason"),
    [
        (lambda: silence(6), "is silent"),
        (lambda: silence(0), "is silent"),
        (lambda: spoken("Hello."), "too short"),
        (lambda: join(3, "Hello.", 3), "too short"),
        (lambda: noise(6, 0.1), "too noisy"),
        (lambda: six_seconds()[: 5 * RATE] + noise(5, six_seconds().std()), "too noisy"),
        (lambda: join(2, six_seconds()[: 5 * RATE] + noise(5, six_seconds().std())), "too noisy"),
        (lambda: join(noise(3, 0.002), noise(3, 0.1)), "no voice"),
    ],
)
def test_a_recording_that_will_not_do_is_refused_with_the_reason(recording, reason):
    with pytest.raises(InvalidInputError, match=reason):
        measure(recording())


@pytest.mark.parametrize("peak", [0.1, 0.005])
@pytest.mark.parametrize(
    ("hertz", "decay_s", "times"),
    [(180, 0.02, [3]), (180, 0.02, [0.2, 0.5, 3]), (45, 0.1, [0]), (220, 0.12, [2]), (0, 0.1, [2])],
)
def test_knocks_do_not_make_a_clone_quieter(prompt, peak, hertz, decay_s, times):
    audio = join(1, six_seconds() * (peak / np.abs(six_seconds()).max()))
    seconds = np.arange(RATE) / RATE
    sound = np.sin(2 * np.pi * hertz * seconds) if hertz else noise(1, 0.3)
    for start in times:
        audio[int(start * RATE) :][:RATE] += 0.9 * sound * np.exp(-seconds / decay_s)
    knocked, clean = (
        10 * np.log10(np.percentile(power(frames), (50, 100)))
        for frames in (measure(audio)[0], clones.unpacked(prompt))
    )
    assert knocked == pytest.approx(clean, abs=2)


def test_a_prompt_is_the_same_at_any_loudness_and_has_no_order_of_time():
    prompt, seconds = measure(six_seconds())
    assert 3 < seconds < len(six_seconds()) / RATE
    assert (np.diff(prompt[:, PITCH]) >= 0).all()
    np.testing.assert_allclose(measure(six_seconds() / 20)[0].mean(0), prompt.mean(0), atol=0.02)
    with pytest.raises(LimitError, match="60 s"):
        clones.check_recording(bytes(2 * RATE * 61))


def test_a_clone_is_understood_and_takes_its_pitch_from_the_prompt(lm, acoustic, whisper):
    higher = soxr.resample(six_seconds(), RATE, RATE / 1.35)
    for recording in (six_seconds(), higher):
        prompt = clones.packed(measure(recording)[0])
        made = said(lm, acoustic, prompt, SENTENCE)
        assert usual_pitch(lm, acoustic, prompt) == pytest.approx(pitch_of(recording), rel=0.13)
        heard = words(whisper.transcribe(join(0.2, made)).text)
        assert len(set(heard) & set(words(SENTENCE))) >= 6


def test_a_clone_starts_with_no_silence_and_lasts_as_long_as_its_tokens_say(lm, acoustic, prompt):
    stream = TokenStream(lm.speaking_as(prompt, "en"), 1, 0.7, 3, 0)
    chunker = Chunker(stream, lm.voice, 0.1)
    chunks = [chunker.next(["Open the door.", None]), *iter(lambda: chunker.next([]), None)]
    frames = decoded(acoustic, prompt, [chunk.speech.tokens for chunk in chunks])
    assert len(frames) * HOP / RATE == pytest.approx(sum(chunk.seconds for chunk in chunks))
    assert np.abs(SourceFilter(seed=0).push(frames)[: 2 * HOP]).max() > 0.01


def test_a_clone_takes_its_pace_from_the_prompt(lm):
    text = "The library opens at nine, and closes just before supper on most days of the week."
    lengths = []
    for length_scale in (0.75, 1.5):
        prompt = clones.packed(measure(spoken(text, length_scale))[0])
        lengths.append(sum(len(tokens_for(lm, prompt, [text], seed=seed)) for seed in range(3)))
    assert lengths[1] > 1.05 * lengths[0]


@pytest.mark.parametrize(
    ("language", "text"),
    [("es", "Buenos días, ¿cómo estás?"), ("fr", "Je voudrais un café."), ("zh", "今天天气很好")],
)
def test_a_voice_cloned_from_english_speaks_other_languages(
    lm, acoustic, prompt, whisper, language, text
):
    made = join(0.2, said(lm, acoustic, prompt, text, language))
    heard = whisper.transcribe(made, language=language).text
    wanted = set("".join(phonemized(text, language)))
    assert len(wanted & set("".join(phonemized(heard, language)))) >= 0.8 * len(wanted), heard


@settings(max_examples=5)
@given(sizes=cut_sizes(9))
@pytest.mark.parametrize(
    ("language", "text"),
    [("fr", "Les amis d'Anne ont 21 ans, je crois."), ("zh", "银行在2024年开门，Anna很高兴。")],
)
def test_how_the_text_and_tokens_are_cut_does_not_change_the_speech(
    lm, acoustic, prompt, language, text, sizes
):
    tokens = tokens_for(lm, prompt, [text], language)
    assert tokens_for(lm, prompt, cut(text, sizes), language) == tokens
    whole = decoded(acoustic, prompt, [tokens], language)
    in_pieces = decoded(acoustic, prompt, cut(tokens, sizes), language)
    np.testing.assert_allclose(in_pieces, whole, atol=2e-3)


def test_a_clone_does_not_drawl_an_opening_article(lm, prompt):
    for seed in range(8):
        tokens = tokens_for(lm, prompt, ["A waxed floor is slippery."], seed=seed)
        assert sum(token.phoneme < 3 for token in tokens) <= 5  # 250 ms, with the opening silence


def test_the_drafts_know_the_speaker_and_are_often_right(lm, prompt):
    stream = TokenStream(lm.speaking_as(prompt, "en"), 1, 0.7, 3, 0)
    stream.add_text(SENTENCE + " ")
    stream.add_text(None)
    assert len(stream.generate(1000)) > 1.5 * stream.passes


def test_the_served_encoder_is_the_trained_one(lm, acoustic, prompt):
    voice = acoustic.voice
    networks = CloningNetworks(voice.manifest.shape, len(LANGUAGES))
    weights = load_file(voice.weights_path)
    networks.load_state_dict({name: weights[name] for name in networks.state_dict()})
    tokens = tokens_for(lm, prompt, [SENTENCE])
    timing, code = np.divmod([token.id for token in tokens], voice.manifest.shape.codes)
    held = np.minimum([token.held_frames for token in tokens], tracks.MAX_HELD)
    windows = np.array([list(token.window) for token in tokens])
    decoder = networks.acoustic
    text = decoder.encoder.text.phonemes(torch.tensor(tracks.frame_windows(windows, timing)[None]))
    inputs = voice.prompt_inputs(prompt, "en", "acoustic").values()
    *heard, _ = decoder.listen(*map(torch.tensor, inputs))
    ids = torch.tensor(np.stack([timing, held, code], 1)[None])
    trained = decoder.conditioned(ids, text.flatten(3), *heard)[0]
    served = LatentStream(acoustic.speaking_as(prompt, "en"), 2, 0, 0)._conditions(tokens)
    np.testing.assert_allclose(served, trained.detach(), atol=1e-3)


@pytest.mark.parametrize(
    ("text", "language", "sounds"),
    [
        ("les amis", "fr", "^lez amˈi.$"),
        ("les héros", "fr", "^le eʁˈo.$"),
        ("cinco", "es", "^θˈinko.$"),
        ("cinco", "es-MX", "^sˈinko.$"),
        ("银行，行走", "zh", "^²inx²ɑŋ, ɕ²iŋʣ³oʊ.$"),
        ("这是 OK 的", "zh", "^ʤ⁴ɤʂ⁴ɨˌoʊkˈeɪdɤ.$"),
        ("東京", "ja", "^toːkʲoː.$"),
    ],
)
def test_each_language_has_its_sounds(text, language, sounds):
    assert "".join(phonemized(text, language)) == sounds


def test_a_word_waits_only_if_the_next_can_change_it():
    front_end = front_end_for(SYMBOL_IDS, "fr")
    assert [word.text for word in front_end.push("Voici les ")] == ["Voici"]


def test_the_shipped_model_has_the_languages_that_the_gateway_expects(lm, prompt):
    assert tuple(lm.voice.manifest.languages) == shipped.LANGUAGES
    with pytest.raises(InvalidInputError, match="cannot speak language 'de', only en, es"):
        lm.speaking_as(prompt, "de")


@pytest.mark.parametrize(
    ("given", "asked", "engine", "voice"),
    [
        ({}, {"language": "es"}, "antiphon", ""),
        ({"kokoro": True}, {"language": "es"}, "kokoro", ""),
        ({"kokoro": True}, {"language": "es", "voice": "ana"}, "antiphon", "ana"),
        ({"kokoro": True, "engine": "kokoro"}, {"voice": "ana"}, "antiphon", "ana"),
        ({"default_clone": "ana"}, {}, "antiphon", "ana"),
        ({"default_clone": "ana"}, {"voice": "john"}, "antiphon", "john"),
        ({"default_clone": "ana", "kokoro": True}, {"language": "es"}, "antiphon", "ana"),
        ({"default_clone": "ana", "kokoro": True}, {"language": "hi"}, "kokoro", ""),
    ],
)
def test_which_engine_speaks_a_clone_or_a_language(given, asked, engine, voice):
    chosen = with_engine(SpeechOptions(**asked), VoiceSettings(**given))
    assert (chosen.engine, chosen.voice) == (engine, voice)


def test_each_kind_of_folder_is_told_where_it_belongs(voice):
    with pytest.raises(ModelError, match=r"voice\.cloning_model"):
        VoiceFolder(str(shipped.MODEL))
    with pytest.raises(ModelError, match=r"voice\.default"):
        CloningFolder(voice.folder)


def test_an_export_is_written_through_a_link(tmp_path):
    (tmp_path / "link.json").symlink_to(tmp_path / "kept.json")
    clones.write_voice(tmp_path / "link.json", clones.read_voice(FORMAT_1))
    assert clones.read_voice(tmp_path / "kept.json") == clones.read_voice(FORMAT_1)


def test_an_export_of_format_1_still_speaks(lm, acoustic):
    voice = clones.read_voice(FORMAT_1)
    assert voice.name == "old"
    assert usual_pitch(lm, acoustic, voice.prompt) == pytest.approx(200, rel=0.2)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2, "more": 1}, "format 2; upgrade"),
        ({"format": "other"}, "not an export"),
        ({"version": None}, 'must have "version": 1'),
        ({"cloned_at": 1798518533000}, "cloned_at must be a Unix time in seconds"),
        ({"cloned_at": "NaN"}, "cloned_at must be"),
        ({"cloned_at": float("nan")}, "cloned_at"),
        ({"cloned_at": -1e12}, "cloned_at must be"),
        ({"cloned_at": 10**400}, "too large"),
        ({"cloned_at": "2026-12-29"}, "cloned_at"),
        ({"seconds": "Infinity"}, "seconds must be"),
        ({"nmae": "ana"}, "nmae"),
        ({"prompt": "A" * 2**20}, "over 1 MB"),
        ({"prompt": "AAAA"}, "damaged"),
        ({"prompt": "/3//f/9/" * 70}, "damaged"),
        ({"name": "a/b"}, "cannot name a voice"),
    ],
)
def test_a_bad_export_names_its_fault(tmp_path, change, cause):
    (tmp_path / "voice.json").write_text(json.dumps(json.loads(FORMAT_1.read_text()) | change))
    with pytest.raises(InvalidInputError, match=cause):
        clones.read_voice(tmp_path / "voice.json")


@pytest.mark.parametrize(
    ("ending", "cause"),
    [(",\n}", "not whole JSON: .* line [78]"), (', "name": "b"}', "'name' is repeated")],
)
def test_an_export_that_was_edited_badly_names_its_fault(tmp_path, ending, cause):
    (tmp_path / "voice.json").write_text(FORMAT_1.read_text().rstrip("}\n") + ending)
    with pytest.raises(InvalidInputError, match=cause):
        clones.read_voice(tmp_path / "voice.json")
