"""The tables as they are now. A change here needs a new file in migrations/versions."""

from sqlalchemy import (
    BigInteger,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

METADATA = MetaData()

# Times are Unix time. The columns before `record` are what calls are found by.
CALLS = Table(
    "calls",
    METADATA,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("tenant", Text, nullable=False),
    Column("session_id", Text, nullable=False),
    Column("agent", Text, nullable=False),
    Column("caller", Text, nullable=False),
    Column("number", Text, nullable=False),  # without its punctuation
    Column("ended", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("written_at", Double, nullable=False),
    Column("update_id", Text, nullable=False),  # of the last one
    Column("stream_began", Double, nullable=False),  # the latest, if the call was resumed
    Column("saved_key", Text, nullable=False),  # in Redis
    Column("webhook", Text, nullable=False),
    Column("webhook_at", Double),  # of the next attempt
    Column("webhook_attempts", Integer, nullable=False),
    Column("record", LargeBinary, nullable=False),  # a CallRecord
    Index("calls_by_session", "tenant", "session_id", unique=True),
    # It holds all that a list is filtered by, so that no record is read only to be skipped.
    Index("calls_in_order", "tenant", "id", "agent", "ended", "started_at", "expires_at"),
    Index("calls_by_caller", "tenant", "caller"),
    Index("calls_by_number", "tenant", "number"),
    Index("calls_by_expiry", "expires_at"),
    Index("calls_by_ending", "ended", "written_at"),
    Index("calls_by_webhook", "webhook_at"),
)

# The search index. SQLite's own keeps the words of a deleted row, and PostgreSQL's is another.
WORDS = Table(
    "call_words",
    METADATA,
    Column("word", BigInteger, primary_key=True, autoincrement=False),  # a hash, with the tenant
    Column("call_id", BigInteger, primary_key=True, autoincrement=False),
    Index("call_words_by_call", "call_id"),
    sqlite_with_rowid=False,
)
