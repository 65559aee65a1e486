import asyncio

import pytest
from world import said, virtual

from antiphon import Audio, CallEnded, InvalidInputError, ToolEvent, TurnEnded, TurnStarted, tool


class Shop:
    def __init__(self, add_seconds=2, read_seconds=0.1):
        self.items, self.reads = [], 0

        @tool(examples=["add {item} to my list"])
        async def add(item: str) -> str:
            await asyncio.sleep(add_seconds)
            self.items.append(item)
            return f"Added {item}."

        @tool(read_only=True, examples=["read my list"])
        async def read() -> str:
            self.reads += 1
            found = " ".join(self.items) or "Empty."
            await asyncio.sleep(read_seconds)
            return found

        self.tools = [add, read]


TEA = "add", {"item": "tea"}


@pytest.mark.parametrize("steps", [[("", *TEA, *TEA)], [("", *TEA), ("", *TEA)]])
@virtual
async def test_an_action_asked_for_twice_runs_twice(world, steps):
    shop = Shop()
    world.llm_does(*steps, "Done.")
    async with world.dial(tools=shop.tools) as person:
        await person.ask("Two teas.")
    assert shop.items == ["tea", "tea"]


@virtual
async def test_the_predictor_repeats_an_action_and_the_read_after_it(world):
    shop, world.stages.calls_tools = Shop(), False
    async with world.dial(tools=shop.tools) as person:
        await person.speak("Read my list. Add tea to my list. Add tea to my list. Read my list.")
        await person.next(TurnEnded)
    used = [event.result for event in person.of(ToolEvent) if event.state == "used"]
    assert used == ["Empty.", "Added tea.", "Added tea.", "tea tea"]


@virtual
async def test_a_read_that_was_under_way_does_not_answer_after_an_action(world):
    shop = Shop(read_seconds=8)
    world.llm_does(("", "read", {}, *TEA, "read", {}), "Done.")
    async with world.dial(tools=shop.tools) as person:
        await person.ask("Go.")
    results = [use.result.text for use in world.stages.asked[-1].messages[-1].tools]
    assert results == ["Empty.", "Added tea.", "tea"]


@virtual
async def test_a_read_waits_for_an_action_of_an_earlier_turn(world):
    shop = Shop(add_seconds=8)
    world.llm_does(("", *TEA), "Done.")
    async with world.dial(tools=shop.tools) as person:
        await person.call.send_text("Tea.")
        await person.next(ToolEvent)
        await person.speak("Read my list.")
        await asyncio.sleep(10)
    assert world.stages.asked[-1].messages[-1].tools[0].result.text == "tea"


@virtual
async def test_leaving_waits_for_the_applications_action_and_records_it(world):
    shop = Shop()
    world.llm_does(("", *TEA), "Done.")
    async with world.dial(tools=shop.tools) as person:
        await person.call.send_text("Tea.")
        await asyncio.sleep(1)
    assert shop.items == ["tea"]
    async with world.converse(resume_token=person.call.resume_token) as call:
        assert said(await call.history()) == [("user", "Tea."), ("tool", ["Added tea."])]


@pytest.mark.parametrize("resumed_after", [0.1, 20])
@pytest.mark.parametrize("elsewhere", [False, True])
@virtual
async def test_the_servers_action_outlives_its_call(world, resumed_after, elsewhere):
    paid = []

    async def pay(_):
        await asyncio.sleep(5)
        paid.append(1)
        return "Paid."

    world.serve_tool("pay", pay)
    world.llm_does(("", "pay", {}), "Done.")
    async with world.dial() as person:
        await person.call.send_text("Pay.")
        await asyncio.sleep(1)
    if elsewhere:
        world.new_gateway()
    await asyncio.sleep(resumed_after)
    async with world.converse(resume_token=person.call.resume_token) as call:
        assert (await call.history())[-1].tools[0].pending == (resumed_after < 4)
        await asyncio.sleep(6)
        assert said(await call.history()) == [("user", "Pay."), ("tool", ["Paid."])]
    assert paid == [1]


@virtual
async def test_a_hang_up_waits_for_an_action(world):
    shop = Shop(add_seconds=6)
    world.llm_does(("", *TEA), "Done.")
    async with world.dial(tools=shop.tools) as person:
        await person.call.send_text("Tea.")
        await asyncio.sleep(1)
        await person.call.hang_up(now=True)
        ended = await person.next(CallEnded)
    assert said(ended.history) == [("user", "Tea."), ("tool", ["Added tea."])]
    assert person.of(Audio) == []


@virtual
async def test_an_action_that_took_too_long_is_still_recorded(world):
    shop = Shop(add_seconds=25)
    world.llm_does(("", *TEA), "Sorry.")
    async with world.dial(tools=shop.tools) as person:
        await person.ask("Tea.")
        assert "no answer" in (await person.call.history())[1].tools[0].error
        await asyncio.sleep(20)
        assert said(await person.call.history())[1] == ("tool", ["Added tea."])
    assert person.of(ToolEvent)[-1].result == "Added tea."


@virtual
async def test_with_its_own_llm_the_application_gets_what_was_read_early(world):
    shop = Shop(read_seconds=0.4)
    async with world.dial(tools=shop.tools, client_llm=True) as person:
        call = person.call
        await person.speak("Read my list.")
        turn = (await person.next(TurnStarted)).turn_id
        assert [(use.tool, use.result) for use in await call.tool_results(turn)] == [
            ("read", "Empty.")
        ]
        used = person.of(ToolEvent)[-1]
        assert (used.state, used.early, used.ready) == ("used", True, True)
        assert ((await call.run_tool("read")).result, shop.reads) == ("Empty.", 1)
        assert (await call.run_tool(*TEA)).result == "Added tea."
        assert (await call.run_tool("read")).result == "tea"
        assert "invalid arguments" in (await call.run_tool("add", {"item": 1})).error
        with pytest.raises(InvalidInputError, match="no tool 'fly'"):
            await call.run_tool("fly")
        await call.reply(turn, "Just tea.")
        assert (await person.next(TurnEnded)).reply == "Just tea."
    assert world.stages.asked == []


@pytest.mark.parametrize("with_tools", [False, True])
@virtual
async def test_with_its_own_llm_no_action_runs_unasked(world, with_tools):
    shop = Shop()
    async with world.dial(tools=shop.tools * with_tools, client_llm=True) as person:
        await person.speak("Add tea to my list.")
        assert await person.call.tool_results((await person.next(TurnStarted)).turn_id) == []
        await asyncio.sleep(10)
    assert shop.items == []


@pytest.mark.parametrize(("call", "early"), [(("read", {}), True), (TEA, False)])
@virtual
async def test_a_speculative_reply_starts_its_read_at_once_and_its_action_never(world, call, early):
    world.llm_does(("", *call), "Done.")
    async with world.dial(tools=Shop().tools) as person:
        await person.speak("Go on.", silence=2)
        await person.next(TurnEnded)
    (used,) = [event for event in person.of(ToolEvent) if event.state == "used"]
    assert (used.early, used.ready) == (early, early)


@virtual
async def test_examples_overrule_a_small_model_and_the_rest_is_left_to_it(world):
    shop, world.stages.small = Shop(), True
    world.llm_does("Added.", ("", *TEA), "Added.")
    async with world.dial(tools=shop.tools) as person:
        await person.ask("Add rice to my list.")
        await person.ask("We are out of tea.")
    assert shop.items == ["rice", "tea"]
