"""How long a list and a search take in a large call log, over a real gateway's HTTP port."""

import itertools
import json
import random
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import sqlalchemy as sql
import wordfreq

from ...call_log.database import Database, Update, columns_of
from ...call_log.tables import CALLS, WORDS
from ...call_log.words import word_key, words_of
from ...core.errors import InvalidInputError
from ...core.settings import DEFAULT_TENANT, Settings
from ...mesh.access import private_mesh
from ...v1.gateway_pb2 import CallRecord
from ..figures import percentiles

_AGENTS = ("harbour", "hillside", "riverside")
_LINES, _WORDS_A_LINE = 12, 10
_VOCABULARY = 20_000
_DAY = 86_400
_BATCH, _REPEATS = 1000, 20


def _records(count: int) -> Iterator[CallRecord]:
    """Over the last 20 days, with words drawn by their frequency in English."""
    rng, now = random.Random(0), time.time()
    words = wordfreq.top_n_list("en", _VOCABULARY)
    weights = list(itertools.accumulate(wordfreq.word_frequency(word, "en") for word in words))
    hops = [{"name": name, "milliseconds": 80} for name in ("asr", "llm", "lm", "vocoder")]
    for index in range(count):
        record = CallRecord(session_id=f"{index:016x}", edge="sip", kept="transcript")
        record.agent = rng.choice(_AGENTS)
        record.number = f"+1555{index % 20_000:07}"
        record.ended = "error" if index % 5000 == 0 else "caller"
        record.usage.seconds = 60
        record.started_at.FromSeconds(round(now - 20 * _DAY * (1 - index / count)))
        record.expires_at.FromSeconds(round(now + 10 * _DAY))
        for line in range(_LINES):
            text = " ".join(rng.choices(words, cum_weights=weights, k=_WORDS_A_LINE))
            record.transcript.add(at=5 * line, role=("user", "assistant")[line % 2], text=text)
            if line % 2:
                record.turns.add(at=5 * line, hops=hops)
        record.tools.add(tool="book", arguments='{"day": "Monday"}', result="Booked.")
        yield record


def _add_words(db: sql.Connection, rows: list[tuple[int, int]]) -> None:
    """Each database's quickest way, since there are millions."""
    if db.dialect.name == "sqlite":
        db.exec_driver_sql(f"INSERT INTO {WORDS.name} VALUES (?, ?)", rows)
    else:
        adding = f"INSERT INTO {WORDS.name} SELECT * FROM unnest(%s::bigint[], %s::bigint[])"
        db.exec_driver_sql(adding, tuple(map(list, zip(*rows, strict=True))))


def _fill(database: Database, count: int) -> None:
    """Unless an earlier run has. The rows are as a gateway writes them, but many at a time."""
    if (held := database.count()) == count:
        return
    if held:
        raise InvalidInputError(f"the call log holds {held} calls: use an empty one")
    with database.transaction() as db:
        records = enumerate(_records(count), 1)
        while batch := list(itertools.islice(records, _BATCH)):
            rows = [columns_of(Update(DEFAULT_TENANT, r, 0), r) | {"id": n} for n, r in batch]
            keys = [(word_key(DEFAULT_TENANT, w), n) for n, r in batch for w in words_of(r)]
            db.execute(CALLS.insert(), rows)
            _add_words(db, sorted(keys))
        if db.dialect.name == "postgresql":  # as its autovacuum would have by now
            db.exec_driver_sql("ANALYZE")


def _queries() -> dict[str, dict[str, str]]:
    long_ago = datetime.fromtimestamp(time.time() - 19 * _DAY, UTC).isoformat()
    return {
        "list": {},
        "by_agent": {"agent": "hillside"},
        "by_caller": {"caller": "+15550000042"},
        "by_rare_ending": {"ended": "error"},
        "oldest_day": {"until": long_ago},
        "common_word": {"search": "the"},
        "rare_word": {"search": "dentist"},
        "absent_word": {"search": "zzyzx"},
        "three_words": {"search": "appointment monday please"},
        # The worst cases: each word is common, and the page is never full.
        "common_words_apart": {"search": "booked people world school money water"},
        "common_with_no_agent": {"search": "booked", "agent": "nobody"},
    }


def measure(settings: Settings, count: int) -> dict[str, Any]:
    """Milliseconds for a page of 50, and the calls on it."""
    database = Database(settings)
    _fill(database, count)
    database.close()
    report: dict[str, Any] = {"calls": count}
    opener = build_opener(ProxyHandler({}))
    with private_mesh(settings, [], page=True) as mesh:
        url = f"{mesh.children['gateway'].facts['page']}v1/calls"
        for name, query in _queries().items():
            times = []
            for _ in range(_REPEATS):
                began = time.perf_counter()
                with opener.open(f"{url}?{urlencode(query)}") as response:
                    found = json.load(response)["calls"]
                times.append(1000 * (time.perf_counter() - began))
            report[name] = percentiles(times) | {"found": len(found)}
    return report
