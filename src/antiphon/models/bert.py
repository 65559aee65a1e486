"""Converts a BERT encoder's lower layers. Input: `embedded` [1, T, dim]. Output: states, alike."""

import shutil
from pathlib import Path

import numpy as np

from ..core.errors import ModelError
from .graph import CONTRIB, Checkpoint, GraphBuilder, build_graph

_LAYERS = 4  # quicker than all six, and better at telling a request from a remark


def build(g: GraphBuilder, weights: Checkpoint) -> None:
    config = weights.config

    def linear(x: str, *names: str) -> str:
        weight, bias = (
            [weights[f"{name}.{part}"] for name in names] for part in ("weight", "bias")
        )
        return g.coarse_linear(x, np.concatenate(weight), np.concatenate(bias))

    def norm(x: str, name: str) -> str:
        gain, bias = (g.constant(weights[f"{name}.LayerNorm.{p}"]) for p in ("weight", "bias"))
        return g.op("LayerNormalization", x, gain, bias, epsilon=config["layer_norm_eps"])

    x = norm(g.input("embedded", [1, None, config["hidden_size"]]), "embeddings")
    for index in range(min(_LAYERS, config["num_hidden_layers"])):
        layer = f"encoder.layer.{index}"
        qkv = linear(x, *(f"{layer}.attention.self.{part}" for part in ("query", "key", "value")))
        attended = g.op(
            "MultiHeadAttention",
            *g.ops("Split", [qkv], 3, axis=2, num_outputs=3),
            domain=CONTRIB,
            num_heads=config["num_attention_heads"],
        )
        mixed = linear(attended, f"{layer}.attention.output.dense")
        x = norm(g.op("Add", x, mixed), f"{layer}.attention.output")
        hidden = g.op("Gelu", linear(x, f"{layer}.intermediate.dense"))
        x = norm(g.op("Add", x, linear(hidden, f"{layer}.output.dense")), f"{layer}.output")
    g.output(x)


def convert(source: Path, target: Path) -> None:
    weights = Checkpoint(source)
    if weights.config.get("model_type") != "bert":
        raise ModelError(f"{source} is not a BERT model")
    with build_graph(target / "model.onnx") as builder:
        build(builder, weights)
    table = {
        k: weights[f"embeddings.{k}_embeddings.weight"] for k in ("word", "position", "token_type")
    }
    np.save(target / "words.npy", table["word"].astype(np.float16))
    np.save(target / "positions.npy", table["position"] + table["token_type"][0])
    shutil.copyfile(source / "tokenizer.json", target / "tokenizer.json")
