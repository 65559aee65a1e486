"""Converts a Llama-family chat model to a graph that updates its KV cache in place.

Inputs: `embedded` [1, T, dim], `last_position` [1], `length` [] and each layer's key and value
buffers. Outputs: the last token's logits, then those buffers.
"""

import shutil
from pathlib import Path

import numpy as np
from onnx import TensorProto

from ..core.errors import ModelError
from .graph import CONTRIB, Checkpoint, GraphBuilder, build_graph

MAX_POSITIONS = 8192
_TEXT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


def _projection(g: GraphBuilder, weights: Checkpoint, x: str, *names: str) -> str:
    """Several linear layers on one input, as one product."""
    weight = np.concatenate([weights[f"{name}.weight"] for name in names])
    biases = [weights[f"{name}.bias"] for name in names if f"{name}.bias" in weights]
    return g.linear(x, weight, np.concatenate(biases) if biases else None)


def _build(g: GraphBuilder, weights: Checkpoint) -> None:
    config = weights.config
    dim, heads = config["hidden_size"], config["num_attention_heads"]
    kv_heads = config.get("num_key_value_heads", heads)
    head_dim = config.get("head_dim") or dim // heads
    theta = config.get("rope_parameters", config).get("rope_theta", 10_000)
    angles = np.outer(np.arange(MAX_POSITIONS), theta ** -(np.arange(0, head_dim, 2) / head_dim))
    rotary = [g.constant(turn(angles).astype(np.float32)) for turn in (np.cos, np.sin)]

    def norm(x: str, name: str) -> str:
        gain = g.constant(weights[f"{name}.weight"])
        return g.op("SimplifiedLayerNormalization", x, gain, epsilon=config["rms_norm_eps"])

    x = g.input("embedded", [1, None, dim])
    lengths = (
        g.input("last_position", [1], TensorProto.INT32),
        g.input("length", [], TensorProto.INT32),
    )
    buffers = []
    for index in range(config["num_hidden_layers"]):
        layer = f"model.layers.{index}"
        past = [
            g.input(f"{kind}{index}", [1, kv_heads, None, head_dim]) for kind in ("key", "value")
        ]
        names = [f"{layer}.self_attn.{part}_proj" for part in "qkv"]
        qkv = _projection(g, weights, norm(x, f"{layer}.input_layernorm"), *names)
        attended, *present = g.ops(
            "GroupQueryAttention",
            [qkv, "", "", *past, *lengths, *rotary],
            3,
            domain=CONTRIB,
            num_heads=heads,
            kv_num_heads=kv_heads,
            do_rotary=1,
        )
        buffers += present
        x = g.op("Add", x, _projection(g, weights, attended, f"{layer}.self_attn.o_proj"))
        names = [f"{layer}.mlp.gate_proj", f"{layer}.mlp.up_proj"]
        both = _projection(g, weights, norm(x, f"{layer}.post_attention_layernorm"), *names)
        gate, up = g.ops("Split", [both], 2, axis=2, num_outputs=2)
        gated = g.op("Mul", g.op("QuickGelu", gate, domain=CONTRIB, alpha=1.0), up)
        x = g.op("Add", x, _projection(g, weights, gated, f"{layer}.mlp.down_proj"))
    last = norm(g.op("Gather", x, g.ints(-1), axis=1), "model.norm")
    head = "lm_head" if "lm_head.weight" in weights else "model.embed_tokens"
    for value in (_projection(g, weights, last, head), *buffers):
        g.output(value)


def convert(source: Path, target: Path) -> None:
    weights = Checkpoint(source)
    config = weights.config
    rope = config.get("rope_parameters", {}).get("rope_type", "default")
    if config.get("model_type") != "llama" or config.get("rope_scaling") or rope != "default":
        raise ModelError(
            "the embedded LLM runs Llama-architecture models without RoPE scaling; "
            "serve others behind an OpenAI-compatible URL"
        )
    with build_graph(target / "model.onnx") as builder:
        _build(builder, weights)
    np.save(target / "embeddings.npy", weights["model.embed_tokens.weight"].astype(np.float16))
    for name in _TEXT_FILES:
        if (source / name).exists():
            shutil.copyfile(source / name, target / name)
