"""Lua scripts on Redis, for callers that cannot wait long and may be cancelled at any time."""

import asyncio
import logging
from collections.abc import Sequence
from typing import Any

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis

from ..core.errors import InvalidInputError, UnavailableError

log = logging.getLogger(__name__)


class RedisScripts:
    def __init__(self, url: str, consequence: str) -> None:
        """`consequence` is logged once for each outage."""
        try:
            pool = BlockingConnectionPool.from_url(url, socket_timeout=None)
        except ValueError as error:
            raise InvalidInputError(f"redis: {error}") from None
        self._redis = Redis.from_pool(pool)
        self._consequence = consequence
        self._warned = False
        self._commands: set[asyncio.Task[Any]] = set()

    async def close(self) -> None:
        await self._redis.aclose()

    async def run(
        self, script: str, keys: Sequence[str], arguments: Sequence[Any], seconds: float
    ) -> Any:
        """Raises UnavailableError unless Redis answers within `seconds`."""
        return await self.command(seconds, "EVAL", script, len(keys), *keys, *arguments)

    async def command(self, seconds: float, *words: Any) -> Any:
        """As `run`, for what a script may not do."""
        # redis-py can swallow a cancellation, so it never runs in the caller's task.
        command = asyncio.create_task(self._execute(words))
        self._commands.add(command)
        command.add_done_callback(self._commands.discard)
        try:
            await asyncio.wait([command], timeout=seconds)
            answer = command.result() if command.done() else TimeoutError()
        finally:
            command.cancel()
        if not isinstance(answer, Exception):
            self._warned = False
            return answer
        if not self._warned:
            log.warning("%s until Redis answers (%s)", self._consequence, type(answer).__name__)
        self._warned = True
        raise UnavailableError(f"Redis does not answer, so {self._consequence}")

    async def _execute(self, words: Sequence[Any]) -> Any:
        """Returns a failure, since nobody may be left to see it raised."""
        try:
            return await self._redis.execute_command(*words)  # type: ignore[no-untyped-call]
        except (RedisError, OSError) as error:
            return error
