"""The tasks of one call. They end with it, even one that misses its first cancellation."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")

_INSIST_SECONDS = 0.2


class _Tasks(asyncio.TaskGroup):
    def __init__(self) -> None:
        super().__init__()
        self._running: set[asyncio.Task[Any]] = set()

    def create_task(  # type: ignore[override]
        self, coro: Coroutine[Any, Any, Result], **options: Any
    ) -> asyncio.Task[Result]:
        try:
            task = super().create_task(coro, **options)
        except RuntimeError:  # the call is ending, and whoever asks has yet to be cancelled
            task = asyncio.create_task(coro)
            task.cancel()
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    def cancel_until_done(self) -> None:
        for task in self._running:
            task.cancel()
        if self._running:
            asyncio.get_running_loop().call_later(_INSIST_SECONDS, self.cancel_until_done)


@contextlib.asynccontextmanager
async def call_tasks() -> AsyncIterator[asyncio.TaskGroup]:
    """Leaving the block cancels them. The first failure is raised as it is."""
    tasks = _Tasks()
    try:
        async with tasks:
            try:
                yield tasks
            finally:
                asyncio.get_running_loop().call_later(_INSIST_SECONDS, tasks.cancel_until_done)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from failures.exceptions[0].__cause__
