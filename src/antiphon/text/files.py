"""Text files with a sentence a line."""

from collections.abc import Sequence
from pathlib import Path

from ..core.errors import InvalidInputError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInputError(f"{path} is not UTF-8 text") from error


def read_lines(paths: Sequence[Path]) -> list[str]:
    lines = []
    for path in paths:
        lines += read_text(path).splitlines()
    if not (lines := [line for line in lines if line.strip()]):
        raise InvalidInputError(f"there is no text in {', '.join(map(str, paths))}")
    return lines
