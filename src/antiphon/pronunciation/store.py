"""The entries in Redis. Calls block, so make them from a thread.

Each tenant has hashes, by entry id, of `entries` (without recordings), `recordings` and `stamps`,
and a sorted set of when each was last `used`. A write gives the entry and its tenant a new random
stamp, which is how a replica knows what to fetch, even after Redis is restored from a backup.
"""

import contextlib
import functools
import logging
import secrets
import time
from collections.abc import Callable, Collection, Sequence
from typing import Any

import redis
from google.protobuf.message import DecodeError

from ..core.errors import LimitError
from ..core.exports import is_unix_time
from ..core.settings import PronunciationSettings
from ..runtime.lasting import connect, is_on_disk, reachable, require_no_eviction
from ..v1.pronunciation_pb2 import Perturbation, PronunciationEntry
from .entries import check_entry, entry_id, summary

_PREFIX = "antiphon:v1"
_TENANTS = CHANGES = f"{_PREFIX}:pronunciation-tenants"  # a hash of stamps, and a channel
_PARTS = ("entries", "recordings", "stamps")
_MEMORY_SHARE = 0.9  # of Redis's maxmemory; with no more, saved calls would be evicted
# A full Redis refuses every transaction, but runs a script whose first write frees memory.
_REMOVE = """
for index = 4, #ARGV do
    for part = 1, 3 do redis.call('HDEL', KEYS[part], ARGV[index]) end
    redis.call('ZREM', KEYS[4], ARGV[index])
end
redis.call('HSET', KEYS[5], ARGV[1], ARGV[2])
redis.call('PUBLISH', ARGV[3], ARGV[1])
"""

log = logging.getLogger(__name__)


def _key(tenant: str, part: str) -> str:
    return f"{_PREFIX}:{tenant}:pronunciation:{part}"


def _decoded(fields: dict[bytes, bytes]) -> dict[str, str]:
    return {name.decode(): value.decode() for name, value in fields.items()}


_reachable = functools.partial(reachable, "the memory is off for now")
_before_change = functools.partial(reachable, "no pronunciation was changed")
_during_change = functools.partial(
    reachable, "it is unknown whether the change was made; list the entries once it is back"
)


def _committed(pipeline: Any) -> bool:
    """False if another writer came first."""
    try:
        pipeline.execute()
    except redis.WatchError as error:
        # redis-py also raises this for a lost answer, when the transaction may have run.
        if isinstance(error.__context__, redis.RedisError):
            raise error.__context__ from None
        return False
    return True


class Store:
    def __init__(self, url: str, timeout_s: float = 4) -> None:
        self.redis = connect(url, timeout_s)
        self._warned = False

    @_reachable()
    def tenant_stamps(self) -> dict[str, str]:
        return _decoded(self.redis.hgetall(_TENANTS))

    @_reachable()
    def stamps(self, tenant: str) -> dict[str, str]:
        return _decoded(self.redis.hgetall(_key(tenant, "stamps")))

    @_reachable()
    def get(
        self, tenant: str, ids: Sequence[str], whole: bool = False
    ) -> dict[str, PronunciationEntry]:
        """Those that exist. `whole` includes their recordings."""
        if not ids:
            return {}
        pipeline = self.redis.pipeline()
        for part in _PARTS[: 1 + whole]:
            pipeline.hmget(_key(tenant, part), ids)
        entries = {}
        for name, stored, *recording in zip(ids, *pipeline.execute(), strict=True):
            try:
                if stored:
                    entries[name] = PronunciationEntry.FromString(stored)
                    if not is_unix_time(entries[name].taught_at):  # imports once went unchecked
                        entries[name].taught_at = 0
                    if any(recording):
                        entries[name].lesson.recording = recording[0]
            except DecodeError:
                log.warning("the pronunciation entry %s is damaged", name)
        return entries

    def _change(self, tenant: str, queue: Callable[[Any], None]) -> None:
        """`queue` reads, calls `multi`, and writes. It runs again if another writer came first."""
        with _before_change(), self.redis.client() as connection, connection.pipeline() as pipeline:
            while True:
                pipeline.watch(_key(tenant, "stamps"))
                queue(pipeline)
                pipeline.hset(_TENANTS, tenant, secrets.token_hex(8))
                pipeline.publish(CHANGES, tenant)
                with _during_change():
                    if _committed(pipeline):
                        self._wait_for_disk(connection)
                        return

    def _wait_for_disk(self, connection: Any) -> None:
        if not is_on_disk(connection, CHANGES) and not self._warned:
            self._warned = True
            log.warning("Redis may lose a correction: set appendonly yes and appendfsync always")

    @staticmethod
    def _delete(pipeline: Any, tenant: str, ids: Collection[str]) -> None:
        if ids:
            for part in _PARTS:
                pipeline.hdel(_key(tenant, part), *ids)
            pipeline.zrem(_key(tenant, "used"), *ids)

    def _check_memory(self, more_bytes: int) -> None:
        """Entries never expire, so they alone could take all the room of what does."""
        with contextlib.suppress(redis.ResponseError):  # hosted servers may refuse either command
            memory = self.redis.info("memory")
            limit = _MEMORY_SHARE * memory.get("maxmemory", 0)
            if not limit or memory["used_memory"] + more_bytes <= limit:
                return
            keys = [_key(tenant, part) for tenant in self.tenant_stamps() for part in _PARTS]
            held = sum(self.redis.memory_usage(key, samples=0) or 0 for key in keys)
            if held + more_bytes > limit:
                raise LimitError(
                    f"the memory is full: pronunciations may take {_MEMORY_SHARE:.0%} of Redis's "
                    f"maxmemory, which is {memory['maxmemory'] >> 20} MB"
                )

    @_reachable()
    def make_room(
        self, tenant: str, ids: Collection[str], limits: PronunciationSettings
    ) -> list[str]:
        """The entries that must go for `ids` to fit. Nothing is changed."""
        require_no_eviction(self.redis)
        self._check_memory(0)
        held = {name.decode() for name in self.redis.hkeys(_key(tenant, "stamps"))}
        if (excess := len(held | {*ids}) - limits.capacity) <= 0 or held >= {*ids}:
            return []
        if limits.when_full == "refuse" or len(ids) > limits.capacity:
            raise LimitError(f"the memory is full: pronunciation.capacity is {limits.capacity}")
        oldest = self.redis.zrange(_key(tenant, "used"), 0, excess + len(ids))
        return [name for name in map(bytes.decode, oldest) if name not in ids][:excess]

    def put(
        self, tenant: str, entries: Sequence[PronunciationEntry], limits: PronunciationSettings
    ) -> None:
        """All of them, or none."""
        for entry in entries:
            check_entry(entry)
        by_id = {entry_id(entry.lesson): entry for entry in entries}

        def queue(pipeline: Any) -> None:
            evicted = self.make_room(tenant, by_id, limits)
            self._check_memory(sum(entry.ByteSize() for entry in by_id.values()))
            pipeline.multi()
            self._delete(pipeline, tenant, evicted)
            for name, entry in by_id.items():
                light = summary(entry, voices=True).SerializeToString()
                values = light, entry.lesson.recording, secrets.token_hex(8)
                for part, value in zip(_PARTS, values, strict=True):
                    pipeline.hset(_key(tenant, part), name, value)
                pipeline.zadd(_key(tenant, "used"), {name: time.time()})

        self._change(tenant, queue)

    def add_voice(
        self, tenant: str, learned_from: PronunciationEntry, voice: str, learned: Perturbation
    ) -> None:
        """Unless the entry has since been removed or taught again."""
        name = entry_id(learned_from.lesson)

        def queue(pipeline: Any) -> None:
            entry = self.get(tenant, [name]).get(name)
            pipeline.multi()
            if entry and entry.taught_at == learned_from.taught_at:
                entry.voices[voice].CopyFrom(learned)
                pipeline.hset(_key(tenant, "entries"), name, entry.SerializeToString())
                pipeline.hset(_key(tenant, "stamps"), name, secrets.token_hex(8))

        self._change(tenant, queue)

    def remove(self, tenant: str, ids: Collection[str]) -> None:
        if not ids:
            return
        keys = [*(_key(tenant, part) for part in (*_PARTS, "used")), _TENANTS]
        stamp = secrets.token_hex(8)
        with _before_change(), self.redis.client() as connection:
            connection.ping()  # a stalled Redis runs what it was sent when it wakes
            with _during_change():
                connection.eval(_REMOVE, len(keys), *keys, tenant, stamp, CHANGES, *ids)
                self._wait_for_disk(connection)

    @_reachable()
    def mark_used(self, tenant: str, ids: Collection[str]) -> None:
        self.redis.zadd(_key(tenant, "used"), dict.fromkeys(ids, time.time()), xx=True)

    @_reachable()
    def claim(self, tenant: str, task: str, seconds: int) -> bool:
        """Whether this replica is the one to do `task`, for that long."""
        return bool(self.redis.set(_key(tenant, f"claim:{task}"), 1, nx=True, ex=seconds))

    @_reachable()
    def release(self, tenant: str, task: str) -> None:
        self.redis.delete(_key(tenant, f"claim:{task}"))
