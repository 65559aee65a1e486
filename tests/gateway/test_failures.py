import asyncio

import numpy as np
import pytest
from world import said, virtual

from antiphon import Audio, Fault, Latency, TurnEnded, tool
from antiphon.audio.pcm import encode
from antiphon.core.settings import GatewaySettings

APOLOGY = GatewaySettings().apology


@pytest.mark.parametrize(
    ("written", "heard", "cause"),
    [
        ("!FAILS it answered 500", APOLOGY, "it answered 500"),
        ("It is!FAILS it broke off", f"It is {APOLOGY}", "it broke off"),
        ("", APOLOGY, "nothing that can be said"),
        ("...", f"... {APOLOGY}", "nothing that can be said"),
    ],
)
@virtual
async def test_a_turn_that_fails_says_so_and_the_next_works(world, written, heard, cause):
    world.llm_does(written, "Fine.")
    async with world.dial() as person:
        ended = await person.ask("Hello.")
        assert (ended.reply, cause in ended.error, ended.code) == (heard, True, "UNAVAILABLE")
        assert person.heard[ended.turn_id] == heard.removeprefix("... ").split()
        assert bool(person.of(Latency)) == heard.startswith("It is")
        assert (await person.ask("Again.")).reply == "Fine."


@virtual
async def test_the_cause_is_given_even_if_the_caller_talks_over_the_apology(world):
    world.llm_does("!FAILS it answered 500", "Fine.")
    async with world.dial() as person:
        await person.call.send_text("Hello.")
        await person.next(Audio)
        ended = await person.ask("Hello?")
    assert (ended.interrupted, ended.error) == (True, "it answered 500")


@pytest.mark.parametrize("apology", ["Pardon.", ""])
@virtual
async def test_the_operator_sets_the_apology(world, apology):
    world.new_gateway(apology=apology)
    world.llm_does("!FAILS no")
    async with world.dial() as person:
        assert (await person.ask("Hello.")).reply == apology


@virtual
async def test_when_speech_itself_fails_a_recording_apologises(world):
    await world.gateways[-1].warm_up()
    world.llm_does("One two three four five six seven eight nine ten. " * 9)
    async with world.dial(voice="deep") as person:
        await person.call.send_text("Count.")
        await person.next(Audio)
        await asyncio.sleep(0.5)
        world.stages.kill("tts")
        ended = await person.next(TurnEnded)
        assert ended.reply.split() == person.heard[ended.turn_id]
        assert ended.reply.startswith("One two three")
        assert ended.reply.endswith(APOLOGY)
        assert said(await person.call.history())[-1] == ("assistant", ended.reply)
        assert (await person.ask("Again.")).reply == APOLOGY
    assert {chunk.sample_rate for chunk in person.of(Audio)} == {16_000}


@virtual
async def test_a_caller_who_speaks_while_asr_is_down_is_told_each_time(world):
    async def send(level, seconds):
        rng = np.random.default_rng(0)
        for _ in range(seconds * 10):
            await person.call.send_audio(encode(rng.normal(0, level, 1600).astype(np.float32)))
            await asyncio.sleep(0.1)

    world.new_gateway(not_heard="Deaf.")
    async with world.dial(barge_in=False) as person:
        world.stages.kill("asr")
        await send(0.001, 3)
        assert (len(person.of(Fault)), person.of(TurnEnded)) == (1, [])
        for _ in range(2):
            await send(0.1, 2)
            await send(0.001, 2)
        assert [ended.reply for ended in person.of(TurnEnded)] == ["Deaf."] * 2
        world.stages.down.clear()
        await send(0.001, 1)
        await person.speak("Hello.")
        await asyncio.sleep(1)
    assert person.of(TurnEnded)[-1].reply == "It is very nice."


@virtual
async def test_without_the_predictor_only_the_tools_are_off(world):
    @tool(read_only=True)
    async def look() -> str:
        return "Found."

    world.llm_does("Hello.", ("", "look", {}), "I cannot look.")
    async with world.dial(tools=[look]) as person:
        world.stages.kill("predictor")
        answers = [await person.ask(text) for text in ("Hi.", "Look.")]
    assert [(ended.reply, ended.error) for ended in answers] == [
        ("Hello.", ""),
        ("I cannot look.", ""),
    ]


@virtual
async def test_long_typed_turns_in_a_row_meet_no_unstated_limit(world, caplog):
    @tool(read_only=True)
    async def look() -> str:
        return "Found."

    async with world.dial(tools=[look]) as person:
        for letter in "abcde":
            await person.call.send_text(f"{letter} " * 7500)
        await asyncio.sleep(10)
    assert [ended.error for ended in person.of(TurnEnded)] == [""] * 5
    assert "longer" not in caplog.text
    asked = " ".join(message.content for message in world.stages.asked[-1].messages)
    assert [asked.count(letter) for letter in "abcde"] == [7500] * 5


@virtual
async def test_what_the_llm_attached_to_a_call_stays_with_it(world):
    @tool
    async def book() -> str:
        return "Booked."

    world.llm_does(("", "book", {}), "Done.")
    async with world.dial(tools=[book]) as person:
        await person.ask("Book.")
        world.kill_gateway()
        await person.ask("Thanks.")
    for asked in world.stages.asked[1:]:
        assert asked.messages[1].tools[0].llm_data == "signed book"
