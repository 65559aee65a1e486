"""A small HTTP server on loopback, for stand-ins."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler

from ..mesh.supervisor import LOOPBACK
from ..net.ports import claim_port


@asynccontextmanager
async def serving(path: str, handler: Handler) -> AsyncIterator[str]:
    """Answers POSTs to `path`. Yields the server's URL."""
    application = web.Application()
    application.router.add_post(path, handler)
    runner = web.AppRunner(application, access_log=None, handler_cancellation=True)
    await runner.setup()
    listener = claim_port(LOOPBACK, 0)
    try:
        await web.SockSite(runner, listener).start()
        yield f"http://{LOOPBACK}:{listener.getsockname()[1]}"
    finally:
        await runner.cleanup()
