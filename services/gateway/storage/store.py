"""Saved calls in Redis. Each has one owner, so a stream that was taken over cannot overwrite it."""

import hashlib
from collections.abc import Sequence
from typing import Any, Protocol

from antiphon.runtime.redis_scripts import RedisScripts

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
