"""Files and folders that appear whole or not at all, even across kill -9."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomically(target: Path) -> Iterator[Path]:
    """Yield a path to create; it becomes `target` on success. Writers must not overlap."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"partial-{target.name}")
    _remove(partial)  # left by a killed run
    try:
        yield partial
        os.replace(partial, target)
    finally:
        _remove(partial)


def write_whole(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        path.write_bytes(content)
        return
    with atomically(path.resolve()) as partial:
        partial.write_bytes(content)
