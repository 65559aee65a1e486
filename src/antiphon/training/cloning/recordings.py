"""A table of a user's recordings: each one's file and transcript, and its speaker and language."""

import csv
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InvalidInputError
from ...text.files import read_text

_SEPARATORS = "\t", "|", ";", ","
_NEEDED = {"file", "transcript"}


@dataclass(frozen=True)
class Recording:
    file: Path
    transcript: str
    speaker: str
    language: str


def _names(cells: list[str]) -> list[str]:
    return [cell.strip().strip('"').lower() for cell in cells]


def _header(table: Path, lines: list[str]) -> tuple[int, str]:
    """Its index among the lines, since a title may come first, and its separator."""
    for at, line in enumerate(lines):
        for separator in _SEPARATORS:
            if set(_names(line.split(separator))) >= _NEEDED:
                return at, separator
    raise InvalidInputError(f"{table} needs a header with the columns `file` and `transcript`")


def read_recordings(table: Path) -> list[Recording]:
    """Files are found from the table's folder. With no `speaker`, the table is one person's."""
    lines = read_text(table).splitlines()
    start, separator = _header(table, lines)
    names = _names(lines[start].split(separator))
    recordings = []
    for number, line in enumerate(lines[start + 1 :], start + 2):
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])]
        if not any(cells):
            continue
        place = f"{table}, line {number}"
        if separator in ",;" and line.count('"') % 2:
            raise InvalidInputError(f"{place}: a quote is not closed; keep each row on one line")
        if any(cells[len(names) :]):
            raise InvalidInputError(
                f"{place}: more cells than columns; put the transcript in quotes"
            )
        row = dict(zip(names, cells, strict=False))
        if empty := [name for name in sorted(_NEEDED) if not row.get(name)]:
            raise InvalidInputError(f"{place}: no {empty[0]}")
        if not (file := table.parent / row["file"]).is_file():
            raise InvalidInputError(f"{place}: there is no file {file}")
        speaker = row.get("speaker") or table.stem
        language = (row.get("language") or "en").lower()
        recordings.append(Recording(file, row["transcript"], speaker, language))
    if not recordings:
        raise InvalidInputError(f"{table} lists no recording")
    return recordings
