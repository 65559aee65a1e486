"""The speech LM and the acoustic decoder of the cloning model, which both listen to a prompt.

They work relative to the prompt's mean spectrum and pitch, so a microphone and a room cancel out.
"""

import torch
from torch import Tensor, nn

from ..cloning.frames import BANDS, CHANNELS, ENVELOPE, PITCH, VOICING
from ..cloning.prompt import PACE
from ..shape import CONV_CONTEXT, Shape
from ..tracks import FRAMES_PER_TOKEN
from .acoustic import AcousticDecoder, ConditionEncoder
from .speech_lm import SpeechLM, draft_modules

SILENCE = -5.0  # log amplitude below the prompt's mean: 43 dB
MATCH_HEADS, MATCH_DIM = 2, 24

_MANNERS = 4
_POOLED = 96
_LAYERS_AFTER_MATCH = 2


def _voiced_mean(values: Tensor, prompt: Tensor) -> Tensor:
    voiced = (prompt[..., VOICING] > 0.5).float() + 1e-4
    return (values * voiced).sum(1, keepdim=True) / voiced.sum(1, keepdim=True)


def baseline(prompt: Tensor) -> Tensor:
    """[B, P, PROMPT_CHANNELS] -> [B, 1, CHANNELS]: the mean envelope and pitch, and then zeros."""
    means = prompt[..., :CHANNELS].mean(1, keepdim=True)
    pitch = _voiced_mean(prompt[..., PITCH], prompt)[..., None]
    return torch.cat([means[..., ENVELOPE], pitch, 0 * means[..., VOICING:]], 2)


def manner(prompt: Tensor) -> Tensor:
    """[B, _MANNERS], each near 0 for most people: pitch, its range, pace, and the voiced share."""
    pitch = _voiced_mean(prompt[..., PITCH], prompt)
    spread = _voiced_mean((prompt[..., PITCH] - pitch).abs(), prompt)
    pace = prompt[..., PACE].mean(1, keepdim=True)
    voiced = prompt[..., VOICING].mean(1, keepdim=True)
    return torch.cat([(pitch - 5) * 3, (spread - 0.14) * 16, pace - 4.7, (voiced - 0.66) * 8], 1)


class Basis(nn.Module):
    """Frames, relative to a baseline, to latents. Back again is `mean + latents @ axes`."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(CHANNELS))
        self.axes = nn.Buffer(torch.zeros(shape.latent_dim, CHANNELS))
        self.inverse = nn.Buffer(torch.zeros(CHANNELS, shape.latent_dim))
        self.codebook = nn.Buffer(torch.zeros(shape.codes, FRAMES_PER_TOKEN))  # of pitch

    def forward(self, relative: Tensor) -> Tensor:
        floored = torch.cat([relative[..., ENVELOPE].clamp(min=SILENCE), relative[..., BANDS:]], -1)
        return (floored - self.mean) @ self.inverse

    def codes(self, relative: Tensor) -> Tensor:
        """[B, T, 4, CHANNELS] -> [B, T]."""
        return (relative[..., None, :, PITCH] - self.codebook).square().sum(-1).argmin(-1)


class PromptedLM(SpeechLM):
    """Its speaker track is a function of the prompt. The vocoder sets the speed."""

    def __init__(self, shape: Shape, languages: int) -> None:
        super().__init__(shape)
        del self.speaker, self.speed
        self.language = nn.Embedding(languages, shape.lm_dim)
        self.manner = nn.Linear(_MANNERS + 1, shape.lm_dim, bias=False)
        nn.init.normal_(self.language.weight, std=0.2)
        nn.init.normal_(self.manner.weight, std=0.1)

    def listen(self, prompt: Tensor, language: Tensor, human: Tensor) -> Tensor:
        """The speaker and language tracks, [B, 1, dim]. `human` [B, 1] is 0 for a teacher."""
        speaker = self.manner(torch.cat([manner(prompt), human], 1))
        tracks: Tensor = (speaker + self.language(language))[:, None]
        return tracks

    def stack(self, tracks: Tensor, text: Tensor, speaker: Tensor) -> Tensor:
        """tracks [B, T, 2] holds (previous token, frames held); `speaker` is from `listen`."""
        previous, held = tracks.unbind(2)
        stacked: Tensor = self.speech(previous) + self.held(held) + self.text(text) + speaker
        return stacked


class PromptedEncoder(ConditionEncoder):
    """Halfway, it guesses each frame, and looks up the prompt's frames that are most like it."""

    def __init__(self, shape: Shape, languages: int) -> None:
        super().__init__(shape)
        dim, latent = shape.acoustic_dim, shape.latent_dim
        self.language = nn.Embedding(languages, dim)
        self.pooled = nn.Sequential(nn.Linear(latent, _POOLED), nn.SiLU())
        self.speaker = nn.Linear(_POOLED + latent + _MANNERS + 1, dim)
        self.guess = nn.Linear(dim, shape.token_width)
        self.likeness = nn.Linear(latent, MATCH_HEADS * MATCH_DIM, bias=False)
        self.key = nn.Linear(_POOLED, MATCH_HEADS * MATCH_DIM)
        self.matched = nn.Linear(MATCH_HEADS * shape.token_width, dim)
        nn.init.normal_(self.language.weight, std=0.2)
        nn.init.zeros_(self.key.weight)
        # It starts as a search for near neighbours, each head wider than the last.
        heads = [0.9 * 0.5**head * torch.eye(MATCH_DIM, latent) for head in range(MATCH_HEADS)]
        self.likeness.weight.data.copy_(torch.cat(heads))

    def listen(
        self, latents: Tensor, manners: Tensor, language: Tensor, human: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The prompt's latents -> the speaker [B, 1, dim], and keys [B, heads, MATCH_DIM, P]."""
        features = self.pooled(latents)
        spread = (latents - latents.mean(1, keepdim=True)).abs().mean(1)
        summary = torch.cat([features.mean(1), spread, manners, human], 1)
        speaker = self.speaker(summary) + self.language(language)
        keys = self.likeness(latents) + self.key(features)
        keys = keys.reshape(keys.shape[0], -1, MATCH_HEADS, MATCH_DIM)
        return speaker[:, None], keys.permute(0, 2, 3, 1)

    def _match(self, guess: Tensor, keys: Tensor, latents: Tensor) -> Tensor:
        batch, tokens = guess.shape[:2]
        frames = guess.reshape(batch, -1, self.likeness.in_features)
        queries = self.likeness(frames).reshape(batch, -1, MATCH_HEADS, MATCH_DIM).transpose(1, 2)
        nearness = queries @ keys - (keys * keys).sum(2, keepdim=True) / 2
        found = nearness.softmax(-1) @ latents[:, None] - frames[:, None]
        matched: Tensor = self.matched(found.transpose(1, 2).reshape(batch, tokens, -1))
        return matched

    def forward(  # type: ignore[override]
        self,
        tracks: Tensor,
        text: Tensor,
        state: Tensor,
        speaker: Tensor,
        keys: Tensor,
        latents: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """As its parent, and also the guess, [B, T, token_width]."""
        timing, held, code = tracks.unbind(2)
        x = self.text(text, timing, held)
        x = x + (self.code(code) + speaker).type_as(x)
        states = []
        for layer, block in enumerate(self.blocks):
            if layer == len(self.blocks) - _LAYERS_AFTER_MATCH:
                guess = self.guess(x)
                x = x + self._match(guess, keys, latents)
            x, new = block(x, state[layer])
            states.append(new)
        return self.norm(x), torch.stack(states), guess


class PromptedDecoder(AcousticDecoder):
    encoder: PromptedEncoder

    def __init__(self, shape: Shape, languages: int) -> None:
        super().__init__(shape)
        self.basis = Basis(shape)
        self.encoder = PromptedEncoder(shape, languages)

    def listen(self, prompt: Tensor, language: Tensor, human: Tensor) -> tuple[Tensor, ...]:
        """The encoder's `speaker`, `keys` and `latents`, and the frame that latents add to."""
        usual = baseline(prompt)
        latents = self.basis(prompt[..., :CHANNELS] - usual)
        speaker, keys = self.encoder.listen(latents, manner(prompt), language, human)
        return speaker, keys, latents, usual + self.basis.mean

    def conditioned(self, tracks: Tensor, text: Tensor, *heard: Tensor) -> tuple[Tensor, Tensor]:
        """Conditions and guesses of a whole sequence, but for its last lookahead tokens."""
        shape = self.shape
        state = text.new_zeros(shape.encoder_layers, len(text), CONV_CONTEXT, shape.acoustic_dim)
        condition, _, guess = self.encoder(tracks, text, state, *heard)
        return condition[:, shape.acoustic_lookahead :], guess[:, shape.acoustic_lookahead :]


class CloningNetworks(nn.Module):
    def __init__(self, shape: Shape, languages: int) -> None:
        super().__init__()
        self.lm = PromptedLM(shape, languages)
        self.drafts = draft_modules(shape)
        self.acoustic = PromptedDecoder(shape, languages)
