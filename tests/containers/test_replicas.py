"""Two gateways and two of asr, which are killed and replaced under five callers."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import pytest
from stack import HERE, client, fetch, run, until, values
from support import eventually, join

from antiphon import Reconnected
from antiphon.bench.caller import call
from antiphon.core.settings import SERVICES
from antiphon.net.rpc import meanwhile

CALLERS = 5
SETTINGS = """
llm.url = "http://scripted:8000/v1"
gateway = {max_conversations = 10, max_load = 0}  # one gateway has room for all
"""


@pytest.fixture(scope="module", autouse=True)
def running(stack):
    stack.configure("compose.replicas.yaml", HERE / "compose.scripted-llm.yaml", settings=SETTINGS)
    with stack.running():
        until(lambda: fetch(7711, "/v1/tenant"), 5)  # the proxy has no health check to wait for
        yield


class Caller:
    """Asks again and again. A question that was cut off by a gateway's end gets no answer."""

    def __init__(self, line):
        self.line, self.answers = line, []
        self.session_id = line.conversation.session_id

    async def keep_asking(self, delay):
        question = join("How is the weather?")
        await asyncio.sleep(delay)
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(20):
                    self.answers.append((await self.line.ask(question)).ended)
            await asyncio.sleep(5)

    async def is_answered_again(self):
        before = len(self.answers)
        await eventually(lambda: any(not end.error for end in self.answers[before:]), 90)

    @property
    def resumed(self):
        return any(isinstance(event, Reconnected) for _, event in self.line.events)


@asynccontextmanager
async def five_callers():
    """No call may be lost: after the block, each is answered and has all of its history."""
    async with AsyncExitStack() as calls:
        clients = [await calls.enter_async_context(client()) for _ in range(CALLERS)]
        callers = [Caller(await calls.enter_async_context(call(sdk))) for sdk in clients]
        async with meanwhile(*(caller.keep_asking(2 * n) for n, caller in enumerate(callers))):
            await asyncio.gather(*(caller.is_answered_again() for caller in callers))
            yield callers
            await asyncio.gather(*(caller.is_answered_again() for caller in callers))
        for caller in callers:
            history = await caller.line.conversation.history()
            assert caller.line.conversation.session_id == caller.session_id
            assert sum(item.role == "user" for item in history) >= len(caller.answers)


async def test_both_replicas_of_each_serve():
    def both_serve():
        for service in ("gateway", "asr"):
            streams = f'max_over_time(antiphon_open_streams{{service="{service}"}}[10s])'
            assert values(f"count(sum by (instance) ({streams}) > 0)") == [2]

    async with five_callers():
        await asyncio.to_thread(until, both_serve)


@pytest.mark.parametrize("service", ["asr", "gateway"])
async def test_no_call_is_lost_when_a_replica_is_killed(stack, service):
    victim, _ = stack.containers(service)
    async with five_callers() as callers:
        await asyncio.to_thread(run, "docker", "kill", victim)
    assert any(caller.resumed for caller in callers) == (service == "gateway")
    stack.up()


async def keep_calling():
    """On one connection, which must move when its gateway drains."""
    async with client() as sdk, sdk.converse():
        while True:
            async with sdk.converse():
                await asyncio.sleep(3)


async def test_no_call_is_lost_or_refused_while_every_service_is_replaced(stack):
    old = {name: stack.containers(name) for name in SERVICES}
    async with five_callers() as callers, meanwhile(keep_calling()):
        await asyncio.to_thread(run, stack.folder / "replace", *SERVICES)
    for name in SERVICES:
        new = stack.containers(name)
        assert len(new) == len(old[name])
        assert not {*new} & {*old[name]}
    assert all(caller.resumed for caller in callers)
    assert [end.error for caller in callers for end in caller.answers if end.error] == []
