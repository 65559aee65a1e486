"""An export: one JSON document that holds entries as protobuf's JSON."""

import json
from collections.abc import Iterable
from pathlib import Path

from google.protobuf import json_format

from ..core.atomic import atomically
from ..core.errors import AntiphonError, InvalidInputError
from ..v1.pronunciation_pb2 import PronunciationEntry
from .entries import FORMAT_VERSION, check_entry

_FORMAT = "antiphon-pronunciations"


def write_export(path: Path, entries: Iterable[PronunciationEntry]) -> None:
    listed = [json_format.MessageToDict(e, preserving_proto_field_name=True) for e in entries]
    document = {"format": _FORMAT, "version": FORMAT_VERSION, "entries": listed}
    content = json.dumps(document, indent=1, ensure_ascii=False).encode() + b"\n"
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        path.write_bytes(content)
        return
    with atomically(path.resolve()) as partial:
        partial.write_bytes(content)


def read_export(path: Path) -> list[PronunciationEntry]:
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InvalidInputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{path} is not whole JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise InvalidInputError(f"{path} is not an export of pronunciations")
    if (version := document.get("version")) != FORMAT_VERSION:
        raise InvalidInputError(f"{path} has format {version!r}; upgrade Antiphon to read it")
    if not isinstance(listed := document.get("entries"), list):
        raise InvalidInputError(f"{path} has no list of entries")
    entries = []
    for number, fields in enumerate(listed, 1):
        try:
            entries.append(json_format.ParseDict(fields, PronunciationEntry()))
            check_entry(entries[-1])
        except (json_format.ParseError, AntiphonError, TypeError) as error:
            reason = str(error).splitlines()[0][:200]
            raise InvalidInputError(f"{path}, entry {number}: {reason}") from None
    return entries
