"""The call log. Calls post their updates and go on, whether or not the database answers."""

import asyncio
import contextlib
import logging
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from prometheus_client import Gauge

from antiphon.call_log.database import Database, Row, Update
from antiphon.core.errors import InvalidInputError, NotFoundError, UnavailableError
from antiphon.core.settings import Settings
from antiphon.net.rpc import together
from antiphon.v1.gateway_pb2 import CallFilter, CallRecord, CallsResponse

from .recordings import Recordings
from .store import CallStore

Result = TypeVar("Result")

_UNLOGGED = Gauge("antiphon_unlogged_calls", "Updates of calls that wait for the database")

LOST_SECONDS = 60  # with no update, after which a call's gateway is taken for dead
_ANSWER_SECONDS, _CLOSING_SECONDS = 10, 3
_RETRY_SECONDS, _TIDY_SECONDS = 1, 10
_MOST_WAITING = 20_000  # updates, of which a call makes two to four while the database is down
_COMPACT_AFTER_SECONDS = 0.006  # for each call in the log: 10 minutes for 100,000

log = logging.getLogger(__name__)


async def _in_time(work: Awaitable[Result]) -> Result:
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            return await work
    except TimeoutError:
        raise UnavailableError("the call log's database does not answer") from None


class CallLog:
    def __init__(self, settings: Settings, store: CallStore | None) -> None:
        self.database = Database(settings)
        self._recordings = Recordings(settings)
        self._store = store
        self._threads = ThreadPoolExecutor(4)  # its own, since a frozen database would hold them
        self._writer = ThreadPoolExecutor(1)  # so a write that timed out cannot land after the next
        self._waiting: OrderedDict[str, Update] = OrderedDict()  # by id
        self._writing = asyncio.Lock()
        self._news = asyncio.Event()
        self._deletions = WeakValueDictionary[tuple[str, str], asyncio.Event]()
        self._is_failing = False
        self._has_deleted = asyncio.Event()  # since the tables were last compacted
        _UNLOGGED.set_function(lambda: len(self._waiting))

    async def run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """One of the database's methods."""
        return await _in_time(asyncio.wrap_future(self._threads.submit(work, *arguments)))

    async def keep_up(self) -> None:
        """For as long as the gateway runs."""
        await together(self._keep_writing(), self._keep_tidy(), self._keep_compact())

    async def close(self) -> None:
        with contextlib.suppress(UnavailableError, TimeoutError):
            async with asyncio.timeout(_CLOSING_SECONDS):
                await self.flush()
        if self._waiting:
            log.error("%d updates of calls never reached the database", len(self._waiting))
        self._threads.submit(self.database.close)
        for threads in (self._threads, self._writer):
            threads.shutdown(wait=False)

    # Writing.

    def post(self, update: Update) -> None:
        if len(self._waiting) >= _MOST_WAITING:
            log.error("%s: not logged, since too many updates wait", update.record.session_id)
            return
        self._waiting[update.id] = update
        self._news.set()

    def is_waiting(self, update: Update | None) -> bool:
        return bool(update and update.id in self._waiting)

    def deletion_of(self, tenant: str, session_id: str) -> asyncio.Event:
        """It is set if the call is deleted, for a stream that is still open."""
        return self._deletions.setdefault((tenant, session_id), asyncio.Event())

    async def flush(self) -> None:
        """Writes the updates that are waiting now."""
        await _in_time(self._write_all())

    async def _write_all(self) -> None:
        async with self._writing:
            for update in list(self._waiting.values()):
                exists = await asyncio.wrap_future(self._writer.submit(self.database.write, update))
                if not exists:
                    await self._erase_again(update)
                del self._waiting[update.id]

    async def _keep_writing(self) -> None:
        while await self._news.wait():
            self._news.clear()
            while not await self._worked(self.flush):  # noqa: ASYNC110
                await asyncio.sleep(_RETRY_SECONDS)

    async def _worked(self, work: Callable[[], Awaitable[None]]) -> bool:
        """An outage is logged once."""
        try:
            await work()
        except UnavailableError as error:
            if not self._is_failing:
                log.warning("%s; calls go on, and are logged when it does", error)
            self._is_failing = True
            return False
        self._is_failing = False
        return True

    # Reading.

    async def page(self, tenant: str, wanted: CallFilter) -> CallsResponse:
        await self.flush()  # so that a call that has just ended here is found
        return await self.run(self.database.page, tenant, wanted)

    async def get(self, tenant: str, session_id: str) -> CallRecord:
        await self.flush()
        if record := await self.run(self.database.get, tenant, session_id):
            return record
        raise NotFoundError(f"there is no call {session_id[:40]!r}")

    # Deleting. A call's row goes last, so that a deletion that fails can be asked for again.

    async def delete(self, tenant: str, session_id: str) -> int:
        """A recording from before there was a log goes too."""
        if await self._delete_all(tenant, self.database.with_session, session_id):
            return 1
        if await asyncio.to_thread(self._recordings.delete, tenant, session_id):
            return 1
        raise NotFoundError(f"there is no call {session_id[:40]!r}")

    async def delete_caller(self, tenant: str, caller: str) -> int:
        if not caller.strip():
            raise InvalidInputError("name the caller whose calls are to be deleted")
        return await self._delete_all(tenant, self.database.with_caller, caller)

    async def _delete_all(
        self, tenant: str, find: Callable[[str, str], Sequence[Row]], value: str
    ) -> int:
        await self.flush()
        count = 0
        while rows := await self.run(find, tenant, value):
            for row in rows:
                await self._erase(tenant, row.session_id, row.saved_key)
            if self._store:
                await self._store.purge(tenant)
            await self.run(self.database.delete, rows)
            self._has_deleted.set()
            count += len(rows)
        return count

    async def _erase(self, tenant: str, session_id: str, saved_key: str) -> None:
        """All of a call that is outside the database."""
        self.deletion_of(tenant, session_id).set()
        await asyncio.to_thread(self._recordings.delete, tenant, session_id)
        if self._store and saved_key:
            await self._store.delete(saved_key)

    async def _erase_again(self, update: Update) -> None:
        """A call that was deleted while it went on may have kept more since."""
        with contextlib.suppress(UnavailableError):
            await self._erase(update.tenant, update.record.session_id, update.saved_key)
            if self._store and update.record.ended:
                await self._store.purge(update.tenant)

    async def _keep_compact(self) -> None:
        """It holds lists up by the size of the log, so a large one gathers deletions first."""
        while await self._has_deleted.wait():
            try:
                await asyncio.sleep(_COMPACT_AFTER_SECONDS * await self.run(self.database.count))
                self._has_deleted.clear()
                await asyncio.wrap_future(self._threads.submit(self.database.compact))
            except UnavailableError as error:
                self._has_deleted.clear()
                log.warning("the call log was not compacted: %s", error)

    async def _keep_tidy(self) -> None:
        while True:
            await self._worked(self.tidy)
            await asyncio.sleep(_TIDY_SECONDS)

    async def tidy(self) -> None:
        """Ends the calls of dead gateways, and deletes those that have expired."""
        await self.flush()
        await self.run(self.database.mark_lost, time.time() - LOST_SECONDS)
        while rows := await self.run(self.database.expired):
            erased = []
            for row in rows:
                try:
                    await self._erase(row.tenant, row.session_id, "")  # Redis has its own expiry
                    erased.append(row)
                except UnavailableError as error:
                    log.warning("%s has expired: %s", row.session_id, error)
            if not erased:
                return
            await self.run(self.database.delete, erased)
