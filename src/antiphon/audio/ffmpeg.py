"""Decodes any common audio file."""

import contextlib
import itertools
import re
import struct
from collections.abc import Iterator
from typing import IO

import av
import numpy as np

from ..core.errors import InvalidInputError
from .pcm import ASR_RATE, Resampler, Samples, check_file_rate

# Playlist formats are left out: they would make FFmpeg open other files and URLs.
_CONTAINERS = "wav,w64,aiff,au,caf,flac,mp3,aac,ogg,mov,matroska,asf,wv,amr"
_CHUNK_ID = re.compile(rb"[\w ]{4}|(?:ID3|TAG).", re.DOTALL)
_MAX_CHUNKS = 1000  # before a WAV's samples
_UNREADABLE = "it is corrupt, or not audio"


def _read_at(file: IO[bytes], position: int, size: int) -> bytes:
    file.seek(position)
    return file.read(size)


def _wav_length_is_wrong(file: IO[bytes]) -> bool:
    """Whether more audio follows the declared end of `data`, as when a recorder was cut off."""
    position = 12
    for _ in range(_MAX_CHUNKS):
        if len(header := _read_at(file, position, 8)) < 8:
            break
        name, size = struct.unpack("<4sI", header)
        end = position + 8 + size
        if name == b"data":
            rest = _read_at(file, end, 9)
            following = rest[:4], rest[1:5]  # with or without a pad byte
            return len(rest) > 8 and not any(map(_CHUNK_ID.fullmatch, following))
        position = end + size % 2
    return False


def _big_endian_wav(file: IO[bytes]) -> Iterator[Samples]:
    """FFmpeg misreads these (RIFX)."""
    import soundfile

    try:
        with soundfile.SoundFile(file) as sound:
            check_file_rate(sound.samplerate)
            if not sound.frames:
                raise InvalidInputError("it holds no audio samples")
            resamplers = [Resampler(sound.samplerate, ASR_RATE) for _ in range(sound.channels)]
            last = False
            while not last:
                block = sound.read(sound.samplerate // 10, "float32", always_2d=True)
                last = not len(block)
                channels = zip(resamplers, block.T, strict=True)
                yield np.stack([resampler.push(samples, last) for resampler, samples in channels])
    except soundfile.SoundFileError:
        raise InvalidInputError(_UNREADABLE) from None


def _decoded(file: IO[bytes], options: dict[str, str]) -> Iterator[Samples]:
    with av.open(file, "r", options=options, metadata_errors="ignore") as container:
        if not container.streams.audio:
            raise InvalidInputError("it has no audio track")
        stream = container.streams.audio[0]
        resampler = av.AudioResampler("flt", rate=ASR_RATE, threads=1)
        frame = None
        for frame in container.decode(stream):
            check_file_rate(frame.sample_rate)
            yield from map(_channels, resampler.resample(frame))
        if frame is None:
            raise InvalidInputError("it holds no audio samples")
        yield from map(_channels, resampler.resample(None))


def _channels(frame: av.AudioFrame) -> Samples:
    return frame.to_ndarray().astype(np.float32).reshape(frame.samples, -1).T


def is_surely_longer(file: IO[bytes], seconds: float) -> bool:
    """Without decoding. A header may be wrong, so its packets are counted too."""
    options = {"format_whitelist": _CONTAINERS}
    file.seek(0)
    with (
        contextlib.suppress(av.FFmpegError, LookupError, ValueError, OSError),  # `blocks` says why
        av.open(file, "r", options=options, metadata_errors="ignore") as container,
    ):
        stream = container.streams.audio[0]
        if stream.time_base and (container.duration or 0) > seconds * av.time_base:
            limit = int((seconds + 1) / stream.time_base)  # a codec's padding is not played
            ends = itertools.accumulate(packet.duration or 0 for packet in container.demux(stream))
            return any(end > limit for end in ends)
    return False


def blocks(file: IO[bytes]) -> Iterator[Samples]:
    """[channels, samples] at 16 kHz."""
    magic = _read_at(file, 0, 4)
    options = {"format_whitelist": _CONTAINERS}
    if magic == b"RIFF" and _wav_length_is_wrong(file):
        options["ignore_length"] = "1"
    file.seek(0)
    try:
        yield from _big_endian_wav(file) if magic == b"RIFX" else _decoded(file, options)
    except (av.FFmpegError, ValueError, OSError) as error:  # or a seek to outside the file
        raise InvalidInputError(_UNREADABLE) from error
