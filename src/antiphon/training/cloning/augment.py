"""More speakers from those at hand. A prompt and the speech that follows it change alike."""

import torch
from torch import Tensor

from ...voice.cloning.frames import BAND_HERTZ, BANDS, ENVELOPE, PITCH, VOICING

_TRACT_SPREAD = 0.06  # of the log of the vocal tract's length
_FORMANT_SPREAD = 0.45  # bands, for each of a few slow waves along the spectrum
_PITCH_SPREAD = 0.08
_HABIT_SPREAD = 0.1  # a change in the spectrum that depends on the sound
_WAVES = 10
_RANGE_SPREAD = 0.25  # of the log of the pitch's range
_CONTRAST_SPREAD = 0.07  # of the log of how far frames stray from the mean
_RESONANCE_SPREAD = 0.1  # log amplitude, for each wave of a colour that only voiced sounds have
_RESONANCE_WAVES = 28
_NOISY_SHARE = 0.5
_NOISE_LEVELS = -4.5, -1.2  # log amplitude below the prompt's mean


def _waves(count: int, like: Tensor) -> Tensor:
    """[count, BANDS]."""
    along = torch.linspace(0, torch.pi, BANDS, device=like.device)
    return torch.cos(torch.arange(count, device=like.device)[:, None] * along)


def _warps(like: Tensor) -> Tensor:
    """A matrix for each speaker, [B, BANDS, BANDS], that moves the formants."""
    hertz = like.new_tensor(BAND_HERTZ)
    scaled = hertz * (_TRACT_SPREAD * torch.randn_like(like[:, :1, 0])).exp()
    source = torch.log1p(scaled / 700) / torch.log1p(hertz[-1] / 700) * (BANDS - 1)
    bends = _FORMANT_SPREAD * torch.randn_like(like[:, 0, :4]) @ _waves(5, like)[1:]
    source = (source + bends * (source / 12).clamp(max=1)).clamp(0, BANDS - 1)
    distance = torch.arange(BANDS, device=like.device)[:, None] - source[:, None]
    return (1 - distance.abs()).clamp(min=0)


def _resonances(like: Tensor) -> Tensor:
    """[B, 1, BANDS]. They grow with frequency: the high formants tell people apart, not vowels."""
    amounts = _RESONANCE_SPREAD * torch.randn_like(like[:, :1, :_RESONANCE_WAVES])
    growth = torch.linspace(0.4, 1.2, BANDS, device=like.device)
    return amounts @ _waves(_RESONANCE_WAVES, like) * growth


def another_speaker(prompt: Tensor, frames: Tensor) -> None:
    """In place. Both are [B, frames, channels]."""
    waves = _waves(_WAVES, prompt)
    mixing = _HABIT_SPREAD * torch.randn(len(prompt), 3, _WAVES - 1, device=prompt.device)
    habits = waves[1:4].T / BANDS * 2 @ mixing @ waves[1:] / 2
    change = _warps(prompt) + habits
    shift, spread, contrast = torch.randn(3, len(prompt), 1, device=prompt.device)
    pitch = prompt[..., PITCH].mean(1, keepdim=True)
    mean = prompt[..., ENVELOPE].mean(1, keepdim=True)
    resonances = _resonances(prompt)
    for own in (prompt, frames):
        envelope = mean + (own[..., ENVELOPE] - mean) * (_CONTRAST_SPREAD * contrast[:, None]).exp()
        own[..., ENVELOPE] = envelope @ change + own[..., VOICING, None] * resonances
        contour = (own[..., PITCH] - pitch) * (_RANGE_SPREAD * spread).exp()
        own[..., PITCH] = pitch + contour + _PITCH_SPREAD * shift


def in_a_room(prompt: Tensor) -> None:
    """In place: noise under some prompts, which the speech is not to copy."""
    envelope = prompt[..., ENVELOPE]
    low, high = _NOISE_LEVELS
    level = low + (high - low) * torch.rand_like(prompt[:, :1, :1])
    level[torch.rand_like(level) > _NOISY_SHARE] = 2 * low
    colour = 0.4 * torch.randn_like(prompt[:, :1, :4]) @ _waves(5, prompt)[1:]
    noise = envelope.mean(1, keepdim=True) + level + colour + 0.4 * torch.randn_like(envelope)
    prompt[..., ENVELOPE] = torch.logaddexp(2 * envelope, 2 * noise) / 2
