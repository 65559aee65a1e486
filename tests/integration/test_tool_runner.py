"""The tools themselves and their cache, against a real Redis and local servers."""

import asyncio
import contextlib
import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from aiohttp import web
from redis.asyncio import Redis
from support import eventually

from antiphon import InvalidInputError, UnavailableError
from antiphon.core.settings import McpSettings, ToolSettings, WebSettings
from antiphon.net.ports import claim_port
from antiphon.services.predictor.running.cache import ResultCache
from antiphon.services.predictor.running.documents import Documents
from antiphon.services.predictor.running.mcp_server import McpServer
from antiphon.services.predictor.running.runner import Runner
from antiphon.services.predictor.running.tool import RunnableTool, ToolError
from antiphon.services.predictor.running.web import WebSearch
from antiphon.testing.loopback import serving
from antiphon.tools.results import bounded
from antiphon.tools.specs import Signature
from antiphon.tools.topics import by_rules
from antiphon.v1.predictor_pb2 import RunConfig
from antiphon.v1.tools_pb2 import ToolSpec

SHOP = [sys.executable, str(Path(__file__).with_name("mcp_shop.py"))]


@pytest.fixture
async def store(redis):
    async with Redis.from_url(redis) as client:
        await client.flushall()
        yield client


@pytest.fixture
async def replicas(redis, store):
    caches = [ResultCache(redis) for _ in range(2)]
    yield [Runner(ToolSettings(timeout_s=5), cache) for cache in caches]
    for cache in caches:
        await cache.close()


def run(runner, tool, arguments=None, tenant="", session="s", **config):
    call = {"tool": tool.signature.spec.name, "arguments": json.dumps(arguments or {})}
    context = {"tenant": tenant, "session_id": session}
    return runner.run(tool, RunConfig(call=call, context=context, **config))


class Counting:
    def __init__(self, seconds=0, fails=0, **spec):
        self.runs, self.seconds, self.fails = 0, seconds, fails
        spec = {"name": "t", "read_only": True, "expiry_s": 60, "shared": True} | spec
        self.tool = RunnableTool(Signature(ToolSpec(**spec)), self.run, "test")

    async def run(self, _):
        self.runs += 1
        number = self.runs
        await asyncio.sleep(self.seconds)
        if number <= self.fails:
            raise ToolError("out of order")
        return f"result {number}"


async def test_one_call_is_in_flight_across_replicas_for_longer_than_a_lease(replicas):
    slow = Counting(seconds=2)
    results = await asyncio.gather(*(run(runner, slow.tool) for runner in replicas * 3))
    assert ({result.text for result in results}, slow.runs) == ({"result 1"}, 1)
    assert sum(result.cached for result in results) == 5


async def test_a_waiting_replica_takes_over_from_one_that_is_cancelled(replicas):
    slow = Counting(seconds=0.3)
    first = asyncio.create_task(run(replicas[0], slow.tool))
    await eventually(lambda: slow.runs)
    second = asyncio.create_task(run(replicas[1], slow.tool))
    first.cancel()
    assert (await second).text == "result 2"


async def test_failures_are_not_cached_and_results_expire(replicas):
    flaky = Counting(fails=1, expiry_s=0.5)
    outcomes = [await run(replicas[0], flaky.tool) for _ in range(3)]
    assert [r.error or r.text for r in outcomes] == ["out of order", "result 2", "result 2"]
    await asyncio.sleep(0.6)
    assert (await run(replicas[0], flaky.tool)).text == "result 3"
    assert (await run(replicas[0], flaky.tool, fresh=True)).text == "result 4"


async def test_tenants_and_callers_keep_their_results_apart(replicas):
    public, private = Counting(), Counting(shared=False, name="mine")
    for who in ({"tenant": "a"}, {"tenant": "b"}, {"tenant": "a", "caller": {"id": "x"}}):
        await run(replicas[0], public.tool, **who)
    assert public.runs == 2
    for caller in ("x", "y", "x"):
        await run(replicas[0], private.tool, caller={"id": caller}, session=str(private.runs))
    for session in ("one", "two", "one"):
        await run(replicas[0], private.tool, session=session)
    assert private.runs == 4


async def test_an_action_is_never_early_or_cached_and_arguments_are_checked(replicas):
    action = Counting(read_only=False)
    assert "read-only" in (await run(replicas[0], action.tool, early=True)).error
    assert "invalid arguments" in (await run(replicas[0], action.tool, {"made_up": 1})).error
    assert action.runs == 0
    assert [(await run(replicas[0], action.tool)).text for _ in "12"] == ["result 1", "result 2"]


async def test_an_action_outdates_what_any_session_of_its_tenant_has_read(replicas):
    read, action = Counting(seconds=0.2), Counting(read_only=False, name="act")
    await run(replicas[0], read.tool, tenant="b")
    under_way = asyncio.create_task(run(replicas[0], read.tool, tenant="a"))
    await eventually(lambda: read.runs == 2)
    await run(replicas[1], action.tool, tenant="a", session="another")
    await under_way
    later = [await run(replicas[0], read.tool, tenant=tenant) for tenant in "aab"]
    assert [result.text for result in later] == ["result 3", "result 3", "result 1"]


async def test_a_tool_that_hangs_times_out(replicas):
    result = await run(replicas[0], Counting(seconds=60, timeout_s=0.1).tool)
    assert (result.timed_out, result.error) == (True, "no answer within 0.1 s")


async def test_a_redis_that_never_answers_holds_nothing_up(caplog):
    with claim_port("127.0.0.1", 0) as mute:
        mute.listen()
        cache = ResultCache(f"redis://127.0.0.1:{mute.getsockname()[1]}")
        runner, quick = Runner(ToolSettings(timeout_s=2), cache), Counting()
        assert [(await run(runner, quick.tool)).text for _ in "12"] == ["result 1", "result 2"]
        await cache.close()
    assert caplog.text.count("the cache is off") == 1


def test_results_are_bounded():
    assert bounded("one two three\n\n  four   five six seven", 20) == "one two three"
    assert bounded("word " * 100, 20) == "word word word word…"
    assert len(bounded("x" * 10**6, 50)) == 50


@contextlib.asynccontextmanager
async def search_tool(provider, reply, status=200):
    seen = []

    async def handle(request):
        seen.append(
            (request.headers, await (request.json() if provider == "exa" else request.post()))
        )
        return web.Response(
            status=status, text=reply if isinstance(reply, str) else json.dumps(reply)
        )

    async with serving("/search", handle) as url:
        search = WebSearch(WebSettings(provider=provider, url=url, results=2), 400, by_rules)
        async with search.http:
            yield search.tool(), seen


async def test_searxng_results_expire_by_topic_and_bath_is_not_bathurst(replicas, store):
    reply = {"answers": [{"answer": "12 C"}], "results": [{"title": "Bath", "content": None}] * 3}
    async with search_tool("searxng", reply) as (tool, seen):
        for query in ("weather in Bath", "The weather in Bath?", "weather in Bathurst"):
            assert (await run(replicas[0], tool, {"query": query})).text == "12 C\nBath"
        await run(replicas[0], tool, {"query": "!images :fr stock price"})
        await run(replicas[0], tool, {"query": "weather"}, caller={"context": {"location": "Oslo"}})
    asked = ["weather in Bath", "weather in Bathurst", "images fr stock price", "weather in Oslo"]
    assert [form["q"] for _, form in seen] == asked
    await asyncio.sleep(0.1)
    minutes = sorted([round(await store.ttl(key) / 60) for key in await store.keys()])
    assert minutes == [1, 10, 10, 10]


async def test_exa_gets_its_key_and_asks_for_short_highlights(replicas, monkeypatch):
    with pytest.raises(InvalidInputError, match="EXA_API_KEY"):
        WebSearch(WebSettings(provider="exa"), 400, by_rules)
    monkeypatch.setenv("EXA_API_KEY", "secret")
    async with search_tool("exa", {"results": [{"title": None, "highlights": ["A.", "B."]}]}) as s:
        assert (await run(replicas[0], s[0], {"query": "news"})).text == "A. B."
    ((headers, body),) = s[1]
    assert (headers["x-api-key"], body["query"], body["numResults"]) == ("secret", "news", 2)
    assert "highlights" in body["contents"]


async def test_exa_is_asked_for_fresh_pages_where_the_topic_changes(monkeypatch):
    monkeypatch.setenv("EXA_API_KEY", "secret")
    async with search_tool("exa", {"results": []}) as (tool, seen):
        for query in ("latest news", "weather in Bath", "a recipe for soup"):
            await tool.run({"query": query})
    assert [body["contents"].get("maxAgeHours") for _, body in seen] == [1, 1, None]


async def test_a_searxng_infobox_comes_before_the_pages():
    facts = [{"label": "Born", "value": "1815"}, {"label": "Portrait", "image": {"src": "a.png"}}]
    boxes = [{"infobox": "Empty"}, {"infobox": "Ada", "content": "A writer", "attributes": facts}]
    for pages, text in ([], ""), ([{"title": "Page"}], "\nPage"):
        reply = {"results": pages, "infoboxes": boxes, "unresponsive_engines": [["x", "timeout"]]}
        async with search_tool("searxng", reply) as (tool, _):
            assert await tool.run({"query": "Ada"}) == f"Ada: A writer; Born: 1815{text}"


@pytest.mark.parametrize(
    ("reply", "status", "cause"),
    [
        ("", 403, "add json to search.formats"),
        ("<html>", 200, "something other than search results"),
        ({"results": [], "unresponsive_engines": [["x", "timeout"]]}, 200, "engines"),
    ],
)
async def test_a_search_outage_is_an_error_and_is_not_cached(replicas, reply, status, cause):
    async with search_tool("searxng", reply, status) as (tool, seen):
        for _ in range(2):
            assert cause in (await run(replicas[0], tool, {"query": "news"})).error
    assert len(seen) == 2


async def test_documents_are_found_whatever_their_encoding(replicas, tmp_path):
    (tmp_path / "hours.md").write_text("# Opening hours\r\nWe close at six.\r\n# Dogs\nWelcome.")
    (tmp_path / "café.txt").write_text("The café serves soup.", encoding="utf-8")
    (tmp_path / "returns.txt").write_text("Refunds take nine days.", encoding="utf-16")
    documents = Documents(tmp_path)
    for query, text in {
        "when are you closing": "Opening hours: We close at six.",
        'is there "soup" OR NEAR( at the café*': "café: The café serves soup.",
        "how long does a refund take": "returns: Refunds take nine days.",
        "zebras": "Nothing was found.",
    }.items():
        assert (await run(replicas[0], documents.tool(), {"query": query})).text == text
    assert documents.coverage("are dogs welcome") == 1
    assert documents.coverage("why do dogs bark at cats") < 0.5
    with pytest.raises(InvalidInputError, match="not a folder"):
        Documents(tmp_path / "hours.md")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "text", ["Soup £5", "| Soup | `….` | 72°F |", "<meta charset=koi8-r> soup é"]
)
async def test_a_short_or_odd_document_is_not_misread(tmp_path, text, encoding):
    (tmp_path / "menu.md").write_text(text, encoding=encoding)
    (tmp_path / "empty.md").write_text("", encoding=encoding)
    assert await Documents(tmp_path).tool().run({"query": "soup"}) == f"menu: {text}"


@pytest.mark.parametrize(
    "line",
    [
        "営業時間は九時からです。".encode("shift_jis"),
        "Часы работы".encode("cp1251"),
        "The café".encode() + b"\x92s soup",
    ],
)
def test_a_document_that_is_not_unicode_is_refused_by_name(tmp_path, line):
    (tmp_path / "hours.md").write_bytes(b"# Hours\r\n" + line)
    with pytest.raises(InvalidInputError, match=r"hours\.md, line 2: not UTF-8"):
        Documents(tmp_path)


async def test_an_mcp_tool_gets_the_caller_from_the_application_and_outlives_a_crash(replicas):
    tools = {"order_status": {"context": {"customer": "id"}}, "crash": {}}
    server, runner = McpServer("shop", McpSettings(command=SHOP, tools=tools)), replicas[0]
    try:
        status, crash = await server.tools()
        assert (status.signature.spec.read_only, crash.signature.spec.read_only) == (True, False)
        assert "invalid" in (await run(runner, status, {"customer": "b"}, caller={"id": "a"})).error
        assert "caller's id" in (await run(runner, status)).error
        assert (await run(runner, crash)).error
        runner = Runner(ToolSettings(timeout_s=60), ResultCache(None))
        result = await run(runner, status, {"number": 7}, caller={"id": "a"})
        assert result.text == "Order 7 of a is in Leeds."
    finally:
        await server.close()


async def test_mcp_over_http_and_mistakes_in_its_settings(replicas):
    with claim_port("127.0.0.1", 0) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}/mcp"

    def listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with pytest.raises(UnavailableError, match=r"tools\.mcp\.shop"):
        await McpServer("shop", McpSettings(command=["no-such-program"])).tools()
    with subprocess.Popen([*SHOP, str(port)]) as process:
        good = McpServer("shop", McpSettings(url=url))
        bad = McpServer("shop", McpSettings(url=url, tools={"refund": {}}))
        try:
            await eventually(listening)
            status, _ = await good.tools()
            assert "Leeds" in (await run(replicas[0], status, {"customer": "a"})).text
            with pytest.raises(InvalidInputError, match="no tool refund; it has order_status"):
                await bad.tools()
        finally:
            await asyncio.gather(good.close(), bad.close())
            process.kill()
