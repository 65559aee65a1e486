"""Every stretch of speech has its words, and the words have their times."""

import itertools

import numpy as np
import pytest
from asr_in_process import COMMIT, finals, spoken_by_a_woman, text_of
from support import RATE, join, spoken, words

from antiphon.recognition.vad.silero import FRAME
from antiphon.recognition.whisper.model import Hypothesis
from antiphon.recognition.whisper.word_times import TimedWord, timed_words
from antiphon.services.asr.skipped import transcribe_fully

BAKER = "The baker opened his shop before the sun came up, and lit the ovens"
BREAD = "and he carried the warm bread across the river to the market."
PARROTS = "Seven green parrots were sitting quietly on the garden fence"
PUSH_TO_TALK = {"conversation": True, "push_to_talk": True}


@pytest.mark.parametrize(("place", "how"), [(0, {}), (1, {}), (2, PUSH_TO_TALK)])
def test_a_voice_that_whisper_skips_beside_another_is_read(place, how):
    lines, sounds = [BAKER, BREAD], [spoken(BAKER), spoken(BREAD)]
    lines.insert(place, PARROTS)
    sounds.insert(place, spoken_by_a_woman(PARROTS) * 0.01)
    assert words(text_of(finals(join(*sounds), **how))) == words(" ".join(lines))


def test_a_voice_too_faint_for_the_vad_is_transcribed():
    audio = join("What time do you close?", 2, spoken_by_a_woman(PARROTS) * 0.003)
    assert words(text_of(finals(audio))) == words(f"What time do you close? {PARROTS}")


def test_speech_with_more_tokens_than_usual_is_kept(whisper):
    colours = "Red green blue black white pink brown grey gold lime plum rose mint teal sand rust"
    speech = spoken(f"{colours} cream bronze peach jade.", 0.6)
    heard = whisper.transcribe(speech, whisper.prompt(["red", "green", "one", "two", "A", "B"]))
    assert len(heard.tokens) > 7 * len(speech) / RATE + 10
    assert words(heard.text)[:7] == words(colours)[:7]
    assert "bronze" in heard.text


async def read_by(choose, levels, confidence=0.9):
    """Each level but 0 is a word of 15 frames. Of those in a reading, `choose` keeps some."""
    audio = np.repeat(np.float32([x for n in levels for x in (n, n, n, 0)]), 5 * FRAME)
    scores = np.float32(audio[::FRAME] > 0)
    seconds = []

    async def read(piece):
        seconds.append(len(piece) / RATE)
        said = []
        for level in dict.fromkeys(piece[piece > 0]):
            at = np.flatnonzero(piece == level) / RATE
            said.append(TimedWord(f"w{level:.0f}", at[0], at[-1]))
        kept = tuple(choose(said))
        return Hypothesis(" ".join(word.text for word in kept), (), confidence, kept)

    return await transcribe_fully(read, audio, scores, await read(audio)), sum(seconds) / seconds[0]


@pytest.mark.parametrize(
    "choose",
    [
        lambda said: said[:3],
        lambda said: said[-3:],
        lambda said: said[:2] + said[-2:] if len(said) > 8 else said,
        lambda said: said if len(said) < 6 else [],
    ],
    ids=["stops early", "starts late", "jumps", "gives up"],
)
async def test_skipped_words_come_back_once_in_order_and_on_time(choose):
    reading, _ = await read_by(choose, range(1, 13))
    assert reading.text.split() == [f"w{n}" for n in range(1, 13)]
    starts = [word.start for word in reading.words]
    assert starts == pytest.approx(np.arange(12) * 20 * FRAME / RATE)


async def test_a_whole_reading_costs_no_more_and_a_hopeless_one_is_given_up():
    assert (await read_by(list, [1, 2, 0, 0, 3]))[1] == 1
    reading, passes = await read_by(lambda _: [], range(1, 30))
    assert (reading.text, passes) == ("", pytest.approx(4))


@pytest.mark.parametrize(("confidence", "text"), [(0.2, "w1 w2"), (0.9, "w1 w2 w3")])
async def test_a_short_sound_that_was_skipped_needs_a_sure_reading(confidence, text):
    assert (await read_by(lambda said: said[:2], [1, 2, 3], confidence))[0].text == text


def test_word_times_are_on_the_streams_clock_through_cuts_and_commits():
    """The phrases' edges are known. The second utterance is longer than one of Whisper's passes."""
    phrases = [BAKER, BREAD, "Please open the window in the kitchen,"]
    opening = join(1.003, "What time do you close?", 0.2)
    speech = join(*(part for phrase in 2 * phrases for part in (0.6, phrase)), 0.3)
    first, second = finals(opening, COMMIT, speech, push_to_talk=True, word_times=True)
    assert len(speech) > 20 * RATE
    for final in (first, second):
        assert [word.text for word in final.words] == final.text.split()
        assert all(final.text[word.offset :].startswith(word.text) for word in final.words)
        assert all(final.start <= word.start < word.end <= final.end for word in final.words)
        assert all(a.end <= b.start + 1e-9 for a, b in itertools.pairwise(final.words))
    assert words(second.text) == words(" ".join(2 * phrases))
    timed, clock = iter(second.words), len(opening) / RATE
    for phrase in 2 * phrases:
        own = [next(timed) for _ in phrase.split()]
        start = clock + 0.6
        clock = start + len(spoken(phrase)) / RATE
        assert (own[0].start, own[-1].end) == pytest.approx((start, clock), abs=0.15)


def test_word_times_come_only_when_asked_for():
    (final,) = finals(join("What time do you close?"))
    assert not final.words


def test_a_script_without_spaces_is_timed_by_character():
    spans = [(0, 1), (0, 1), (1, 2), (2, 3), (3, 6)]  # a character can take two tokens
    attention = np.repeat(np.eye(6, dtype="f4"), 10, axis=1)
    timed = timed_words("你好， OK", spans, attention, np.ones(60 * 320, "f4"))
    assert [word.text for word in timed] == ["你", "好，", "OK"]
    assert [word.start for word in timed] == pytest.approx([0, 0.4, 0.8], abs=0.05)
