import asyncio

import numpy as np
import pytest
from fakes import LEVELS, WORD_SECONDS, now
from world import said, virtual

from antiphon import (
    Audio,
    AudioFormat,
    CallEnded,
    Ducked,
    Fault,
    Idle,
    InvalidInputError,
    Item,
    Latency,
    LimitError,
    Paused,
    SpeechIgnored,
    ToolUse,
    TurnEnded,
    TurnStarted,
    tool,
)
from antiphon.audio.pcm import decode, encode
from antiphon.v1.gateway_pb2 import ConverseRequest

LONG = "One two three four five six seven eight nine ten."


@tool
async def book(day: str) -> str:
    await asyncio.sleep(5)
    return f"Booked {day}."


def levels(person):
    """Of each word."""
    samples = decode(b"".join(chunk.data for chunk in person.of(Audio)))
    return (
        np.median(samples.reshape(-1, round(8000 * WORD_SECONDS)), 1)
        .astype(float)
        .round(2)
        .tolist()
    )


@pytest.mark.parametrize(("client_ducks", "all_sent"), [(True, 2.1), (False, 3.65)])
@virtual
async def test_a_reply_is_written_in_the_silence_and_paced(world, client_ducks, all_sent):
    world.llm_does(LONG)
    async with world.dial(client_ducks=client_ducks) as person:
        await person.speak("Count.", seconds=1, silence=0.5)
        confirmed = now()
        assert (await person.next(TurnEnded)).reply == LONG
    assert person.time_of(Audio) - confirmed < 0.01
    assert person.time_of(Audio, -1) - confirmed == pytest.approx(all_sent, abs=0.15)
    assert person.time_of(TurnEnded) - confirmed == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize("client_ducks", [True, False])
@virtual
async def test_a_murmur_lowers_the_reply_with_no_gap(world, client_ducks):
    world.llm_does(LONG)
    async with world.dial(client_ducks=client_ducks) as person:
        await person.speak("Count.")
        confirmed = now()
        await asyncio.sleep(0.9)
        await person.speak("Mm-hmm.", seconds=0.8)
        assert (await person.next(TurnEnded)).reply == LONG
    assert person.time_of(TurnEnded) - confirmed == pytest.approx(4, abs=0.15)
    assert person.of(Ducked) == [Ducked(1, 0.35 if client_ducks else 1)]
    assert levels(person) == [0.25] * 3 + [0.25 if client_ducks else 0.09] * 2 + [0.25] * 5
    assert [(e.reason, e.text) for e in person.of(SpeechIgnored)] == [("backchannel", "Mm-hmm.")]


@virtual
async def test_an_update_changes_everything_but_the_history(world):
    async with world.dial(system_prompt="Sell.", vocabulary=["Anna"]) as person:
        await person.ask("Hello.")
        await person.call.update(system_prompt="Help.", tools=[book], voice="deep", patience=2)
        await person.call.update(vocabulary=[])
        await person.ask("Again.")
    asked = world.stages.asked[-1]
    assert (asked.system_prompt, [t.name for t in asked.tools]) == ("Help.", ["book"])
    assert [m.content for m in asked.messages] == ["Hello.", "It is very nice.", "Again."]
    assert (world.stages.listening.patience, world.stages.listening.vocabulary) == (2, [])
    assert levels(person) == [LEVELS[""]] * 4 + [LEVELS["deep"]] * 4
    assert {chunk.sample_rate for chunk in person.of(Audio)} == {8000}


@pytest.mark.parametrize("first_words", ["", "Hold on."])
@virtual
async def test_a_tool_hands_the_call_over_within_its_turn(world, first_words):
    @tool
    async def hand_over() -> None:
        await person.call.update(system_prompt="Bill.", tools=[book], voice="deep")

    world.llm_does((first_words, "hand_over", {}), "Billing here.")
    async with world.dial(tools=[hand_over]) as person:
        assert (await person.ask("My bill.")).reply == f"{first_words} Billing here.".strip()
    asked = world.stages.asked[-1]
    assert (asked.system_prompt, [t.name for t in asked.tools]) == ("Bill.", ["book"])
    assert levels(person) == [LEVELS[""]] * len(first_words.split()) + [LEVELS["deep"]] * 2


@virtual
async def test_an_update_discards_a_reply_that_was_prepared_before_it(world):
    world.stages.script = lambda history: (history.system_prompt, ())
    async with world.dial(system_prompt="Old.") as person:
        speaking = asyncio.create_task(person.speak("Hello.", silence=2))
        await asyncio.sleep(2)
        await person.call.update(system_prompt="New.")
        await speaking
        assert (await person.next(TurnEnded)).reply == "New."


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"voice": "nobody"}, "no voice"),
        ({"language": "xx"}, "no language"),
        ({"patience": 9}, "patience"),
        ({"patience": float("nan")}, "patience"),
        ({"tools": [book, book]}, "two tools"),
        ({"engine": "steam"}, "no engine"),
        ({"idle_s": -1}, "after_s"),
        ({"idle_prompt": "Hello?"}, "after_s"),
    ],
)
@virtual
async def test_a_bad_update_changes_nothing_and_the_reply_goes_on(world, bad, cause):
    async with world.dial(system_prompt="Sell.") as person:
        await person.call.send_text("Hello.")
        await person.next(Audio)
        with pytest.raises(InvalidInputError, match=cause):
            await person.call.update(system_prompt="Help.", **bad)
        assert not (await person.next(TurnEnded)).interrupted
        await person.ask("Again.")
    assert (world.stages.asked[-1].system_prompt, world.stages.asked[-1].tools) == ("Sell.", [])


@virtual
async def test_history_is_given_read_added_to_and_deleted_from(world):
    given = [
        {"role": "user", "content": "I am Ana."},
        Item("tool", tools=[ToolUse("book", {"day": "Monday"}, "Booked.")]),
    ]
    async with world.dial(history=given) as person:
        call = person.call
        await person.ask("Hello.")
        first, booked, hello, _ = await call.history()
        assert booked.tools[0].arguments == {"day": "Monday"}
        (note,) = await call.add_items(Item("system", "A regular."), before=hello.id)
        await call.delete_items(first.id, booked.id)
        await person.ask("Again.")
        assert (await call.history())[0].id == note
    assert [m.content for m in world.stages.asked[-1].messages][:2] == ["A regular.", "Hello."]


@virtual
async def test_bad_items_are_refused_whole(world):
    good = Item("user", "Hello.", id="a")
    async with world.dial() as person:
        call = person.call
        for attempt, cause in [
            (call.add_items(good, Item("robot", "Beep.")), "no role"),
            (call.add_items(good, Item("user", " ")), "needs content"),
            (call.add_items(good, Item("tool")), "needs a call"),
            (call.add_items(good, good), "two items"),
            (call.add_items(good, before="b"), "no finished item 'b'"),
            (call.add_items({"speaker": "user"}), "role"),
            (call.delete_items("a"), "no finished item 'a'"),
        ]:
            with pytest.raises(InvalidInputError, match=cause):
                await attempt
        assert await call.history() == []


@virtual
async def test_a_history_is_kept_whole_or_refused(world):
    tiny = {"role": "user", "content": "a"}
    for items in (
        [tiny] * 20_000,
        [Item("user", "a" * 19_000)] * 27,
        [Item("tool", tools=[ToolUse("a", {}, "")] * 25_000)],
    ):
        with pytest.raises(LimitError, match="at most"):
            async with world.converse(history=items):
                pass
    async with world.dial(history=[tiny] * 9_000) as person:
        with pytest.raises(LimitError, match="at most 10000 items"):
            await person.call.add_items(*[tiny] * 1001)
        await person.ask("Hello.")
        assert len(await person.call.history()) == 9_002


@virtual
async def test_a_typed_turn_that_is_refused_leaves_the_call_up(world):
    async with world.dial() as person:
        for text, cause in ("a" * 20_001, "longer than 20000"), (" ", "empty"):
            person.call._link.post(ConverseRequest(text=text))
            assert cause in (await person.next(Fault)).error
        assert (await person.ask("Hello.")).reply


@virtual
async def test_a_question_whose_reply_was_stopped_is_no_part_of_the_next(world):
    world.stages.first_word_seconds = 2
    async with world.dial() as person:
        await person.call.send_text("Tell me a story.")
        await person.call.interrupt()
        await person.next(TurnEnded)
        await person.ask("What time is it?")
        assert said(await person.call.history())[0] == ("user", "Tell me a story.")
    assert [m.content for m in world.stages.asked[-1].messages] == ["What time is it?"]


@virtual
async def test_speech_that_is_not_read_yet_is_not_silence(world):
    world.stages.asr_delay = 4
    async with world.dial(idle_s=2, idle_prompt="Still there?") as person:
        await person.call.send_audio(bytes(32_000))
        await asyncio.sleep(3)
        await world.hear("Hello.")
        await person.next(TurnEnded)
        assert person.of(Idle) == []
        await person.next(Idle)


@virtual
async def test_words_before_a_call_stand_before_it(world):
    world.llm_does(("Let me book.", "book", {"day": "Friday"}), "It is done.")
    async with world.dial(tools=[book]) as person:
        await person.ask("Friday.")
        assert said(await person.call.history()) == [
            ("user", "Friday."),
            ("assistant", "Let me book."),
            ("tool", ["Booked Friday."]),
            ("assistant", "It is done."),
        ]


@virtual
async def test_interrupt_keeps_what_was_heard_and_drops_what_was_waiting(world):
    world.llm_does(LONG)
    async with world.dial() as person:
        await person.call.send_text("Count.")
        await person.call.say("Later.")
        await person.next(Audio)
        await asyncio.sleep(1.2)
        assert (await person.call.history())[-1].content == "One two three"
        await person.call.interrupt()
        await person.call.interrupt()
        await asyncio.sleep(10)
        _, reply = await person.call.history()
    assert (reply.content, reply.interrupted) == ("One two three", True)
    assert len(person.of(TurnStarted)) == 1


@virtual
async def test_an_announcement_is_not_interrupted_and_the_user_is_answered_after_it(world):
    async with world.dial() as person:
        await person.call.say(LONG, interruptible=False)
        await person.next(Audio)
        await person.speak("Wait, stop.", 0.6, 0.3)
        await person.speak("Uh-huh.", 0.2, 0.3)
        await person.speak("Please.", 0.2, 0.3)
        assert (await person.next(TurnEnded)).reply == LONG
        assert (await person.next(TurnStarted)).transcript == "Wait, stop. Please."
    assert person.of(Ducked | Paused) == []


@pytest.mark.parametrize("first_words", ["", "Fine."])
@virtual
async def test_words_said_at_once_fill_a_slow_tool_and_are_not_first_audio(world, first_words):
    world.llm_does((first_words, "book", {"day": "Friday"}), "It is done.")
    async with world.dial(tools=[book]) as person:
        await person.call.send_text("Friday.")
        await asyncio.sleep(1)
        await person.call.say("One moment.", at_once=True)
        await asyncio.sleep(2)
        before = f"{first_words} One moment.".strip()
        assert [*person.heard.values()] == [before.split()]
        assert (await person.next(TurnEnded)).reply == f"{before} It is done."
        history = said(await person.call.history())
    assert history[1:3] == [("assistant", before), ("tool", ["Booked Friday."])]
    assert (person.time_of(Latency) > 5) == (not first_words)


@virtual
async def test_a_recording_is_played_at_the_calls_rate_and_can_be_cut_off(world):
    samples = encode(np.full(4 * 16_000, 0.1, np.float32))
    async with world.dial() as person:
        await person.call.play(samples, "aaa bbb ccc ddd")
        await asyncio.sleep(2.05)
        assert (await person.ask("Stop.")).reply == "aaa bbb"
        assert {chunk.sample_rate for chunk in person.of(Audio)} == {8000}
        assert np.median(decode(person.of(Audio)[0].data)) == pytest.approx(0.1, abs=0.005)
        with pytest.raises(InvalidInputError, match="inside a sample"):
            await person.call.play(b"abc")
        with pytest.raises(LimitError, match="120 s"):
            await person.call.play(bytes(121 * 8000), audio_format=AudioFormat(8000, "mulaw"))


@pytest.mark.parametrize("barge_in", [True, False])
@virtual
async def test_idle_is_counted_from_the_end_of_playback(world, barge_in):
    options = {"idle_s": 10, "idle_prompt": "Still there?", "barge_in": barge_in}
    async with world.dial(greeting=LONG, **options) as person:
        assert await person.next(Idle) == Idle(1)
        assert now() == pytest.approx(14, abs=0.2)
        assert (await person.next(TurnEnded)).reply == "Still there?"
        assert await person.next(Idle) == Idle(2)
        assert now() == pytest.approx(24.8, abs=0.3)
        await person.speak("Yes, sorry.", seconds=20)
        assert await person.next(Idle) == Idle(1)
        await person.call.update(idle_s=0)
        await asyncio.sleep(60)
    assert len(person.of(Idle)) == 3


@pytest.mark.parametrize("barge_in", [True, False])
@virtual
async def test_a_hang_up_waits_for_the_reply_and_the_goodbye_whatever_the_user_says(
    world, barge_in
):
    async with world.dial(barge_in=barge_in) as person:
        await person.call.send_text("Hello.")
        await person.next(Audio)
        await person.call.hang_up("Bye for now.")
        await person.speak("Wait, stop.")
        ended = await person.next(CallEnded)
        assert await person.call.history() == list(ended.history)
        with pytest.raises(InvalidInputError, match="has ended"):
            await person.call.interrupt()
    assert [item.content for item in ended.history] == [
        "Hello.",
        "It is very nice.",
        "Bye for now.",
    ]
    assert person.time_of(CallEnded) - person.time_of(Audio) == pytest.approx(2.8, abs=0.25)
    assert ended.reason == "application"


@pytest.mark.parametrize(
    "steps", [[("Bye now.", "end_call", {})], [("", "end_call", {}), "Bye now."]]
)
@virtual
async def test_the_llm_hangs_up_after_its_goodbye(world, steps):
    world.llm_does(*steps)
    async with world.dial(can_hang_up=True) as person:
        assert (await person.ask("That is all.")).reply == "Bye now."
        assert (await person.next(CallEnded)).reason == "agent"
    assert len(world.stages.asked) == len(steps)


@virtual
async def test_the_caller_can_take_back_a_goodbye(world):
    world.llm_does((LONG, "end_call", {}), "Go on.")
    async with world.dial(can_hang_up=True) as person:
        await person.call.send_text("That is all.")
        await person.next(Audio)
        await person.speak("One more thing.")
        await asyncio.sleep(30)
    assert (person.of(TurnEnded)[-1].reply, person.of(CallEnded)) == ("Go on.", [])


@pytest.mark.parametrize(
    ("words", "ends"),
    [
        ("Goodbye.", True),
        ("Okay, thanks, bye.", True),
        ("How do you say goodbye in French?", False),
        ("Please do not hang up.", False),
        ("Don't end the call.", False),
    ],
)
@virtual
async def test_with_a_model_that_calls_no_tools_the_predictor_hangs_up(world, words, ends):
    world.stages.calls_tools = False
    async with world.dial(can_hang_up=True) as person:
        await person.ask(words)
        await asyncio.sleep(5)
    assert bool(person.of(CallEnded)) == ends


@virtual
async def test_usage_counts_the_whole_call(world):
    world.llm_does(("", "book", {"day": "Friday"}), "It is done.")
    async with world.dial(tools=[book]) as person:
        await person.ask("Friday.")
        await asyncio.sleep(20 - now())
        world.kill_gateway()
        await asyncio.sleep(10)
        usage = await person.call.usage()
    assert 28 <= usage.seconds <= 30
    assert usage.spoken_seconds == pytest.approx(1.2)
    assert (usage.llm_requests, usage.prompt_tokens, usage.completion_tokens) == (2, 20, 3)
    assert usage.tool_calls == 1
