"""Converts Whisper to an encoder and a decoder that can leave out the padding to 30 seconds.

Whisper only works on 30-second windows, and most of a short request's window is padding. Here
each attention layer takes the padding's keys and values as an input instead of computing them.

It also takes those of earlier speech, so that a stream's start need not be encoded again.

The residual stream is centred and rotated, as in QuaRot (Ashkboos et al.), which changes no result.
It spreads Whisper's few huge channels over all, so that a norm's output fits 8 bits at one scale.

Encoder inputs: `mel` [1, mels, 2T], `bias` [F + T + P] and, for each encoder and then each decoder
layer, `frozen_keys{i}` and `frozen_values{i}` [F, dim], and `keys{i}` and `values{i}` [P, dim].
After frozen positions, `mel` starts one position early, for the convolutions. Outputs: each layer's
new keys and values [T, dim], and then the decoder layers' whole keys [heads, head_dim, F + T + P]
and values [heads, F + T + P, head_dim].

Decoder inputs: `embedded` [T, dim], `mask` [T, S + T], `bias`, `first_row` [1], and for each layer
`cached_keys{i}`, `cached_values{i}`, `keys{i}` and `values{i}`. Outputs: logits from `first_row`
on, then each layer's extended cache, then each layer's cross-attention [heads, T, positions].
The layers compute that attention anyway, so a run that does not ask for it pays nothing.
"""

import itertools
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from onnx import TensorProto

from ..core.arrays import Floats
from ..core.errors import ModelError
from .graph import Checkpoint, GraphBuilder, build_graph

_TEXT_FILES = ("config.json", "generation_config.json", "tokenizer.json")
_KEY_AXES, _VALUE_AXES = [1, 2, 0], [1, 0, 2]  # from [T, heads, head_dim]
_NORMED_BOUND = 4.2  # standard deviations, past which 3 values in 100,000 lie


@dataclass(frozen=True)
class _Normed:
    """The stream at unit variance. Whatever reads it applies the norm's gain and bias."""

    value: str
    gain: Floats
    bias: Floats


class _Layers:
    def __init__(self, g: GraphBuilder, weights: Checkpoint) -> None:
        self.g = g
        self.weights = weights
        self.dim = weights.config["d_model"]
        self.heads = weights.config["encoder_attention_heads"]
        self.head_dim = self.dim // self.heads
        gaussian = np.random.default_rng(0).standard_normal((self.dim, self.dim))
        rotation = np.linalg.qr(gaussian).Q
        self._into_stream = (rotation - rotation.mean(0)).astype(np.float32)  # centres, and rotates

    def parameters(self, name: str) -> tuple[Floats, Floats]:
        weight = self.weights[f"{name}.weight"]
        if f"{name}.bias" in self.weights:
            return weight, self.weights[f"{name}.bias"]
        return weight, np.zeros(len(weight), np.float32)

    def stream(self, embedded: str) -> str:
        return self.g.op("MatMul", embedded, self.g.constant(self._into_stream))

    def norm(self, x: str, name: str) -> _Normed:
        ones = self.g.constant(np.ones(self.dim, np.float32))
        value = self.g.op("SimplifiedLayerNormalization", x, ones, epsilon=1e-5)
        return _Normed(value, *self.parameters(name))

    def read(self, x: _Normed, name: str, scale: float = 1.0) -> str:
        """A projection from the stream."""
        weight, bias = (part * np.float32(scale) for part in self.parameters(name))
        rotated = (weight * x.gain) @ self._into_stream
        shifted = bias + weight @ x.bias
        return self.g.bounded_linear(x.value, rotated, shifted, _NORMED_BOUND)

    def write(self, x: str, name: str) -> str:
        """A projection into the stream."""
        weight, bias = self.parameters(name)
        return self.g.rowwise_linear(x, self._into_stream.T @ weight, bias @ self._into_stream)

    def split_heads(self, x: str, axes: list[int]) -> str:
        per_head = self.g.op("Reshape", x, self.g.ints(-1, self.heads, self.head_dim))
        return self.g.op("Transpose", per_head, perm=axes)

    def attention(self, x: _Normed, name: str, keys: str, bias: str) -> str:
        g = self.g
        query = self.split_heads(self.read(x, f"{name}.q_proj", self.head_dim**-0.5), _VALUE_AXES)
        return g.op("Softmax", g.op("Add", g.op("MatMul", query, keys), bias))

    def attend(self, x: _Normed, name: str, keys: str, values: str, bias: str) -> str:
        return self.mix(self.attention(x, name, keys, bias), name, values)

    def mix(self, weights: str, name: str, values: str) -> str:
        g = self.g
        mixed = g.op("Transpose", g.op("MatMul", weights, values), perm=_VALUE_AXES)
        return self.write(g.op("Reshape", mixed, g.ints(-1, self.dim)), f"{name}.out_proj")

    def feed_forward(self, x: str, layer: str) -> str:
        hidden = self.read(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        return self.g.op("Add", x, self.write(self.g.op("Gelu", hidden), f"{layer}.fc2"))

    def memory(self, x: _Normed, name: str, index: int) -> tuple[str, str]:
        """Keys and values of `x`, between the frozen ones and the padding's."""
        g = self.g
        memory = []
        for kind, axes in (("keys", _KEY_AXES), ("values", _VALUE_AXES)):
            frozen = g.input(f"frozen_{kind}{index}", [None, self.dim])
            padding = g.input(f"{kind}{index}", [None, self.dim])
            g.output(new := self.read(x, f"{name}.{kind[0]}_proj"))
            memory.append(self.split_heads(g.op("Concat", frozen, new, padding, axis=0), axes))
        return memory[0], memory[1]


def _build_encoder(net: _Layers) -> None:
    g, config = net.g, net.weights.config
    x = g.input("mel", [1, config["num_mel_bins"], None])
    bias = g.input("bias", [None])
    for name, stride in (("conv1", 1), ("conv2", 2)):
        parameters = map(g.constant, net.parameters(f"model.encoder.{name}"))
        x = g.op("Gelu", g.op("Conv", x, *parameters, pads=[1, 1], strides=[stride]))
    x = g.op("Transpose", g.op("Squeeze", x, g.ints(0)))
    positions = g.constant(net.weights["model.encoder.embed_positions.weight"])
    first = g.op("Shape", "frozen_keys0", end=1)
    x = g.op("Slice", x, g.op("Min", first, g.ints(1)), g.op("Shape", x, end=1))
    x = g.op("Add", x, g.op("Slice", positions, first, g.op("Add", first, g.op("Shape", x, end=1))))
    x = net.stream(x)
    depth = config["encoder_layers"]
    for index in range(depth):
        layer = f"model.encoder.layers.{index}"
        normed = net.norm(x, f"{layer}.self_attn_layer_norm")
        memory = net.memory(normed, f"{layer}.self_attn", index)
        x = g.op("Add", x, net.attend(normed, f"{layer}.self_attn", *memory, bias))
        x = net.feed_forward(x, layer)
    normed = net.norm(x, "model.encoder.layer_norm")
    names = (f"model.decoder.layers.{n}.encoder_attn" for n in range(config["decoder_layers"]))
    memories = [net.memory(normed, name, index) for index, name in enumerate(names, depth)]
    for value in itertools.chain(*memories):
        g.output(value)


def _build_decoder(net: _Layers) -> None:
    g = net.g
    x = net.stream(g.input("embedded", [None, net.dim]))
    mask = g.input("mask", [None, None])
    bias = g.input("bias", [None])
    first_row = g.input("first_row", [1], TensorProto.INT64)
    key_shape, value_shape = [net.heads, net.head_dim, None], [net.heads, None, net.head_dim]
    caches = []
    attentions = []
    for index in range(net.weights.config["decoder_layers"]):
        layer = f"model.decoder.layers.{index}"
        normed = net.norm(x, f"{layer}.self_attn_layer_norm")
        keys = net.split_heads(net.read(normed, f"{layer}.self_attn.k_proj"), _KEY_AXES)
        values = net.split_heads(net.read(normed, f"{layer}.self_attn.v_proj"), _VALUE_AXES)
        keys = g.op("Concat", g.input(f"cached_keys{index}", key_shape), keys, axis=2)
        values = g.op("Concat", g.input(f"cached_values{index}", value_shape), values, axis=1)
        caches += [keys, values]
        x = g.op("Add", x, net.attend(normed, f"{layer}.self_attn", keys, values, mask))
        keys = g.input(f"keys{index}", key_shape)
        values = g.input(f"values{index}", value_shape)
        normed = net.norm(x, f"{layer}.encoder_attn_layer_norm")
        attentions.append(net.attention(normed, f"{layer}.encoder_attn", keys, bias))
        x = g.op("Add", x, net.mix(attentions[-1], f"{layer}.encoder_attn", values))
        x = net.feed_forward(x, layer)
    x = g.op("Slice", x, first_row, g.op("Shape", x, end=1))
    logits = net.read(net.norm(x, "model.decoder.layer_norm"), "model.decoder.embed_tokens")
    for value in (logits, *caches, *attentions):
        g.output(value)


def convert(source: Path, target: Path) -> None:
    weights = Checkpoint(source)
    if weights.config.get("model_type") != "whisper":
        raise ModelError("asr.model must be a Whisper checkpoint in Hugging Face format")
    for name in _TEXT_FILES:
        if not (source / name).is_file():
            raise ModelError(f"the Whisper checkpoint in {source} has no {name}")
        shutil.copyfile(source / name, target / name)
    for name, build in (("encoder", _build_encoder), ("decoder", _build_decoder)):
        with build_graph(target / f"{name}.onnx") as builder:
            build(_Layers(builder, weights))
    np.save(target / "embeddings.npy", weights["model.decoder.embed_tokens.weight"].astype("f2"))
    np.save(target / "positions.npy", weights["model.decoder.embed_positions.weight"])
