"""How likely a spelling is to be said as some phones: an LSTM with attention over its letters."""

import string
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from ..core.errors import ModelError
from .phones import PHONES, Sound
from .spelling import folded, unaccented

WEIGHTS = Path(__file__).with_name("spelling_model.safetensors")
WEIGHTS_VERSION = "1"  # raise when the letters or the phones change

_LETTERS = "^$ " + string.ascii_lowercase + "\u0300\u0301\u0302\u0303\u0308\u030c\u0327"
_EDGE = 0  # before a word's first phone and after its last
_PADDING = -100
_EMBEDDING_DIM, _DIM = 64, 192


def letters_of(word: str) -> Tensor:
    """With the common accents. A word in another script has none, and so tells nothing."""
    decomposed = unicodedata.normalize("NFD", " ".join(folded(word)))
    plain = "".join(letter if letter in _LETTERS else unaccented(letter) for letter in decomposed)
    known = "".join(letter for letter in plain if letter in _LETTERS).strip()
    return torch.tensor([_LETTERS.index(letter) for letter in f"^{known}$"])


class SpellingModel(nn.Module):
    """`antiphon train-spelling` makes its weights. With no letters, it is a phonotactic model."""

    def __init__(self) -> None:
        super().__init__()
        self.letters = nn.Embedding(len(_LETTERS), _EMBEDDING_DIM)
        self.encoder = nn.LSTM(_EMBEDDING_DIM, _DIM // 2, 2, batch_first=True, bidirectional=True)
        self.phones = nn.Embedding(len(PHONES), _EMBEDDING_DIM)
        self.asker = nn.LSTM(_EMBEDDING_DIM, _DIM, batch_first=True)
        self.keys = nn.Linear(_DIM, _DIM)
        self.decoder = nn.LSTM(2 * _DIM, _DIM, batch_first=True)
        self.output = nn.Linear(2 * _DIM, len(PHONES))

    @classmethod
    def load(cls, weights: Path = WEIGHTS) -> "SpellingModel":
        with safe_open(weights, "pt") as file:
            if (file.metadata() or {}).get("version") != WEIGHTS_VERSION:
                raise ModelError(f"{weights} was trained for another version of the spelling model")
        model = cls().eval().requires_grad_(False)
        model.load_state_dict(load_file(weights))
        return model

    def forward(self, letters: Tensor, sounds: Sequence[Sound]) -> Tensor:
        """The log probability of each phone and of the end, [sounds, steps], and then zeros.

        `letters` is [sounds, length], or one row for them all.
        """
        rows = [torch.tensor((_EDGE, *sound, _EDGE)) for sound in sounds]
        phones = pad_sequence(rows, batch_first=True, padding_value=_PADDING)
        encoded = self.encoder(self.letters(letters))[0]
        queries = self.asker(self.phones(phones[:, :-1].clamp(min=0)))[0]
        attention = (queries @ self.keys(encoded).mT / _DIM**0.25).softmax(-1)
        context = attention @ encoded
        decoded = self.decoder(torch.cat([queries, context], -1))[0]
        logits = self.output(torch.cat([decoded, context], -1)).float()
        return -functional.cross_entropy(logits.mT, phones[:, 1:], reduction="none")

    def odds(self, word: str, sounds: Sequence[Sound]) -> Tensor:
        return self.forward(letters_of(word)[None], sounds)
