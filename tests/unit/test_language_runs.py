"""Where a text changes its language."""

import itertools

import pytest

from antiphon.text.language_runs import LanguageSplitter


def runs(deltas, language="en", by_words=True):
    splitter = LanguageSplitter(language, by_words)
    found = [run for delta in deltas for run in splitter.push(delta)] + splitter.finish()
    groups = itertools.groupby(found, key=lambda run: run.language)
    return [(name, "".join(run.text for run in group)) for name, group in groups]


@pytest.mark.parametrize(
    ("caller", "expected"),
    [
        ("en", [("es", "Su cita es el 15 de mayo.")]),
        ("en", [("es", "15 de mayo.")]),
        ("en", [("fr", "Votre rendez-vous est le 15 mai.")]),
        ("en", [("de", "Ihr Termin ist am 15. Mai.")]),
        ("en", [("it", "Il suo appuntamento è il 15 maggio.")]),
        ("en", [("pt", "Sua consulta é em 15 de maio.")]),
        ("en", [("zh", "我有2台iPhone，共¥9,800。")]),
        ("en", [("ja", "5月15日です。")]),
        ("en", [("hi", "आपकी टेबल 5 बजे तैयार है।")]),
        (
            "en",
            [("en", "Sure! In Spanish: "), ("es", '"Es el 15 de mayo." '), ("en", "Is that all?")],
        ),
        ("en", [("en", "The word "), ("zh", "你好 "), ("en", "means hello.")]),
        ("en", [("en", "Los Angeles is 15 miles away.")]),
        ("en", [("en", "José, your table for 2 is ready.")]),
        ("en", [("en", "It is the crème de la crème of 15 places.")]),
        ("en", [("en", '<think>你好</think>Go to <sub alias="Tokyo">東京</sub>, with ΔT = 5 Ω.')]),
        ("en", [("en", "See [this](https://example.com/東京) <b")]),
        ("es", [("en", "Your table is ready at 5.")]),
        ("zh", [("en", "Your table is ready at 5.")]),
        ("zh", [("zh", "OK，iPhone 很好用。")]),
        ("zh", [("ja", "東京は晴れです。")]),
        ("ja", [("zh", "您的预约是5月15日。")]),
        ("ja", [("ja", "了解。東京は晴れです。")]),
    ],
)
def test_the_runs_are_the_same_wherever_the_text_is_cut(caller, expected):
    text = "".join(part for _, part in expected)
    assert runs(text, caller) == expected
    for at in range(len(text)):
        assert runs([text[:at], text[at:]], caller) == expected


def test_unless_words_are_followed_only_a_script_starts_a_run():
    expected = [("en", "Es el 15 de mayo. "), ("ru", "Привет, мир! "), ("en", "How are you?")]
    assert runs([text for _, text in expected], by_words=False) == expected


@pytest.mark.parametrize(
    ("language", "opening"),
    [
        ("en", "Claro, "),
        ("en", "Su cita "),
        ("en", "Niamh "),
        ("en", "No. "),
        ("en", "The "),
        ("es", "Tomorrow "),
        ("zh", "我们明天"),
    ],
)
def test_nothing_is_held_back_once_the_voice_has_enough_to_start_on(language, opening):
    released = LanguageSplitter(language, by_words=True).push(opening)
    assert "".join(run.text for run in released) == opening
