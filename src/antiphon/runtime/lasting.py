"""Redis, for what users must not lose. Calls block, so make them from a thread."""

import contextlib
from collections.abc import Iterator
from typing import Any

import redis

from ..core.errors import InvalidInputError, UnavailableError

_FSYNC_MS = 3000


def connect(url: str, timeout_s: float = 4) -> Any:
    try:
        return redis.Redis.from_url(url, socket_timeout=timeout_s, socket_connect_timeout=timeout_s)
    except ValueError as error:
        raise InvalidInputError(f"redis: {error}") from None


@contextlib.contextmanager
def reachable(consequence: str) -> Iterator[None]:
    try:
        yield
    except (redis.ConnectionError, redis.TimeoutError):
        raise UnavailableError(f"Redis does not answer, so {consequence}") from None
    except redis.RedisError as error:
        raise UnavailableError(f"Redis refused: {str(error)[:200]}") from None


def require_no_eviction(connection: Any) -> None:
    """Of what has no expiry. Hosted servers often refuse CONFIG, but seldom INFO."""
    with contextlib.suppress(redis.ResponseError):
        memory = connection.info("memory")
        policy = memory.get("maxmemory_policy", "")
        if memory.get("maxmemory") and policy.startswith("allkeys"):
            raise UnavailableError(
                f"Redis would delete this when it is full, as its maxmemory-policy is {policy}: "
                "set that to volatile-lru"
            )


def is_on_disk(connection: Any, channel: str) -> bool:
    """Waits for what `connection` wrote. It may publish an empty message on `channel`."""
    with contextlib.suppress(redis.ResponseError):  # hosted servers may refuse either command
        config = connection.config_get("append*")
        if config.get("appendonly") == "yes" and config.get("appendfsync") == "always":
            return True
    with contextlib.suppress(redis.ResponseError):
        connection.publish(channel, "")  # WAITAOF covers what this connection last sent on
        return bool(connection.waitaof(1, 0, _FSYNC_MS)[0])
    return False
