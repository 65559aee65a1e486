"""Tools in conversations: with a scripted LLM that calls them, and with the smallest real one."""

import asyncio
import contextlib

import pytest
from aiohttp import web
from gateways import gateway
from support import SMALL_LLM, eventually, heard_in, join, noise, silence, spoken

from antiphon import (
    Audio,
    Caller,
    Client,
    InvalidInputError,
    ToolEvent,
    TurnEnded,
    TurnStarted,
    tool,
)
from antiphon.audio.pcm import encode
from antiphon.bench.caller import call
from antiphon.sdk.recording import Replay
from antiphon.testing.loopback import serving


class App:
    """An application's tools. Each call is noted, and then waits for `release`."""

    def __init__(self):
        self.calls, self.release = [], asyncio.Event()
        self.release.set()

        @tool(read_only=True, examples=["what is the weather in {city}"], timeout_s=20)
        async def weather(city: str, caller: Caller) -> dict:
            await self.note("weather", city)
            return {"city": city, "degrees": 47, "for": caller.id}

        @tool(examples=["add {item} to my list"], timeout_s=20)
        async def add(item: str) -> str:
            await self.note("add", item)
            return f"Added {item}."

        @tool(read_only=True, examples=["read my list"])
        def read() -> list:
            return [value for name, value in self.calls if name == "add"]

        self.tools = [weather, add, read]

    async def note(self, *made):
        self.calls.append(made)
        await self.release.wait()


@pytest.fixture
def app(llm):
    llm.reply = "All right."  # each is heard out in real time
    return App()


def calls_then_answers(llm, *made):
    """The LLM makes these calls for the first request it gets, and only talks after that."""
    pending = [made]
    llm.script = lambda body: ("", pending.pop()) if pending else (llm.reply, ())


def assert_calls_are_paired(messages):
    asked = [c["id"] for message in messages for c in message.get("tool_calls", ())]
    assert asked == [m["tool_call_id"] for m in messages if m["role"] == "tool"]


def states(caller):
    return [(e.tool, e.state) for _, e in caller.events if isinstance(e, ToolEvent)]


async def typed(caller, text):
    start = len(caller.events)
    await caller.conversation.send_text(text)
    async with asyncio.timeout(60):
        async for _, event in caller.follow(start):
            if isinstance(event, TurnEnded) and not event.interrupted:
                break
    return event


async def test_a_read_finishes_during_the_question_and_is_given_as_data(client, llm, app):
    question = join(0.3, "What is the weather in Boston because I want to go for a long walk.")
    (answer,) = await Replay(question).run(client, tools=app.tools, caller=Caller("c7"))
    (used,) = [made for made in answer.tools if made.state == "used"]
    assert (used.arguments, used.early, used.ready) == ({"city": "Boston"}, True, True)
    assert app.calls.count(("weather", "Boston")) == 1
    prompt = llm.requests[-1]["messages"][-1]["content"]
    assert '<data from="weather">\n{"city":"Boston","degrees":47,"for":"c7"}\n</data>' in prompt
    offered = {t["function"]["name"]: t["function"] for t in llm.requests[-1]["tools"]}
    assert list(offered["weather"]["parameters"]["properties"]) == ["city"]


async def test_a_guess_that_no_longer_fits_is_discarded(client, llm, app):
    async with call(client, tools=app.tools, push_to_talk=True) as caller:
        # All at once, so that no guess is spent on half a word.
        await caller.conversation.send_audio(encode(spoken("What is the weather in Boston?")))
        await eventually(lambda: ("weather", "Boston") in app.calls)
        await caller.conversation.send_audio(encode(spoken("No, sorry, I mean Denver.")))
        await eventually(lambda: ("weather", "Denver") in app.calls)
        await caller.conversation.commit()
        await caller.first(TurnEnded)
    last = {e.arguments["city"]: e.state for _, e in caller.events if isinstance(e, ToolEvent)}
    assert (last["Boston"], last["Denver"]) == ("discarded", "used")
    assert '"city":"Boston"' not in str(llm.requests[-1]["messages"])


async def test_the_llms_own_call_joins_the_guess(client, llm, app):
    llm.script = lambda body: (
        (llm.reply, ())
        if body["messages"][-1]["role"] == "tool"
        else ("", [("weather", {"city": "Boston"})])
    )
    app.release.clear()
    async with call(client, tools=app.tools) as caller:
        await caller.speak(spoken("What is the weather in Boston?"))
        await caller.first(TurnStarted)
        app.release.set()
        await caller.first(TurnEnded)
    assert app.calls.count(("weather", "Boston")) == 1
    assert "47" in llm.requests[-1]["messages"][-1]["content"]


async def test_an_action_waits_for_its_turn_to_be_confirmed(client, llm, app):
    llm.script = lambda body: (
        (llm.reply, ())
        if body["messages"][-1]["role"] == "tool"
        else ("", [("add", {"item": "tea"})])
    )
    async with call(client, tools=app.tools, push_to_talk=True) as caller:
        await caller.speak(spoken("Add tea to my list."))
        await eventually(lambda: llm.requests)
        await caller.speak(silence(1))
        assert app.calls == []
        await caller.conversation.commit()
        await caller.first(TurnEnded)
    assert app.calls == [("add", "tea")]
    assert_calls_are_paired(llm.requests[-1]["messages"])


async def test_an_interrupted_action_stays_in_the_history_with_one_result(client, llm, app):
    calls_then_answers(llm, ("add", {"item": "oats"}))
    llm.reply = "Yes."
    app.release.clear()
    async with call(client, tools=app.tools) as caller:
        await caller.conversation.send_text("Add oats to my list.")
        await eventually(lambda: app.calls)
        await typed(caller, "Are you there?")
        assert "not finished" in llm.requests[-1]["messages"][-2]["content"]
        app.release.set()
        await eventually(lambda: ("add", "used") in states(caller))
        for _ in range(2):
            assert not (await typed(caller, "Good.")).error
    messages = llm.requests[-1]["messages"]
    assert [m["content"] for m in messages[1:4]] == ["Add oats to my list.", None, "Added oats."]
    assert app.calls == [("add", "oats")]
    for request in llm.requests:
        assert_calls_are_paired(request["messages"])


async def test_a_result_that_arrives_during_a_noise_is_spoken_after_it(client, llm, app):
    calls_then_answers(llm, ("weather", {"city": "Oslo"}))
    app.release.clear()
    async with call(client, tools=app.tools) as caller:
        await caller.conversation.send_text("Is it cold?")
        await eventually(lambda: app.calls)
        await caller.speak(noise(0.2, 0.2))
        app.release.set()
        await caller.speak(noise(0.2, 0.2))
        _, ended = await caller.first(TurnEnded)
    assert (ended.reply, ended.interrupted) == (llm.reply, False)


async def test_bad_calls_and_failures_go_back_to_the_llm(client, llm, app):
    @tool(read_only=True)
    def broken() -> str:
        raise KeyError("a secret")

    calls_then_answers(llm, ("weather", {"town": 1}), ("nothing", {}), ("broken", {}))
    async with call(client, tools=[*app.tools, broken]) as caller:
        assert (await typed(caller, "Try.")).reply == llm.reply
    results = [message["content"] for message in llm.requests[-1]["messages"][-3:]]
    for result, cause in zip(results, ["invalid arg", "no tool nothing", "KeyError"], strict=True):
        assert cause in result
    assert app.calls == []
    assert "secret" not in results[-1]


async def test_an_llm_that_never_stops_calling_is_stopped(client, llm, app):
    llm.script = lambda body: ("", [("add", {"item": "tea"})])
    async with call(client, tools=app.tools) as caller:
        assert "rounds" in (await typed(caller, "Go.")).error
    assert app.calls == [("add", "tea")] * 4


async def test_a_bad_declaration_is_refused_on_connect(client, app):
    for options, cause in [
        ({"tools": app.tools * 2}, "two tools called weather"),
        ({"tools": [print]}, "not a tool"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            async with client.converse(**options):
                pass


@pytest.fixture(scope="module")
async def small(mesh, tmp_path_factory):
    """The embedded LLM, which calls no tools, with speculation off, documents and a web search."""

    async def search(request):
        query = (await request.post())["q"]
        if "news" in query:
            return web.Response(status=500)
        await asyncio.sleep(60 if "traffic" in query else 0)
        return web.json_response({"results": [{"content": "Chelsea won by seven goals."}]})

    folder = tmp_path_factory.mktemp("documents")
    (folder / "shop.md").write_text("The shop closes at nine in the evening.")
    async with contextlib.AsyncExitStack() as stack:
        url = await stack.enter_async_context(serving("/search", search))
        tools = {"web": {"provider": "searxng", "url": url}, "documents": folder, "timeout_s": 1}
        starting = gateway(
            mesh,
            own=["predictor", "llm"],
            llm={"model": SMALL_LLM, "max_tokens": 24},
            tools=tools,
            speculation={"enabled": False},
        )
        running = await stack.enter_async_context(starting)
        yield await stack.enter_async_context(Client(running.address))


async def test_with_speculation_off_nothing_is_early_and_the_fact_is_spoken(small, whisper):
    (answer,) = await Replay(join(0.2, "When does the shop close?")).run(small, seed=0)
    assert [(c.tool, c.state, c.early) for c in answer.tools] == [
        ("search_documents", "used", False)
    ]
    assert {"nine", "9"} & set(heard_in(answer.speech, whisper))


async def test_a_later_caller_is_answered_from_the_cache(small):
    for cached in (False, True):
        async with call(small, barge_in=False) as caller:
            assert "seven" in (await typed(caller, "Who won the Chelsea match?")).reply
            assert (await caller.first(ToolEvent))[1].tool == "search_web"
        used = [e for _, e in caller.events if isinstance(e, ToolEvent) and e.state == "used"]
        assert [event.cached for event in used] == [cached]


async def test_a_failure_and_a_hang_are_admitted_aloud(small):
    async with call(small, barge_in=False) as caller:
        ended = await typed(caller, "Tell me the news and check the traffic.")
    assert ended.reply == (
        'Sorry, my look-up of "the news" failed. Sorry, my look-up of "the traffic" took too long.'
    )
    words = [word for _, e in caller.events for word in getattr(e, "words", ())]
    assert [ended.reply[w.offset :][: len(w.text)] for w in words] == ended.reply.split()
    assert [word.start for word in words] == sorted(word.start for word in words)


async def test_the_first_answer_does_not_wait_for_the_last_result(small, app):
    app.release.clear()
    async with call(small, tools=app.tools, barge_in=False) as caller:
        await caller.conversation.send_text("Who won the Chelsea match and add tea to my list.")
        await caller.first(Audio)
        assert ("add", "finished") not in states(caller)
        app.release.set()
        await caller.first(TurnEnded)
    assert app.calls == [("add", "tea")]


async def test_oats_and_then_tea_are_each_added_once(small, app):
    app.release.clear()
    async with call(small, tools=app.tools) as caller:
        await caller.conversation.send_text("Add oats to my list.")
        await eventually(lambda: app.calls)
        await caller.conversation.send_text("And tea.")
        await eventually(lambda: len(app.calls) == 2)
        app.release.set()
        await caller.conversation.send_text("Add rice to my list and read my list.")
        await eventually(lambda: ("read", "used") in states(caller), 60)
    assert app.calls == [("add", "oats"), ("add", "tea"), ("add", "rice")]
    results = [e.result for _, e in caller.events if isinstance(e, ToolEvent) and e.tool == "read"]
    assert results[-1] == '["oats","tea","rice"]'


async def test_speaking_during_a_slow_tool_gives_one_call_and_one_reply(small, app):
    app.release.clear()
    async with call(small, tools=app.tools) as caller:
        await caller.conversation.send_text("What is the weather in Oslo?")
        await eventually(lambda: app.calls)
        await caller.conversation.send_text("Please.")
        await caller.first(TurnEnded)
        app.release.set()
        await caller.first(Audio)
    assert app.calls == [("weather", "Oslo")]
    assert len({e.turn_id for _, e in caller.events if isinstance(e, Audio)}) == 1
