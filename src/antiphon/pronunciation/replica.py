"""A copy of every tenant's entries, kept current by a thread, so that no reader waits for Redis."""

import contextlib
import logging
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Mapping

import redis

from ..core.errors import UnavailableError
from ..v1.pronunciation_pb2 import PronunciationEntry
from .entries import FORMAT_VERSION
from .store import CHANGES, Store

# (tenant, the entries that changed by id); None is one that is gone. Runs on the replica's thread.
OnChange = Callable[[str, Mapping[str, PronunciationEntry | None]], None]

_POLL_SECONDS = 0.5  # a change is announced at once; this covers an announcement that was lost
_BATCH = 500

log = logging.getLogger(__name__)


class Replica:
    def __init__(self, store: Store, on_change: OnChange) -> None:
        self.tried = threading.Event()  # the first copy is made, or Redis does not answer
        self._store = store
        self._on_change = on_change
        self._tenants: dict[str, str] = {}
        self._stamps: dict[str, dict[str, str]] = {}
        self._used: deque[tuple[str, str]] = deque(maxlen=10_000)
        self._stopped = threading.Event()
        threading.Thread(target=self._follow, name="replica", daemon=True).start()

    def note_use(self, tenant: str, entry: str) -> None:
        self._used.append((tenant, entry))

    def stop(self) -> None:
        self._stopped.set()

    def _copy(self, tenant: str) -> None:
        known = self._stamps.get(tenant, {})
        stamps = self._store.stamps(tenant)
        stale = [name for name, stamp in stamps.items() if known.get(name) != stamp]
        changes: dict[str, PronunciationEntry | None] = dict.fromkeys(known.keys() - stamps.keys())
        for start in range(0, len(stale), _BATCH):
            for name, entry in self._store.get(tenant, stale[start : start + _BATCH]).items():
                changes[name] = entry if entry.version == FORMAT_VERSION else None
        self._on_change(tenant, changes)
        self._stamps[tenant] = stamps

    def _catch_up(self) -> None:
        tenants = self._store.tenant_stamps()
        for tenant in tenants.keys() | self._tenants.keys():
            if tenants.get(tenant) != self._tenants.get(tenant):
                self._copy(tenant)
        self._tenants = tenants
        used = defaultdict(set)
        while self._used:
            tenant, entry = self._used.popleft()
            used[tenant].add(entry)
        for tenant, entries in used.items():
            self._store.mark_used(tenant, entries)

    def _follow(self) -> None:
        while not self._stopped.is_set():
            try:
                with contextlib.closing(self._store.redis.pubsub()) as changes:
                    changes.subscribe(CHANGES)
                    while not self._stopped.is_set():
                        self._catch_up()
                        self.tried.set()
                        changes.get_message(timeout=_POLL_SECONDS)
            except (UnavailableError, redis.RedisError, OSError) as error:
                log.debug("the pronunciation memory keeps its last copy: %s", error)
                self.tried.set()
                self._stopped.wait(_POLL_SECONDS)
