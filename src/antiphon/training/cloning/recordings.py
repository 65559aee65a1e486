"""A table of a user's recordings: each one's file and transcript, and its speaker and language."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InvalidInputError
from ...text.files import read_text

_SEPARATORS = "\t", "|", ";", ","
_NEEDED = "file", "transcript"
_LABELS = "speaker", "language"
_SYNONYMS = {
    "speaker_id": "speaker",
    "speaker_name": "speaker",
    "lang": "language",
    "language_code": "language",
    "locale": "language",
}
# Columns that are known to hold neither label. A row index has no name.
_UNUSED = {"", "index", "date", "duration", "note", "notes", "comment", "comments"}


@dataclass(frozen=True)
class Recording:
    file: Path
    transcript: str
    speaker: str
    language: str


@dataclass(frozen=True)
class _Header:
    number: int  # of its line, since a title may come first
    separator: str
    is_spaced: bool  # a space follows each separator
    names: list[str]


def _column_name(cell: str) -> str:
    name = re.sub(r"[\s-]+", "_", cell.strip().strip('"').strip().lower())
    return _SYNONYMS.get(name, name)


def _find_header(table: Path, lines: list[str]) -> _Header:
    for number, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            names = [_column_name(cell) for cell in line.split(separator)]
            if set(names) >= set(_NEEDED):
                return _Header(number, separator, f"{separator} " in line.strip(), names)
    raise InvalidInputError(f"{table} needs a header with the columns `file` and `transcript`")


def _check_columns(table: Path, names: list[str]) -> None:
    for name in (*_NEEDED, *_LABELS):
        if names.count(name) > 1:
            raise InvalidInputError(f"{table} has more than one column for the {name}")
    unknown = [name for name in names if name not in {*_NEEDED, *_LABELS, *_UNUSED}]
    missing = [name for name in _LABELS if name not in names]
    if unknown and missing:
        raise InvalidInputError(
            f"{table}: the column `{unknown[0]}` is not known, and there is no `{missing[0]}`; "
            f"rename it or delete it, or add `{missing[0]}`"
        )


def _is_cut(line: str, header: _Header, cells: list[str]) -> bool:
    """Whether the transcript seems to run on into the next cell, for want of quotes."""
    at = header.names.index("transcript")
    if any(cells[at + 1 :]) and not any(header.names[at + 1 :]):
        return True
    rest = cells[at + 1] if at + 1 < len(cells) else ""
    joined = re.search(rf"{re.escape(cells[at] + header.separator)}( *){re.escape(rest)}", line)
    if not (rest and joined and header.separator in ",;"):
        return False
    is_prose = bool(joined[1]) and not header.is_spaced
    is_number = cells[at][-1].isdigit() and bool(re.match(r"\d+ ", rest))
    ends_sentence = rest[-1] in ".?!。？！" and cells[at][-1].isalnum()
    return is_prose or is_number or (ends_sentence and header.names[at + 1] == "speaker")


def _row(line: str, header: _Header) -> dict[str, str]:
    """Empty for a row with nothing in it."""
    try:
        cells = next(csv.reader([f"{line}\n"], delimiter=header.separator, skipinitialspace=True))
    except csv.Error as error:
        raise InvalidInputError(str(error)) from None
    if any("\n" in cell for cell in cells):
        raise InvalidInputError("a quote is not closed; keep each row on one line")
    cells = [cell.strip() for cell in cells]
    if not any(cells):
        return {}
    if any(cells[len(header.names) :]):
        raise InvalidInputError("more cells than columns; put the transcript in quotes")
    row = dict(zip(header.names, cells, strict=False))
    if empty := [name for name in _NEEDED if not row.get(name)]:
        raise InvalidInputError(f"no {empty[0]}")
    if _is_cut(line, header, cells):
        raise InvalidInputError(
            f"the transcript seems cut at the {header.separator!r} after "
            f"{row['transcript'][-40:]!r}; put it in quotes"
        )
    return row


def read_recordings(table: Path) -> list[Recording]:
    """Files are found from the table's folder. With no `speaker`, the table is one person's."""
    lines = re.split(r"\r\n?|\n", read_text(table))
    header = _find_header(table, lines)
    _check_columns(table, header.names)
    rows = {}
    for number, line in enumerate(lines[header.number :], header.number + 1):
        try:
            if row := _row(line, header):
                rows[number] = row
        except InvalidInputError as error:
            raise InvalidInputError(f"{table}, line {number}: {error}") from None
    if not rows:
        raise InvalidInputError(f"{table} lists no recording")
    labels = [name for name in _LABELS if any(row.get(name) for row in rows.values())]
    recordings = []
    for number, row in rows.items():
        place = f"{table}, line {number}"
        if empty := [name for name in labels if not row.get(name)]:
            raise InvalidInputError(f"{place}: no {empty[0]}, though other rows have one")
        if not (file := table.parent / row["file"]).is_file():
            raise InvalidInputError(f"{place}: there is no file {file}")
        speaker = row.get("speaker") or table.stem
        language = (row.get("language") or "en").lower()
        recordings.append(Recording(file, row["transcript"], speaker, language))
    return recordings
