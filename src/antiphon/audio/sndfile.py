"""Decodes WAV, FLAC, MP3 and Ogg for the light client, which FFmpeg would nearly double in size."""

from collections.abc import Iterator
from typing import IO

import numpy as np
import soundfile
import soxr

from ..core.errors import InvalidInputError
from .pcm import ASR_RATE, Samples, check_file_rate

_BLOCK_FRAMES = 1 << 16


def blocks(file: IO[bytes]) -> Iterator[Samples]:
    """[channels, samples] at 16 kHz."""
    file.seek(0)
    try:
        with soundfile.SoundFile(file) as sound:
            check_file_rate(sound.samplerate)
            if not sound.frames:
                raise InvalidInputError("it holds no audio samples")
            resampler = soxr.ResampleStream(sound.samplerate, ASR_RATE, sound.channels)
            while len(block := sound.read(_BLOCK_FRAMES, "float32", always_2d=True)):
                yield resampler.resample_chunk(np.nan_to_num(block, posinf=0, neginf=0)).T
            yield resampler.resample_chunk(block, last=True).T
    except soundfile.SoundFileError:
        raise InvalidInputError(
            "it is not WAV, FLAC, MP3 or Ogg; `pip install av` reads other formats"
        ) from None
