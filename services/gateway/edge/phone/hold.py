"""What a caller hears while the agent rings a desk."""

import asyncio
import functools
import itertools

import numpy as np

from antiphon.audio.pcm import ASR_RATE, AudioFormat, Resampler, Samples, StreamDecoder, encode
from antiphon.core.errors import LimitError
from antiphon.core.settings import MAX_CLIP_SECONDS
from antiphon.v1.phone_pb2 import WarmTransfer

from .line import PhoneLine

_PIECE_SECONDS = 0.1
# The built-in tune: broken chords, as MIDI notes.
_CHORDS = (72, 76, 79, 76), (69, 72, 76, 72), (65, 69, 72, 69), (67, 71, 74, 71)
_BEAT_SECONDS, _NOTE_SECONDS, _LEVEL = 0.45, 1.8, 0.07


@functools.cache
def _tune() -> Samples:
    notes = [note for chord in _CHORDS for note in chord]
    beat = round(_BEAT_SECONDS * ASR_RATE)
    tune = np.zeros(len(notes) * beat, np.float32)
    times = np.arange(round(_NOTE_SECONDS * ASR_RATE)) / ASR_RATE
    envelope = _LEVEL * np.minimum(times / 0.01, 1) * np.exp(-3 * times)
    for number, note in enumerate(notes):
        phase = 2 * np.pi * 440 * 2 ** ((note - 69) / 12) * times
        places = (number * beat + np.arange(len(times))) % len(tune)  # so that it loops smoothly
        tune[places] += envelope * (np.sin(phase) + 0.3 * np.sin(2 * phase))
    return tune


def hold_music(wanted: WarmTransfer, rate: int) -> bytes:
    """PCM16 at `rate`."""
    if not wanted.HasField("hold_music"):
        samples = _tune()
    elif not wanted.hold_music:
        return b""
    else:
        given = AudioFormat.from_proto(wanted.format)
        decoder = StreamDecoder(given)
        if len(wanted.hold_music) > MAX_CLIP_SECONDS * given.sample_rate * given.frame_bytes:
            raise LimitError(f"hold_music is longer than {MAX_CLIP_SECONDS} s")
        samples = decoder.push(wanted.hold_music, last=True)
        samples = np.resize(samples, max(len(samples), ASR_RATE))  # a short one is repeated
    return encode(Resampler(ASR_RATE, rate).push(samples, last=True))


async def hold(line: PhoneLine, music: bytes) -> None:
    """Until cancelled. The caller is not heard, and the music gives way to the agent's words."""
    speaker = line.speaker
    size = 2 * round(_PIECE_SECONDS * line.rate)
    starts = itertools.cycle(range(0, len(music), size))
    line.diverted = lambda _: None
    try:
        while True:
            while music and not (speaker.paused or speaker.has_words or speaker.has(2 * size)):
                start = next(starts)
                speaker.add_sound(music[start : start + size])
            await asyncio.sleep(_PIECE_SECONDS / 2)
    finally:
        line.diverted = None
        speaker.drop_sounds()
