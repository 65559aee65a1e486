"""Private meshes for benchmarks whose own event loop serves the LLM or a tool."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from typing import Any

from ..core.settings import Settings, validated
from ..mesh.access import private_mesh
from ..mesh.supervisor import Mesh


@contextlib.asynccontextmanager
async def started(
    settings: Settings, stages: Sequence[str], page: bool = False, **over: Any
) -> AsyncIterator[Mesh]:
    mesh = private_mesh(validated(Settings, settings.model_dump(), over), stages, page)
    await asyncio.to_thread(mesh.__enter__)  # its start-up check needs this loop's servers
    with contextlib.ExitStack() as stack:
        stack.push(mesh)
        yield mesh
