"""An export: one JSON document that holds entries as protobuf's JSON."""

from collections.abc import Iterable
from pathlib import Path

from google.protobuf import json_format

from ..core.errors import AntiphonError, InvalidInputError
from ..core.exports import parsed, read_document, write_document
from ..v1.pronunciation_pb2 import PronunciationEntry
from .entries import FORMAT_VERSION, check_entry

_FORMAT = "antiphon-pronunciations"


def write_export(path: Path, entries: Iterable[PronunciationEntry]) -> None:
    listed = [json_format.MessageToDict(e, preserving_proto_field_name=True) for e in entries]
    write_document(path, {"format": _FORMAT, "version": FORMAT_VERSION, "entries": listed})


def read_export(path: Path) -> list[PronunciationEntry]:
    document = read_document(path, _FORMAT, FORMAT_VERSION)
    if not isinstance(listed := document.get("entries"), list):
        raise InvalidInputError(f"{path} has no list of entries")
    entries = []
    for number, fields in enumerate(listed, 1):
        try:
            entries.append(parsed(fields, PronunciationEntry()))
            check_entry(entries[-1])
        except AntiphonError as error:
            raise InvalidInputError(f"{path}, entry {number}: {error}") from None
    return entries
