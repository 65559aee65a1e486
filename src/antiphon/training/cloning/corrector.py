"""Trains the vocoder's corrector, through the source and filter, on speech with no transcripts."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...audio.pcm import Samples
from ...core.arrays import Floats
from ...core.errors import InvalidInputError
from ...voice.cloning.analysis import analyse
from ...voice.cloning.corrector import AHEAD, BEHIND, LARGEST_GAIN, SOFTNESS, features
from ...voice.cloning.frames import (
    BANDS,
    CHANNELS,
    ENVELOPE,
    FFT,
    HOP,
    RATE,
    bands_to_bins,
    interpolation,
)
from ...voice.cloning.prompt import levelled
from ...voice.cloning.source_filter import LEAD, between, minimum_phase, pulse_times, sources
from ..config import Schedule
from ..trainer import Loss, Report, fit, save_halved

Clip = tuple[Floats, Samples]  # frames, and the audio that they are of

SCHEDULE = Schedule(steps=1200, batch_tokens=320, learning_rate=2e-3)  # its tokens are frames

_DIM = 192
_CROP = 40  # frames
_JUDGED = slice(3 * HOP, -2 * HOP)  # samples of a crop; its ends hear the crops beside it
_RESOLUTIONS = (160, 24), (400, 64), (1024, 128)  # samples in a window, and mel bands
_COMPRESSION = 0.15  # of power, which is near how loud it seems
_QUIETEST = 1e-8  # power
_REPULSION = 0.7
_HELD_OUT_EVERY = 25  # clips
_HELD_OUT_FRAMES = 2000


class CorrectorNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        inputs = features(np.zeros((BEHIND + 1 + AHEAD, CHANNELS), np.float32)).shape[1]
        self.first = nn.Linear(inputs, _DIM)
        self.second = nn.Linear(_DIM, _DIM)
        self.head = nn.Linear(_DIM + inputs, 2 * BANDS)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = functional.silu(self.first(inputs))
        hidden = hidden + functional.silu(self.second(hidden))
        outputs = self.head(torch.cat([hidden, inputs], 1)).float()
        return LARGEST_GAIN * torch.tanh(outputs / SOFTNESS)


def vocoded_twice(frames: Floats, gains: Tensor, rng: np.random.Generator) -> Tensor:
    """As `SourceFilter` does, but with gradients, and with two draws of the noise: [2, samples]."""
    times = pulse_times(frames, 0, HOP)
    places = times[:-1] / HOP
    at_pulses = between(frames, places)
    blend = torch.from_numpy(between(np.eye(len(frames), dtype=np.float32), places))
    envelope = torch.from_numpy(at_pulses[:, ENVELOPE])
    of_pulse, of_noise = (envelope + own for own in (blend @ gains).chunk(2, 1))
    pulse, noise = map(torch.from_numpy, sources(at_pulses, times, rng))
    noises = torch.stack([noise, torch.from_numpy(sources(at_pulses, times, rng)[1])])
    to_bins = torch.from_numpy(bands_to_bins())
    loudness = (of_pulse @ to_bins).exp()
    phase = of_pulse @ torch.from_numpy(minimum_phase())
    voice = pulse * torch.complex(loudness * phase.cos(), loudness * phase.sin())
    sounds = torch.fft.irfft(voice + noises * (of_noise @ to_bins).exp())
    index = torch.from_numpy(times[:-1]).long()[:, None] + torch.arange(FFT)
    audio = torch.zeros(2, len(frames) * HOP + FFT).index_add(1, index.ravel(), sounds.flatten(1))
    return audio[:, LEAD : LEAD + (len(frames) - 1) * HOP]


def _mel_bands(window: int, bands: int) -> Tensor:
    """[bands, bins]: each is a mean of the power in its bins."""
    centres = 700 * np.expm1(np.linspace(0, np.log1p(RATE / 2 / 700), bands))
    weights = torch.from_numpy(interpolation(centres, np.fft.rfftfreq(window, 1 / RATE)))
    return functional.normalize(weights, 1, 1)


def _loudness(audio: Tensor, mel: Tensor) -> Tensor:
    """[crops, samples] -> [crops, bands, windows]."""
    size = 2 * (mel.shape[1] - 1)
    window = functional.normalize(torch.hann_window(size), 2, 0)
    spectra = torch.stft(audio, size, size // 3, window=window, center=False, return_complex=True)
    return (mel @ (spectra.real.square() + spectra.imag.square()) + _QUIETEST) ** _COMPRESSION


def corrector_loss(network: CorrectorNetwork, clips: Sequence[Clip]) -> Loss:
    """Two draws are pulled to the recording and pushed apart, or noise would give way to buzz."""
    mels = [_mel_bands(*resolution) for resolution in _RESOLUTIONS]
    unseen = clips[::_HELD_OUT_EVERY]
    seen = [clip for at, clip in enumerate(clips) if at % _HELD_OUT_EVERY] or unseen

    def loss(frames: int, held_out: bool) -> Tensor:
        rng = np.random.default_rng(int(torch.randint(2**31, ())))
        pool = unseen if held_out else seen
        crops, recorded = [], []
        for at in rng.integers(len(pool), size=frames // _CROP):
            own, audio = pool[at]
            start = rng.integers(len(own) - _CROP)
            crops.append(own[start : start + _CROP])
            recorded.append(torch.from_numpy(audio[start * HOP : (start + _CROP) * HOP]))
        padded = np.pad(np.concatenate(crops), ((BEHIND, 1 + AHEAD), (0, 0)), "edge")
        gains = network(torch.from_numpy(features(padded)))
        with torch.autocast("cpu", enabled=False):
            made = vocoded_twice(padded[BEHIND:-AHEAD], gains, rng).reshape(-1, _CROP * HOP)
            distances = []
            for mel in mels:
                one, other = _loudness(made[:, _JUDGED], mel).chunk(2)
                real = _loudness(torch.stack(recorded)[:, _JUDGED], mel)
                pull = functional.l1_loss(one, real) + functional.l1_loss(other, real)
                distances.append(pull - _REPULSION * functional.l1_loss(one, other))
        return torch.stack(distances).sum()

    return loss


def _clip(audio: Samples) -> Clip:
    """At the loudness of a clone."""
    frames = analyse(audio)
    even = levelled(frames)
    return even, audio * np.exp(even[0, 0] - frames[0, 0])


def train_corrector(
    recordings: Iterable[Samples], output: Path, report: Report, schedule: Schedule = SCHEDULE
) -> float:
    """Returns the held-out loss."""
    clips = [_clip(audio) for audio in recordings if len(audio) >= RATE and audio.any()]
    if not clips:
        raise InvalidInputError("there is nothing to learn from: give recordings of 1 s or more")
    torch.manual_seed(0)
    network = CorrectorNetwork()
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    loss = corrector_loss(network, clips)
    held_out = fit(network, loss, schedule, checkpoint, report, _HELD_OUT_FRAMES)
    save_halved(network.state_dict(), output)
    checkpoint.unlink(missing_ok=True)
    return held_out
