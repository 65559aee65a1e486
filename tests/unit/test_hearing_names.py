"""Finding each saying of a name, and weighing its candidates with its spelling."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from antiphon.core.errors import InvalidInputError
from antiphon.pronunciation.phones import PHONES, sound_of
from antiphon.pronunciation.spelling_model import SpellingModel
from antiphon.services.pronunciation.candidates import Evidence, Ranking, agree
from antiphon.services.pronunciation.choosing import spellings_in
from antiphon.services.pronunciation.sayings import sayings_in
from antiphon.training.pronunciation.dictionaries import as_british, read_cmudict, split_of
from antiphon.v1.pronunciation_pb2 import Lesson
from antiphon.voice.folder import VoiceFolder

MODEL = SpellingModel.load()
VOICE = VoiceFolder("ljspeech")
NEEVE, MEEVE, NEEF = map(sound_of, ("niːv", "miːv", "niːf"))
LETTERS = "ɛn aɪ eɪ ɛm eɪtʃ"


def spikes(*phones):
    """Each phone is a dictionary of probabilities."""
    frames = [frame for phone in phones for frame in ({"": 1}, phone)]
    odds = [[frame.get(phone, 1e-6) for phone in PHONES] for frame in frames]
    return torch.tensor(odds).log()


def evidence(*phones, written=()):
    return Evidence((spikes(*phones),) * 2, dict.fromkeys(written, 0.0))


def best(*sayings, spellings=("李",)):  # which is no guide
    return next(iter(Ranking(sayings, spellings, MODEL).best(sound_of("zaɪzɒkɒk"))))


def test_two_sayings_are_right_where_neither_is_alone():
    first = evidence({"m": 0.9, "n": 0.1}, {"iː": 1}, {"v": 1})
    second = evidence({"n": 1}, {"iː": 1}, {"v": 0.1, "f": 0.9})
    assert (best(first), best(second)) == (MEEVE, NEEF)
    assert agree(first, second)
    assert best(first, second) == NEEVE


def test_a_clearly_different_saying_does_not_refine():
    assert not agree(
        evidence({"n": 1}, {"iː": 1}, {"v": 1}), evidence({"n": 1}, {"eɪ": 1}, {"v": 1})
    )


def test_whisper_settles_a_doubt_and_cannot_overrule_a_clear_sound():
    unsure = evidence({"m": 0.6, "n": 0.4}, {"iː": 1}, {"v": 1}, written=[NEEVE])
    sure = evidence({"m": 1}, {"iː": 1}, {"v": 1}, written=[NEEVE])
    assert (best(unsure), best(sure)) == (NEEVE, MEEVE)


def test_the_spelling_settles_a_doubt_and_cannot_overrule_a_clear_sound():
    unsure = evidence({"m": 0.5, "n": 0.5}, {"iː": 1}, {"v": 1})
    assert best(unsure, spellings=["Neave"]) == NEEVE
    assert best(unsure, spellings=["Meave"]) == MEEVE
    assert best(evidence({"m": 1}, {"iː": 1}, {"v": 1}), spellings=["Neave"]) == MEEVE


def test_letters_that_spell_it_as_it_sounds_settle_a_doubt():
    unsure = evidence({"m": 0.95, "n": 0.05}, {"iː": 1}, {"v": 1})
    spelled = spellings_in(Lesson(word="李", sentence="It's 李, N-E-E-V."))
    assert spelled == {"李", "neev"}
    assert (best(unsure), best(unsure, spellings=spelled)) == (MEEVE, NEEVE)


@settings(max_examples=20)
@given(st.text(max_size=20))
def test_any_spelling_gives_probabilities(word):
    odds = MODEL.odds(word, [NEEVE, MEEVE + NEEF]).sum(1)
    assert odds.isfinite().all()
    assert odds.exp().sum() < 1


def said(slots, word="Niamh", sentence=""):
    """The phones of each saying that is found. A comma is a pause."""
    phones = [
        phone
        for part in slots.split(",")
        for phone in (*({PHONES[at]: 1} for at in sound_of(part)), *[{"": 1}] * 4)
    ]
    odds = spikes(*phones).numpy()
    found = sayings_in(odds, odds.argmax(1) == 0, Lesson(word=word, sentence=sentence), VOICE)
    return ["".join(np.take(PHONES, odds[saying.word].argmax(1))) for saying in found]


@pytest.mark.parametrize(
    ("slots", "word", "sentence", "sayings"),
    [
        ("niːv", "Niamh", "", ["niːv"]),
        ("niːv, niːf", "Niamh", "", ["niːv", "niːf"]),
        ("niːv, " * 5, "Niamh", "", ["niːv"] * 3),
        (f"niːv, {LETTERS}", "Niamh", "", ["niːv"]),
        (f"{LETTERS}, niːv", "Niamh", "", ["niːv"]),
        (f"niːv, {LETTERS}, niːf", "Niamh", "", ["niːv", "niːf"]),
        (f"ɪts niːv {LETTERS} niːf", "Niamh", "It's Niamh, N-I-A-M-H. Niamh.", ["niːv", "niːf"]),
        ("ɪts niːv, niːf", "Niamh", "It's Niamh. Niamh.", ["niːv", "niːf"]),
        ("niːvz kɑː", "Niamh", "Niamh's car", ["niːv"]),
        ("ʒɒn, luːk, ʒɒn, luːk", "Jean Luc", "", ["ʒɒnluːk"] * 2),
        ("bɔːɹə, bɔːɹə", "Bora Bora", "", ["bɔːɹəbɔːɹə"]),
        ("aɪ biː ɛm", "IBM", "", ["aɪbiːɛm"]),
    ],
)
def test_each_saying_is_found(slots, word, sentence, sayings):
    assert said(slots, word, sentence) == sayings


def test_a_sentence_that_was_not_said_is_refused():
    with pytest.raises(InvalidInputError, match="does not say that sentence"):
        said("pliːz bɹɪŋ jɔː kəʊt wɪð juː", sentence="Many years ago Niamh was lost.")


def test_an_american_dictionary_gives_the_voices_phones(tmp_path):
    (tmp_path / "cmudict.dict").write_text(
        "carter K AA1 R T ER0\n\ntom(2) T AA1 M # name\nperry P EH1 R IY0\nclare K L EH1 R\n"
    )
    entries = read_cmudict(tmp_path / "cmudict.dict")
    assert [as_british(*entry) for entry in entries] == ["kɑːtə", "tɒm", "pɛɹi", "kleə"]


@given(st.text("abcdefghij", min_size=5, max_size=5), st.text("abcdefghij"))
def test_the_forms_of_a_name_are_held_out_together(stem, ending):
    assert split_of(stem.title()) == split_of(stem + ending)
