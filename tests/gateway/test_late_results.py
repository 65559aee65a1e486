"""Hiding a slow tool: answering from what is ready, and sending a slow search again."""

import asyncio

import pytest
from fakes import now
from world import virtual

from antiphon import Audio, ToolEvent, TurnEnded, tool
from antiphon.services.predictor.running.hedging import Hedger
from antiphon.services.predictor.running.tool import ToolError

SLOW = 6
BOTH = "Read my balance. Read my list."


@tool(read_only=True, examples=["read my balance"])
async def balance() -> str:
    await asyncio.sleep(SLOW)
    return "Nine pounds."


@tool(read_only=True, examples=["read my list"])
async def items() -> str:
    return "Tea."


@tool(examples=["pay my bill"])
async def pay() -> str:
    return "Paid."


def data_in(request):
    return [use.result.text for message in request.messages for use in message.tools]


async def asked(world, text):
    async with world.dial(tools=[balance, items, pay]) as person:
        await person.speak(text)
        await person.next(TurnEnded)
    return person


@virtual
async def test_what_is_ready_is_answered_first_and_the_rest_when_it_comes(world):
    world.llm_does("You need tea.", "You have nine pounds.")
    person = await asked(world, BOTH)
    first, second = world.stages.asked
    assert data_in(first) == ["Tea."]
    assert first.messages[-1].content.startswith(f"{BOTH}\n(Still being looked up: Read my balance")
    assert data_in(second) == ["Tea.", "Nine pounds."]
    assert [message.content for message in second.messages[-2:]] == [
        "You need tea.",
        "Read my balance.",
    ]
    assert person.time_of(Audio) < SLOW / 2
    assert " ".join(*person.heard.values()) == "You need tea. You have nine pounds."
    assert sorted(e.tool for e in person.of(ToolEvent) if e.state == "used") == ["balance", "items"]


@virtual
async def test_a_late_result_that_the_llm_asks_for_is_not_answered_twice(world):
    world.llm_does(("", "balance", {}), "Nine pounds, and tea.")
    person = await asked(world, BOTH)
    assert len(world.stages.asked) == 2
    assert [e.state for e in person.of(ToolEvent) if e.tool == "balance"].count("started") == 1


@virtual
async def test_a_request_with_an_action_waits_for_all_of_its_reads(world):
    await asked(world, f"{BOTH} Pay my bill.")
    assert data_in(world.stages.asked[0]) == ["Nine pounds.", "Tea."]


class Server:
    def __init__(self, *attempts):
        self.attempts, self.open = list(attempts), 0

    async def read(self):
        seconds, text = self.attempts.pop(0)
        self.open += 1
        try:
            await asyncio.sleep(seconds)
        finally:
            self.open -= 1
        if not text:
            raise ToolError("it failed")
        return text


@pytest.mark.parametrize(
    ("attempts", "text", "seconds"),
    [
        ([(2, "first")], "first", 2),
        ([(9, "first"), (1, "second")], "second", 3.25),
        ([(3, "first"), (5, "second")], "first", 3),
        ([(9, "first"), (1, "")], "first", 9),
        ([(3, ""), (2, "second")], "second", 4.25),
    ],
)
@virtual
async def test_a_slow_search_is_sent_again_and_the_first_answer_wins(
    world, attempts, text, seconds
):
    server, started = Server(*attempts), now()
    assert await Hedger().run(server.read) == text
    assert now() - started == pytest.approx(seconds)
    await asyncio.sleep(0.01)
    assert (server.attempts, server.open) == ([], 0)


@pytest.mark.parametrize("attempts", [[(1, "")], [(3, ""), (3, "")]])
@virtual
async def test_a_search_fails_if_every_attempt_does(world, attempts):
    with pytest.raises(ToolError):
        await Hedger().run(Server(*attempts).read)


@virtual
async def test_a_server_that_is_always_slow_soon_gets_each_search_once(world):
    hedger, server = Hedger(), Server(*[(5, "found")] * 40)
    for _ in range(20):
        await hedger.run(server.read)
    assert len(server.attempts) >= 20 - 4
