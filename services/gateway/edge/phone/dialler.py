"""Lines that may outlast the stream that asked for them, since two can be joined."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import Any

from antiphon.core.errors import AntiphonError, InvalidInputError, UnavailableError
from antiphon.runtime.streams import Streams

from .bridge import Bridge
from .line import PhoneLine

# (destination, caller id) -> the line once the other end has picked up. Leaving it hangs up.
Dial = Callable[[str, str], AbstractAsyncContextManager[PhoneLine]]

log = logging.getLogger(__name__)


class Dialler:
    def __init__(self, streams: Streams) -> None:
        self.dial: Dial | None = None  # set while SIP is served
        self._streams = streams
        self._tasks: set[asyncio.Task[None]] = set()

    @contextlib.asynccontextmanager
    async def line_to(
        self, destination: str, caller_id: str = "", given_up: asyncio.Event | None = None
    ) -> AsyncIterator[PhoneLine]:
        """Once they have picked up. Leaving the block hangs up, unless it has been joined."""
        if not (dial := self.dial):
            raise InvalidInputError("outgoing calls go by SIP: set phone.sip_port")
        picked_up: asyncio.Future[PhoneLine] = asyncio.Future()

        async def keep_up() -> None:
            async with dial(destination, caller_id) as line:
                picked_up.set_result(line)
                await line.ended.wait()

        task = self.start(keep_up())
        giving_up = asyncio.create_task((given_up or asyncio.Event()).wait())
        try:
            outcomes: list[asyncio.Future[Any]] = [picked_up, task, giving_up]
            await asyncio.wait(outcomes, return_when=asyncio.FIRST_COMPLETED)
            if not picked_up.done():
                failure = task.exception() if task.done() else None
                raise failure or UnavailableError("the call was given up while it rang")
            yield picked_up.result()
        finally:
            giving_up.cancel()
            if not (picked_up.done() and picked_up.result().is_joined):
                task.cancel()
                await asyncio.wait([task])

    def join(self, caller: PhoneLine, desk: PhoneLine) -> None:
        """Until either hangs up. A server that is stopping waits for them, as for any call."""
        bridge = Bridge(caller, desk)

        async def carry() -> None:
            with contextlib.suppress(TimeoutError):
                async with self._streams.kept_open():
                    await bridge.run()

        self.start(carry())

    def start(self, call: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(call)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, AntiphonError):
            log.info("an outgoing call: %s", error)
        elif error:
            log.error("an outgoing call failed", exc_info=error)
