"""The memory, the corrector, IPA, the searches and the export file."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from support import cut, cut_sizes

from antiphon import InvalidInputError, LimitError
from antiphon.pronunciation.alignment import align, warp
from antiphon.pronunciation.corrector import Corrector
from antiphon.pronunciation.entries import check_lesson, entry_id
from antiphon.pronunciation.export_file import read_export, write_export
from antiphon.pronunciation.memory import Memory, Pattern
from antiphon.pronunciation.phones import from_ipa, phones_of, written
from antiphon.recognition.ctc import prefix_search
from antiphon.services.lm.chunks import Chunker
from antiphon.services.lm.engine import TokenStream
from antiphon.services.lm.model import SpeechModel
from antiphon.text.phonemes.frontend import FrontEnd
from antiphon.v1.pronunciation_pb2 import Lesson, Perturbation, PronunciationEntry
from antiphon.voice.folder import CloningFolder

EXPORT_1 = Path(__file__).parents[1] / "data/pronunciations-1.json"


def entry(word, phonemes, context=""):
    lesson = Lesson(word=word, ipa=phonemes, context=context)
    return PronunciationEntry(version=1, lesson=lesson, phonemes=phonemes)


ENTRIES = [
    entry("Cain", "kˈuːn"),
    entry("Niamh", "nˈiːf"),
    entry("Siobhán", "ʃɪvˈɔːn"),
    entry("résumé", "ɹˈuːzuː"),
    entry("Worcester", "wˈuːstə"),
    entry("Saoirse", "sˈɜːʃə"),
    entry("Ljuba", "lˈuːbə"),
    entry("Nia", "nˈuːə"),
    entry("Xu", "ʃˈuːʃ"),
    entry("Jean-Luc", "ʒˈɒnlˈʊk"),
    entry("Ho Chi Minh", "hˈɒ tʃˈiː mˈɪŋ"),
    entry("bass", "bˈeɪs", "he plays the bass guitar"),
    entry("bass", "bˈʌs", "we caught a bass in the lake"),
    entry("Nice", "nˈiːs", "a trip to Nice in France"),
    entry("Reading", "ɹˈɛdɪŋ"),
    entry("Reading", "ɹˈuːdɪŋ", "reading a book"),
]
MEMORY = Memory(map(Pattern.of, ENTRIES))


def words(voice, pieces, memory=MEMORY):
    manifest = voice.manifest
    front_end = FrontEnd(manifest.phoneme_ids, manifest.espeak_voice, Corrector(memory, voice))
    return [word for piece in pieces for word in front_end.push(piece)] + front_end.finish()


def said(voice, text, memory=MEMORY):
    symbols = {index: symbol for symbol, index in voice.manifest.phoneme_ids.items()}
    return "".join(symbols[p] for word in words(voice, [text], memory) for p in word.phonemes)


@pytest.mark.parametrize(
    ("text", "sound"),
    [
        ("Ask Cain.", " kˈuːn."),
        ("CAIN, cain!", "^kˈuːn, kˈuːn!"),
        ("It is **Cain’s** car", " kˈuːnz "),
        ("The Cains' house", " kˈuːnz "),
        ("Niamh's here", "^nˈiːfs "),
        ("Xu's here", "^ʃˈuːʃɪz "),
        ("Niamh'll come", "^nˈiːfəl "),
        ("How Niamhish of you", " nˈiːfɪʃ "),
        ("Two Cainites' views", " kˈuːnaɪts "),
        ("In Worcestershire now", " wˈuːstəʃ"),
        ("It is Siobhanesque.", " ʃɪvˈɔːnˈɛsk."),
        ("A Ljubian song", " lˈuːbiən "),
        ("We were Niamhed.", " nˈiːft."),
        ("Pure Cainmania!", " kˈuːnmˈeɪniə!"),
        ("Siobhan's here", "^ʃɪvˈɔːnz "),
        ("Ask Sáoirse.", " sˈɜːʃə."),
        ("A Cain-led team", " kˈuːn lˈɛd "),
        ("Call Jean Luc now", " ʒˈɒnlˈʊk "),
        ("Call jean-luc's wife", " ʒˈɒnlˈʊks "),
        ("In Ho Chi Minh City", " hˈɒ tʃˈiː mˈɪŋ "),
        ("She sold her bass guitars.", " bˈeɪs "),
        ("I caught two bass today.", " bˈʌs "),
        ("Is Nice in France?", " nˈiːs "),
        ("The train to Reading is late.", " ɹˈɛdɪŋ "),
        ("I like reading good books.", " ɹˈuːdɪŋ "),
    ],
)
def test_a_taught_word_is_found_in_its_forms_and_contexts(voice, text, sound):
    assert sound in said(voice, text)


@pytest.mark.parametrize(
    "text",
    [
        "Michael Caine and the Caines walked in the rain with a cane.",
        "Nicely done. Resume at Niagara with Niall, Nim and Siobh, and buy niacin.",
        "Jean met Luc. Ho, Chi Minh said. Ho Chi",
        "Nice to meet you; the bass is fine.",
        "Write to cain@example.com about $5.",
    ],
)
def test_look_alikes_and_other_contexts_are_untouched(voice, text):
    assert words(voice, [text]) == words(voice, [text], Memory())


@pytest.mark.parametrize(
    ("lesson", "british", "american"),
    [
        (Lesson(word="Carter", recording=b"00"), "kˈɑːtə", "kˈɑːɹtɚ"),
        (Lesson(word="Mary Shaw", recording=b"00"), "mˈeəɹi ʃˈɔː", "mˈɛɹi ʃˈɔː"),
        (Lesson(word="Otranto", recording=b"00"), "ˈɒtɹantəʊ", "ˈɑːtɹæntoʊ"),
        (Lesson(word="Colquhoun", respelling="carhoon"), "kɑːhˈuːn", "kɑːɹhˈuːn"),
        (Lesson(word="Belvoir", ipa="biːvə"), "bˈiːvə", "bˈiːvə"),
    ],
)
def test_a_clone_gets_the_phonemes_of_its_own_english(voice, lesson, british, american):
    memory = Memory([Pattern.of(PronunciationEntry(lesson=lesson, phonemes=british))])
    assert said(voice, f"{lesson.word}.", memory) == f"^{british}.$"
    assert said(CloningFolder(), f"{lesson.word}.", memory) == f"^{american}.$"


def test_attention_is_exactly_zero_outside_the_gate_and_sharp_inside():
    assert MEMORY.attention(("caine",)) == {}
    weights = MEMORY.attention(("reading",), (), ("a", "book"))
    assert len(weights) == 2
    assert max(weights.values()) > 0.999


def test_the_nearest_spelling_wins_and_only_english_forgives_accents():
    names = "Rene", "René", "Tadhg", "Tadhgson"
    memory = Memory(Pattern.of(entry(name, "ə")) for name in names)
    for word, nearest in ("rene", "Rene"), ("rené's", "René"), ("tadhgsonian", "Tadhgson"):
        assert memory.recall((word,)).entry.lesson.word == nearest
    assert memory.matches(("tádhg",))
    assert not memory.matches(("tádhg",), english=False)


@given(st.text("aeinsy'áł 字", max_size=9), st.text("aeinsdry'", max_size=5))
def test_any_name_is_recalled_and_any_ending_can_be_said(voice, name, ending):
    assume(any(map(str.isalpha, name)))
    taught = Pattern.of(entry(name, "kˈuːnə"))
    memory = Memory([taught])
    assert memory.recall(taught.name) is taught
    text = f"Ask {name}{ending} now."
    assert [w.text for w in words(voice, [text], memory)] == [
        w.text for w in words(voice, [text], Memory())
    ]


@given(cut_sizes(9))
def test_cutting_the_text_changes_nothing(voice, sizes):
    text = "Jean-Luc's bass guitar went to the Ho Chi Minh shop. Ho Chi is Nice, in France. Jean"
    assert words(voice, cut(text, sizes)) == words(voice, [text])
    assert [word.text for word in words(voice, [text])] == text.split()


def test_only_a_word_that_may_open_a_name_is_held_back(voice):
    front_end = FrontEnd(voice.manifest.phoneme_ids, "en", Corrector(MEMORY, voice))
    assert [word.text for word in front_end.push("Ask Cain about Jean ")] == [
        "Ask",
        "Cain",
        "about",
    ]


def test_each_perturbation_reaches_its_network_and_only_for_its_own_voice(voice):
    def speech(fingerprint, lm, acoustic):
        taught = entry("Cain", "kˈuːn")
        rows = [np.full((5, 32), value, "<f2").tobytes() for value in (lm, acoustic)]
        taught.voices[fingerprint].CopyFrom(
            Perturbation(phonemes="kˈuːn", lm=rows[0], acoustic=rows[1])
        )
        stream = TokenStream(model, 1, 0.7, 3, 0, Corrector(Memory([Pattern.of(taught)]), voice))
        made = (
            Chunker(stream, voice, 100).next(["We will all go and ask Cain's friend.", None]).speech
        )
        return [token.id for token in made.tokens], [list(word.perturbation) for word in made.words]

    model = SpeechModel(voice)
    plain, none = speech("another voice", 1, 1)
    assert not any(none)
    same, spans = speech(voice.fingerprint, 0, 0.5)
    assert same == plain
    assert spans[6] == [0] * 32 + [0.5] * 5 * 32 + [0] * 32  # the space, the slots, the ending
    moved, _ = speech(voice.fingerprint, 1, 0)
    assert moved != plain
    assert moved[:3] == plain[:3]


@pytest.mark.parametrize(
    ("ipa", "slots"),
    [
        ("/ʃəˈvɔːn/", "ʃəvˈɔːn"),
        ("[ˈd͡ʒoʊ.zɪf]", "dʒˈəʊzɪf"),
        ("'bʌtn̩ gri:n", "bˈʌtən ɡɹˈiːn"),
        ("əlæskə", "ɐlˈaskə"),
    ],
)
def test_dictionary_ipa_becomes_the_voices(ipa, slots):
    assert from_ipa(ipa) == slots


@given(st.text("abdeiklnoruæəɛɪʃʊŋːˈ ./^$9字", max_size=12))
def test_any_ipa_gives_slots_that_the_voice_has_or_a_clear_error(voice, ipa):
    try:
        slots = from_ipa(ipa)
    except InvalidInputError:
        assert not set(ipa) <= set("abdeiklnoruæəɛɪʃʊŋ") or not ipa
    else:
        assert set(slots) <= voice.manifest.phoneme_ids.keys() - set("^$")
        assert all(written(phones_of(word)) == word for word in slots.split())


@pytest.mark.parametrize(
    ("lesson", "cause"),
    [
        (Lesson(word="42", ipa="a"), "letter"),
        (Lesson(word="Cain"), "give a recording"),
        (Lesson(word="a b c d e", ipa="a"), "4 words"),
        (Lesson(word="Cain", recording=bytes(700_000)), "20 seconds"),
        (Lesson(word="Cain", recording=bytes(2), sentence="Michael Caine"), "not in the sentence"),
        (Lesson(word="Cain", ipa="a", context="Cain!"), "besides"),
    ],
)
def test_a_bad_lesson_names_its_cause(lesson, cause):
    with pytest.raises((InvalidInputError, LimitError), match=cause):
        check_lesson(lesson)


def test_case_and_punctuation_do_not_make_another_entry():
    ids = [entry_id(Lesson(word=word)) for word in ("Jean-Luc", "jean luc", "Jeanluc", "C", "C#")]
    assert ids[0] == ids[1]
    assert len(set(ids)) == 4


def test_the_searches_find_known_answers():
    odds = np.log(np.eye(3, dtype="f4")[[0, 1, 1, 0, 1, 2, 0]] * 0.97 + 0.01)
    assert next(iter(prefix_search(odds))) == (1, 1, 2)
    states = [0, 1, 0, 1, 0, 2, 0]
    assert align(odds[:, states], [not s for s in states])[0].tolist() == [0, 1, 1, 2, 3, 5, 6]
    assert align(odds[:2, states], [not s for s in states]) is None
    ours, theirs = warp(np.abs(np.subtract.outer([1.0, 5, 9], [1.0, 5, 5, 9])), 0.1)
    assert (ours.tolist(), theirs.tolist()) == ([0, 1, 1, 2], [0, 1, 2, 3])


def test_an_export_of_format_1_opens_whole(tmp_path):
    entries = read_export(EXPORT_1)
    assert [e.lesson.WhichOneof("sound") for e in entries] == ["recording", "respelling", "ipa"]
    write_export(tmp_path / "again.json", entries)
    assert json.loads((tmp_path / "again.json").read_bytes()) == json.loads(EXPORT_1.read_bytes())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:-40], "not whole JSON"),
        (lambda text: "[]", "not an export"),
        (lambda text: text.replace('"version": 1', '"version": 2', 1), "upgrade"),
        (lambda text: text.replace('"word"', '"wrod"', 1), "entry 1"),
        (lambda text: text.replace('"entries": [', '"entries": ["Cain",'), "entry 1: .* object"),
        (lambda text: text.replace('"entries": [', '"entries": [], "entries": ['), "repeated"),
        (lambda text: text.replace('"taught_at": ', '"taught_at": 999'), "taught_at must be"),
        (lambda text: text.replace('"lm": "', '"lm": "AAAA'), "damaged"),
    ],
)
def test_a_damaged_export_is_refused(tmp_path, change, cause):
    (tmp_path / "bad.json").write_text(change(EXPORT_1.read_text("utf-8")), "utf-8")
    with pytest.raises(InvalidInputError, match=cause):
        read_export(tmp_path / "bad.json")
