"""Endpointing on the audio clock. A frame's sample value is the number of the word it holds."""

import asyncio
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cut, cut_sizes

from antiphon.core.asr_settings import AsrSettings
from antiphon.recognition.end_of_turn.decision import Pause
from antiphon.recognition.vad.silero import FRAME, VadStream
from antiphon.recognition.whisper.model import Hypothesis
from antiphon.services.asr.detector import SpeechDetector
from antiphon.services.asr.endpointing import FixedWaits
from antiphon.services.asr.recognizer import Recognizer
from antiphon.services.asr.utterance import UtteranceBuffer
from antiphon.v1.asr_pb2 import RecognizeConfig

SETTINGS = AsrSettings()
WORD_FRAMES = 6


class LevelVad:
    def run(self, _, inputs):
        return (inputs["input"][:, -1] != 0).astype(float), inputs["h"], inputs["c"]


class Scene:
    """Strings are words; numbers are milliseconds of silence. It is its own transcriber."""

    language = "en"
    has_second_pass = False
    is_over_agent = False

    def __init__(
        self,
        *parts,
        word_frames=WORD_FRAMES,
        push_to_talk=False,
        conversation=False,
        crowded=False,
        spent=False,
    ):
        self.words, frames = [""], []
        for part in parts:
            for word in part.split() if isinstance(part, str) else ():
                frames += [len(self.words)] * word_frames + [0]
                self.words.append(word)
            frames += [0] * (0 if isinstance(part, str) else part // 32)
        self.audio = np.repeat(frames, FRAME).astype(np.float32)
        self.events, self.pass_seconds = [], []
        self.partials_may_finish = asyncio.Event()
        self.partials_may_finish.set()
        self.may_run_partial = self.may_run_early = not spent
        self.is_crowded = crowded
        config = RecognizeConfig(conversation=conversation, options={"push_to_talk": push_to_talk})
        detector = SpeechDetector(VadStream(LevelVad()), conversation, None)
        waits = FixedWaits(SETTINGS, 1)
        self.recognizer = Recognizer(config, SETTINGS, detector, self, waits, self.events.append)

    def of_kind(self, kind):
        return [event for event in self.events if event.HasField(kind)]

    def speech_started(self, utterance_id):
        pass

    def settled(self, hypothesis):
        pass

    async def first_pass(self, audio, *_):
        self.pass_seconds.append(len(audio) / 16000)
        heard = [self.words[int(n)] for n, _ in itertools.groupby(audio[::FRAME]) if n]
        return Hypothesis(" ".join(heard))

    early = first_pass

    async def partial(self, audio, *_):
        hypothesis = await self.first_pass(audio)
        await self.partials_may_finish.wait()
        return hypothesis

    async def play(self, sizes=(320,), caught_up=True):
        for piece in cut(self.audio, sizes):
            await self.recognizer.push(piece, caught_up)
            await asyncio.sleep(0)
        return self

    @property
    def finals(self):
        return [event for event in self.events if event.transcript.final]

    @property
    def texts(self):
        return [event.transcript.text for event in self.finals]


@pytest.mark.parametrize(
    ("text", "wait"),
    [
        ("What time do you close?", "question"),
        ("What is two plus two?", "question"),
        ("is the shop open today.", "question"),
        ("What he said was true.", "statement"),
        ("Turn the lights off.", "request"),
        ("No.", "request"),
        ("Who is it for?", "request"),
        ("My number is 555-010-4477.", "request"),
        ("Can I get a large latte?", "request"),
        ("I am lost. Where is the exit?", "question"),
        ("Which planet is the largest.", "question"),
        ("What he has is mine.", "statement"),
        ("The thing that broke", "unfinished"),
        ("I want tea and.", "unfinished"),
        ("Could you, um?", "unfinished"),
        ("What is the?", "unfinished"),
        ("Well,", "unfinished"),
        ("My number is 555-01.", "unfinished"),
        ("My order number is four one.", "unfinished"),
    ],
)
def test_the_words_set_the_wait(text, wait):
    assert FixedWaits(SETTINGS, 1).likely_ms(Pause(text), "en") == getattr(
        SETTINGS, f"{wait}_silence_ms"
    )


async def test_a_question_is_read_at_the_first_pause_and_ends_quickly():
    scene = await Scene(500, "is it on?", 2000).play()
    pause = next(event for event in scene.events if event.HasField("pause"))
    (final,) = scene.finals
    assert pause.pause.text == final.transcript.text == "is it on?"
    assert pause.position - pause.pause.end < 0.11
    assert final.position - final.transcript.end == pytest.approx(
        SETTINGS.question_silence_ms / 1000, abs=0.033
    )


async def test_a_short_no_is_a_turn_and_a_click_is_not():
    assert (await Scene("no", 700, word_frames=5).play()).texts == ["no"]
    assert (await Scene("click", 1000, word_frames=1).play()).events == []


async def test_a_hesitant_speaker_is_given_longer():
    assert (await Scene("is it on?", 600, "today", 2000).play()).texts == ["is it on?", "today"]
    assert (await Scene("is it", 500, "on?", 600, "today", 2000).play()).texts == [
        "is it on? today"
    ]


async def test_dictated_digits_stay_one_turn():
    scene = await Scene("my order number is four one", 900, "seven seven", 900, "two", 2000).play()
    assert scene.texts == ["my order number is four one seven seven two"]


async def test_a_draft_comes_before_the_pause_and_going_on_takes_it_back():
    scene = await Scene("so is it on?", 200, "or is it off?", 1000, conversation=True).play()
    kinds = [event.WhichOneof("kind") for event in scene.events if not event.HasField("transcript")]
    assert kinds == ["speech_started", "mark", "draft", "pause", "draft"] * 2
    assert next(event.position for event in scene.events if event.sustained) == pytest.approx(0.8)
    first = scene.of_kind("draft")[0]
    assert first.draft.text == "so is it on?"
    assert first.position - first.draft.end < 0.07


async def test_a_service_with_no_time_to_spare_reads_less_and_ends_the_same_turn():
    parts = "so is the light in the back room on?", 1000
    alone = await Scene(*parts, conversation=True).play()
    spent = await Scene(*parts, conversation=True, spent=True).play()
    assert spent.finals == alone.finals
    assert len(spent.pass_seconds) < len(alone.pass_seconds) / 2
    assert [event.draft.text for event in spent.of_kind("draft")] == spent.texts


async def test_in_a_crowd_partials_are_a_second_apart():
    async def gaps(crowded):
        scene = await Scene("sooo", word_frames=110, conversation=True, crowded=crowded).play()
        return np.diff(scene.pass_seconds[:3])

    assert max(await gaps(crowded=False)) < 1 <= min(await gaps(crowded=True))


async def test_an_unfinished_turn_is_drafted_only_near_the_end_of_its_wait():
    scene = await Scene("tea and", 500, "cake and", 2000, conversation=True).play()
    (draft,) = scene.of_kind("draft")
    assert draft.draft.text == "tea and cake and"
    assert scene.finals[0].position - draft.position == pytest.approx(0.6, abs=0.04)


@given(cut_sizes(20_000).filter(lambda sizes: sum(sizes) > 200), st.booleans())
def test_finals_do_not_depend_on_packets_or_backlog(sizes, conversation):
    parts = "is it on?", 200, "or off?", 800, "tell me", 300, "now", 1500

    async def finals(*how):
        return (await Scene(*parts, conversation=conversation).play(*how)).finals

    expected = asyncio.run(finals())
    assert [event.transcript.text for event in expected] == ["is it on? or off?", "tell me now"]
    assert asyncio.run(finals(sizes)) == asyncio.run(finals(sizes, False)) == expected


async def test_partials_have_a_growing_stable_prefix():
    scene = await Scene(" ".join(f"w{n}" for n in range(20)), 1500).play()
    partials = [
        e.transcript for e in scene.events if e.HasField("transcript") and not e.transcript.final
    ]
    assert len(partials) > 4
    assert partials[-1].stable
    for earlier, later in itertools.pairwise(partials):
        assert later.text.startswith(later.stable)
        assert later.stable.startswith(earlier.stable)


@pytest.mark.parametrize(
    ("stable", "reread"),
    [
        ("a gluten free", "a gluten-free"),
        ("shipping from Wayfair", "Shipping from way fair,"),
        ("how the talks", "how did the talks"),
        ("so um find me", "find me"),
        ("one one one", "One, one, one,"),
    ],
)
def test_rereading_the_stable_words_neither_drops_nor_doubles_the_next(stable, reread):
    utterance = UtteranceBuffer(1, 0, 0, [], "en")
    for _ in range(2):
        utterance.revise(Hypothesis(f"{stable} on"))
    assert utterance.stable == stable
    for _ in range(2):
        assert utterance.revise(Hypothesis(f"{reread} one more")) == f"{stable} one more"
    assert utterance.stable == f"{stable} one"


async def test_a_partial_carries_the_hypothesis_that_its_stable_words_hide():
    scene = Scene("Boston " + " ".join(f"w{n}" for n in range(20)), 1500)
    rest, scene.audio = scene.audio[3 * 16000 :], scene.audio[: 3 * 16000]
    await scene.play()
    scene.audio, scene.words[1] = rest, "Austin"
    await scene.play()
    last = [event for event in scene.events if event.reading][-1]
    assert last.transcript.text.startswith("Boston w0")
    assert last.reading == last.transcript.text.replace("Boston", "Austin")


async def test_a_stuck_partial_is_not_queued_behind_and_does_not_delay_the_final():
    scene = Scene("a b c d e f g h i j k l is it?", 1000)
    scene.partials_may_finish.clear()
    await scene.play()
    assert scene.texts == ["a b c d e f g h i j k l is it?"]
    assert len(scene.pass_seconds) == 2


async def test_long_speech_after_long_quiet_loses_and_doubles_nothing():
    speech = " ".join(f"w{n}" for n in range(320))  # 72 s
    scene = await Scene("hello", 45_000, speech, 2000).play([16_000], caught_up=False)
    assert scene.texts == ["hello", speech]
    assert max(scene.pass_seconds) <= 20
    assert sum(scene.pass_seconds) < 80


async def test_push_to_talk_waits_for_the_commit():
    scene = await Scene("is it on?", 3000, "or off?", 100, push_to_talk=True).play()
    assert scene.texts == []
    await scene.recognizer.commit()
    assert scene.texts == ["is it on? or off?"]
