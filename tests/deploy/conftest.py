import asyncio
import os
import threading
from contextlib import AsyncExitStack

import pytest
from model_volume import ModelVolume

from antiphon.core.settings import SERVICES, load_settings
from antiphon.runtime.exposure import check_exposure
from antiphon.testing.llm import ScriptedLlm


@pytest.fixture(scope="module")
def remote_llm():
    """The server and its URL. It has its own thread, since these tests block while they wait."""
    server, loop, stack = (
        ScriptedLlm("It is mild and dry."),
        asyncio.new_event_loop(),
        AsyncExitStack(),
    )
    threading.Thread(target=loop.run_forever, daemon=True).start()
    started = asyncio.run_coroutine_threadsafe(stack.enter_async_context(server.serving()), loop)
    yield server, started.result()
    asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
    loop.call_soon_threadsafe(loop.stop)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return ModelVolume(tmp_path_factory.mktemp("models"))


@pytest.fixture
def check_settings(monkeypatch):
    """What running on loopback would hide. Returns the settings as they were declared."""

    def check(name, container):
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", container.environment)
            settings = load_settings()
        assert settings.host == "0.0.0.0"
        check_exposure(name, settings)
        if name == "gateway":
            assert not settings.insecure
            assert set(settings.addresses) == set(SERVICES) - {"gateway"}
        return settings

    return check
