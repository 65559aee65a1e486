"""The recordings folder: TENANT/SESSION/N.wav and N.jsonl, with a new N for each resume."""

import asyncio
import itertools
import re
import struct
from collections.abc import AsyncIterator
from pathlib import Path

from antiphon.audio.pcm import ASR_RATE
from antiphon.core.errors import InvalidInputError, UnavailableError
from antiphon.core.settings import Settings

FRAME_BYTES = 4  # 16-bit stereo
_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")
_LONGEST_WAV = 2**32 - 1 - _HEADER.size
_CHUNK_BYTES = 1 << 18
_SESSION_ID = re.compile(r"[0-9a-f]{16}")


def wav_header(data_bytes: int) -> bytes:
    size = min(data_bytes, _LONGEST_WAV)
    layout = (1, 2, ASR_RATE, ASR_RATE * FRAME_BYTES, FRAME_BYTES, 16)
    return _HEADER.pack(b"RIFF", size + _HEADER.size - 8, b"WAVEfmt ", 16, *layout, b"data", size)


def seconds_before(part: Path) -> float:
    earlier = (path for path in part.parent.glob("*.wav") if path != part)
    return sum(path.stat().st_size - _HEADER.size for path in earlier) / FRAME_BYTES / ASR_RATE


def _read(path: Path, start: int, end: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(min(_CHUNK_BYTES, end - start))


class Recordings:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.gateway.recordings or settings.data_dir / "recordings"

    def new_part(self, tenant: str, session_id: str) -> Path:
        """An empty WAV file."""
        folder = self._folder / tenant / session_id
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(parents=True, exist_ok=True)
            paths = (folder / f"{number}.wav" for number in itertools.count(1))
            path = next(path for path in paths if not path.exists())
            path.write_bytes(wav_header(0))
        except OSError as error:
            raise UnavailableError(
                f"cannot record: gateway.recordings is not writable ({error.strerror})"
            ) from None
        return path

    async def read(self, tenant: str, session_id: str, transcript: bool) -> AsyncIterator[bytes]:
        """The parts as one file."""
        folder = self._folder / tenant / session_id
        if not (_SESSION_ID.fullmatch(session_id) and folder.is_dir()):
            raise InvalidInputError(f"there is no recording of a session {session_id[:40]!r}")
        found = folder.glob("*.jsonl" if transcript else "*.wav")
        parts = sorted(found, key=lambda path: (len(path.name), path.name))
        sizes = [path.stat().st_size for path in parts]
        skipped = 0 if transcript else _HEADER.size
        if not transcript:
            yield wav_header(sum(sizes) - skipped * len(parts))
        for path, size in zip(parts, sizes, strict=True):
            for start in range(skipped, size, _CHUNK_BYTES):
                yield await asyncio.to_thread(_read, path, start, size)
