"""The decoder-only speech-token LM and its multi-token prediction (MTP) modules."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..shape import Shape
from ..tracks import MAX_HELD, PHONEME_IDS, WINDOW


class Block(nn.Module):
    def __init__(self, dim: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.head_dim = dim // heads
        self.norm = nn.LayerNorm(dim)
        self.qkv = nn.Linear(dim, 3 * dim, bias=False)
        self.out = nn.Linear(dim, dim, bias=False)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(dim), nn.Linear(dim, 3 * dim), nn.SiLU(), nn.Linear(3 * dim, dim)
        )

    def forward(self, x: Tensor, bias: Tensor, cache: Tensor | None) -> tuple[Tensor, Tensor]:
        """x [B, T, dim]; cache [2, B, heads, P, head_dim]. Returns x and T new cache entries."""
        shape = x.shape[0], x.shape[1], 3, self.heads, self.head_dim
        qkv = self.qkv(self.norm(x)).reshape(shape).permute(2, 0, 3, 1, 4)
        query, new = qkv[0], qkv[1:]
        keys, values = new if cache is None else torch.cat([cache, new], 3)
        weights = (query @ keys.transpose(2, 3) * self.head_dim**-0.5 + bias).softmax(-1)
        x = x + self.out((weights @ values).transpose(1, 2).flatten(2))
        return x + self.feed_forward(x), new


class SpeechLM(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        dim = shape.lm_dim
        self.phonemes = nn.Embedding(PHONEME_IDS, shape.phoneme_dim)
        self.text = nn.Linear(WINDOW * shape.phoneme_dim, dim)
        self.speech = nn.Embedding(shape.vocabulary + 1, dim)  # the last id opens a sentence
        self.held = nn.Embedding(MAX_HELD + 1, dim)
        self.language = nn.Embedding(1, dim)
        self.speaker = nn.Embedding(1, dim)
        self.speed = nn.Linear(1, dim, bias=False)
        self.blocks = nn.ModuleList(Block(dim, shape.lm_heads) for _ in range(shape.lm_layers))
        self.norm = nn.LayerNorm(dim)
        self.head = nn.Linear(dim, shape.vocabulary)
        for table in (self.speech, self.held, self.language, self.speaker):
            nn.init.normal_(table.weight, std=0.2)

    def stack(self, tracks: Tensor, text: Tensor, log_speed: Tensor) -> Tensor:
        """Sum the tracks into [B, T, dim].

        tracks [B, T, 4] holds (previous token, frames held, language, speaker); text is
        [B, T, WINDOW * phoneme_dim], running ahead of the speech; log_speed is [B, T, 1].
        """
        previous, held, language, speaker = tracks.unbind(2)
        speech = self.speech(previous) + self.held(held) + self.speed(log_speed)
        stacked: Tensor = speech + self.text(text) + self.language(language) + self.speaker(speaker)
        return stacked

    def forward(
        self, stacked: Tensor, bias: Tensor, cache: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Logits, hidden states and new cache entries [layers, 2, B, heads, T, head_dim]."""
        x, entries = stacked, []
        for layer, block in enumerate(self.blocks):
            x, new = block(x, bias, None if cache is None else cache[layer])
            entries.append(new)
        hidden = self.norm(x)
        return self.head(hidden), hidden, torch.stack(entries)


class Draft(nn.Module):
    """One MTP module: guesses the backbone's next hidden state. It shares the backbone's head."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.skip = nn.Linear(2 * shape.lm_dim, shape.lm_dim)
        self.feed_forward = nn.Sequential(
            nn.Linear(2 * shape.lm_dim, shape.draft_dim),
            nn.SiLU(),
            nn.Linear(shape.draft_dim, shape.lm_dim),
        )
        self.norm = nn.LayerNorm(shape.lm_dim)

    def forward(self, hidden: Tensor, stacked: Tensor) -> Tensor:
        both = torch.cat([hidden, stacked], -1)
        guess: Tensor = self.norm(self.skip(both) + self.feed_forward(both))
        return guess


def draft_modules(shape: Shape) -> nn.ModuleList:
    return nn.ModuleList(Draft(shape) for _ in range(shape.draft_modules))


def token_loss(logits: Tensor, tokens: Tensor) -> Tensor:
    return functional.cross_entropy(logits.flatten(0, 1).float(), tokens.flatten())
