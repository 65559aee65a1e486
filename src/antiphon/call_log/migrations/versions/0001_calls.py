"""The calls, and the words that find them."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Integer, LargeBinary, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "calls",
        Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
        *(
            Column(name, Text, nullable=False)
            for name in ("tenant", "session_id", "agent", "caller", "number", "ended")
        ),
        *(
            Column(name, Double, nullable=False)
            for name in ("started_at", "expires_at", "written_at", "stream_began")
        ),
        *(Column(name, Text, nullable=False) for name in ("update_id", "saved_key", "webhook")),
        Column("webhook_at", Double),
        Column("webhook_attempts", Integer, nullable=False),
        Column("record", LargeBinary, nullable=False),
    )
    op.create_index("calls_by_session", "calls", ["tenant", "session_id"], unique=True)
    for name, columns in {
        "calls_in_order": ["tenant", "id", "agent", "ended", "started_at", "expires_at"],
        "calls_by_caller": ["tenant", "caller"],
        "calls_by_number": ["tenant", "number"],
        "calls_by_expiry": ["expires_at"],
        "calls_by_ending": ["ended", "written_at"],
        "calls_by_webhook": ["webhook_at"],
    }.items():
        op.create_index(name, "calls", columns)
    op.create_table(
        "call_words",
        Column("word", BigInteger, primary_key=True, autoincrement=False),
        Column("call_id", BigInteger, primary_key=True, autoincrement=False),
        sqlite_with_rowid=False,
    )
    op.create_index("call_words_by_call", "call_words", ["call_id"])
