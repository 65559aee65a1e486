"""Saved calls in Redis. Each has one owner, so a stream that was taken over cannot overwrite it."""

import asyncio
import contextlib
import hashlib
from collections.abc import Sequence
from typing import Any, Protocol

from antiphon.core.errors import UnavailableError
from antiphon.runtime.redis_scripts import RedisScripts

_WRITE_SECONDS, _READ_SECONDS = 0.25, 2.0  # a turn's end may be waiting for a write
_REWRITE_SECONDS, _POLL_SECONDS = 5, 0.05

_READ = "return redis.call('HGET', KEYS[1], 'call')"
_TAKE = """
local call = redis.call('HGET', KEYS[1], 'call')
if call then redis.call('HSET', KEYS[1], 'owner', ARGV[1]) end
return call
"""
# Outcomes are kept whoever owns the call, since an action goes on after its stream.
_SAVE = """
local owner = redis.call('HGET', KEYS[1], 'owner')
local ours = not owner or owner == ARGV[1]
if ours then redis.call('HSET', KEYS[1], 'owner', ARGV[1], 'call', ARGV[3]) end
for index = 4, #ARGV do redis.call('RPUSH', KEYS[2], ARGV[index]) end
redis.call('LTRIM', KEYS[2], -64, -1)
redis.call('PEXPIRE', KEYS[1], ARGV[2])
redis.call('PEXPIRE', KEYS[2], ARGV[2])
return ours and 1 or 0
"""
_OUTCOMES = "return redis.call('LRANGE', KEYS[2], 0, -1)"
_DELETE = "redis.call('DEL', KEYS[1], KEYS[2])"
_CACHED_RESULTS = "antiphon:v2:{}:tool:*"  # of a tenant, as the predictor's cache names them


def call_key(tenant: str, token: str) -> str:
    """A hash, so that whoever can list the keys cannot resume a call."""
    digest = hashlib.sha256(token.encode()).hexdigest()
    return f"antiphon:v1:{tenant}:call:{{{digest}}}"


class CallStore(Protocol):
    """Holds values that it cannot read. A method that gets no answer raises UnavailableError."""

    async def read(self, key: str) -> bytes | None: ...

    async def take(self, key: str, owner: str) -> bytes | None:
        """Reads the call, and makes it `owner`'s."""

    async def save(self, key: str, owner: str, call: bytes, outcomes: Sequence[bytes]) -> bool:
        """False if the call is another's now."""

    async def outcomes(self, key: str) -> list[bytes]:
        """Of its last actions."""

    async def delete(self, key: str) -> None: ...

    async def purge(self, tenant: str) -> None:
        """Removes what else may be left of its deleted calls."""


class RedisCalls:
    def __init__(self, url: str, expiry_s: float) -> None:
        self._redis = RedisScripts(url, "calls cannot be resumed")
        self._expiry_ms = max(1, round(expiry_s * 1000))

    async def close(self) -> None:
        await self._redis.close()

    async def _script(self, script: str, seconds: float, key: str, *arguments: Any) -> Any:
        return await self._redis.run(script, [key, f"{key}:outcomes"], arguments, seconds)

    async def read(self, key: str) -> bytes | None:
        return await self._script(_READ, _READ_SECONDS, key)

    async def take(self, key: str, owner: str) -> bytes | None:
        return await self._script(_TAKE, _READ_SECONDS, key, owner)

    async def save(self, key: str, owner: str, call: bytes, outcomes: Sequence[bytes]) -> bool:
        arguments = owner, self._expiry_ms, call, *outcomes
        return bool(await self._script(_SAVE, _WRITE_SECONDS, key, *arguments))

    async def outcomes(self, key: str) -> list[bytes]:
        return await self._script(_OUTCOMES, _WRITE_SECONDS, key)

    async def delete(self, key: str) -> None:
        await self._script(_DELETE, _READ_SECONDS, key)

    async def purge(self, tenant: str) -> None:
        """A cached result's key does not show whose it is, so all of the tenant's go."""
        cursor = None
        while cursor != 0:
            scan = "SCAN", cursor or 0, "MATCH", _CACHED_RESULTS.format(tenant), "COUNT", 1000
            cursor, keys = await self._redis.command(_READ_SECONDS, *scan)
            if keys:
                await self._redis.command(_READ_SECONDS, "DEL", *keys)
        with contextlib.suppress(UnavailableError, TimeoutError):  # a hosted Redis may refuse
            async with asyncio.timeout(_REWRITE_SECONDS):
                if await self._has_a_settled_file():  # which holds all that was ever written
                    await self._redis.command(_READ_SECONDS, "BGREWRITEAOF")
                    await self._has_a_settled_file()

    async def _has_a_settled_file(self) -> bool:
        """Waits out a rewrite of the append-only file. False if Redis keeps none."""
        while True:
            state = await self._redis.command(_READ_SECONDS, "INFO", "persistence")
            if not (state.get("aof_rewrite_in_progress") or state.get("aof_rewrite_scheduled")):
                return bool(state.get("aof_enabled"))
            await asyncio.sleep(_POLL_SECONDS)
