"""Converts Whisper to an encoder and a decoder that can leave out the padding to 30 seconds.

Whisper only works on 30-second windows, and most of a short request's window is padding. Here
each attention layer takes the padding's keys and values as an input instead of computing them.

It also takes those of earlier speech, so that a stream's start need not be encoded again.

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
from pathlib import Path

import numpy as np
from onnx import TensorProto

from ..core.errors import ModelError
from .graph import Checkpoint, GraphBuilder, build_graph

_TEXT_FILES = ("config.json", "generation_config.json", "tokenizer.json")
_KEY_AXES, _VALUE_AXES = [1, 2, 0], [1, 0, 2]  # from [T, heads, head_dim]


class _Layers:
    def __init__(self, g: GraphBuilder, weights: Checkpoint) -> None:
        self.g = g
        self.weights = weights
        self.dim = weights.config["d_model"]
        self.heads = weights.config["encoder_attention_heads"]
        self.head_dim = self.dim // self.heads

    def parameters(self, name: str) -> list[str]:
        return [self.g.constant(self.weights[f"{name}.{kind}"]) for kind in ("weight", "bias")]

    def norm(self, x: str, name: str) -> str:
        return self.g.op("LayerNormalization", x, *self.parameters(name))

    def linear(self, x: str, name: str, scale: float = 1.0) -> str:
        bias = self.weights[f"{name}.bias"] * scale if f"{name}.bias" in self.weights else None
        return self.g.linear(x, self.weights[f"{name}.weight"] * scale, bias)

    def split_heads(self, x: str, axes: list[int]) -> str:
        per_head = self.g.op("Reshape", x, self.g.ints(-1, self.heads, self.head_dim))
        return self.g.op("Transpose", per_head, perm=axes)

    def attention(self, x: str, name: str, keys: str, bias: str) -> str:
        g = self.g
        query = self.split_heads(self.linear(x, f"{name}.q_proj", self.head_dim**-0.5), _VALUE_AXES)
        return g.op("Softmax", g.op("Add", g.op("MatMul", query, keys), bias))

    def attend(self, x: str, name: str, keys: str, values: str, bias: str) -> str:
        return self.mix(self.attention(x, name, keys, bias), name, values)

    def mix(self, weights: str, name: str, values: str) -> str:
        g = self.g
        mixed = g.op("Transpose", g.op("MatMul", weights, values), perm=_VALUE_AXES)
        return self.linear(g.op("Reshape", mixed, g.ints(-1, self.dim)), f"{name}.out_proj")

    def feed_forward(self, x: str, layer: str) -> str:
        hidden = self.linear(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        return self.g.op("Add", x, self.linear(self.g.op("Gelu", hidden), f"{layer}.fc2"))

    def memory(self, x: str, name: str, index: int) -> tuple[str, str]:
        """Keys and values of `x`, between the frozen ones and the padding's."""
        g = self.g
        memory = []
        for kind, axes in (("keys", _KEY_AXES), ("values", _VALUE_AXES)):
            frozen = g.input(f"frozen_{kind}{index}", [None, self.dim])
            padding = g.input(f"{kind}{index}", [None, self.dim])
            g.output(new := self.linear(x, f"{name}.{kind[0]}_proj"))
            memory.append(self.split_heads(g.op("Concat", frozen, new, padding, axis=0), axes))
        return memory[0], memory[1]


def _build_encoder(net: _Layers) -> None:
    g, config = net.g, net.weights.config
    x = g.input("mel", [1, config["num_mel_bins"], None])
    bias = g.input("bias", [None])
    for name, stride in (("conv1", 1), ("conv2", 2)):
        parameters = net.parameters(f"model.encoder.{name}")
        x = g.op("Gelu", g.op("Conv", x, *parameters, pads=[1, 1], strides=[stride]))
    x = g.op("Transpose", g.op("Squeeze", x, g.ints(0)))
    positions = g.constant(net.weights["model.encoder.embed_positions.weight"])
    first = g.op("Shape", "frozen_keys0", end=1)
    x = g.op("Slice", x, g.op("Min", first, g.ints(1)), g.op("Shape", x, end=1))
    x = g.op("Add", x, g.op("Slice", positions, first, g.op("Add", first, g.op("Shape", x, end=1))))
    depth = config["encoder_layers"]
    for index in range(depth):
        layer = f"model.encoder.layers.{index}"
        normed = net.norm(x, f"{layer}.self_attn_layer_norm")
        memory = net.memory(normed, f"{layer}.self_attn", index)
        x = g.op("Add", x, net.attend(normed, f"{layer}.self_attn", *memory, bias))
        x = net.feed_forward(x, layer)
    x = net.norm(x, "model.encoder.layer_norm")
    layers = range(config["decoder_layers"])
    memories = [net.memory(x, f"model.decoder.layers.{n}.encoder_attn", depth + n) for n in layers]
    for value in itertools.chain(*memories):
        g.output(value)


def _build_decoder(net: _Layers) -> None:
    g = net.g
    x = g.input("embedded", [None, net.dim])
    mask = g.input("mask", [None, None])
    bias = g.input("bias", [None])
    first_row = g.input("first_row", [1], TensorProto.INT64)
    key_shape, value_shape = [net.heads, net.head_dim, None], [net.heads, None, net.head_dim]
    caches = []
    attentions = []
    for index in range(net.weights.config["decoder_layers"]):
        layer = f"model.decoder.layers.{index}"
        normed = net.norm(x, f"{layer}.self_attn_layer_norm")
        keys = net.split_heads(net.linear(normed, f"{layer}.self_attn.k_proj"), _KEY_AXES)
        values = net.split_heads(net.linear(normed, f"{layer}.self_attn.v_proj"), _VALUE_AXES)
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
    x = net.norm(g.op("Slice", x, first_row, g.op("Shape", x, end=1)), "model.decoder.layer_norm")
    for value in (net.linear(x, "model.decoder.embed_tokens"), *caches, *attentions):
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
