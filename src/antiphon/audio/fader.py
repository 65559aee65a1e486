"""Changes the volume of a stream without a click."""

import numpy as np

from .pcm import AudioFormat, decode, encode

DUCKED_GAIN = 0.35  # 9 dB down: plainly quieter, and still easy to follow
_FADE_SECONDS = 0.06  # from full volume to none


class Fader:
    def __init__(self) -> None:
        self.gain = 1.0  # what it moves towards
        self._reached = 1.0

    def apply(self, data: bytes, audio_format: AudioFormat) -> bytes:
        """`data` is whole mono samples."""
        if not data or self._reached == self.gain == 1:
            return data
        samples = decode(data, audio_format.encoding)
        moved = np.arange(1, len(samples) + 1) / (_FADE_SECONDS * audio_format.sample_rate)
        gains = np.clip(self.gain, self._reached - moved, self._reached + moved)
        self._reached = float(gains[-1])
        return encode((samples * gains).astype(np.float32), audio_format.encoding)
