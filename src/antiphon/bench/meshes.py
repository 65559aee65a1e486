"""Private meshes for the benchmarks."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..core.errors import UnavailableError
from ..core.phone_settings import PhoneSettings
from ..core.settings import Settings, changed
from ..mesh.access import private_mesh
from ..mesh.data_dir import hold
from ..mesh.redis_server import redis_url
from ..mesh.supervisor import Mesh
from ..sdk.client import Client
from ..testing.llm import ScriptedLlm


@contextlib.asynccontextmanager
async def started(
    settings: Settings,
    stages: Sequence[str],
    *,
    scripted: ScriptedLlm | None = None,
    page: bool = False,
    phone: PhoneSettings | None = None,
    **over: Any,
) -> AsyncIterator[Mesh]:
    """For an event loop that serves the mesh's LLM, such as `scripted`, or one of its tools."""
    async with contextlib.AsyncExitStack() as stack:
        if scripted:
            over["llm"] = {"url": await stack.enter_async_context(scripted.serving())}
        mesh = private_mesh(changed(settings, **over), stages, page, phone)
        await asyncio.to_thread(mesh.__enter__)  # its start-up check needs this loop's servers
        stack.push(mesh)
        yield mesh


@contextlib.asynccontextmanager
async def client_of(
    settings: Settings, stages: Sequence[str], **over: Any
) -> AsyncIterator[Client]:
    async with started(settings, stages, **over) as mesh, Client(mesh.address) as client:
        yield client


@contextlib.contextmanager
def with_own_redis(settings: Settings, folder: Path) -> Iterator[Settings]:
    """Holds `folder` as the data folder, so that nothing of the user's is changed."""
    settings = changed(settings, data_dir=folder, redis=None)
    with hold(folder) as lock, redis_url(settings, lock) as url:
        if not url:
            raise UnavailableError("this benchmark starts a redis-server of its own, and cannot")
        yield changed(settings, redis=url)
