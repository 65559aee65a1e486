"""Kills, freezes, replicas, draining and slow peers, with each service brought back after."""

import asyncio
import contextlib
import re
import signal

import pytest
from gateways import replica
from support import eventually, heard_in, kill_redis, serving, spoken, words

from antiphon import (
    Audio,
    AudioFormat,
    Client,
    Fault,
    Latency,
    LimitError,
    Reconnected,
    Speech,
    ToolEvent,
    Transcript,
    TurnEnded,
    UnavailableError,
)
from antiphon.audio.pcm import encode
from antiphon.bench.caller import call
from antiphon.bench.figures import metric_of
from antiphon.core.settings import (
    ALL_STAGES,
    SPEECH_STAGES,
    STAGES,
    GatewaySettings,
)
from antiphon.sdk.tools import tool
from antiphon.testing import ScriptedCaller
from antiphon.testing.llm import ScriptedLlm

pytestmark = pytest.mark.slow

LONG = "This answer goes on for a while, so that there is time to break something. " * 4
PATIENCE = 25  # seconds; anything longer is a hang
DELAY = 1.2  # seconds
ONLY_KILLED = "acoustic", "vocoder", "pronunciation"  # frozen, they are given up just as lm is


@tool(read_only=True, expiry_s=60, shared=True, examples=["what time do you close"])
def hours():
    return "nine"


async def next_event(caller, start, *kinds):
    async with asyncio.timeout(PATIENCE):
        return await anext(e async for _, e in caller.follow(start) if isinstance(e, kinds))


async def works(caller, llm, by_voice):
    llm.reply, start = "Nine.", len(caller.events)
    if by_voice:
        await caller.speak(spoken("What time do you close?"))
    else:
        await caller.conversation.send_text("What time do you close?")
    ended = await next_event(caller, start, TurnEnded)
    later = [event for _, event in caller.events[start:]]
    assert (ended.reply, ended.error) == ("Nine.", "")
    assert any(isinstance(event, Audio) for event in later)
    return next(e for e in later if isinstance(e, ToolEvent) and e.state == "used")


@contextlib.asynccontextmanager
async def broken(mesh, name, freeze):
    """The service is back once this is left."""
    if name == "redis":
        with kill_redis(mesh.children["lm"].settings.redis, freeze):
            yield
        return
    child = mesh.children[name]
    address = child.address
    child.process.send_signal(signal.SIGSTOP if freeze else signal.SIGKILL)
    try:
        yield
    finally:
        child.process.send_signal(signal.SIGCONT)
        await eventually(lambda: mesh.restart_the_dead() or serving(address), 90)
        await asyncio.sleep(1)  # the gateway's reconnection backoff


@pytest.mark.parametrize("name", [*ALL_STAGES, "redis"])
async def test_chaos_costs_at_most_the_turn_in_progress(mesh, llm, name):
    async with (
        Client(mesh.address) as client,
        call(client, tools=[hours], barge_in=False) as caller,
    ):
        for freeze in (False,) if name in ONLY_KILLED else (False, True):
            llm.reply, llm.first_word_seconds, start = "Well. " + LONG, 0.3, len(caller.events)
            if name == "asr":
                speaking = asyncio.create_task(
                    caller.speak(spoken("Tell me about the weather in Oslo."))
                )
                await next_event(caller, start, Transcript)
            else:
                await caller.conversation.send_text("What time do you close?")
                if name not in ("predictor", "redis"):
                    await next_event(caller, start, Audio)
            async with broken(mesh, name, freeze):
                outcome = await next_event(caller, start, Fault if name == "asr" else TurnEnded)
                if name == "asr":
                    await speaking
                    await asyncio.sleep(2.5 * freeze)  # until nothing said is left to take over
            if name in ("redis", "pronunciation", "predictor"):
                assert outcome.error == ""
            else:
                assert (outcome.code, f"the {name} service" in outcome.error) == (
                    "UNAVAILABLE",
                    True,
                )
            if name in (*SPEECH_STAGES, "llm"):
                assert outcome.reply.endswith(GatewaySettings().apology)
            if name == "asr" and not freeze:
                assert (
                    await next_event(caller, start, TurnEnded)
                ).reply == GatewaySettings().not_heard
            llm.first_word_seconds = 0.02
            await works(caller, llm, by_voice=name == "asr")
        if name == "redis":  # the cache comes back by itself
            await asyncio.sleep(2)
            await works(caller, llm, by_voice=False)
            assert (await works(caller, llm, by_voice=False)).cached
        assert await client.pronunciations.list() == []


async def test_a_call_outlives_a_frozen_gateway_and_resumes_after_a_killed_one(mesh, llm):
    async with Client(mesh.address) as client:
        async with call(client, tools=[hours], barge_in=False) as caller:
            llm.reply = LONG
            await caller.conversation.send_text("Hello.")
            await next_event(caller, 0, Audio)
            async with broken(mesh, "gateway", freeze=True):
                await asyncio.sleep(2)
            await next_event(caller, 0, TurnEnded)
            await works(caller, llm, by_voice=False)
        async with (
            client.converse(reconnect_s=0) as unwilling,
            call(client, tools=[hours], reconnect_s=60) as caller,
        ):
            await caller.conversation.update(system_prompt="Be a pirate.")
            await works(caller, llm, by_voice=False)
            async with broken(mesh, "gateway", freeze=False):
                with pytest.raises(UnavailableError):
                    await anext(aiter(unwilling))
            await next_event(caller, 0, Reconnected)
            await works(caller, llm, by_voice=True)
        prompt, question, answer, _ = (m["content"] for m in llm.requests[-1]["messages"])
        assert (prompt, question.endswith("do you close?"), answer) == (
            "Be a pirate.",
            True,
            "Nine.",
        )


async def test_replicas_share_the_work_and_one_takes_over_an_utterance(mesh, llm):
    async with replica(mesh, "lm") as lm, replica(mesh, "asr") as asr:
        both = {c.name: f"{mesh.children[c.name].address},{c.address}" for c in (lm, asr)}
        async with (
            replica(mesh, "gateway", addresses=both) as gateway,
            Client(gateway.address) as client,
        ):
            for _ in range(4):
                assert [event async for event in client.speak("Hello.")]
            assert 0 < metric_of(lm, "antiphon_streams_total") < 4
            for _ in range(4):
                async with call(client, tools=[hours]) as caller:
                    await asyncio.sleep(0.3)
                    if not metric_of(asr, "antiphon_open_streams"):
                        continue
                    turn = asyncio.create_task(works(caller, llm, by_voice=True))
                    await asyncio.sleep(0.8)
                    for child in (asr, lm):
                        child.process.kill()
                    await turn  # it ran the tool, so the words before the kill were heard
                    assert (await next_event(caller, 0, Fault)).code == "UNAVAILABLE"
                    return
    pytest.fail("no conversation reached the second replica")


async def test_sigterm_refuses_new_calls_and_lets_open_ones_finish(mesh, llm):
    async with replica(mesh, "gateway", drain_s=5) as gateway, Client(gateway.address) as client:
        async with (
            client.converse(reconnect_s=0) as lingering,
            call(client, tools=[hours]) as caller,
        ):
            gateway.process.terminate()
            await eventually(lambda: not serving(gateway.address))
            with pytest.raises(UnavailableError, match="shutting down"):
                await anext(client.speak("Hello."))
            await works(caller, llm, by_voice=False)
            await caller.conversation.end()
            with pytest.raises(UnavailableError, match="has shut down"):
                await anext(aiter(lingering))
        await eventually(lambda: gateway.process.poll() == 0)


async def test_a_client_that_stops_reading_or_sending_loses_its_seat(mesh):
    limits = {"max_conversations": 1, "max_requests": 1, "idle_s": 3, "slow_reader_s": 1}
    async with (
        replica(mesh, "gateway", gateway=limits) as gateway,
        Client(gateway.address) as client,
    ):
        async with client.converse() as conversation:
            with pytest.raises(LimitError, match="nothing was sent"):
                await anext(aiter(conversation))
        unread = client.speak(LONG * 60, output_format=AudioFormat(192_000))
        await anext(unread)
        await eventually(lambda: not metric_of(gateway, "antiphon_seats_taken"), 60)
        with pytest.raises((LimitError, UnavailableError)):
            _ = [event async for event in unread]
        assert [event async for event in client.speak("Hello.")]


async def test_a_fallback_answers_for_a_killed_llm_and_an_apology_for_a_stalled_one(
    mesh, llm_url, llm, whisper
):
    async with contextlib.AsyncExitStack() as stack, contextlib.AsyncExitStack() as first:
        url = await first.enter_async_context(ScriptedLlm("First.", 0).serving())
        servers = {"url": url, "fallbacks": [{"url": llm_url}], "timeout_s": 1}
        stage = await stack.enter_async_context(replica(mesh, "llm", llm=servers))
        gateway = replica(mesh, "gateway", addresses={"llm": stage.address})
        client = Client((await stack.enter_async_context(gateway)).address)
        await stack.enter_async_context(client)
        conversation = await stack.enter_async_context(client.converse(barge_in=False, seed=0))
        caller = await stack.enter_async_context(ScriptedCaller(client, conversation))
        assert (await caller.send_text("Hello.")).text == "First."
        await first.aclose()
        assert (await caller.send_text("Hello.")).text == llm.reply
        llm.first_word_seconds = 600
        failed = await caller.send_text("Hello.")
        assert re.search("nothing to say for 1 s.*cannot reach", failed.error)
        assert heard_in(Speech(bytearray(failed.audio)), whisper) == words(
            GatewaySettings().apology
        )
        llm.first_word_seconds = 0
        assert (await caller.send_text("Hello.")).text == llm.reply


async def test_transcripts_reach_a_trace_when_the_operator_asks(mesh, llm, collector):
    asked = {"record_transcripts": True, "otlp_endpoint": collector.url}
    async with replica(mesh, "gateway", **asked) as gateway, Client(gateway.address) as client:
        async with call(client, tools=[hours]) as caller:
            await works(caller, llm, by_voice=False)
        gateway.process.terminate()  # which flushes its spans
        await eventually(
            lambda: any(b"do you close" in s.SerializeToString() for _, s in collector.spans)
        )


class SlowLink:
    """A TCP relay on loopback that can hold back what the server sends."""

    delay = 0.0

    async def open(self, address):
        self._address = address.split(":")
        self.server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        return f"127.0.0.1:{self.server.sockets[0].getsockname()[1]}"

    async def _relay(self, client_reader, client):
        async def pump(reader, writer, slow):
            loop, due = asyncio.get_running_loop(), 0
            with contextlib.closing(writer), contextlib.suppress(ConnectionError):
                while data := await reader.read(1 << 16):
                    due = max(due + 1e-6, loop.time() + self.delay * slow)
                    loop.call_at(due, lambda data=data: writer.is_closing() or writer.write(data))

        reader, server = await asyncio.open_connection(*self._address)
        await asyncio.gather(pump(client_reader, server, False), pump(reader, client, True))


async def test_a_delay_in_one_service_appears_in_its_hop_alone(mesh, llm):
    async def slow_hops(client):
        async with call(client, tools=[hours], push_to_talk=True) as caller:
            await caller.conversation.send_audio(encode(spoken("Hello there.")))
            await caller.conversation.commit()
            hops = (await next_event(caller, 0, Latency)).hops
        return {hop for hop, ms in hops.items() if ms > 1000 * DELAY * 0.9}

    llm.reply, links = LONG, {name: SlowLink() for name in STAGES}
    addresses = {name: await link.open(mesh.children[name].address) for name, link in links.items()}
    async with (
        replica(mesh, "gateway", addresses=addresses) as gateway,
        Client(gateway.address) as client,
    ):
        await slow_hops(client)
        for name, link in links.items():
            link.delay = DELAY
            slowed = await slow_hops(client)
            for _ in range(3):  # a busy machine slows a hop now and then, and the delay every time
                if len(slowed) > 1:
                    slowed &= await slow_hops(client)
            link.delay = 0
            assert slowed == {"tool" if name == "predictor" else name}
            await asyncio.sleep(DELAY)
    for link in links.values():
        link.server.close()
