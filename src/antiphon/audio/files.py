"""Reads any common audio file as 16 kHz mono, and writes WAV."""

import io
import re
import struct
import wave
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from ..core.atomic import atomically
from ..core.errors import InvalidInputError, LimitError
from .pcm import ASR_RATE, Samples, encode

MAX_SECONDS = 2 * 3600
_MAX_BYTES = 2 << 30
# Playlist formats are left out: they would make FFmpeg open other files and URLs.
_CONTAINERS = "wav,w64,aiff,au,caf,flac,mp3,aac,ogg,mov,matroska,asf,wv,amr"
_CHUNK_ID = re.compile(rb"[\w ]{4}|(?:ID3|TAG).", re.DOTALL)
_UNREADABLE = "it is corrupt, or not audio"
_CANCELLED = 0.1  # a mix with less than this share of the loudest channel's power has lost it


def _wav_length_is_wrong(data: bytes) -> bool:
    """Whether more audio follows the declared end of `data`, as when a recorder was cut off."""
    if not data.startswith(b"RIFF"):
        return False
    position = 12
    while position + 8 <= len(data):
        name, size = struct.unpack_from("<4sI", data, position)
        end = position + 8 + size
        if name == b"data":
            following = data[end : end + 4], data[end + 1 : end + 5]  # with or without a pad byte
            return len(data) - end > 8 and not any(map(_CHUNK_ID.fullmatch, following))
        position = end + size % 2
    return False


def _little_endian(wav: bytes) -> bytes:
    """FFmpeg misreads big-endian (RIFX) WAV."""
    import soundfile

    rewritten = io.BytesIO()
    try:
        samples, rate = soundfile.read(io.BytesIO(wav), dtype="float32")
    except soundfile.SoundFileError:
        raise InvalidInputError(_UNREADABLE) from None
    soundfile.write(rewritten, samples, rate, "FLOAT", format="WAV")
    return rewritten.getvalue()


def _decoded(data: bytes) -> Iterator[Samples]:
    """Blocks of [channels, samples] at 16 kHz."""
    options = {"format_whitelist": _CONTAINERS}
    if data.startswith(b"RIFX"):
        data = _little_endian(data)
    elif _wav_length_is_wrong(data):
        options["ignore_length"] = "1"
    with av.open(io.BytesIO(data), "r", options=options, metadata_errors="ignore") as container:
        if not container.streams.audio:
            raise InvalidInputError("it has no audio track")
        stream = container.streams.audio[0]
        resampler = av.AudioResampler("flt", rate=ASR_RATE, threads=1)
        seconds = 0.0
        for frame in container.decode(stream):
            seconds += frame.samples / frame.sample_rate
            if seconds > MAX_SECONDS:
                raise LimitError(f"it is longer than {MAX_SECONDS // 3600} hours")
            yield from map(_channels, resampler.resample(frame))
        if not seconds:
            raise InvalidInputError("it holds no audio samples")
        yield from map(_channels, resampler.resample(None))


def _channels(frame: av.AudioFrame) -> Samples:
    return frame.to_ndarray().astype(np.float32).reshape(frame.samples, -1).T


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
    except av.FFmpegError as error:
        raise InvalidInputError(f"cannot read {name}: {_UNREADABLE}") from error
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
