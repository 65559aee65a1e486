import asyncio
import contextlib

import pytest
from world import virtual

from antiphon import LimitError
from antiphon.runtime.load import LoadMeter
from antiphon.services.gateway.stage_loads import seats_for
from antiphon.v1.load_pb2 import LoadResponse


def test_the_load_is_the_recent_busy_share():
    time = [0.0]
    meter = LoadMeter(lambda: time[0])
    for _ in range(400):
        time[0] += 0.4
        meter.worked(0.1)
    assert meter.read() == pytest.approx(0.25, abs=0.01)
    time[0] += 120
    assert meter.read() < 0.01


@contextlib.asynccontextmanager
async def with_load(world, loads, calls):
    """Yields the stages that have been asked."""
    asked = []

    async def ask(stage):
        asked.append(stage)
        return LoadResponse(load=loads[stage])

    world.new_gateway(max_conversations=10, max_load=0.4)
    following = asyncio.create_task(world.gateways[-1].loads.follow(list(loads), ask))
    async with contextlib.AsyncExitStack() as stack:
        stack.callback(following.cancel)
        for _ in range(calls):
            await stack.enter_async_context(world.dial())
        await asyncio.sleep(5)
        yield asked


@virtual
async def test_a_call_that_would_overload_a_stage_is_refused_until_there_is_room(world):
    loads = {"asr": 0.1, "llm": 0.3}
    async with with_load(world, loads, calls=2):
        with pytest.raises(LimitError, match=r"llm service's load to 0\.45, and gateway\.max_load"):
            async with world.dial():
                pass
        loads["llm"] = 0.2
        await asyncio.sleep(5)
        async with world.dial() as person:
            assert (await person.ask("Hello?")).reply


@virtual
async def test_a_lone_call_asks_no_stage_and_leaves_room_for_a_second(world):
    async with with_load(world, {"llm": 1}, calls=1) as asked, world.dial() as person:
        assert asked == []
        assert (await person.ask("Hello?")).reply


@virtual
async def test_a_dropped_call_resumes_whatever_the_load(world):
    loads = {"llm": 0}
    async with with_load(world, loads, calls=2), world.dial() as person:
        loads["llm"] = 1
        await asyncio.sleep(5)
        world.drop_line()
        await asyncio.sleep(5)
        assert (await person.ask("Still there?")).reply


@virtual
async def test_by_default_it_admits_what_the_machine_can_serve(world):
    world.new_gateway()
    world.gateways[-1].size_for(capacity=30)
    async with contextlib.AsyncExitStack() as calls:
        for _ in range(6):
            await calls.enter_async_context(world.dial())
        with pytest.raises(LimitError, match="max_conversations is 6"):
            await calls.enter_async_context(world.dial())
    assert (seats_for(30, has_built_in_llm=False), seats_for(0, has_built_in_llm=False)) == (30, 4)
