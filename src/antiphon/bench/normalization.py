"""Scores the reader against a table with the columns written, spoken and class.

A row may also have a `language`, and several right readings with " | " between them.
"""

import csv
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import regex

from ..core.errors import InvalidInputError
from ..core.spacing import join_words
from ..text.files import read_lines
from ..text.languages import primary_language
from ..text.reader import Reader

CLASSES = ("money", "time", "date", "telephone", "measure", "cardinal", "ordinal", "decimal")
# Each is applied to both readings: (the rule, pattern, replacement).
EQUIVALENCES = (
    ('"and" is optional inside a number or before cents', r"(?<=\w) and\b", ""),
    ('"oh", "o" and "zero" are the same digit', r"\b(?:oh|o)\b(?!')", "zero"),
    ('letters may be spaced: "p m" is "pm"', r"\b([a-z]) (?=[a-z]\b)", r"\1"),
)


@dataclass(frozen=True)
class _Row:
    written: str
    theirs: str
    ours: str
    kind: str
    language: str

    @property
    def strict(self) -> bool:
        return _plain(self.ours) in map(_plain, self.theirs.split(" | "))

    @property
    def correct(self) -> bool:
        if primary_language(self.language) != "en":
            return self.strict
        return _canonical(self.ours) in map(_canonical, self.theirs.split(" | "))

    def listed(self) -> dict[str, str]:
        return {"written": self.written, "theirs": self.theirs, "ours": self.ours}


def _plain(spoken: str) -> str:
    """Case and punctuation are not words."""
    return join_words(regex.findall(r"[\w']+", spoken.lower()))


def _canonical(spoken: str) -> str:
    words = _plain(spoken)
    for _, pattern, replacement in EQUIVALENCES:
        words = re.sub(pattern, replacement, words)
    return words


def _read(row: dict[str, str]) -> _Row:
    language = row.get("language") or "en"
    reader = Reader(language=language)
    ours = join_words(r.spoken for r in reader.push(row["written"]) + reader.finish())
    return _Row(row["written"], row["spoken"], ours, row["class"], language)


def _score(rows: list[_Row]) -> dict[str, float | None]:
    def percent(count: int) -> float | None:
        return round(100 * count / len(rows), 1) if rows else None

    return {
        "rows": len(rows),
        "percent": percent(sum(row.correct for row in rows)),
        "strict_percent": percent(sum(row.strict for row in rows)),
    }


def _half(row: _Row) -> int:
    return zlib.crc32(row.written.encode()) % 2


def measure(path: Path) -> dict[str, Any]:
    """Half 0 of the rows is for developing rules, and half 1 is held out."""
    table = csv.DictReader(read_lines([path]), delimiter="\t", quoting=csv.QUOTE_NONE)
    if not {"written", "spoken", "class"} <= set(table.fieldnames or ()):
        raise InvalidInputError(f"{path} needs the columns written, spoken and class")
    rows = [_read(row) for row in table if row["class"] in CLASSES]
    if not rows:
        raise InvalidInputError(f"{path} has no row of the classes {', '.join(CLASSES)}")
    by_language: dict[str, list[_Row]] = {}
    for row in rows:
        by_language.setdefault(primary_language(row.language), []).append(row)
    return {
        **_score(rows),
        "languages": {language: _score(own) for language, own in by_language.items()},
        "classes": {kind: _score([row for row in rows if row.kind == kind]) for kind in CLASSES},
        "halves": [_score([row for row in rows if _half(row) == half]) for half in (0, 1)],
        "equivalences": [rule for rule, _, _ in EQUIVALENCES],
        "other_readings": [row.listed() for row in rows if row.correct and not row.strict],
        "misses": [row.listed() for row in rows if not row.correct],
    }
