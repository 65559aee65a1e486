import numpy as np
import pytest
from support import RATE, cut, join, noise, silence, spoken, words
from transformers import WhisperFeatureExtractor

from antiphon import InvalidInputError
from antiphon.recognition.features import log_mel
from antiphon.recognition.vad import FRAME, VadStream, load_vad
from antiphon.recognition.whisper import cut_loop


def scores(stream, pieces):
    return np.array([score for piece in pieces for _, score in stream.push(piece)])


@pytest.mark.parametrize("packet", [160, 320, 48000])
def test_vad_scores_do_not_depend_on_packets(packet):
    model, speech = load_vad(), spoken("Please set a timer for nine minutes.")
    whole = scores(VadStream(model), [speech])
    np.testing.assert_allclose(scores(VadStream(model), cut(speech, [packet])), whole, atol=1e-5)
    assert (whole > 0.5).mean() > 0.8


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
    ours = log_mel(question, 3000, 80)
    np.testing.assert_allclose(ours - ours.max(), theirs - theirs.max(), atol=2e-3)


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
