"""Kills, freezes, replicas, draining and slow peers, on a mesh of this file's own."""

import asyncio
import contextlib
import re
import signal

import pytest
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
    Settings,
    load_settings,
    validated,
)
from antiphon.mesh.data_dir import hold
from antiphon.mesh.redis_server import redis_url
from antiphon.mesh.supervisor import Child, Mesh
from antiphon.sdk.tools import tool
from antiphon.testing import ScriptedCaller
from antiphon.testing.llm import ScriptedLlm

LONG = "This answer goes on for a while, so that there is time to break something. " * 4
PATIENCE = 25  # seconds; anything longer is a hang
DELAY = 1.2  # seconds
ONLY_KILLED = "acoustic", "vocoder", "pronunciation"  # frozen, they are given up just as lm is


@pytest.fixture(scope="module")
def fragile(tmp_path_factory, _llm_server):
    folder = tmp_path_factory.mktemp("faults")
    settings = load_settings(
        port=0, data_dir=folder, llm={"url": _llm_server[1]}, voice={"others": []}
    )
    with (
        hold(folder) as lock,
        redis_url(settings, lock) as url,
        Mesh(settings.model_copy(update={"redis": url}), ALL_STAGES) as mesh,
    ):
        yield mesh


@contextlib.asynccontextmanager
async def replica(mesh, name, **over):
    fields = mesh.children[name].settings.model_dump()
    child = Child(
        name,
        validated(
            Settings, fields, {"port": 0, "metrics_port": 0, "gateway": {"page": False}}, over
        ),
    )
    try:
        await eventually(lambda: "ready" in child.facts or child.failure(), 90)
        assert not child.failure()
        child.keep_ports()
        yield child
    finally:
        child.process.kill()
        child.process.wait()
        child.ask_to_stop()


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
async def test_chaos_costs_at_most_the_turn_in_progress(fragile, llm, name):
    async with (
        Client(fragile.address) as client,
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
            async with broken(fragile, name, freeze):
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


async def test_a_call_outlives_a_frozen_gateway_and_resumes_after_a_killed_one(fragile, llm):
    async with Client(fragile.address) as client:
        async with call(client, tools=[hours], barge_in=False) as caller:
            llm.reply = LONG
            await caller.conversation.send_text("Hello.")
            await next_event(caller, 0, Audio)
            async with broken(fragile, "gateway", freeze=True):
                await asyncio.sleep(2)
            await next_event(caller, 0, TurnEnded)
            await works(caller, llm, by_voice=False)
        async with (
            client.converse(reconnect_s=0) as unwilling,
            call(client, tools=[hours], reconnect_s=60) as caller,
        ):
            await caller.conversation.update(system_prompt="Be a pirate.")
            await works(caller, llm, by_voice=False)
            async with broken(fragile, "gateway", freeze=False):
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


async def test_replicas_share_the_work_and_one_takes_over_an_utterance(fragile, llm):
    async with replica(fragile, "lm") as lm, replica(fragile, "asr") as asr:
        both = {c.name: f"{fragile.children[c.name].address},{c.address}" for c in (lm, asr)}
        async with (
            replica(fragile, "gateway", addresses=both) as gateway,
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


async def test_sigterm_refuses_new_calls_and_lets_open_ones_finish(fragile, llm):
    async with replica(fragile, "gateway", drain_s=5) as gateway, Client(gateway.address) as client:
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


async def test_a_client_that_stops_reading_or_sending_loses_its_seat(fragile):
    limits = {"max_conversations": 1, "max_requests": 1, "idle_s": 3, "slow_reader_s": 1}
    async with (
        replica(fragile, "gateway", gateway=limits) as gateway,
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
    fragile, llm_url, llm, whisper
):
    async with contextlib.AsyncExitStack() as stack, contextlib.AsyncExitStack() as first:
        url = await first.enter_async_context(ScriptedLlm("First.", 0).serving())
        servers = {"url": url, "fallbacks": [{"url": llm_url}], "timeout_s": 1}
        stage = await stack.enter_async_context(replica(fragile, "llm", llm=servers))
        gateway = replica(fragile, "gateway", addresses={"llm": stage.address})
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


async def test_transcripts_reach_a_trace_when_the_operator_asks(fragile, llm, collector):
    asked = {"record_transcripts": True, "otlp_endpoint": collector.url}
    async with replica(fragile, "gateway", **asked) as gateway, Client(gateway.address) as client:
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


async def test_a_delay_in_one_service_appears_in_its_hop_alone(fragile, llm):
    async def slow_hops(client):
        async with call(client, tools=[hours], push_to_talk=True) as caller:
            await caller.conversation.send_audio(encode(spoken("Hello there.")))
            await caller.conversation.commit()
            hops = (await next_event(caller, 0, Latency)).hops
        return {hop for hop, ms in hops.items() if ms > 1000 * DELAY * 0.9}

    llm.reply, links = LONG, {name: SlowLink() for name in STAGES}
    addresses = {
        name: await link.open(fragile.children[name].address) for name, link in links.items()
    }
    async with (
        replica(fragile, "gateway", addresses=addresses) as gateway,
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
