"""A service whose LLM or MCP server is still starting."""

import asyncio
import contextlib
import socket

import pytest
from aiohttp import web
from support import eventually
from test_llm_servers import HELLO, Provider, Session, gemma, refusal

from antiphon import UnavailableError
from antiphon.core.settings import Settings, validated
from antiphon.runtime.serving import NotReadyError
from antiphon.services.llm.servicer import LlmService
from antiphon.services.predictor.servicer import PredictorService


@pytest.fixture
def unheard(monkeypatch):
    """A socket that is bound, and refuses connections until it listens."""
    monkeypatch.setattr("antiphon.runtime.serving._RETRY_SECONDS", 0.01)
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        yield listener


def url_of(listener):
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


def served(kind, **settings):
    service, waits = kind(validated(Settings, settings)), []
    service.announce = lambda event: waits.append(event["waiting"])
    return service, waits


@contextlib.asynccontextmanager
async def listening(listener, *routes):
    application = web.Application()
    application.add_routes(routes)
    runner = web.AppRunner(application)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    yield
    await runner.cleanup()


@pytest.mark.parametrize("named", [{}, {"model": "only"}])
async def test_it_waits_for_the_port_and_the_model_and_then_checks_it(unheard, caplog, named):
    async def models(_):
        if provider.answer is gemma:
            return web.json_response({"data": [{"id": "only"}]})
        return refusal(503, "Loading model")

    provider = Provider(lambda _: refusal(503, "Loading model"))
    service, waits = served(LlmService, llm={"url": url_of(unheard), **named})
    loading = asyncio.create_task(service.load())
    await eventually(lambda: "waiting for it to start" in caplog.text)
    assert "cannot reach the LLM server" in waits[0]
    routes = web.post("/chat/completions", provider.handle), web.get("/models", models)
    async with listening(unheard, *routes):
        await eventually(lambda: "Loading model" in waits[-1])
        provider.answer = gemma
        await loading
        session = Session(service)
        assert await session.ask("Hi.") == "".join(delta["content"] for delta in HELLO)
        session.task.cancel()
    assert (provider.requests[-1]["model"], service._calls_tools) == ("only", False)
    assert caplog.text.count("waiting for it to start") == 1


@pytest.mark.parametrize("status", [401, 404])
async def test_a_mistake_is_not_waited_for(unheard, status):
    provider = Provider(lambda _: refusal(status, "wrong"))
    service, waits = served(LlmService, llm={"url": url_of(unheard), "model": "m"})
    async with listening(unheard, web.post("/chat/completions", provider.handle)):
        with pytest.raises(UnavailableError, match="wrong"):
            await service.load()
    assert waits == []


async def test_an_mcp_server_is_waited_for_but_not_a_missing_program(unheard):
    service, waits = served(PredictorService, tools={"mcp": {"shop": {"url": url_of(unheard)}}})
    loading = asyncio.create_task(service.load())
    await eventually(lambda: len(waits) > 1 or loading.done())
    loading.cancel()
    await service.cleanup.aclose()
    assert "tools.mcp.shop" in waits[1]
    service, _ = served(PredictorService, tools={"mcp": {"shop": {"command": ["no-such-one"]}}})
    with pytest.raises(UnavailableError) as raised:
        await service.load()
    assert raised.type is not NotReadyError
