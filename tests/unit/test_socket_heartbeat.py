"""The socket under /v1/converse and /v1/realtime, with a handler that falls behind."""

import asyncio
import contextlib

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from antiphon.services.gateway.edge import websocket

HEARTBEAT = 0.2  # seconds
MESSAGES = 100
MESSAGE = bytes(32_000)


class Handler:
    """Reads nothing until it is told to catch up."""

    def __init__(self):
        self.catch_up = asyncio.Event()
        self.ended = asyncio.Event()
        self.read = 0

    async def handle(self, request):
        socket = await websocket.Socket.accept(request, 1 << 20, "any")
        try:
            await self.catch_up.wait()
            async for message in socket:
                self.read += message.type is aiohttp.WSMsgType.BINARY
                if self.read == MESSAGES:
                    await socket.send_str("all here")
        finally:
            self.ended.set()
        return socket


@contextlib.asynccontextmanager
async def flooding(handler):
    async def flood():
        for _ in range(MESSAGES):
            await socket.send_bytes(MESSAGE)

    application = web.Application()
    application.router.add_get("/", handler.handle)
    async with (
        asyncio.timeout(20),
        TestServer(application) as server,
        aiohttp.ClientSession() as client,
    ):
        socket = await client.ws_connect(server.make_url("/"))
        sending = asyncio.create_task(flood())
        yield socket
        sending.cancel()


@pytest.fixture(autouse=True)
def quick_heartbeat(monkeypatch):
    monkeypatch.setattr(websocket, "_HEARTBEAT_SECONDS", HEARTBEAT)
    monkeypatch.setattr(websocket, "_LAST_READ_SECONDS", HEARTBEAT)


async def test_a_client_whose_pong_waits_behind_its_messages_loses_none():
    async with flooding(handler := Handler()) as socket:
        asyncio.get_running_loop().call_later(5 * HEARTBEAT, handler.catch_up.set)
        assert (await socket.receive()).data == "all here"


async def test_a_client_that_answers_no_ping_is_dropped_once_its_messages_are_read():
    async with flooding(handler := Handler()):
        await asyncio.sleep(3 * HEARTBEAT)
        handler.catch_up.set()
        await handler.ended.wait()
        assert handler.read == MESSAGES


async def test_a_connection_that_breaks_is_found_while_the_handler_is_behind():
    async with flooding(handler := Handler()) as socket:
        await asyncio.sleep(3 * HEARTBEAT)
        socket._writer.transport.abort()
        await handler.ended.wait()
        assert handler.read == 0
