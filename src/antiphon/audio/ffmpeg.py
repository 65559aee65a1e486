"""Decodes any common audio file."""

import io
import re
import struct
from collections.abc import Iterator

import av
import numpy as np

from ..core.errors import InvalidInputError
from .pcm import ASR_RATE, Samples

# Playlist formats are left out: they would make FFmpeg open other files and URLs.
_CONTAINERS = "wav,w64,aiff,au,caf,flac,mp3,aac,ogg,mov,matroska,asf,wv,amr"
_CHUNK_ID = re.compile(rb"[\w ]{4}|(?:ID3|TAG).", re.DOTALL)
_UNREADABLE = "it is corrupt, or not audio"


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
        frame = None
        for frame in container.decode(stream):
            yield from map(_channels, resampler.resample(frame))
        if frame is None:
            raise InvalidInputError("it holds no audio samples")
        yield from map(_channels, resampler.resample(None))


def _channels(frame: av.AudioFrame) -> Samples:
    return frame.to_ndarray().astype(np.float32).reshape(frame.samples, -1).T


def blocks(data: bytes) -> Iterator[Samples]:
    """[channels, samples] at 16 kHz."""
    try:
        yield from _decoded(data)
    except av.FFmpegError as error:
        raise InvalidInputError(_UNREADABLE) from error
