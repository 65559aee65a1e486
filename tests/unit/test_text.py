import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cut, cut_sizes

from antiphon.services.lm.chunks import Chunker
from antiphon.services.lm.engine import TokenStream
from antiphon.services.lm.model import SpeechModel
from antiphon.text.phonemes.espeak import phonemize
from antiphon.text.phonemes.frontend import FrontEnd

FRAGMENTS = (
    "the to a Dr. $1,204.75 7:05 1. ** * - ## … 👍 東京 café U.S. 42 ? , egg [[x]] \0".split()
)
TEXTS = st.lists(st.sampled_from([*FRAGMENTS, " ", " ", " ", "\n"]) | st.text(max_size=5)).map(
    "".join
)


@pytest.fixture
def read(voice):
    def read(*deltas):
        front_end = FrontEnd(voice.manifest.phoneme_ids, voice.manifest.espeak_voice)
        return [word for delta in deltas for word in front_end.push(delta)] + front_end.finish()

    return read


@pytest.fixture
def ipa(voice, read):
    symbols = {index: symbol for symbol, index in voice.manifest.phoneme_ids.items()}
    return lambda text: "".join(symbols[p] for word in read(text) for p in word.phonemes)


@given(TEXTS, cut_sizes(6))
def test_cutting_text_anywhere_gives_the_same_words(read, text, sizes):
    words = read(text)
    assert read(*cut(text, sizes)) == words
    assert all(text[word.start :].startswith(word.text) for word in words)
    assert not words or words[-1].ends_sentence


def said(words):
    return " ".join(word.spoken for word in words if word.spoken)


def test_decimals_and_times_cut_at_their_marks(read):
    words = read(*"It is $1|,|204|.|75|.| Gate 6|.| Go at 7|:|05|.".split("|"))
    assert said(words) == (
        "It is one thousand two hundred and four dollars and seventy five cents."
        " Gate six. Go at seven oh five."
    )
    assert sum(word.ends_sentence for word in words) == 3


def test_markdown_is_silent_but_arithmetic_is_not(read):
    words = read(*"## Plan\n1|. *|*Boil*|* water\n- add rice\n6 * 7 is 42 in C#.".split("|"))
    assert said(words) == "Plan one. Boil water add rice six times seven is forty two in C sharp."
    assert sum(word.ends_sentence for word in words) == 5


def test_emoji_are_silent(read):
    assert said(read("Saved! 🧑‍🚀🎉")) == "Saved!"


def test_reasoning_is_silent(read, voice):
    assert said(read(*"<thi|nk>Maybe rain.</th|ink>It is dry.".split("|"))) == "It is dry."
    assert said(read("<think>Maybe")) == "Sorry, I lost my train of thought."
    assert said(read("2 < 5 is true.")) == "two is less than five is true."


def test_double_brackets_are_not_raw_phonemes(ipa):
    assert ipa("Say [[hello]] now.") == ipa("Say hello now.")


def test_acronyms_are_not_words(ipa):
    assert ipa("Tell US.") != ipa("Tell us.")
    assert ipa("Ask IT.") != ipa("Ask it.")


def test_a_phone_number_has_pauses(ipa):
    assert ipa("555-123-4567").count(",") == 2


def test_sentences_end_at_marks_and_list_items_but_not_decimals(read):
    def count(text):
        return sum(word.ends_sentence for word in read(text))

    assert count("It is $1,204.75. Gate 6. Go at 7:05.") == 3
    assert count("## Plan\n- boil water\n- add rice") == 3
    assert count("This line is\nonly wrapped") == 1


@pytest.mark.parametrize("text", ["", "…", "👍", " \n ", "***"])
def test_text_with_nothing_to_say(read, text):
    assert read(text) == []


def test_word_by_word_phonemes_equal_whole_sentence_phonemes(ipa):
    for text in ["The egg is a good thing to eat", "I have read it", "We want to record a song"]:
        assert ipa(text + ".") == "^" + " ".join(phonemize(text, "en")) + ".$"


@pytest.mark.parametrize(
    ("text", "sounds"),
    [
        ("I have read your record, and will record it.", "ɹˈɛd ɹˈɛkɔːd ɹɪkˈɔːd"),
        ("Have you read it? Did you read it? She read it.", "ɹˈɛd ɹˈiːd ɹˈɛd"),
        ("Record a new record. It records medical records.", "ɹɪkˈɔːd ɹˈɛkɔːd ɹɪkˈɔːdz ɹˈɛkɔːdz"),
        ("When does the shop close? It is very close.", "klˈəʊz klˈəʊs"),
        ("My parents live there. It is live. She lives two lives.", "lˈɪv lˈaɪv lˈɪvz"),
        ("Devices that use it are for personal use.", "jˈuːz jˈuːs"),
        ("We can also refund it. A full refund.", "ɹɪfˈʌnd ɹˈiːfʌnd"),
        ("Excuse me. No excuse.", "ɛkskjˈuːz ɛkskjˈuːs"),
        ("Let me import the import.", "ɪmpˈɔːt ˈɪmpɔːt"),
        ("I estimate a duplicate update.", "ˈɛstɪmˌeɪt djˈuːplɪkət ˈʌpdeɪt"),
        ("She wound it on the wound.", "wˈaʊnd wˈuːnd"),
        ("Lead on. It is made of lead.", "lˈiːd lˈɛd"),
        ("Seat 14A is at gate A now. A man.", "ˈeɪ ˈeɪ ɐ"),
        ("It is S-A-M, or a-n-n-a, or M A X. Am I a fool?", "ˈeɪ ˈeɪ ˈeɪ ˈeɪ ɐ"),
    ],
)
def test_a_spelling_sounds_as_it_is_used(ipa, text, sounds):
    words = iter(re.split(r"[ ^$.,?]+", ipa(text)))
    assert [sound for sound in sounds.split() if sound in words] == sounds.split()  # in order


@pytest.mark.parametrize("seconds", [0.5, 2])
def test_a_break_lasts_about_as_long_as_asked(voice, seconds):
    chunker = Chunker(TokenStream(SpeechModel(voice), 1.0, 0.7, 3, 0), voice, 0.1)
    first = chunker.next([f'Wait. <break time="{seconds}s"/> Go.', None])
    chunks = [first, *iter(lambda: chunker.next([]), None)]
    wait, go = (word for chunk in chunks for word in chunk.words)
    assert go.start - wait.end == pytest.approx(seconds, abs=0.2)


def test_curly_quotes_and_other_scripts(ipa):
    text = "They’ve forgotten the cotton mitten at the café in 東京."
    assert ipa(text) == ipa(text.replace("’", "'"))


def test_a_word_comes_out_as_soon_as_it_is_complete(voice):
    front_end = FrontEnd(voice.manifest.phoneme_ids, "en")
    assert front_end.push("Hel") == []
    assert [word.text for word in front_end.push("lo wor")] == ["Hello"]
    assert front_end.push("x" * 200)


def test_unknown_phonemes_are_skipped_and_counted(voice):
    ids = {symbol: i for symbol, i in voice.manifest.phoneme_ids.items() if symbol != "k"}
    front_end = FrontEnd(ids, "en")
    assert front_end.push("cook ")[0].phonemes
    assert front_end.unknown_phonemes == 2


def test_threads_do_not_mix_their_text():
    jobs = [("Amber, then apricot.", "en"), ("Violet, then walnut.", "en-us")] * 4
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda job: [phonemize(*job) for _ in range(200)], jobs))
    assert results == [[phonemize(*job)] * 200 for job in jobs]
