"""The recordings folder: TENANT/SESSION/N.wav and N.jsonl, with a new N for each resume.

An empty N.gap stands beside a part whose end could not be written.
"""

import asyncio
import contextlib
import itertools
import json
import logging
import os
import re
import shutil
import struct
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from antiphon.audio.pcm import ASR_RATE
from antiphon.core.errors import NotFoundError, UnavailableError
from antiphon.core.settings import Settings

FRAME_BYTES = 4  # 16-bit stereo
_HEADER = struct.Struct("<4sI8sIHHIIHH4sI")
_LONGEST_WAV = 2**32 - 1 - _HEADER.size
_BYTES_PER_SECOND = ASR_RATE * FRAME_BYTES
_LONGEST_PART = 6 * 3600 * _BYTES_PER_SECOND
_MAX_UNWRITTEN_BYTES = 4 << 20  # of a transcript that waits for room on the disk
_CHUNK_BYTES = 1 << 18
_SESSION_ID = re.compile(r"[0-9a-f]{16}")

log = logging.getLogger(__name__)


def wav_header(data_bytes: int) -> bytes:
    size = min(data_bytes, _LONGEST_WAV)
    layout = (1, 2, ASR_RATE, ASR_RATE * FRAME_BYTES, FRAME_BYTES, 16)
    return _HEADER.pack(b"RIFF", size + _HEADER.size - 8, b"WAVEfmt ", 16, *layout, b"data", size)


def _line(fields: dict[str, Any]) -> bytes:
    return json.dumps(fields, ensure_ascii=False).encode(errors="replace") + b"\n"


def _audio_bytes(wav: Path) -> int:
    size = max(0, wav.stat().st_size - _HEADER.size)
    return size - size % FRAME_BYTES


def _write_at(path: Path, offset: int, data: bytes) -> None:
    """All of it, or else the file ends where it did."""
    path.touch()
    size = path.stat().st_size
    try:
        with path.open("r+b") as file:
            file.seek(offset)
            file.write(data)
    except OSError:
        os.truncate(path, size)
        raise


@dataclass(frozen=True)
class Silence:
    """Of the caller's side, in seconds of the whole recording."""

    start: float
    end: float
    agent_too: bool


class RecordingPart:
    """One stream's two files. They are whole after each write, whether or not it worked.

    While the disk is full, lines wait for room. Audio is dropped: it becomes silence, so that what
    follows keeps its time, and a line with the role `gap` says where.
    """

    def __init__(self, wav: Path) -> None:
        self.start = sum(map(_audio_bytes, wav.parent.glob("*.wav"))) / _BYTES_PER_SECOND
        self._wav = wav
        self._audio_given = 0  # bytes, as are the next two
        self._audio_written = 0
        self._text_written = 0
        self._unwritten = b""
        self._failure = ""  # why the last write failed
        self._silences: list[Silence] = []  # that reach past what has been written

    def append(
        self, audio: bytes, lines: list[dict[str, Any]], silences: Sequence[Silence]
    ) -> None:
        """Blocks on the disk."""
        self._silences += silences
        audio = audio[: _LONGEST_PART - self._audio_given]
        self._audio_given += len(audio)
        try:
            try:
                self._write_audio(audio)
            finally:
                self._write_silences()
                self._write_lines(lines)
        except OSError as error:
            if not self._failure:
                log.warning("cannot write to %s: %s", self._wav, error.strerror)
            self._failure = error.strerror or "the write failed"
            with contextlib.suppress(OSError):
                self._wav.with_suffix(".gap").touch()  # which needs no block of the disk
        else:
            if self._failure:
                self._wav.with_suffix(".gap").unlink(missing_ok=True)
            self._failure = ""

    def _write_audio(self, audio: bytes) -> None:
        offset = self._audio_given - len(audio)
        _write_at(self._wav, _HEADER.size + offset, audio)
        if lost := offset - self._audio_written:
            os.truncate(self._wav, _HEADER.size + self._audio_given)
            at = round(self.start + self._audio_written / _BYTES_PER_SECOND, 2)
            seconds = round(lost / _BYTES_PER_SECOND, 2)
            gap = {"at": at, "role": "gap", "seconds": seconds, "error": self._failure}
            self._unwritten += _line(gap)
        self._audio_written = self._audio_given
        _write_at(self._wav, 0, wav_header(self._audio_written))

    def _write_silences(self) -> None:
        """Over the audio, where it lies."""
        frames = self._audio_written // FRAME_BYTES
        for silence in self._silences:
            times = np.array([silence.start, silence.end]) - self.start
            first, last = np.clip(times * ASR_RATE, 0, frames).astype(int)
            offset = _HEADER.size + first * FRAME_BYTES
            stereo = np.fromfile(self._wav, "<i2", 2 * (last - first), offset=offset).reshape(-1, 2)
            stereo[:, : 2 if silence.agent_too else 1] = 0
            _write_at(self._wav, offset, stereo.tobytes())
        self._silences = [s for s in self._silences if s.end > self.start + frames / ASR_RATE]

    def _write_lines(self, lines: list[dict[str, Any]]) -> None:
        if len(self._unwritten) < _MAX_UNWRITTEN_BYTES:
            self._unwritten += b"".join(map(_line, lines))
        _write_at(self._wav.with_suffix(".jsonl"), self._text_written, self._unwritten)
        self._text_written += len(self._unwritten)
        self._unwritten = b""


def _read(path: Path, start: int, end: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(min(_CHUNK_BYTES, end - start))


class Recordings:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.gateway.recordings or settings.data_dir / "recordings"

    def new_part(self, tenant: str, session_id: str) -> RecordingPart:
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
        return RecordingPart(path)

    def delete(self, tenant: str, session_id: str) -> bool:
        """False if there is none. Blocks on the disk."""
        folder = self._folder / tenant / session_id
        try:
            if not (_SESSION_ID.fullmatch(session_id) and folder.exists()):
                return False
            shutil.rmtree(folder, ignore_errors=True)  # a call that goes on may be writing to it
            if folder.exists():
                shutil.rmtree(folder)
        except OSError as error:
            raise UnavailableError(f"cannot delete a recording: {error.strerror}") from None
        return True

    async def read(self, tenant: str, session_id: str, transcript: bool) -> AsyncIterator[bytes]:
        """The parts as one file."""
        folder = self._folder / tenant / session_id
        found = folder.glob("*.*") if _SESSION_ID.fullmatch(session_id) else ()
        paths = sorted(found, key=lambda path: (len(path.stem), path.stem, path.suffix == ".gap"))
        wanted = ".jsonl" if transcript else ".wav"
        is_marked = transcript and any(path.suffix == ".gap" for path in paths)
        if not (is_marked or any(p.suffix == wanted and p.stat().st_size for p in paths)):
            raise NotFoundError(f"there is no recording of a session {session_id[:40]!r}")
        sizes = {
            path: path.stat().st_size if transcript else _audio_bytes(path)
            for path in paths
            if path.suffix == wanted
        }
        skipped = 0 if transcript else _HEADER.size
        if not transcript:
            yield wav_header(sum(sizes.values()))
        for path in paths:
            end = skipped + sizes.get(path, 0)
            for start in range(skipped, end, _CHUNK_BYTES):
                yield await asyncio.to_thread(_read, path, start, end)
            if transcript and path.suffix == ".gap":
                yield _line({"role": "gap", "error": "the end of this stream could not be written"})
