"""A mesh for a test run, with its own Redis and data folder."""

import asyncio
import contextlib
import tempfile
import threading
from collections.abc import Iterator
from typing import Any

from ..core.phone_settings import PhoneSettings
from ..core.settings import STAGES, Settings, load_settings, validated
from ..mesh.access import private_mesh
from ..mesh.data_dir import hold
from ..mesh.redis_server import redis_url
from .llm import ScriptedLlm


@contextlib.contextmanager
def in_background(llm: ScriptedLlm) -> Iterator[str]:
    """Serves it from a thread, whatever event loops the tests have. Yields its base URL."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    stack = contextlib.AsyncExitStack()
    try:
        yield asyncio.run_coroutine_threadsafe(
            stack.enter_async_context(llm.serving()), loop
        ).result()
    finally:
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextlib.contextmanager
def private_server(scripted: ScriptedLlm | None = None, /, **settings: Any) -> Iterator[str]:
    """Yields the gateway's address. Without `scripted`, the LLM is the one in the `settings`."""
    with contextlib.ExitStack() as stack:
        own: dict[str, Any] = {"data_dir": stack.enter_context(tempfile.TemporaryDirectory())}
        own["gateway"] = {"database": "", "recordings": None} | (settings.get("gateway") or {})
        if scripted:
            own["llm"] = {"url": stack.enter_context(in_background(scripted))}
        chosen = validated(Settings, load_settings(**settings).model_dump(), own)
        lock = stack.enter_context(hold(chosen.data_dir))
        redis = stack.enter_context(redis_url(chosen, lock))
        phone = validated(PhoneSettings, settings.get("phone") or {})  # never the environment's
        with_redis = chosen.model_copy(update={"redis": redis})
        mesh = private_mesh(with_redis, STAGES, bool(phone.twilio), phone, chosen.gateway.agents)
        yield stack.enter_context(mesh).address
