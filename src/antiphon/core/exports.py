"""The JSON files that voices and pronunciations are exported to."""

import json
from collections import Counter
from pathlib import Path
from typing import Any, TypeVar

from google.protobuf import json_format
from google.protobuf.message import Message

from .atomic import write_whole
from .errors import InvalidInputError

Parsed = TypeVar("Parsed", bound=Message)

_LATEST_TIME = 1e10  # the year 2286 in seconds, and April 1970 in milliseconds


def is_unix_time(seconds: float) -> bool:
    return 0 <= seconds < _LATEST_TIME


def check_unix_time(field: str, seconds: float) -> None:
    if not is_unix_time(seconds):
        raise InvalidInputError(f"{field} must be a Unix time in seconds, not {seconds:.15g}")


def write_document(path: Path, document: dict[str, Any]) -> None:
    write_whole(path, json.dumps(document, indent=1, ensure_ascii=False).encode() + b"\n")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f"the key {key[:80]!r} is repeated")
    return dict(pairs)


def read_document(path: Path, kind: str, version: int, most_bytes: int = -1) -> dict[str, Any]:
    """The fields of an export whose `format` is `kind`, other than that one."""
    try:
        with path.open("rb") as file:
            content = file.read(most_bytes)
    except OSError as error:
        raise InvalidInputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) == most_bytes:
        raise InvalidInputError(f"{path} is not an export: it is over {most_bytes >> 20} MB")
    try:
        document = json.loads(content, object_pairs_hook=_without_repeats)
    except UnicodeDecodeError:
        raise InvalidInputError(f"{path} is not UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{path} is not whole JSON: {error}") from None
    if not isinstance(document, dict) or document.pop("format", None) != kind:
        raise InvalidInputError(f'{path} is not an export with "format": "{kind}"')
    found = document.get("version")
    if isinstance(found, int) and found > version:
        raise InvalidInputError(f"{path} has format {found}; upgrade Antiphon to read it")
    if found != version:
        raise InvalidInputError(f'{path} must have "version": {version}')
    return document


def parsed(fields: object, message: Parsed) -> Parsed:
    if not isinstance(fields, dict):
        raise InvalidInputError("it must be a JSON object")
    try:
        return json_format.ParseDict(fields, message)
    except (json_format.ParseError, OverflowError) as error:
        raise InvalidInputError(str(error).splitlines()[0][:200]) from None
