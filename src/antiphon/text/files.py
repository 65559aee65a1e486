"""The text files that users give."""

import json
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import InvalidInputError


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 or UTF-32. Older encodings cannot be told apart, so they are refused."""
    try:
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise InvalidInputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInputError(f"{path}, line {line}: not UTF-8; save the file as UTF-8") from None


def read_lines(paths: Sequence[Path]) -> list[str]:
    lines = []
    for path in paths:
        lines += read_text(path).splitlines()
    if not (lines := [line for line in lines if line.strip()]):
        raise InvalidInputError(f"there is no text in {', '.join(map(str, paths))}")
    return lines
