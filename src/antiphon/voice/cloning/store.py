"""Cloned voices in Redis, a hash for each tenant. Calls block, so make them from a thread."""

import functools
import logging
from typing import Any

from google.protobuf.message import DecodeError

from ...core.errors import InvalidInputError, LimitError
from ...core.exports import is_unix_time
from ...runtime.lasting import connect, is_on_disk, reachable, require_no_eviction
from ...v1.voices_pb2 import ClonedVoice
from .clones import is_length

_PUT = """
local name, voice, most, replace = unpack(ARGV)
if redis.call('HEXISTS', KEYS[1], name) == 1 then
    if replace == '0' then return 'exists' end
elseif redis.call('HLEN', KEYS[1]) >= tonumber(most) then
    return 'full'
end
redis.call('HSET', KEYS[1], name, voice)
"""

_reachable = functools.partial(reachable, "cloned voices are off for now")
_before_change = functools.partial(reachable, "no cloned voice was changed")
_during_change = functools.partial(
    reachable, "it is unknown whether the change was made; list the voices once it is back"
)

log = logging.getLogger(__name__)


def _key(tenant: str) -> str:
    return f"antiphon:v1:{tenant}:voices"


def _parsed(name: str, stored: bytes) -> ClonedVoice:
    try:
        voice = ClonedVoice.FromString(stored)
    except DecodeError:
        log.warning("the cloned voice %s is damaged", name)
        return ClonedVoice(name=name)  # so that it can be listed and removed
    if not is_unix_time(voice.cloned_at):  # imports once went unchecked
        voice.cloned_at = 0
    if not is_length(voice.seconds):
        voice.seconds = 0
    return voice


def _full(most: int) -> LimitError:
    return LimitError(f"there are {most} cloned voices, which is voice.max_clones")


class CloneStore:
    """Names that differ only in letter case are the same."""

    def __init__(self, url: str, timeout_s: float = 4) -> None:
        self._redis = connect(url, timeout_s)

    @_reachable()
    def find(self, tenant: str, name: str) -> ClonedVoice | None:
        stored = self._redis.hget(_key(tenant), name.casefold())
        return _parsed(name, stored) if stored else None

    def get(self, tenant: str, name: str) -> ClonedVoice:
        if voice := self.find(tenant, name):
            return voice
        raise InvalidInputError(f"there is no cloned voice {name[:80]!r}")

    @_reachable()
    def all(self, tenant: str) -> list[ClonedVoice]:
        stored = sorted(self._redis.hgetall(_key(tenant)).items())
        return [_parsed(name.decode(), voice) for name, voice in stored]

    def _change(self, tenant: str, *command: Any) -> Any:
        with _before_change(), self._redis.client() as connection:
            connection.ping()  # a stalled Redis runs what it was sent when it wakes
            with _during_change():
                answer = connection.execute_command(*command)
                if not is_on_disk(connection, _key(tenant)):
                    log.warning("Redis may lose a voice: set appendonly yes and appendfsync always")
        return answer

    def put(self, tenant: str, voice: ClonedVoice, most: int, replace: bool = False) -> None:
        with _before_change():
            require_no_eviction(self._redis)
        values = voice.name.casefold(), voice.SerializeToString(), most, int(replace)
        refusal = self._change(tenant, "EVAL", _PUT, 1, _key(tenant), *values)
        if refusal == b"exists":
            raise InvalidInputError(
                f"there is already a cloned voice {voice.name!r}; "
                "choose another name, or ask to replace it"
            )
        if refusal == b"full":
            raise _full(most)

    def place_for(self, tenant: str, name: str, most: int) -> ClonedVoice | None:
        """Fails if `put` would find no room. Returns the voice that has the name, if any."""
        found = self.find(tenant, name)
        if not found and len(self.all(tenant)) >= most:
            raise _full(most)
        return found

    def remove(self, tenant: str, name: str) -> ClonedVoice:
        voice = self.get(tenant, name)
        self._change(tenant, "HDEL", _key(tenant), name.casefold())
        return voice
