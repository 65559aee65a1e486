"""A TOML file that people write. A mistake in it is reported with its file, line and key."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..core.errors import InvalidInputError
from ..core.settings import Model
from ..text.files import read_text

Keys = Sequence[str | int]  # from the top of the file

_MAX_BYTES = 200_000
_WHERE = re.compile(r" \(at (?:line (\d+), column \d+|end of document)\)$")
_REASONS = {"extra_forbidden": "no such key", "missing": "it is missing"}


def toml_files(folder: Path) -> list[Path]:
    """Without the hidden ones, which editors and Kubernetes leave beside them."""
    try:
        found = [path for path in folder.iterdir() if path.suffix.lower() == ".toml"]
    except OSError as error:
        raise InvalidInputError(f"cannot read the folder {folder}: {error.strerror}") from None
    return sorted(path for path in found if not path.name.startswith((".", "~")))


def _has(values: Any, keys: Keys) -> bool:
    try:
        for key in keys:
            values = values[key]
    except (LookupError, TypeError):
        return False
    return True


class TomlFile:
    def __init__(self, path: Path) -> None:
        if path.is_file() and path.stat().st_size > _MAX_BYTES:
            raise InvalidInputError(f"{path} is larger than {_MAX_BYTES // 1000} kB")
        self.path = path
        self._lines = re.split(r"\r\n?|\n", read_text(path))
        try:
            self.values = tomllib.loads("\n".join(self._lines))
        except tomllib.TOMLDecodeError as error:
            where = _WHERE.search(str(error))
            number = int(where[1]) if where and where[1] else len(self._lines)
            key = re.match(r"\s*([\w.-]+)\s*=", self._lines[number - 1])
            cause = f"{key[1]}: not valid TOML" if key else "not valid TOML"
            reason = _WHERE.sub("", str(error))
            raise InvalidInputError(f"{path}, line {number}: {cause}: {reason}") from None
        if not self.values:  # as it is for a moment while an editor saves it
            raise InvalidInputError(f"{path}, line 1: the file is empty")

    def read_as(self, model: type[Model], **context: Any) -> Model:
        try:
            return model.model_validate(self.values, context=context)
        except ValidationError as error:
            # A misspelt key is also a missing one.
            first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
            reason = _REASONS.get(first["type"], first["msg"].removeprefix("Value error, "))
            raise self.mistake([key for key in first["loc"] if key != "[key]"], reason) from None

    def mistake(self, keys: Keys, reason: object) -> InvalidInputError:
        name = ".".join(key for key in keys if isinstance(key, str))
        return InvalidInputError(f"{self.path}, line {self._line_of(keys)}: {name}: {reason}")

    def _line_of(self, keys: Keys) -> int:
        """The last that names it and that it is not set before; or else that of what holds it."""
        names = [key for key in keys if isinstance(key, str)]
        if not names:
            return 1
        if _has(self.values, keys):
            for index, line in reversed(list(enumerate(self._lines))):
                if names[-1] in line and self._is_unset_before(index, keys):
                    return index + 1
        return self._line_of(keys[:-1])

    def _is_unset_before(self, index: int, keys: Keys) -> bool:
        try:
            return not _has(tomllib.loads("\n".join(self._lines[:index])), keys)
        except tomllib.TOMLDecodeError:  # that line is inside a value
            return False
