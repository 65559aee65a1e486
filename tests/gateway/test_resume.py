import asyncio
import hashlib
import itertools
import json
import random
import re

import pytest
from fakes import now
from world import TICK, said, virtual

from antiphon import (
    Audio,
    CallEnded,
    InvalidInputError,
    Reconnected,
    TurnEnded,
    TurnStarted,
    UnavailableError,
    tool,
)
from antiphon.v1.saved_call_pb2 import SavedCall
from antiphon.v1.tools_pb2 import ToolUse as WireToolUse

LONG = "One two three four five six seven eight nine ten."
FAULTS = {
    "dropped": lambda world: world.drop_line(),
    "unnoticed": lambda world: world.drop_line(noticed=False),
    "killed": lambda world: world.kill_gateway(),
}


@pytest.mark.parametrize("fault", FAULTS)
@virtual
async def test_a_call_resumes_by_itself_with_its_history_and_updates(world, fault):
    world.new_gateway(max_conversations=1)
    async with world.dial(system_prompt="Sell.", greeting="Hello.") as person:
        await person.next(TurnEnded)
        await person.call.update(system_prompt="Help.", vocabulary=["Ana"])
        first = await person.ask("I am Ana.")
        FAULTS[fault](world)
        second = await person.ask("Who am I?")
    asked = world.stages.asked[-1]
    assert [m.content for m in asked.messages] == ["Hello.", "I am Ana.", first.reply, "Who am I?"]
    assert (asked.system_prompt, world.stages.listening.vocabulary) == ("Help.", ["Ana"])
    assert second.turn_id > first.turn_id
    assert len(person.of(Reconnected)) == 1


@pytest.mark.parametrize("fault", FAULTS)
@virtual
async def test_a_question_to_which_nothing_was_heard_is_answered_after_a_resume(world, fault):
    world.stages.first_word_seconds = 3
    async with world.dial() as person:
        await person.call.send_text("Hello?")
        await person.call.say("A notice.", interruptible=False)
        FAULTS[fault](world)
        await asyncio.sleep(20)
        assert said(await person.call.history()) == [
            ("user", "Hello?"),
            ("assistant", "It is very nice."),
            ("assistant", "A notice."),
        ]


@virtual
async def test_a_token_that_is_unknown_foreign_or_expired_is_refused(world):
    async def refused(token):
        with pytest.raises(InvalidInputError, match="unknown, has expired, or is another tenant's"):
            async with world.converse(resume_token=token):
                pass

    world.new_gateway(resume_s=30)
    async with world.dial() as person:
        token = person.call.resume_token
        await refused(token[:-1])
        world.tenant = "other"
        await refused(token)
        world.tenant = "default"
        await asyncio.sleep(100)  # a live call does not expire
        assert not (await person.ask("Hello.")).error
    assert token not in str(world.saved)
    await asyncio.sleep(31)
    await refused(token)


@virtual
async def test_with_storage_off_nothing_is_kept(world):
    world.new_gateway(resume_s=0)
    async with world.converse() as call:
        await call.send_text("Hello.")
        with pytest.raises(InvalidInputError, match=r"gateway\.resume_s"):
            async with world.converse(resume_token="any"):
                pass
        world.lines[0].cut()
        with pytest.raises(UnavailableError):
            _ = [event async for event in call]
    assert (call.resume_token, world.saved) == ("", {})


@pytest.mark.parametrize("elsewhere", [False, True])
@virtual
async def test_a_stream_that_is_taken_over_ends_and_overwrites_nothing(world, elsewhere):
    async with world.dial() as first:
        await first.ask("One.")
        if elsewhere:
            world.new_gateway()
        async with world.dial(resume_token=first.call.resume_token) as second:
            assert second.call.session_id == first.call.session_id
            await second.ask("Two.")
            assert (await first.next(CallEnded)).reason == "resumed"
    async with world.converse(resume_token=first.call.resume_token) as call:
        assert len(await call.history()) == 4


@virtual
async def test_a_store_that_is_down_delays_no_turn_and_catches_up(world):
    async with world.dial() as person:
        world.store.down = True
        await asyncio.sleep(3)
        await person.ask("One.")
        assert person.time_of(Audio) == pytest.approx(3.2, abs=0.02)
        world.store.down = False
        await asyncio.sleep(1)
        world.kill_gateway()
        assert len(await person.call.history()) == 2


@virtual
async def test_the_sdk_gives_up_after_reconnect_s(world):
    async with world.converse(reconnect_s=5) as call:
        world.reachable = False
        world.drop_line()
        with pytest.raises(UnavailableError):
            await call.update(system_prompt="Help.")
        assert now() == pytest.approx(5, abs=0.3)
        assert not call.connected


@virtual
async def test_what_is_saved_cannot_be_read_without_the_token(world):
    async def pay(_):
        await asyncio.sleep(1)
        return "Receipt 9931"

    world.serve_tool("pay", pay)
    world.llm_does(("", "pay", {}), "Paid.")
    async with world.dial(system_prompt="Take payments.") as person:
        await person.ask("My card is 4111 1111.")
    await asyncio.sleep(1)
    (entry,) = world.saved.values()
    assert entry["outcomes"]
    for words in ("4111", "Receipt", "payments", "Paid"):
        assert words.encode() not in b"".join([entry["call"], *entry["outcomes"]])
    entry["call"] = entry["call"][:-1]
    with pytest.raises(InvalidInputError, match="damaged"):
        async with world.converse(resume_token=person.call.resume_token):
            pass


@virtual
async def test_a_call_that_the_first_release_saved_resumes(world):
    paying = {"id": "call_1", "call": {"tool": "pay"}, "result": {"pending": True}}
    history = [
        {"id": "a", "role": "user", "content": "Pay."},
        {"id": "b", "role": "tool", "tools": [paying]},
    ]
    saved = SavedCall(version=1, session_id="0" * 16, config={"history": history})
    paid = WireToolUse(id="call_1", result={"text": "Paid."})
    key = f"antiphon:v1:default:call:{{{hashlib.sha256(b'token').hexdigest()}}}"
    entry = {"call": saved.SerializeToString(), "outcomes": [paid.SerializeToString()]}
    world.saved[key] = entry | {"owner": "another", "until": 600}
    async with world.converse(resume_token="token") as call:
        assert said(await call.history()) == [("user", "Pay."), ("tool", ["Paid."])]


@virtual
async def test_a_store_that_swallows_cancellations_keeps_no_seat(world):
    world.new_gateway(max_conversations=1)
    save, swallowed = world.store.save, []

    async def stubborn(*arguments):
        try:
            await asyncio.sleep(0.1)
        except asyncio.CancelledError:
            swallowed.append(True)
        return await save(*arguments)

    world.store.save = stubborn
    for _ in range(3):
        async with world.converse() as call:
            update = asyncio.create_task(call.update(system_prompt="Help."))
            await asyncio.sleep(0.05)
            update.cancel()
        await asyncio.sleep(1)
    assert len(swallowed) >= 3


@pytest.mark.parametrize("seed", range(40))
@virtual
async def test_history_equals_what_was_heard_and_done(world, seed):
    """Every word is unique, so each can be traced from the speaker or a tool to the history."""
    rng, numbers = random.Random(seed), itertools.count()
    spoken, done, killed, prompt = [], [], set(), "first"

    def words(prefix, count):
        return " ".join(f"{prefix}{next(numbers)}" for _ in range(count))

    @tool
    async def act(name: str) -> str:
        done.append(name)
        await asyncio.sleep(rng.choice([0, 0.7, 4]))
        if rng.random() < 0.3:
            await call.say(words("w", 2), at_once=True)
        return name

    def script(history):
        assert history.system_prompt in (prompt, pending)
        if history.messages[-1].role == "tool" or rng.random() < 0.5:
            return words("w", rng.randint(1, 9)), ()
        return words("w", rng.randint(0, 3)), [("act", json.dumps({"name": words("a", 1)}))]

    world.stages.script, pending = script, prompt
    async with world.dial(system_prompt=prompt, tools=[act]) as person:
        call = person.call
        for _ in range(16):
            await asyncio.sleep(TICK * rng.choice([0.5, 1.5, 3.5, 8.5, 20.5]) - now() % TICK + TICK)
            match step := rng.choice(
                "speak speak type noise say interrupt update fault fault".split()
            ):
                case "speak" | "type":
                    spoken += (text := words("u", 2)).split()
                    await (person.speak(text, 0.6) if step == "speak" else call.send_text(text))
                case "noise":
                    await person.speak("", 0.2)
                case "say":
                    await call.say(words("w", 3), interruptible=rng.random() < 0.5)
                case "interrupt":
                    await call.interrupt()
                case "update":
                    pending = words("p", 1)
                    await call.update(system_prompt=pending, voice=rng.choice(["", "deep"]))
                    prompt = pending
                case "fault":
                    fault = rng.choice([*FAULTS])
                    killed |= {e.turn_id for e in person.of(TurnStarted)[-1:] if fault == "killed"}
                    FAULTS[fault](world)
        await asyncio.sleep(40)
        history = await call.history()

    def kept(role, turn_id=None):
        items = (i for i in history if i.role == role and turn_id in (None, i.turn_id))
        return re.findall(r"\w+", " ".join(item.content for item in items))

    assert kept("user") == spoken
    assert [use.result for item in history for use in item.tools if not use.error] == done
    for turn_id in {*person.heard, *(item.turn_id for item in history)}:
        heard, recorded = person.heard.get(turn_id, []), kept("assistant", turn_id)
        assert recorded == heard[: len(recorded)]
        assert len(heard) - len(recorded) <= (2 if turn_id in killed else 0)  # half a second
    assert len({item.id for item in history}) == len(history)
    assert len(person.of(TurnStarted)) == len(person.of(TurnEnded))
