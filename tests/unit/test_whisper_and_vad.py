import json

import numpy as np
import pytest
from support import RATE, cut, join, noise, silence, spoken, words
from transformers import WhisperFeatureExtractor

from antiphon import InvalidInputError
from antiphon.models.store import converted
from antiphon.recognition.features import log_power, scaled
from antiphon.recognition.vad.silero import FRAME, KeenVadStream, VadStream, load_vad
from antiphon.recognition.whisper.encoder import BlockCache
from antiphon.recognition.whisper.model import Whisper, cut_loop
from antiphon.recognition.whisper.word_times import alignment_heads
from antiphon.training.rooms import over_the_phone


def scores(stream, pieces):
    return np.array([score for piece in pieces for _, score in stream.push(piece)])


@pytest.mark.parametrize("packet", [160, 320, 48000])
def test_vad_scores_do_not_depend_on_packets(packet):
    model, speech = load_vad(), spoken("Please set a timer for nine minutes.")
    whole = scores(VadStream(model), [speech])
    np.testing.assert_allclose(scores(VadStream(model), cut(speech, [packet])), whole, atol=1e-5)
    assert (whole > 0.5).mean() > 0.8


def test_letters_on_a_phone_line_are_heard_to_the_end_in_any_packets():
    groups = 2 * ["S, Z, Y,", "M, A, N,", "S, K, I.", "B, B, E,", "E, E, D,", "T, P, V."]
    audio = over_the_phone(join(*(part for group in groups for part in (group, 0.7))))
    model, last = load_vad(), slice(-4 * RATE // FRAME, None)
    keen = scores(KeenVadStream(model, 30), [audio])
    assert (scores(VadStream(model), [audio])[last] >= 0.5).sum() < 10
    assert (keen[last] >= 0.5).sum() > 20
    in_pieces = scores(KeenVadStream(model, 30), cut(audio, [320, 0, 40_000, 7]))
    np.testing.assert_allclose(in_pieces, keen, atol=1e-4)


def test_the_keen_vad_keeps_the_edges_of_plain_speech():
    model, audio = load_vad(), join(1, "Please set a timer for nine minutes.", 1)
    plain, keen = (scores(vad, [audio]) for vad in (VadStream(model), KeenVadStream(model, 30)))
    np.testing.assert_array_equal(keen >= 0.5, plain >= 0.5)


def test_callers_do_not_share_vad_state(question):
    model = load_vad()
    talker, together, quiet = VadStream(model), [], []
    for index, piece in enumerate(cut(question, [FRAME])):
        if index % 30 == 0:
            other = VadStream(model)
        together += list(scores(talker, [piece]))
        quiet += list(scores(other, [np.zeros(FRAME, np.float32)]))
    np.testing.assert_allclose(together, scores(VadStream(model), [question]), atol=1e-5)
    assert max(quiet) < 0.35


def test_features_are_whispers_apart_from_the_gain(question):
    theirs = WhisperFeatureExtractor()(question, sampling_rate=RATE).input_features[0]
    power = log_power(question, 3000, 80)
    ours = scaled(power, power.max())
    np.testing.assert_allclose(ours - ours.max(), theirs - theirs.max(), atol=2e-3)


def test_blocks_give_the_same_states_whichever_passes_came_before(whisper):
    text = (
        "Turn the heating down in the kitchen. Then open the door to the garden, and feed the cat."
    )
    speech = np.pad(spoken(text), RATE // 2)
    at_once = whisper.encode(speech, cache=BlockCache())
    cache = BlockCache()
    for seconds in (1, 6.2, 4.1):
        whisper.encode(speech[: int(seconds * RATE)], cache=cache)
    np.testing.assert_array_equal(whisper.encode(speech, cache=cache).states(), at_once.states())
    assert not np.array_equal(at_once.states(), whisper.encode(speech).states())
    assert words(whisper.decode(at_once).text) == words(text)


def test_a_guess_changes_nothing(whisper):
    speech = spoken("Turn the heating down in the kitchen.")
    plain = whisper.transcribe(speech)
    assert words(plain.text) == words("Turn the heating down in the kitchen")
    astray = (400, *plain.tokens[1:]), plain.tokens[1:], (400, 500, *plain.tokens)
    for guess in (
        plain.tokens,
        plain.tokens[:3],
        (*plain.tokens[:2], 400, 500),
        plain.tokens * 9,
        *astray,
    ):
        assert whisper.transcribe(speech, guess=guess) == plain


def test_the_start_up_sample_does_not_leak_into_short_clips(whisper):
    assert words(whisper.transcribe(join(0.3, "No.", 0.1)).text) == ["no"]


def test_faint_speech_over_music_is_capped_by_its_length(whisper):
    speech = spoken("Is the oven still on?")
    time = np.arange(len(speech)) / RATE
    music = sum(np.sin(2 * np.pi * pitch * time) for pitch in (220, 277, 330)) * 0.02
    heard = whisper.transcribe((speech * 0.01 + music).astype(np.float32))
    assert len(heard.tokens) <= 7 * len(speech) / RATE + 10
    assert max(map(words(heard.text).count, words(heard.text)), default=0) < 4


def test_real_repeats_are_kept(whisper):
    heard = whisper.transcribe(join("No.", 0.1, "No.", 0.1, "No, the other one."))
    assert words(heard.text) == words("no no no the other one")


def test_a_loop_is_cut_to_one_copy():
    assert cut_loop("Is the oven on, on, on, on, on, on") == "Is the oven on"
    assert cut_loop("It is a bit of a bit of a bit of a bit of a bit of a") == "It is a bit of"


def test_a_vocabulary_fixes_a_name(whisper):
    speech = spoken("Please open my Zylo Kwik account.")
    assert "Zylokwik" not in whisper.transcribe(speech).text
    assert "Zylokwik" in whisper.transcribe(speech, whisper.prompt(["Zylokwik"])).text
    with pytest.raises(InvalidInputError, match="vocabulary"):
        whisper.prompt(["word"] * 500)


@pytest.mark.parametrize("sound", [silence(3), noise(3, 0.1), noise(3, 0.003)])
def test_the_vad_hears_no_speech_in_silence_or_noise(sound):
    assert scores(VadStream(load_vad()), [sound]).max() < 0.5
    assert scores(KeenVadStream(load_vad(), 30), [sound]).max() < 0.5


@pytest.mark.parametrize("sparse", [{"suppress_tokens": []}, {"suppress_tokens": None}, {}])
def test_a_checkpoint_with_a_sparse_generation_config(tmp_path, question, sparse):
    for file in converted("whisper", "openai/whisper-base").iterdir():
        (tmp_path / file.name).symlink_to(file)
    config = json.loads((path := tmp_path / "generation_config.json").read_text())
    for key in ("suppress_tokens", "prev_sot_token_id", "alignment_heads"):
        del config[key]
    path.unlink()
    path.write_text(json.dumps(config | sparse))
    whisper = Whisper(tmp_path, question, "en", threads=2)
    memory = whisper.encode(question)
    text = whisper.decode(memory, whisper.prompt(["France"])).text
    assert words(text) == words("What is the capital of France")
    assert [word.text for word in whisper.align(question, memory, text)] == text.split()


def test_a_distilled_checkpoint_does_not_use_its_teachers_alignment_heads():
    assert alignment_heads([[1, 0], [25, 6]], depth=2, heads=2) == [(1, 0), (1, 1)]
