"""Reads any common audio file as 16 kHz mono, and writes WAV."""

import io
import wave
from collections.abc import Generator, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import IO

import numpy as np

from ..core.atomic import write_whole
from ..core.errors import InvalidInputError, LimitError
from .pcm import ASR_RATE, Samples, encode

MAX_SECONDS = 2 * 3600
_MAX_BYTES = 2 << 30
_BLOCK_VALUES = 1 << 17  # in all channels: 8 s of mono
_CANCELLED = 0.1  # a mix with less than this share of the loudest channel's power has lost it


def _decoded(file: IO[bytes]) -> Iterator[Samples]:
    too_long = LimitError(f"it is longer than {MAX_SECONDS // 3600} hours")
    if not file.seek(0, io.SEEK_END):
        raise InvalidInputError("the file is empty")
    if find_spec("av"):
        from .ffmpeg import blocks, is_surely_longer

        if is_surely_longer(file, MAX_SECONDS):
            raise too_long
    else:
        from .sndfile import blocks

    samples = 0
    for block in blocks(file):
        samples += block.shape[1]
        if samples > MAX_SECONDS * ASR_RATE:
            raise too_long
        if block.size:
            yield block


def _joined(pieces: list[Samples]) -> Samples:
    if len({len(piece) for piece in pieces}) > 1:
        raise InvalidInputError("its number of channels changes")
    joined = np.ascontiguousarray(np.concatenate(pieces, axis=1))
    return np.nan_to_num(joined, copy=False, posinf=0, neginf=0)


def channel_blocks(file: IO[bytes], name: str) -> Generator[Samples, None, None]:
    """A file from its start, as [channels, samples] at 16 kHz. `name` is for errors."""
    pieces: list[Samples] = []
    values = 0
    try:
        for piece in _decoded(file):
            if values >= _BLOCK_VALUES:
                yield _joined(pieces)
                pieces = [pieces[0][:, :0]]  # keeps the number of channels
                values = 0
            pieces.append(piece)
            values += piece.size
        if pieces:
            yield _joined(pieces)
    except (InvalidInputError, LimitError) as error:
        raise type(error)(f"cannot read {name}: {error}") from None


class Downmix:
    """Makes a file mono. The gain and channel depend on all of it, so `measure` it all first."""

    def __init__(self) -> None:
        self.samples = 0
        self._peak = 1.0  # float files may pass full scale
        self._mix_energy = 0.0
        self._channel_energies = np.zeros(1)

    def measure(self, block: Samples) -> None:
        wide = block.astype(np.float64)
        self.samples += block.shape[1]
        self._peak = max(self._peak, float(np.abs(block).max()))
        self._mix_energy += float(np.square(wide.mean(0)).sum())
        self._channel_energies = self._channel_energies + np.square(wide).sum(1)

    def mono(self, block: Samples) -> Samples:
        scaled = block / np.float32(self._peak)
        if self._mix_energy >= _CANCELLED * self._channel_energies.max():
            return scaled.mean(0)
        return scaled[self._channel_energies.argmax()]


def read_audio(path: str | Path) -> Samples:
    try:
        with open(path, "rb") as file:
            if Path(path).stat().st_size > _MAX_BYTES:
                raise LimitError(f"cannot read {path}: it is larger than {_MAX_BYTES >> 30} GiB")
            data = file.read(_MAX_BYTES)
    except OSError as error:
        raise InvalidInputError(f"cannot read {path}: {error.strerror}") from error
    return decode_audio(data, str(path))


def decode_audio(data: bytes, name: str) -> Samples:
    """A whole file's bytes as 16 kHz mono. It is decoded twice, so that only the result is held."""
    file = io.BytesIO(data)
    downmix = Downmix()
    for block in channel_blocks(file, name):
        downmix.measure(block)
    mono = np.zeros(max(1, downmix.samples), np.float32)  # the resampler's filter may leave none
    position = 0
    for block in channel_blocks(file, name):
        mono[position : position + block.shape[1]] = downmix.mono(block)
        position += block.shape[1]
    return mono


def read_pcm(path: str | Path) -> bytes:
    """Any audio file as 16 kHz mono PCM16, the default input format."""
    return encode(read_audio(path))


def write_wav(path: str | Path, pcm16: bytes, sample_rate: int) -> None:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, sample_rate, 0, "NONE", ""))
        file.writeframes(pcm16)
    write_whole(Path(path), buffer.getvalue())
