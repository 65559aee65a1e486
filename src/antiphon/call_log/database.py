"""Reads and writes the call log. Every method blocks, and raises UnavailableError on a failure."""

import contextlib
import secrets
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from alembic import command, config, util
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from ..core.errors import InvalidInputError, LimitError, UnavailableError
from ..core.phone_settings import plain_number
from ..core.settings import Settings
from ..v1.gateway_pb2 import CallFilter, CallRecord, CallsResponse
from .tables import CALLS, WORDS
from .words import plain_words, word_key, words_of

Row = sql.Row[*tuple[Any, ...]]

_USUAL_PAGE, _LONGEST_PAGE = 50, 200
_MAX_SEARCH_WORDS = 8
_RARE = 2000  # calls that have a word
_MAX_RECORD_BYTES = 2 << 20  # so that it fits in a message
_MAX_COLUMN_CHARS = 256  # PostgreSQL cannot index a long text
_BATCH = 200  # of calls that are deleted together
_LISTS = ("turns", "tools", "transcript")
_MIGRATION_LOCK = 0x616E7469  # any number that all gateways agree on
_PLACES = CALLS.c.id, CALLS.c.tenant, CALLS.c.session_id, CALLS.c.saved_key


@dataclass(frozen=True)
class Update:
    """A call's facts as one of its streams has them, with only the turns, tools and lines that are
    new since its last update.
    """

    tenant: str
    record: CallRecord
    stream_began: float
    is_first: bool = True  # of its stream. No other can bring back a call that has been deleted
    saved_key: str = ""
    webhook_at: float | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(12))


def _engine(settings: Settings) -> sql.Engine:
    given = settings.gateway.database or f"sqlite:///{settings.data_dir / 'calls.db'}"
    scheme, _, rest = given.partition("://")
    try:
        if scheme == "sqlite":
            waits = {"timeout": 20, "isolation_level": "IMMEDIATE"}
            url = sql.URL.create("sqlite", database=rest.removeprefix("/"))
            engine = sql.create_engine(url, connect_args=waits, hide_parameters=True)
            sql.event.listen(engine, "connect", lambda db, _: db.execute("PRAGMA secure_delete=1"))
            return engine
        if scheme in ("postgres", "postgresql", "postgresql+psycopg"):
            # Nothing is prepared, since the best plan for a search depends on its values.
            options = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "prepare_threshold": None}
            return sql.create_engine(
                f"postgresql+psycopg://{rest}",
                connect_args=options,
                pool_pre_ping=True,
                hide_parameters=True,
            )
    except ImportError:
        raise InvalidInputError("gateway.database: install the [postgres] extra") from None
    except (ArgumentError, ValueError):
        pass  # its message would show the password
    raise InvalidInputError(
        "gateway.database must be postgresql://USER@HOST/NAME or sqlite:///FILE"
    )


def _column(text: str) -> str:
    """PostgreSQL refuses a NUL."""
    return text.replace("\0", " ")[:_MAX_COLUMN_CHARS]


def columns_of(update: Update, record: CallRecord) -> dict[str, Any]:
    """`record` is the whole call's."""
    number = record.number or (record.caller if record.caller.startswith("+") else "")
    return {
        "tenant": update.tenant,
        "session_id": record.session_id,
        "agent": record.agent,
        "caller": _column(record.caller),
        "number": _column(plain_number(number)),
        "ended": record.ended,
        "started_at": record.started_at.ToMicroseconds() / 1e6,
        "expires_at": record.expires_at.ToMicroseconds() / 1e6,
        "written_at": time.time(),
        "update_id": update.id,
        "stream_began": update.stream_began,
        "saved_key": update.saved_key,
        "webhook": "" if update.webhook_at is None else "pending",
        "webhook_at": update.webhook_at,
        "webhook_attempts": 0,
        "record": record.SerializeToString(),
    }


def record_in(row: Row) -> CallRecord:
    record = CallRecord.FromString(row.record)
    record.ended = row.ended
    record.webhook = row.webhook
    return record


def _merged(stored: CallRecord, new: CallRecord) -> CallRecord:
    """The facts of `new`, and the lists of both. A field that was found stays found."""
    record = CallRecord()
    record.CopyFrom(new)
    record.started_at.CopyFrom(stored.started_at)
    record.answered_by = new.answered_by or stored.answered_by
    record.truncated = stored.truncated or stored.ByteSize() + new.ByteSize() > _MAX_RECORD_BYTES
    for name in _LISTS:
        record.ClearField(name)
        added = [] if record.truncated else getattr(new, name)
        getattr(record, name).extend(sorted([*getattr(stored, name), *added], key=lambda e: e.at))
    for name, value in stored.fields.fields.items():
        if name not in new.fields or new.fields[name] is None:
            record.fields.fields[name].CopyFrom(value)
    return record


def _of_caller(tenant: str, caller: str) -> sql.ColumnElement[bool]:
    """A union, since SQLite would otherwise read all of the tenant's calls in order."""
    by_id = CALLS.c.caller == _column(caller)
    by_number = CALLS.c.number == _column(plain_number(caller))
    ids = (sql.select(CALLS.c.id).where(CALLS.c.tenant == tenant, by) for by in (by_id, by_number))
    return CALLS.c.id.in_(sql.union(*ids))


def _with_words(db: sql.Connection, tenant: str, search: str) -> Iterator[sql.ColumnElement[bool]]:
    """A rare word gives its calls. For a common one, the calls are tried until a page is full."""
    keys = {word_key(tenant, word) for word in plain_words(search)}
    if search.strip() and not 0 < len(keys) <= _MAX_SEARCH_WORDS:
        raise InvalidInputError(f"a search needs from 1 to {_MAX_SEARCH_WORDS} words")
    for key in keys:
        having = sql.select(WORDS.c.call_id).where(WORDS.c.word == key)
        is_rare = db.scalar(having.offset(_RARE).limit(1)) is None
        yield (
            CALLS.c.id.in_(having)
            if is_rare
            else having.where(WORDS.c.call_id == CALLS.c.id).exists()
        )


def _matching(tenant: str, wanted: CallFilter) -> sql.Select[*tuple[Any, ...]]:
    """Newest first, by all but the search."""
    query = sql.select(CALLS).where(CALLS.c.tenant == tenant, CALLS.c.expires_at > time.time())
    for name in ("agent", "ended"):
        if value := getattr(wanted, name):
            query = query.where(CALLS.c[name] == _column(value))
    if wanted.caller.strip():
        query = query.where(_of_caller(tenant, wanted.caller))
    if wanted.HasField("since"):
        query = query.where(CALLS.c.started_at >= wanted.since.seconds + wanted.since.nanos / 1e9)
    if wanted.HasField("until"):
        query = query.where(CALLS.c.started_at < wanted.until.seconds + wanted.until.nanos / 1e9)
    if wanted.cursor:
        if not (wanted.cursor.isdecimal() and len(wanted.cursor) < 19):
            raise InvalidInputError("the cursor is not the `next` of a list")
        query = query.where(CALLS.c.id < int(wanted.cursor))
    return query.order_by(CALLS.c.id.desc())


class Database:
    def __init__(self, settings: Settings) -> None:
        """It is not reached until it is used."""
        self._engine = _engine(settings)
        self._is_sqlite = self._engine.name == "sqlite"
        self._migrating = threading.Lock()
        self._is_migrated = False

    def close(self) -> None:
        self._engine.dispose()

    @contextlib.contextmanager
    def transaction(self, **options: Any) -> Iterator[sql.Connection]:
        try:
            with self._migrating:
                if not self._is_migrated:
                    self._migrate()
                    self._is_migrated = True
            with self._engine.execution_options(**options).begin() as connection:
                yield connection
        except (SQLAlchemyError, OSError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[
                0
            ]  # the rest may quote a row
            raise UnavailableError(f"the call log's database does not answer: {cause}") from None

    def _migrate(self) -> None:
        """Gateways that start together take turns."""
        if self._is_sqlite:
            file = Path(self._engine.url.database or "")
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with contextlib.suppress(FileExistsError):  # opening it would drop SQLite's locks
                file.touch(mode=0o600, exist_ok=False)
        lock = f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"
        with self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self._is_sqlite else lock)
            alembic = config.Config(attributes={"connection": connection})
            alembic.set_main_option("script_location", f"{__package__}:migrations")
            try:
                command.upgrade(alembic, "head")
            except util.CommandError:
                raise UnavailableError("the call log was made by a later release") from None

    def write(self, update: Update) -> bool:
        """False if the call has been deleted. To write it again straight away changes nothing."""
        new = update.record
        this_call = CALLS.c.tenant == update.tenant, CALLS.c.session_id == new.session_id
        with self.transaction() as db:
            locking = CALLS.update().where(*this_call).values(written_at=time.time())
            row = db.execute(locking.returning(CALLS)).first()
            if row is None:
                if update.is_first:
                    adding = CALLS.insert().values(columns_of(update, new)).returning(CALLS.c.id)
                    self._index(db, update.tenant, db.execute(adding).scalar_one(), set(), new)
                return update.is_first
            if row.update_id == update.id:
                return True
            stored = record_in(row)
            if update.stream_began >= row.stream_began:
                record = _merged(stored, new)
                values = columns_of(update, record)
            else:  # the last words of a stream that another has taken over from
                record = _merged(new, stored)
                record.started_at.CopyFrom(stored.started_at)
                values = {"record": record.SerializeToString()}
            db.execute(CALLS.update().where(*this_call).values(values))
            self._index(db, update.tenant, row.id, words_of(stored), record)
        return True

    @staticmethod
    def _index(
        db: sql.Connection, tenant: str, call_id: int, before: set[str], record: CallRecord
    ) -> None:
        words = words_of(record)
        if gone := [word_key(tenant, word) for word in before - words]:
            db.execute(WORDS.delete().where(WORDS.c.call_id == call_id, WORDS.c.word.in_(gone)))
        if new := [{"word": word_key(tenant, word), "call_id": call_id} for word in words - before]:
            db.execute(WORDS.insert(), new)

    def page(self, tenant: str, wanted: CallFilter) -> CallsResponse:
        if (limit := wanted.limit or _USUAL_PAGE) > _LONGEST_PAGE:
            raise LimitError(f"limit is at most {_LONGEST_PAGE}")
        query = _matching(tenant, wanted).limit(limit + 1)
        with self.transaction() as db:
            rows = db.execute(query.where(*_with_words(db, tenant, wanted.search))).all()
        page = CallsResponse(calls=map(record_in, rows[:limit]))
        page.next = str(rows[limit - 1].id) if len(rows) > limit else ""
        for call in page.calls:
            call.ClearField("turns")
            call.ClearField("transcript")
            for use in call.tools:
                use.ClearField("arguments")
                use.ClearField("result")
        return page

    def get(self, tenant: str, session_id: str) -> CallRecord | None:
        query = _matching(tenant, CallFilter()).where(CALLS.c.session_id == _column(session_id))
        with self.transaction() as db:
            row = db.execute(query.order_by(None)).first()
        return record_in(row) if row else None

    # Each of these three gives one batch of calls to delete, with where the rest of each is kept.

    def with_session(self, tenant: str, session_id: str) -> Sequence[Row]:
        return self._places(CALLS.c.tenant == tenant, CALLS.c.session_id == _column(session_id))

    def with_caller(self, tenant: str, caller: str) -> Sequence[Row]:
        return self._places(_of_caller(tenant, caller))

    def expired(self) -> Sequence[Row]:
        return self._places(CALLS.c.expires_at <= time.time(), CALLS.c.ended != "")

    def _places(self, *conditions: sql.ColumnElement[bool]) -> Sequence[Row]:
        with self.transaction() as db:
            return db.execute(sql.select(*_PLACES).where(*conditions).limit(_BATCH)).all()

    def delete(self, rows: Sequence[Row]) -> None:
        """SQLite overwrites them, and its journal goes with the transaction."""
        these = CALLS.c.id.in_(row.id for row in rows)
        # SQLite may have given an id to a new call, if another task has deleted it meanwhile.
        still = CALLS.c.session_id.in_(row.session_id for row in rows)
        with self.transaction() as db:
            ids = db.scalars(CALLS.delete().where(these, still).returning(CALLS.c.id)).all()
            db.execute(WORDS.delete().where(WORDS.c.call_id.in_(ids)))

    def count(self) -> int:
        with self.transaction() as db:
            return db.execute(sql.select(sql.func.count()).select_from(CALLS)).scalar_one()

    def compact(self) -> None:
        """Writes the calls afresh, since a row that has moved can leave a copy in free space."""
        options = {} if self._is_sqlite else {"isolation_level": "AUTOCOMMIT"}
        with self.transaction(**options) as db:
            db.exec_driver_sql("VACUUM" if self._is_sqlite else "VACUUM FULL calls")

    def mark_lost(self, silent_since: float) -> None:
        """Ends the calls whose gateway has not written since then."""
        lost = CALLS.c.ended == "", CALLS.c.written_at < silent_since
        with self.transaction() as db:
            db.execute(CALLS.update().where(*lost).values(ended="lost"))

    def claim_webhooks(
        self, agents: Collection[tuple[str, str]], until: float, most: int
    ) -> Sequence[Row]:
        """Those that are due, of these tenants' agents. No other gateway gets them until then."""
        due = CALLS.c.webhook_at <= time.time(), CALLS.c.ended != ""
        ours = sql.tuple_(CALLS.c.tenant, CALLS.c.agent).in_(agents)
        query = sql.select(CALLS.c.id).where(*due, ours).order_by(CALLS.c.webhook_at).limit(most)
        with self.transaction() as db:
            if not (ids := db.scalars(query).all()):
                return []
            claim = CALLS.update().where(CALLS.c.id.in_(ids), *due).values(webhook_at=until)
            return db.execute(claim.returning(CALLS)).all()

    def settle_webhook(self, claimed: Row, state: str, again_at: float | None) -> None:
        """Unless the call has gone on since, and so has another to send."""
        unchanged = CALLS.c.id == claimed.id, CALLS.c.update_id == claimed.update_id
        attempts = claimed.webhook_attempts + 1
        outcome = {"webhook": state, "webhook_at": again_at, "webhook_attempts": attempts}
        with self.transaction() as db:
            db.execute(CALLS.update().where(*unchanged).values(outcome))
