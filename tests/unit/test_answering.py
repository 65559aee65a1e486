import random

import numpy as np
import pytest

from antiphon import samples
from antiphon.audio.files import read_audio
from antiphon.audio.pcm import ASR_RATE
from antiphon.recognition.answering.beep import BeepDetector
from antiphon.recognition.answering.menus import key_by_words, operators_key, options_in
from antiphon.recognition.answering.words import chances


def tone(seconds, *hertz):
    times = np.arange(round(seconds * ASR_RATE)) / ASR_RATE
    return sum((0.2 * np.sin(2 * np.pi * each * times) for each in hertz), 0 * times)


def beeps_in(*pieces):
    return BeepDetector().push(np.concatenate([*pieces, tone(0.2)]).astype(np.float32))


@pytest.mark.parametrize("seed", range(5))
def test_a_beep_is_found_in_noise_however_the_audio_is_cut(seed):
    rng = random.Random(seed)
    hertz, seconds = rng.uniform(400, 2200), rng.uniform(0.18, 1.5)
    audio = np.concatenate([tone(0.5), tone(seconds, hertz), tone(0.3)])
    audio = (audio + np.random.default_rng(seed).normal(0, 0.01, len(audio))).astype(np.float32)
    detector = BeepDetector()
    pieces = np.split(audio, sorted(rng.sample(range(len(audio)), 30)))
    (beep,) = [beep for piece in pieces for beep in detector.push(piece)]
    assert [beep] == BeepDetector().push(audio)
    assert (beep.start, beep.end) == pytest.approx((0.5, 0.5 + seconds), abs=0.04)
    assert beep.hertz == pytest.approx(hertz, abs=7)


def test_speech_a_key_a_click_and_a_dial_tone_are_no_beeps():
    assert not beeps_in(read_audio(samples.QUESTION))
    assert not beeps_in(tone(0.3, 697, 1209), tone(0.2), tone(0.05, 1000), tone(0.2), tone(4, 425))


@pytest.mark.parametrize(
    ("menu", "options"),
    [
        ("Welcome. For sales, press 1, for help press two.", {"1": "For sales", "2": "for help"}),
        (
            "Welcome to Acme press 1 for sales, press 2 for help",
            {"1": "for sales", "2": "for help"},
        ),
        ("To pay, please press the star key. Dial 204 for Jo.", {"*": "To pay", "204": "for Jo"}),
        ("For sales. Press 1. For anything else, hold.", {"1": "For sales"}),
        ("Hello. Lost your card? Press 4.", {"4": "Lost your card"}),
        ("Para citas, marque el dos.", {"2": "Para citas"}),
        ("Für Termine drücken Sie bitte die 3.", {"3": "Für Termine"}),
        ("账单查询请按1，人工服务请按0。", {"1": "账单查询请", "0": "人工服务请"}),
        ("We are open 9 to 5. Enter your account number.", {}),
        ("In an emergency, hang up and dial 911.", {}),
    ],
)
def test_a_menus_options(menu, options):
    assert options_in(menu) == options


def test_words_choose_only_an_option_that_stands_out():
    options = {"1": "For new orders", "2": "For an existing order", "0": "for the operator"}
    assert key_by_words(options, "existing orders") == "2"
    assert key_by_words(options, "orders") == key_by_words(options, "a refund") == ""
    assert key_by_words({"1": "For sales", "2": "To pay a bill"}, "accounts, billing, sales") == "2"
    assert operators_key(options) == "0"


@pytest.mark.parametrize("text", ["", "?", "\0", "🙂 " * 5000, "7" * 50_000])
def test_any_text_has_chances(text):
    assert sum(chances(text)) == pytest.approx(1)
