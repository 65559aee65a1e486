"""Distils a cheaper vocoder from the teacher's HiFi-GAN.

Four fifths of its work is after its first upsampling stage, at 64 and 256 steps a frame. That
stage is kept, since it has settled the phase of the voice. A small head then stays at its rate, 8
steps a frame, and writes overlapping pieces of the waveform.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnx.utils import Extractor
from torch import Tensor, nn
from torch.nn import functional

from ...core.errors import ModelError
from ...models.onnx_runtime import open_session, session_options
from ...voice.folder import LIGHT_PREFIX
from ..teacher import Teacher
from ..trainer import Loss
from .dataset import LatentBasis

_SHARDS = 2  # about half an hour of speech, whose examples take 450 MB
_PIECE_FRAMES = 512
_DILATIONS = (1, 2, 1, 1)
_SLOPE = 0.1
_CROP_FRAMES = 32
_EDGE_FRAMES = 1  # of a crop, which the head's padding reaches
_HELD_OUT_SHARE = 0.03
_WINDOWS = (256, 1024)  # samples
_COMPRESSION = 0.3  # of magnitudes, so that quiet bands count
_PHASE_WEIGHT, _POLISHING_PHASE_WEIGHT = 0.6, 0.06
_PATCH = 4, 8  # frames and bins of a spectrogram, whose energy is summed


def sample_latents(corpus: Path, basis: LatentBasis, seed: int) -> Iterator[NDArray[np.float32]]:
    """Pieces [frames, channels] of the corpus, with noise where the acoustic decoder puts noise."""
    rng = np.random.default_rng(seed)
    for shard in sorted(corpus.glob("shard-*.npz"))[:_SHARDS]:
        components = np.load(shard)["latents"] / basis.scale
        for start in range(0, len(components), _PIECE_FRAMES):
            piece = components[start : start + _PIECE_FRAMES]
            noise = rng.standard_normal((len(piece), len(basis.rest)), np.float32)
            yield basis.mean + piece @ basis.axes + noise @ basis.rest


class VocoderTrunk:
    """The teacher's vocoder, as far as its second upsampling."""

    def __init__(self, teacher: Teacher) -> None:
        decoder = onnx.ModelProto.FromString(teacher.decoder.SerializeToString())
        upsamplings = [node for node in decoder.graph.node if node.op_type == "ConvTranspose"]
        if len(upsamplings) < 2:
            raise ModelError("the teacher's vocoder has only one upsampling stage")
        self.output = upsamplings[1].input[0]
        self.rate: int = helper.get_node_attr_value(upsamplings[0], "strides")[0]  # steps a frame
        self.hop = teacher.frame_samples // self.rate  # samples a step
        weights = {tensor.name: tensor for tensor in decoder.graph.initializer}
        self.channels: int = weights[upsamplings[1].input[1]].dims[0]
        features = helper.make_tensor_value_info(self.output, TensorProto.FLOAT, [None] * 3)
        decoder.graph.output.append(features)
        self._input = decoder.graph.input[0].name
        self._session = open_session(decoder.SerializeToString(), session_options())
        self.graph = Extractor(decoder).extract_model([self._input], [self.output])

    def examples(self, latents: Iterable[NDArray[np.float32]]) -> tuple[Tensor, Tensor]:
        """The trunk's output [steps, channels], and the teacher's audio [steps, hop]."""
        features, audio = [], []
        for part in latents:
            samples, found = self._session.run(None, {self._input: part.T[None]})
            features.append(torch.from_numpy(found[0].T).half())
            audio.append(torch.from_numpy(samples.reshape(-1, self.hop)))
        return torch.cat(features), torch.cat(audio)


class Head(nn.Module):
    """Convolutions are written as matrices over their taps, which Muon can train."""

    gains: Tensor

    def __init__(self, channels: int, hop: int) -> None:
        super().__init__()
        self.hop = hop
        self.register_buffer("gains", torch.ones(channels))  # bring each feature to unit size
        self.inlet = nn.Linear(channels, channels)
        self.spread = nn.ModuleList(nn.Linear(3 * channels, channels) for _ in _DILATIONS)
        self.mix = nn.ModuleList(nn.Linear(channels, channels) for _ in _DILATIONS)
        self.pieces = nn.Linear(channels, 2 * hop, bias=False)
        nn.init.normal_(self.pieces.weight, std=0.002)

    def forward(self, features: Tensor) -> Tensor:
        """[B, steps, channels] -> [B, steps * hop]."""
        x = self.inlet(features * self.gains)
        for spread, mix, reach in zip(self.spread, self.mix, _DILATIONS, strict=True):
            padded = functional.pad(x, (0, 0, reach, reach))
            taps = torch.cat([padded[:, : -2 * reach], x, padded[:, 2 * reach :]], 2)
            x = x + mix(functional.leaky_relu(spread(taps), _SLOPE))
        with torch.autocast(x.device.type, enabled=False):  # bfloat16 samples would hiss
            early, late = self.pieces(x.float()).split(self.hop, 2)
        overlapped = functional.pad(early, (0, 0, 0, 1)) + functional.pad(late, (0, 0, 1, 0))
        return overlapped.flatten(1)[:, self.hop // 2 : -self.hop // 2]


def _compressed(audio: Tensor, size: int) -> tuple[Tensor, Tensor, Tensor]:
    """A spectrogram's magnitudes, its real and imaginary parts, and its patches' magnitudes."""
    window = torch.hann_window(size, device=audio.device) * size**-0.5
    parts = torch.view_as_real(torch.fft.rfft(audio.unfold(1, size, size // 4) * window))
    power = parts[..., 0] ** 2 + parts[..., 1] ** 2 + 1e-10
    magnitude = (power.log() * (_COMPRESSION / 2)).exp()
    patches = functional.avg_pool2d(power, _PATCH) ** (_COMPRESSION / 2)
    return magnitude, parts * (magnitude * power.rsqrt())[..., None], patches


def head_loss(
    head: Head, trunk: VocoderTrunk, features: Tensor, audio: Tensor, polish: bool
) -> Loss:
    """A batch's tokens are frames.

    Following the teacher's phase teaches the harmonics, but mutes what cannot be followed. To
    `polish` is to care little for phase, and to bring each band's energy back.
    """
    weights = (1, _POLISHING_PHASE_WEIGHT, 2) if polish else (1, _PHASE_WEIGHT, 0)
    length, edge = _CROP_FRAMES * trunk.rate, _EDGE_FRAMES * trunk.rate * trunk.hop
    split = len(features) - max(2 * length, int(len(features) * _HELD_OUT_SHARE))
    head.gains.copy_(1 / (features[:100_000].float().square().mean(0).sqrt() + 1e-3))

    def loss(frames: int, held_out: bool) -> Tensor:
        low, high = (split, len(features)) if held_out else (0, split)
        starts = torch.randint(low, high - length, (max(1, frames // _CROP_FRAMES), 1))
        index = (starts + torch.arange(length)).to(features.device)
        ours = head(features[index].float())[:, edge:-edge]
        theirs = audio[index].flatten(1)[:, edge:-edge]
        total = ours.new_zeros(())
        for size in _WINDOWS:
            views = zip(weights, _compressed(ours, size), _compressed(theirs, size), strict=True)
            for weight, made, wanted in views:
                total = total + weight * functional.mse_loss(made, wanted)
        return 100 * total

    return loss


def joined(trunk: VocoderTrunk, head: Head) -> onnx.ModelProto:
    """One graph from latents to audio, in the operators that `make_streaming` knows."""
    model = onnx.ModelProto.FromString(trunk.graph.SerializeToString())
    graph = model.graph

    def node(op_type: str, *inputs: str, **attributes: object) -> str:
        output = f"head{len(graph.node)}"
        graph.node.append(helper.make_node(op_type, inputs, [output], **attributes))  # type: ignore[arg-type]
        return output

    def weight(values: Tensor) -> str:
        name = f"{LIGHT_PREFIX}{len(graph.initializer)}"
        graph.initializer.append(numpy_helper.from_array(values.detach().cpu().numpy(), name))
        return name

    def conv(x: str, layer: nn.Module, reach: int = 0, gains: Tensor | int = 1) -> str:
        assert isinstance(layer, nn.Linear)
        kernel = (layer.weight * gains).unflatten(1, (-1, trunk.channels)).transpose(1, 2)
        layout = {"pads": [reach, reach], "dilations": [max(reach, 1)]}
        return node("Conv", x, weight(kernel), weight(layer.bias), **layout)

    x = conv(trunk.output, head.inlet, gains=head.gains)
    for spread, mix, reach in zip(head.spread, head.mix, _DILATIONS, strict=True):
        hidden = node("LeakyRelu", conv(x, spread, reach), alpha=_SLOPE)
        x = node("Add", x, conv(hidden, mix))
    pieces = weight(head.pieces.weight.T[:, None]), weight(torch.zeros(1))
    audio = node("ConvTranspose", x, *pieces, pads=[trunk.hop // 2] * 2, strides=[trunk.hop])
    graph.output[0].name = audio
    return model
