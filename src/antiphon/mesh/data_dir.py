"""The data folder's lock, and the note that tells clients where its mesh is."""

import fcntl
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ..core.atomic import atomically
from ..core.errors import InvalidInputError

_LOCK, _NOTE = "lock", "mesh.json"
_PATIENCE_SECONDS = 2.0  # a client's glance, or the Redis of a killed mesh, holds it briefly
_POLL_SECONDS = 0.1


def _try_lock(file: IO[bytes], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def hold(folder: Path, patience: float = _PATIENCE_SECONDS) -> Iterator[int]:
    """Yields the lock's descriptor. The lock lasts while any process has that open."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (folder / _LOCK).open("ab")
    except OSError as error:
        raise InvalidInputError(f"cannot use the data folder {folder}: {error.strerror}") from None
    with lock:
        deadline = time.monotonic() + patience
        while not _try_lock(lock, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise InvalidInputError(f"the data folder {folder} is in use by another mesh")
            time.sleep(_POLL_SECONDS)
        (folder / _NOTE).unlink(missing_ok=True)
        try:
            yield lock.fileno()
        finally:
            (folder / _NOTE).unlink(missing_ok=True)


def publish(folder: Path, note: dict[str, Any]) -> None:
    try:
        with atomically(folder / _NOTE) as partial:
            partial.write_text(json.dumps({"version": 1, **note}, indent=1))
    except OSError as error:
        raise InvalidInputError(f"cannot write to {folder}: {error.strerror}") from None


def running_mesh(folder: Path) -> dict[str, Any] | None:
    """The note of the mesh that holds `folder`, once it is ready; None if there is no such mesh."""
    while True:
        try:
            with (folder / _LOCK).open("rb") as lock:
                if _try_lock(lock, fcntl.LOCK_SH):
                    return None
        except OSError:
            return None
        try:
            note: dict[str, Any] = json.loads((folder / _NOTE).read_bytes())
        except FileNotFoundError:
            time.sleep(_POLL_SECONDS)
        else:
            return note
