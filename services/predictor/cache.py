"""Tool results in Redis, with one call in flight for a key across all replicas.

Redis never holds up a call: if it is slow or gone, the tool just runs.
"""

import asyncio
import contextlib
import hashlib
import json
import logging
import secrets
import time
from collections.abc import Awaitable, Callable
from typing import Any

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis

from antiphon.core.errors import InvalidInputError

_FORMAT = "v1"
_PATIENCE_SECONDS, _REST_SECONDS = 0.25, 2.0  # for one command; then without Redis
_LEASE_MS = 1500  # a dead replica's claim lasts no longer
_POLL_SECONDS = 0.02

# Returns the result if there is one, else 1 if the claim is now ours, else 0.
_CLAIM = """
local result = ARGV[3] == '0' and redis.call('GET', KEYS[1])
if result then return result end
return redis.call('SET', KEYS[2], ARGV[1], 'NX', 'PX', ARGV[2]) and 1 or 0
"""
_RENEW = """
if redis.call('GET', KEYS[2]) == ARGV[1] then redis.call('PEXPIRE', KEYS[2], ARGV[2]) end
"""
_RELEASE = """
if redis.call('GET', KEYS[2]) == ARGV[1] then redis.call('DEL', KEYS[2]) end
if ARGV[2] then redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end
"""
_GET = "return redis.call('GET', KEYS[1])"
_SET = "redis.call('SET', KEYS[1], ARGV[1])"

log = logging.getLogger(__name__)


def cache_key(tenant: str, *identity: Any) -> str:
    """A hash, so that no key shows what was asked. The braces keep a claim on its result's node."""
    digest = hashlib.sha256(json.dumps([tenant, *identity]).encode()).hexdigest()
    return f"antiphon:{_FORMAT}:{tenant}:tool:{{{digest}}}"


class ResultCache:
    def __init__(self, url: str | None) -> None:
        self._redis: Redis | None = None
        self._rest_until, self._warned = 0.0, False
        self._releases: set[asyncio.Task[Any]] = set()
        if url:
            try:
                self._redis = Redis.from_pool(BlockingConnectionPool.from_url(url))
            except ValueError as error:
                raise InvalidInputError(f"redis: {error}") from None

    async def close(self) -> None:
        await asyncio.gather(*self._releases)
        if self._redis:
            await self._redis.aclose()

    async def _script(self, script: str, key: str, *arguments: str | int) -> Any:
        """None if Redis does not answer."""
        if self._redis is None or time.monotonic() < self._rest_until:
            return None
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                answer = await self._redis.eval(script, 2, key, f"{key}:claim", *arguments)
        except (RedisError, OSError) as error:
            self._rest_until = time.monotonic() + _REST_SECONDS
            if not self._warned:
                log.warning("the cache is off until Redis answers (%s)", type(error).__name__)
            self._warned = True
            return None
        self._warned = False
        return answer

    async def epoch(self, tenant: str) -> str:
        """Changes with each of the tenant's actions. As part of a key, it outdates the result."""
        found = await self._script(_GET, cache_key(tenant, "epoch"))
        return found.decode() if found else ""

    async def outdate(self, tenant: str) -> None:
        await self._script(_SET, cache_key(tenant, "epoch"), secrets.token_hex(8))

    async def _keep_claim(self, key: str, token: str) -> None:
        while True:
            await asyncio.sleep(_LEASE_MS / 3000)
            await self._script(_RENEW, key, token, _LEASE_MS)

    async def fetch(
        self, key: str, expiry_s: float, run: Callable[[], Awaitable[str]], fresh: bool = False
    ) -> tuple[str, bool]:
        """(the result, it was not ours to run). A failure is raised, and leaves nothing behind."""
        token = secrets.token_hex(8)
        keep: list[str | int] = []
        with contextlib.ExitStack() as stack:
            # The release outlives a cancelled call, and does not delay a finished one.
            stack.callback(lambda: self._release(key, token, keep))
            while True:
                if (found := await self._script(_CLAIM, key, token, _LEASE_MS, int(fresh))) != 0:
                    break
                await asyncio.sleep(_POLL_SECONDS)
            if isinstance(found, bytes):
                stack.pop_all()
                return found.decode(errors="replace"), True
            stack.callback(asyncio.create_task(self._keep_claim(key, token)).cancel)
            text = await run()
            keep += [text, max(1, round(expiry_s * 1000))]
            return text, False

    def _release(self, key: str, token: str, keep: list[str | int]) -> None:
        task = asyncio.create_task(self._script(_RELEASE, key, token, *keep))
        self._releases.add(task)
        task.add_done_callback(self._releases.discard)
