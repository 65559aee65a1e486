"""A recording of someone to a prompt, or to the reason why it will not do."""

import numpy as np

from ...audio.pcm import Samples
from ...core.arrays import Floats
from ...core.errors import InvalidInputError
from .analysis import analyse
from .clones import MOST_FRAMES
from .frames import BAND_HERTZ, FRAME_SECONDS, HOP, PITCH, RATE, VOICING
from .prompt import KNOCK_FRAMES, is_knock, prompt_of

_SILENT_PEAK = 1e-3  # -60 dBFS
_PEAK = 0.5
_LEAST_SPEECH, _LEAST_VOICED = 2.0, 0.25  # seconds
_PEAK_RANGE = 4  # of amplitude: speech peaks within 12 dB of the level that it holds for a second
_SPEECH_BANDS = np.flatnonzero((BAND_HERTZ > 200) & (BAND_HERTZ < 4000))
_LEAST_CLEARANCE = 18  # dB; speech has it at a signal-to-noise ratio of about 7 dB
_ADVICE = "give about 6 s of one person speaking in a quiet room"


def _speech_peak(audio: Samples) -> float:
    peaks = np.sort(np.maximum.reduceat(np.abs(audio), np.arange(0, len(audio), HOP)))
    return float(max(min(peaks[-1], _PEAK_RANGE * peaks[-KNOCK_FRAMES]), _SILENT_PEAK))


def _clearance(frames: Floats) -> float:
    """Decibels from its gaps to its vowels. Digital silence is no sign of a quiet room."""
    levels = 10 * np.log10(np.exp(2 * frames[:, _SPEECH_BANDS]).mean(1))
    quiet, loud = np.percentile(levels[levels > levels.max() - 75], (5, 95))
    return float(loud - quiet)


def _refusal(reason: str) -> InvalidInputError:
    return InvalidInputError(f"the recording {reason}: {_ADVICE}")


def measure(audio: Samples) -> tuple[Floats, float]:
    """16 kHz audio -> its prompt, and the seconds of speech in it."""
    if np.abs(audio).max(initial=0) < _SILENT_PEAK:
        raise _refusal("is silent")
    if len(audio) < _LEAST_SPEECH * RATE:
        raise _refusal(f"is too short, at {len(audio) / RATE:.1f} s")
    audio = audio - np.median(audio)
    frames = analyse(audio * (_PEAK / _speech_peak(audio)))
    if (clearance := _clearance(frames[~is_knock(frames)])) < _LEAST_CLEARANCE:
        raise _refusal(f"is too noisy, with nothing over {clearance:.0f} dB above its background")
    if (frames[:, VOICING] > 0.5).sum() * FRAME_SECONDS < _LEAST_VOICED:
        raise _refusal("has no voice in it, only noise or a whisper")
    prompt = prompt_of(frames)
    if (seconds := len(prompt) * FRAME_SECONDS) < _LEAST_SPEECH:
        raise _refusal(f"is too short, with {seconds:.1f} s of speech")
    kept = np.linspace(0, len(prompt) - 1, min(len(prompt), MOST_FRAMES)).astype(int)
    return prompt[prompt[:, PITCH].argsort()[kept]], seconds
