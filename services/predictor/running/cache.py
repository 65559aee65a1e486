"""Tool results in Redis, with one call in flight for a key across all replicas.

Redis never holds up a call: if it is slow or gone, the tool just runs. A result is sealed with
what was asked for it, and is kept out of Redis's append-only file.
"""

import asyncio
import contextlib
import hashlib
import json
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from antiphon.core.errors import UnavailableError
from antiphon.runtime.cool_down import CoolDown
from antiphon.runtime.redis_scripts import RedisScripts
from antiphon.runtime.sealing import Seal

_FORMAT = "v2"
_PATIENCE_SECONDS = 0.25  # for one command
_COOL_DOWN_SECONDS = 2.0  # without Redis, after it has failed
_LEASE_MS = 1500  # a dead replica's claim lasts no longer
_POLL_SECONDS = 0.02

# Returns the result if there is one, else 1 if the claim is now ours, else 0.
_CLAIM = """
redis.set_repl(redis.REPL_NONE)
local result = ARGV[3] == '0' and redis.call('GET', KEYS[1])
if result then return result end
return redis.call('SET', KEYS[2], ARGV[1], 'NX', 'PX', ARGV[2]) and 1 or 0
"""
_RENEW = """
redis.set_repl(redis.REPL_NONE)
if redis.call('GET', KEYS[2]) == ARGV[1] then redis.call('PEXPIRE', KEYS[2], ARGV[2]) end
"""
_RELEASE = """
redis.set_repl(redis.REPL_NONE)
if redis.call('GET', KEYS[2]) == ARGV[1] then redis.call('DEL', KEYS[2]) end
if ARGV[2] then redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end
"""
_GET = "return redis.call('GET', KEYS[1])"
_SET = "redis.call('SET', KEYS[1], ARGV[1])"


@dataclass(frozen=True)
class CacheKey:
    name: str
    secret: bytes


def cache_key(tenant: str, *identity: Any) -> CacheKey:
    """Its name hides what was asked. The braces keep a claim on its result's node.

    The gateway goes by the start of the name when it deletes a call.
    """
    secret = json.dumps([tenant, *identity]).encode()
    digest = hashlib.sha256(secret).hexdigest()
    return CacheKey(f"antiphon:{_FORMAT}:{tenant}:tool:{{{digest}}}", secret)


class ResultCache:
    def __init__(self, url: str | None) -> None:
        self._redis = RedisScripts(url, "the cache is off") if url else None
        self._cool_down = CoolDown(_COOL_DOWN_SECONDS)
        self._releases: set[asyncio.Task[Any]] = set()

    async def close(self) -> None:
        await asyncio.gather(*self._releases)
        if self._redis:
            await self._redis.close()

    async def _script(self, script: str, key: CacheKey, *arguments: Any) -> Any:
        """None if Redis does not answer."""
        if self._redis is None or self._cool_down.is_active:
            return None
        names = key.name, f"{key.name}:claim"
        try:
            return await self._redis.run(script, names, arguments, _PATIENCE_SECONDS)
        except UnavailableError:
            self._cool_down.start()
            return None

    async def epoch(self, tenant: str) -> str:
        """Changes with each of the tenant's actions. As part of a key, it outdates the result."""
        found = await self._script(_GET, cache_key(tenant, "epoch"))
        return found.decode() if found else ""

    async def outdate(self, tenant: str) -> None:
        await self._script(_SET, cache_key(tenant, "epoch"), secrets.token_hex(8))

    async def _keep_claim(self, key: CacheKey, token: str) -> None:
        while True:
            await asyncio.sleep(_LEASE_MS / 3000)
            await self._script(_RENEW, key, token, _LEASE_MS)

    async def fetch(
        self, key: CacheKey, expiry_s: float, run: Callable[[], Awaitable[str]], fresh: bool = False
    ) -> tuple[str, bool]:
        """(the result, it was not ours to run). A failure is raised, and leaves nothing behind."""
        token = secrets.token_hex(8)
        seal = Seal(key.secret, "tool result")
        keep: list[bytes | int] = []
        with contextlib.ExitStack() as stack:
            # The release outlives a cancelled call, and does not delay a finished one.
            stack.callback(lambda: self._release(key, token, keep))
            while True:
                if (found := await self._script(_CLAIM, key, token, _LEASE_MS, int(fresh))) != 0:
                    break
                await asyncio.sleep(_POLL_SECONDS)
            if isinstance(found, bytes) and (cached := seal.open(found)) is not None:
                stack.pop_all()
                return cached.decode(), True
            stack.callback(asyncio.create_task(self._keep_claim(key, token)).cancel)
            text = await run()
            keep += [seal.close(text.encode(errors="replace")), max(1, round(expiry_s * 1000))]
            return text, False

    def _release(self, key: CacheKey, token: str, keep: list[bytes | int]) -> None:
        task = asyncio.create_task(self._script(_RELEASE, key, token, *keep))
        self._releases.add(task)
        task.add_done_callback(self._releases.discard)
