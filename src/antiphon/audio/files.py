"""Reads any common audio file as 16 kHz mono, and writes WAV."""

import io
import wave
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ..core.atomic import atomically
from ..core.errors import InvalidInputError, LimitError
from .pcm import ASR_RATE, Samples, encode

MAX_SECONDS = 2 * 3600
_MAX_BYTES = 2 << 30
_CANCELLED = 0.1  # a mix with less than this share of the loudest channel's power has lost it


def _decoded(data: bytes) -> Iterator[Samples]:
    """Blocks of [channels, samples] at 16 kHz."""
    if find_spec("av"):
        from .ffmpeg import blocks
    else:
        from .sndfile import blocks

    samples = 0
    for block in blocks(data):
        samples += block.shape[1]
        if samples > MAX_SECONDS * ASR_RATE:
            raise LimitError(f"it is longer than {MAX_SECONDS // 3600} hours")
        if block.size:
            yield block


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
    """A whole file's bytes as 16 kHz mono. `name` is for errors."""
    try:
        if not data:
            raise InvalidInputError("the file is empty")
        if not (blocks := list(_decoded(data))):
            return np.zeros(1, np.float32)  # shorter than the resampler's filter
    except (InvalidInputError, LimitError) as error:
        raise type(error)(f"cannot read {name}: {error}") from None
    channels = np.nan_to_num(np.concatenate(blocks, axis=1), posinf=0, neginf=0)
    channels /= max(1.0, np.abs(channels).max())  # float files may pass full scale
    mix, power = channels.mean(0), np.square(channels).mean(1)
    mono: Samples = (
        mix if np.square(mix).mean() >= _CANCELLED * power.max() else channels[power.argmax()]
    )
    return mono


def read_pcm(path: str | Path) -> bytes:
    """Any audio file as 16 kHz mono PCM16, the default input format."""
    return encode(read_audio(path))


def write_wav(path: str | Path, pcm16: bytes, sample_rate: int) -> None:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, sample_rate, 0, "NONE", ""))
        file.writeframes(pcm16)
    target = Path(path).resolve()
    if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
        Path(path).write_bytes(buffer.getvalue())
        return
    with atomically(target) as partial:
        partial.write_bytes(buffer.getvalue())
