"""Made-up microphones, rooms and phone lines, for training and for the benchmarks."""

import numpy as np

from ..audio.pcm import ASR_RATE, AudioFormat, Resampler, Samples, StreamDecoder, encode

PHONE = AudioFormat(8000, "mulaw")


def roughened(audio: Samples, rng: np.random.Generator) -> Samples:
    """Another microphone, some echo and some noise."""
    size = len(audio) + ASR_RATE // 2
    spectrum, hertz = np.fft.rfft(audio, size), np.fft.rfftfreq(size, 1 / ASR_RATE)
    spectrum *= 10 ** (np.interp(hertz, [0, 300, 800, 1600, 3200, 8000], rng.normal(0, 3, 6)) / 20)
    if rng.random() < 0.12:
        spectrum *= (hertz > 200) & (hertz < 3800)  # a telephone
    if rng.random() < 0.35:
        decay = np.exp(-np.arange(ASR_RATE // 2) / (ASR_RATE * rng.uniform(0.02, 0.08)))
        tail = rng.standard_normal(len(decay)) * decay
        spectrum *= 1 + np.fft.rfft(tail / np.linalg.norm(tail), size) * rng.uniform(0.1, 0.6)
    rough = np.fft.irfft(spectrum, size)[: len(audio)]
    colour = (hertz + 50) ** -rng.uniform(0, 1)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(size)) * colour, size)[: len(audio)]
    level = rough.std() / noise.std() * 10 ** (-rng.uniform(14, 65) / 20)
    return (rough + level * noise).astype(np.float32)


def as_phone_bytes(audio: Samples) -> bytes:
    return encode(Resampler(ASR_RATE, PHONE.sample_rate).push(audio, last=True), PHONE.encoding)


def over_the_phone(audio: Samples) -> Samples:
    return StreamDecoder(PHONE).push(as_phone_bytes(audio), last=True)


def room_response(rt60: float, direct_db: float, rng: np.random.Generator) -> Samples:
    """Of unit energy. The direct sound is `direct_db` above a tail that loses 60 dB in `rt60` s."""
    seconds = np.arange(int(rt60 * ASR_RATE)) / ASR_RATE
    response = rng.standard_normal(len(seconds)) * 10 ** (-3 * seconds / rt60)
    response[: ASR_RATE // 400] = 0  # the first reflection has further to go
    response[0] = np.linalg.norm(response) * 10 ** (direct_db / 20)
    return (response / np.linalg.norm(response)).astype(np.float32)


def in_room(audio: Samples, response: Samples) -> Samples:
    """Longer than `audio`, by the room's tail."""
    size = len(audio) + len(response)
    spectrum = np.fft.rfft(audio, size) * np.fft.rfft(response, size)
    return np.fft.irfft(spectrum, size).astype(np.float32)
