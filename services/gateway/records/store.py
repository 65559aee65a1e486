"""Saved calls in Redis. Each has one owner, so a stream that was taken over cannot overwrite it."""

import asyncio
import hashlib
import logging
from collections.abc import Sequence
from typing import Any, Protocol

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis

from antiphon.core.errors import InvalidInputError, UnavailableError
from antiphon.v1.saved_call_pb2 import SavedCall
from antiphon.v1.tools_pb2 import ToolUse

_WRITE_SECONDS, _READ_SECONDS = 0.25, 2.0  # a turn's end may be waiting for a write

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

log = logging.getLogger(__name__)


def call_key(tenant: str, token: str) -> str:
    """A hash, so that whoever can list the keys cannot resume a call."""
    digest = hashlib.sha256(token.encode()).hexdigest()
    return f"antiphon:v1:{tenant}:call:{{{digest}}}"


class CallStore(Protocol):
    """Each method raises UnavailableError if it gets no answer."""

    async def read(self, key: str) -> SavedCall | None: ...

    async def take(self, key: str, owner: str) -> SavedCall | None:
        """Reads the call, and makes it `owner`'s."""

    async def save(
        self, key: str, owner: str, call: SavedCall, outcomes: Sequence[ToolUse]
    ) -> bool:
        """False if the call is another's now."""

    async def outcomes(self, key: str) -> list[ToolUse]:
        """Of its last actions."""


class RedisCalls:
    def __init__(self, url: str, expiry_s: float) -> None:
        try:
            self._redis = Redis.from_pool(BlockingConnectionPool.from_url(url))
        except ValueError as error:
            raise InvalidInputError(f"redis: {error}") from None
        self._expiry_ms = max(1, round(expiry_s * 1000))
        self._warned = False

    async def close(self) -> None:
        await self._redis.aclose()

    async def _script(self, script: str, seconds: float, key: str, *arguments: Any) -> Any:
        try:
            async with asyncio.timeout(seconds):
                answer = await self._redis.eval(script, 2, key, f"{key}:outcomes", *arguments)
        except (RedisError, OSError) as error:
            if not self._warned:
                log.warning(
                    "calls cannot be resumed until Redis answers (%s)", type(error).__name__
                )
            self._warned = True
            raise UnavailableError("Redis, which keeps the calls, does not answer") from None
        self._warned = False
        return answer

    async def read(self, key: str) -> SavedCall | None:
        found = await self._script(_READ, _READ_SECONDS, key)
        return SavedCall.FromString(found) if found else None

    async def take(self, key: str, owner: str) -> SavedCall | None:
        found = await self._script(_TAKE, _READ_SECONDS, key, owner)
        return SavedCall.FromString(found) if found else None

    async def save(
        self, key: str, owner: str, call: SavedCall, outcomes: Sequence[ToolUse]
    ) -> bool:
        values = [message.SerializeToString() for message in (call, *outcomes)]
        return bool(await self._script(_SAVE, _WRITE_SECONDS, key, owner, self._expiry_ms, *values))

    async def outcomes(self, key: str) -> list[ToolUse]:
        found = await self._script(_OUTCOMES, _WRITE_SECONDS, key)
        return [ToolUse.FromString(outcome) for outcome in found]
