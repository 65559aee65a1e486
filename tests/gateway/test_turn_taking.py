from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from antiphon import Expect, LimitError
from antiphon.services.gateway.call.overlaps import Overlap
from antiphon.services.gateway.call.policy import Policy
from antiphon.services.gateway.call.turn_taking import TurnTaking
from antiphon.services.gateway.call.user_words import JoinedTurns
from antiphon.services.gateway.input.situation import Situations
from antiphon.services.gateway.reply.playback import Playback, Volume, heard_text
from antiphon.v1.common_pb2 import Transcript, WordTiming
from antiphon.v1.gateway_pb2 import ConverseConfig

REPLY = "Take the stairs. Turn left. The door code is 5082."
QUESTION = "There are two left, both near the front. Do you want the aisle or the window seat?"
NO_ECHO, SOME_ECHO = Overlap(REPLY, len(REPLY)), Overlap(REPLY, len(REPLY), echo_share=0.7)


class Handle:
    def __init__(self, stage, turn):
        self.stage, self.turn, self.text = stage, turn, stage.text

    @property
    def sounded(self):
        return self.stage.heard is not None

    def confirm(self, may_duck):
        self.stage.confirmed = True

    @property
    def position(self):
        return self.stage.position

    def set_volume(self, volume):
        self.stage.volume = volume

    def cancel(self):
        self.stage.turn, self.stage.confirmed = None, False
        return self.stage.heard or ""

    def finish(self):
        self.cancel()
        return self.text


class Stage:
    """A scripted agent, and a user who talks to it."""

    def __init__(self, barge_in=True, reply=REPLY, push_to_talk=False, most_drafts=100):
        config = ConverseConfig(no_barge_in=not barge_in, listen={"push_to_talk": push_to_talk})
        self.turns, self.text = TurnTaking(self, JoinedTurns(), Policy.of(config)), reply
        self.turns.most_drafts = most_drafts
        self.turn, self.confirmed, self.volume, self.heard = None, False, Volume.FULL, None
        self.position = 2.0
        self.prepared, self.answered, self.prefilled = [], [], []

    def prefill(self, history):
        assert self.turn is None
        self.prefilled.append(history[-1].content)

    def start(self, turn, history):
        assert self.turn is None, "two replies at once"
        self.turn, self.confirmed, self.volume, self.heard = turn, False, Volume.FULL, None
        self.prepared.append(turn.script or history[-1].content)
        return Handle(self, turn)

    @property
    def playing(self):
        return self.confirmed and self.volume is Volume.FULL

    def finish(self):
        assert self.playing
        self.answered.append(self.turn.script or self.turn.transcript)
        self.turns.reply_played(self.turns.active)

    def begin(self, text, overlap=NO_ECHO):
        self.turns.speech_started()
        self.turns.pause(text, overlap)
        self.turns.draft(Transcript(text=text))

    def utter(self, text, overlap=NO_ECHO):
        self.begin(text, overlap)
        self.turns.final(Transcript(text=text))

    @property
    def history(self):
        return [(message.role, message.content) for message in self.turns.history]


def test_a_reply_is_prepared_at_the_pause_and_heard_only_after_the_final():
    stage = Stage()
    stage.begin("Where is it?")
    assert (stage.prepared, stage.playing) == (["Where is it?"], False)
    stage.turns.final(Transcript(text="Where is it?"))
    assert (stage.prepared, stage.playing) == (["Where is it?"], True)


def test_going_on_discards_the_prepared_reply():
    stage = Stage()
    stage.begin("Book it")
    stage.utter("Book it for Tuesday.")
    stage.finish()
    assert stage.history == [("user", "Book it for Tuesday."), ("assistant", REPLY)]


def test_words_are_prefilled_while_the_user_talks():
    stage = Stage()
    stage.turns.speech_started()
    stage.turns.partial("Where is the?", NO_ECHO)
    assert stage.prefilled == ["Where is the"]


@pytest.mark.parametrize("heard", [None, ""])
def test_speech_before_any_reply_is_heard_merges_the_turns(heard):
    stage = Stage()
    stage.utter("Book it for Tuesday")
    first, stage.heard = stage.turn.id, heard
    stage.utter("morning")
    assert stage.turn.continues == first
    stage.finish()
    assert stage.history == [("user", "Book it for Tuesday morning"), ("assistant", REPLY)]


@pytest.mark.parametrize("sound", ["", "Uh-huh.", "Mm-hmm", "Yeah, okay.", "the stairs, turn left"])
def test_a_cough_a_backchannel_or_an_echo_only_ducks_the_reply(sound):
    stage = Stage()
    stage.utter("Where is it?")
    stage.heard = "Take the"
    stage.turns.speech_started()
    assert stage.volume is Volume.DUCKED
    stage.turns.pause(sound, SOME_ECHO)
    assert stage.turns.ignored_as == ("echo" if "stairs" in sound else sound and "backchannel")
    stage.utter(sound, SOME_ECHO)
    stage.finish()
    assert stage.answered == ["Where is it?"]
    assert stage.turns.idle


def over_a_reply(heard="Take the stairs.", position=2.0):
    stage = Stage()
    stage.utter("Where is it?")
    stage.heard, stage.position = heard, position
    stage.turns.speech_started()
    return stage


@pytest.mark.parametrize(
    ("words", "volume"), [("", Volume.PAUSED), ("Um", Volume.PAUSED), ("Yeah, ok", Volume.DUCKED)]
)
def test_speech_that_goes_on_pauses_the_reply_unless_it_is_a_murmur(words, volume):
    stage = over_a_reply()
    stage.turns.partial(words, SOME_ECHO)
    stage.turns.speech_sustained()
    assert stage.volume is volume


def test_going_on_after_um_takes_the_floor():
    stage = over_a_reply()
    stage.turns.pause("Um,", NO_ECHO)
    assert stage.playing
    stage.turns.speech_started()
    assert stage.volume is Volume.PAUSED


@pytest.mark.parametrize(("word", "stops"), [("Stop", True), ("Shop", False)])
def test_stop_needs_no_second_word_and_no_pause(word, stops):
    stage = over_a_reply()
    stage.turns.partial(word, NO_ECHO)
    assert (stage.turn is None) == stops


@pytest.mark.parametrize(
    ("position", "words", "joined"),
    [
        (0.3, "The one on Mill Lane.", True),
        (0.3, "Wait, stop.", False),
        (2.0, "Which ones?", False),
    ],
)
def test_a_user_who_was_cut_in_on_is_answered_whole(position, words, joined):
    stage = over_a_reply("Take", position)
    stage.utter(words)
    said = [("user", "Where is it?"), ("assistant", "Take"), ("user", words)]
    whole = [("assistant", "Take"), ("user", f"Where is it? {words}")]
    assert (stage.history, stage.turns.cut_ins) == (whole if joined else said, joined)


@pytest.mark.parametrize("word", ["Stop.", "No."])
def test_one_real_word_ends_the_reply_and_history_keeps_what_was_heard(word):
    stage = Stage()
    stage.utter("Where is it?")
    stage.heard = "Take the stairs."
    stage.utter(word)
    assert stage.history == [
        ("user", "Where is it?"),
        ("assistant", "Take the stairs."),
        ("user", word),
    ]


def speaking(reply, **options):
    stage = Stage(reply=reply, **options)
    stage.turns.say(reply)
    stage.heard = reply[:9]
    return stage


@pytest.mark.parametrize("answer", ["Okay.", "Sure.", "Uh-huh.", "Mm-hmm.", "The window seat."])
@pytest.mark.parametrize("unheard", [0, 24])
def test_an_answer_over_the_end_of_a_question_is_a_turn(answer, unheard):
    stage = speaking(QUESTION)
    stage.utter(answer, Overlap(QUESTION, len(QUESTION) - unheard, echo_share=0.1))
    assert (stage.turn.transcript, stage.playing) == (answer, True)


@pytest.mark.parametrize(
    ("words", "overlap", "meant"),
    [
        ("Okay.", Overlap(QUESTION, 9, 0), False),  # long before the question
        ("Um.", Overlap(QUESTION, 70, 0), False),
        ("Yeah.", Overlap("Is that right? I can change it if you like.", 25, 0), True),
        ("Sure.", Overlap("Let me know if that suits you.", 15, 0), True),
        ("Okay.", Overlap("Say when you are ready.", 10, 0, expects_answer=True), True),
        ("Okay.", Overlap(REPLY, len(REPLY) - 5, 0), False),
        ("the window seat", Overlap(QUESTION, 70, 0.7), False),
        ("the widow's eat", Overlap(QUESTION, 70, 0.95), False),
        ("The aisle, please.", Overlap(QUESTION, 70, 0.7), True),
        ("The door code?", Overlap(REPLY, 40, 0), True),  # a line with no echo
    ],
)
def test_what_was_being_said_and_the_audio_decide(words, overlap, meant):
    stage = speaking(overlap.reply)
    stage.utter(words, overlap)
    assert stage.turn.transcript == (words if meant else "")
    assert stage.playing


@pytest.mark.parametrize("sound", ["Uh-huh.", "the door code is"])
def test_a_noise_stays_one_if_the_reply_ends_before_its_final(sound):
    stage = speaking(REPLY)
    stage.begin(sound, SOME_ECHO)
    stage.finish()
    stage.turns.draft(Transcript(text=sound))
    stage.turns.final(Transcript(text=sound))
    assert stage.turn is None
    assert stage.history == [("assistant", REPLY)]


def test_an_echo_that_arrives_after_its_reply_is_no_turn_but_an_okay_is():
    stage = speaking(REPLY)
    stage.finish()
    stage.utter("5082.", Overlap(REPLY, len(REPLY), 0.8))
    assert stage.turn is None
    stage.begin("", Overlap(REPLY, len(REPLY), 0))
    stage.utter("Okay.", Overlap(REPLY, len(REPLY), 0))
    assert stage.turn.transcript == "Okay."


@pytest.mark.parametrize("words", ["Uh-huh.", "Take the stairs."])
def test_with_push_to_talk_everything_is_meant(words):
    stage = speaking(REPLY, push_to_talk=True)
    stage.utter(words, SOME_ECHO)
    assert stage.turn.transcript == words


@pytest.mark.parametrize(("early", "prepared"), [("To Bath.", 1), ("To Bar.", 2)])
def test_a_draft_is_kept_only_if_the_words_hold(early, prepared):
    stage = Stage()
    stage.turns.speech_started()
    stage.turns.draft(Transcript(text=early, end=1.0))
    stage.turns.pause("To Bath.", NO_ECHO)
    stage.turns.final(Transcript(text="To Bath.", end=1.1, confidence=0.5))
    assert len(stage.prepared) == prepared
    assert (stage.turn.transcript, stage.turn.confidence) == ("To Bath.", 0.5)
    assert stage.turn.speech == (0, 1.1)


def test_drafts_are_capped_for_each_utterance():
    stage = Stage(most_drafts=2)
    for _ in range(2):
        for words in ("a", "a b", "a b c"):
            stage.begin(words)
        stage.utter("a b c d")
        stage.finish()
    assert stage.prepared == ["a", "a b", "a b c d"] * 2


def test_an_expectation_and_a_question_last_until_the_next_reply_is_heard():
    told = []
    situations = Situations(SimpleNamespace(tell=told.append))
    situations.expecting(Expect("digits"))
    situations.reply_sounded()
    situations.reply_over("Your number?")
    situations.user_took_turn()
    assert (told[-1].question, told[-1].expect.kind) == ("Your number?", "digits")
    situations.reply_sounded()
    assert (told[-1].question, told[-1].expect.kind, told[-1].agent_speaking) == ("", "", True)
    situations.user_took_turn()
    situations.expecting(Expect("letters"))  # for the question that is being written
    situations.reply_sounded()
    assert told[-1].expect.kind == "letters"


def test_a_turn_cut_off_by_a_misheard_noise_is_still_answered():
    stage = Stage()
    stage.utter("Where is it?")
    stage.turns.speech_started()
    stage.turns.partial("Thank you", NO_ECHO)
    stage.utter("")
    stage.finish()
    assert stage.answered == ["Where is it?"]


def test_injected_speech_waits_for_both_sides():
    stage = Stage()
    stage.turns.speech_started()
    stage.turns.say("Your table is ready.")
    assert stage.turn is None
    stage.utter("Where is it?")
    stage.finish()
    stage.finish()
    assert sorted(stage.answered) == ["Where is it?", "Your table is ready."]


def test_without_barge_in_turns_are_answered_in_order():
    stage = Stage(barge_in=False)
    for text in ("One?", "Two?", "Three?"):
        stage.utter(text)
    for _ in range(3):
        stage.finish()
    assert stage.answered == ["One?", "Two?", "Three?"]


def test_a_flood_of_turns_is_refused():
    stage = Stage()
    for _ in range(65):
        stage.turns.say("Hello.")
    with pytest.raises(LimitError):
        stage.turns.say("Hello.")


@settings(max_examples=500)
@given(
    st.lists(
        st.sampled_from("start partial draft pause noise final type say sound finish".split()),
        max_size=25,
    ),
    st.booleans(),
)
def test_whatever_happens_no_words_are_lost_and_it_returns_to_listening(actions, barge_in):
    stage, said, state, text = Stage(barge_in), [], "quiet", ""
    for number, action in enumerate([*actions, "pause", "final"]):
        if action == "start" and state != "talking":
            stage.turns.speech_started()
            state = "talking"
        elif action == "partial" and state == "talking":
            stage.turns.partial("half said", NO_ECHO)
        elif action == "draft" and state != "quiet":
            stage.turns.draft(Transcript(text=text if state == "paused" else f"word{number + 1}"))
        elif action in ("pause", "noise") and state == "talking":
            text, state = f"word{number}" * (action == "pause"), "paused"
            stage.turns.pause(text, NO_ECHO)
            stage.turns.draft(Transcript(text=text))
        elif action == "final" and state == "paused":
            stage.turns.final(Transcript(text=text))
            said, state = [*said, *text.split()], "quiet"
        elif action == "type":
            stage.turns.typed(f"typed{number}")
            said.append(f"typed{number}")
        elif action == "say":
            stage.turns.say("Notice.")
        elif action == "sound" and stage.playing:
            stage.heard = "Take"
        elif action == "finish" and stage.playing:
            stage.finish()
    while not stage.turns.idle:
        stage.finish()
    kept = [word for role, content in stage.history if role == "user" for word in content.split()]
    assert sorted(kept) == sorted(said)
    assert stage.turn is None


def test_history_stops_at_the_played_position():
    timed = [
        WordTiming(text=w, offset=REPLY.index(w), start=n * 0.3, end=n * 0.3 + 0.3)
        for n, w in enumerate(REPLY.split())
    ]
    playback = Playback(client_reports=True)
    playback.add(3.0, now=10)
    assert heard_text(REPLY, timed, playback.heard(now=12)) == ""
    playback.report(0.8, now=12)
    assert heard_text(REPLY, timed, playback.heard(now=13)) == "Take the stairs."
    assert playback.remaining(now=15) > 0
    assert playback.remaining(now=17) <= 0  # a client that stops reporting cannot hold the turn


def test_without_reports_playback_follows_the_clock_through_gaps_and_pauses():
    playback = Playback(client_reports=False)
    playback.add(1.0, now=10)
    playback.add(2.0, now=15)
    playback.set_paused(True, now=15.5)
    assert playback.heard(now=20) == 1.5
    playback.set_paused(False, now=20)
    assert playback.remaining(now=21) == pytest.approx(0.5)
