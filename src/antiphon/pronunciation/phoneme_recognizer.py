"""A phoneme recogniser: a small head on adapted wav2vec 2.0 layers, and one on Whisper's."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from ..core.errors import ModelError
from ..models.store import SPEECH_ENCODER, converted
from .phones import PHONES, STRESSES

WEIGHTS = Path(__file__).with_name("listener.safetensors")
WEIGHTS_VERSION = "3"  # raise when the features or the phones change
ADAPTER, WHISPER_HEAD = "adapter.", "whisper_head."  # open the names of their weights
FRAME_SECONDS, FIRST_FRAME_SECONDS = 0.02, 0.0125  # the second is the centre of frame 0
FEATURE_DIM = 2 * 768  # and three of Whisper base's layers
_TAPPED_LAYERS = 6, 9  # those above know more of spelling than of sounds
_HEADS, _HEAD_DIM, _POSITION_GROUPS, _DIM = 12, 64, 16, 192
_CONVOLUTIONS = (
    (3, 2),
    (3, 2),
    (3, 2),
    (3, 2),
    (2, 2),
    (2, 2),
)  # (kernel, stride), after the first


class SpeechEncoder:
    def __init__(self) -> None:
        halved = load_file(converted("wav2vec2", SPEECH_ENCODER) / "model.safetensors")
        self._w = {name: weight.float() for name, weight in halved.items()}

    def adapt(self, adapters: Mapping[str, Tensor]) -> None:
        """Adds the product of NAME.up and NAME.down to each matrix NAME."""
        for name in (key.removesuffix(".up") for key in adapters if key.endswith(".up")):
            change = adapters[f"{name}.up"].float() @ adapters[f"{name}.down"].float()
            self._w[f"{name}.weight"] += change

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return functional.linear(x, self._w[f"{name}.weight"], self._w[f"{name}.bias"])

    def _norm(self, x: Tensor, name: str) -> Tensor:
        gain = self._w[f"{name}.weight"]
        bias = self._w[f"{name}.bias"]
        return functional.layer_norm(x, gain.shape, gain, bias)

    def _frames(self, audio: Tensor) -> Tensor:
        """Convolutions as matrix products over [time, channels], which CPUs run faster."""
        w = self._w
        x = ((audio - audio.mean()) / (audio.var() + 1e-7).sqrt()).unfold(0, 10, 5) @ w["conv0"].T
        x = functional.batch_norm(x, None, None, w["conv_norm.weight"], w["conv_norm.bias"], True)
        for index, (kernel, stride) in enumerate(_CONVOLUTIONS, 1):
            count = (len(x) - kernel) // stride + 1
            x = functional.gelu(x)
            pairs = x[: 2 * count].reshape(count, -1)
            weight = w[f"conv{index}"]
            y = pairs @ weight[:, : pairs.shape[1]].T
            x = y.addmm(x[2::2][:count], weight[:, pairs.shape[1] :].T) if kernel == 3 else y
        return self._linear(self._norm(functional.gelu(x), "feature_norm"), "projection")

    def __call__(self, audio: Tensor) -> Tensor:
        """16 kHz [samples] -> [frames, FEATURE_DIM]."""
        return self._tapped(self._placed(self._frames(audio)))

    def _placed(self, x: Tensor) -> Tensor:
        """[..., frames, dim], with what each frame's neighbours tell of its position."""
        kernel = self._w["position.weight"]
        reach = min(x.shape[-2], kernel.shape[2] // 2)  # taps beyond a short clip meet only padding
        taps = kernel[..., kernel.shape[2] // 2 - reach : kernel.shape[2] // 2 + reach]
        bias = self._w["position.bias"]
        position = functional.conv1d(x.mT, taps, bias, padding=reach, groups=_POSITION_GROUPS)
        return self._norm(x + functional.gelu(position[..., :-1].mT), "input_norm")

    def _tapped(self, x: Tensor) -> Tensor:
        tapped = []
        for layer in range(_TAPPED_LAYERS[-1]):
            x = self._layer(x, layer)
            if layer + 1 in _TAPPED_LAYERS:
                tapped.append(x)
        return torch.cat(tapped, -1)

    def _layer(self, x: Tensor, layer: int) -> Tensor:
        qkv = self._linear(x, f"{layer}.qkv").reshape(-1, x.shape[-2], 3, _HEADS, _HEAD_DIM)
        mixed = functional.scaled_dot_product_attention(*qkv.permute(2, 0, 3, 1, 4))
        x = x + self._linear(mixed.transpose(1, 2).reshape(x.shape), f"{layer}.out_proj")
        x = self._norm(x, f"{layer}.layer_norm")
        hidden = functional.gelu(self._linear(x, f"{layer}.intermediate_dense"))
        x = x + self._linear(hidden, f"{layer}.output_dense")
        return self._norm(x, f"{layer}.final_layer_norm")


class PhonemePosteriors(NamedTuple):
    """Log probabilities for each frame."""

    spikes: Tensor  # of PHONES, by CTC: tells which phones were said
    frames: Tensor  # of PHONES, frame by frame: tells when
    stress: Tensor  # of STRESSES, where a vowel sounds


class PhoneHead(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(FEATURE_DIM))
        self.scale = nn.Buffer(torch.ones(FEATURE_DIM))
        self.input = nn.Sequential(nn.Dropout(0.25), nn.Linear(FEATURE_DIM, _DIM))
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.GELU(), nn.Dropout(0.15), nn.Conv1d(_DIM, _DIM, 3, 1, reach, reach))
            for reach in (1, 1, 2)
        )
        self.output = nn.Sequential(nn.GELU(), nn.Linear(_DIM, 2 * len(PHONES) + len(STRESSES)))

    def forward(self, features: Tensor) -> PhonemePosteriors:
        """[..., frames, FEATURE_DIM]."""
        x = self.input((features - self.mean) / self.scale).transpose(-1, -2)
        for block in self.blocks:
            x = x + block(x)
        parts = self.output(x.transpose(-1, -2)).split(
            [len(PHONES), len(PHONES), len(STRESSES)], -1
        )
        return PhonemePosteriors(*(part.log_softmax(-1) for part in parts))


def _head(saved: Mapping[str, Tensor], prefix: str) -> PhoneHead:
    head = PhoneHead().eval().requires_grad_(False)
    head.load_state_dict({name: saved[prefix + name] for name in head.state_dict()})
    return head


class PhonemeRecognizer:
    """`antiphon train-listener` makes its weights."""

    def __init__(self, weights: Path = WEIGHTS) -> None:
        with safe_open(weights, "pt") as file:
            if (file.metadata() or {}).get("version") != WEIGHTS_VERSION:
                raise ModelError(
                    f"{weights} was trained for another version of the phoneme recogniser"
                )
        self.encode = SpeechEncoder()
        self.fingerprint = f"{zlib.crc32(weights.read_bytes()):08x}"
        saved = load_file(weights)
        self.head = _head(saved, "")
        self.whisper_head = _head(saved, WHISPER_HEAD)  # for `WhisperVerifier.features`
        self.encode.adapt({name.removeprefix(ADAPTER): weight for name, weight in saved.items()})

    def __call__(self, audio: Tensor) -> PhonemePosteriors:
        heard: PhonemePosteriors = self.head(self.encode(audio))
        return heard
