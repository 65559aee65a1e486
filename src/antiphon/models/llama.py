"""Converts a Llama-family chat model to a graph that updates its KV cache in place.

Inputs: `embedded` [1, T, dim], `last_position` [1], `length` [] and each layer's key and value
buffers. Outputs: the last token's state, then those buffers. A second graph turns a state into
logits, which most passes do not need. Granite is Llama with four multipliers.
"""

import shutil
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto
from safetensors import safe_open

from ..core.errors import ModelError
from .adapter import TOOL_ADAPTER, TUNED_MARK
from .graph import CONTRIB, Checkpoint, GraphBuilder, build_graph

MAX_POSITIONS = 8192
_MLP = {  # by model type: the gate's and the up projection's layers, then the down projection's
    "llama": ("mlp.gate_proj", "mlp.up_proj", "mlp.down_proj"),
    "granitemoehybrid": ("shared_mlp.input_linear", "shared_mlp.output_linear"),
}
_TEXT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


def _projection(g: GraphBuilder, weights: Checkpoint, x: str, *names: str, gain: float = 1) -> str:
    """Several linear layers on one input, as one product."""
    weight = np.concatenate([weights[f"{name}.weight"] for name in names]) * gain
    biases = [weights[f"{name}.bias"] * gain for name in names if f"{name}.bias" in weights]
    return g.linear(x, weight, np.concatenate(biases) if biases else None)


def _build(g: GraphBuilder, weights: Checkpoint) -> None:
    config = weights.config
    dim, heads = config["hidden_size"], config["num_attention_heads"]
    kv_heads = config.get("num_key_value_heads", heads)
    head_dim = config.get("head_dim") or dim // heads
    theta = config.get("rope_parameters", config).get("rope_theta", 10_000)
    angles = np.outer(np.arange(MAX_POSITIONS), theta ** -(np.arange(0, head_dim, 2) / head_dim))
    rotary = [g.constant(turn(angles).astype(np.float32)) for turn in (np.cos, np.sin)]

    # Scaling the residual stream down stands for scaling the embeddings up, since norms undo it.
    stream = 1 / config.get("embedding_multiplier", 1)
    residual = config.get("residual_multiplier", 1) * stream
    epsilon = config["rms_norm_eps"] * stream**2

    def norm(x: str, name: str, scale: float = 1) -> str:
        gain = g.constant(weights[f"{name}.weight"] * scale)
        return g.op("SimplifiedLayerNormalization", x, gain, epsilon=epsilon)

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
            scale=config.get("attention_multiplier", head_dim**-0.5),
        )
        buffers += present
        name = f"{layer}.self_attn.o_proj"
        x = g.op("Add", x, _projection(g, weights, attended, name, gain=residual))
        *names, name = (f"{layer}.{part}" for part in _MLP[config["model_type"]])
        both = _projection(g, weights, norm(x, f"{layer}.post_attention_layernorm"), *names)
        gate, up = g.ops("Split", [both], 2, axis=2, num_outputs=2)
        gated = g.op("Mul", g.op("QuickGelu", gate, domain=CONTRIB, alpha=1.0), up)
        x = g.op("Add", x, _projection(g, weights, gated, name, gain=residual))
    last = g.op("Gather", x, g.ints(-1), axis=1)
    for value in (norm(last, "model.norm", 1 / config.get("logits_scaling", 1)), *buffers):
        g.output(value)


def _is_supported(config: dict[str, Any]) -> bool:
    rope = config.get("rope_parameters", {}).get("rope_type", "default")
    return (
        config.get("model_type") in _MLP
        and not (config.get("rope_scaling") or config.get("num_local_experts"))
        and (rope, config.get("position_embedding_type", "rope")) == ("default", "rope")
        and "mamba" not in config.get("layer_types", ())
    )


def fingerprint(weights: Checkpoint) -> str:
    """Tells the checkpoint that an adapter was tuned on, under any name."""
    return f"{zlib.crc32(weights['model.layers.0.self_attn.k_proj.weight'].tobytes()):08x}"


def convert(source: Path, target: Path) -> None:
    weights = Checkpoint(source)
    if not _is_supported(weights.config):
        raise ModelError(
            "the embedded LLM runs Llama and dense Granite models without RoPE scaling; "
            "serve others behind an OpenAI-compatible URL"
        )
    if safe_open(TOOL_ADAPTER, "np").metadata()["base"] == fingerprint(weights):
        weights = Checkpoint(source, TOOL_ADAPTER)
        (target / TUNED_MARK).touch()
    with build_graph(target / "model.onnx") as builder:
        _build(builder, weights)
    with build_graph(target / "head.onnx") as builder:
        state = builder.input("state", [1, 1, weights.config["hidden_size"]])
        head = "lm_head" if "lm_head.weight" in weights else "model.embed_tokens"
        builder.output(_projection(builder, weights, state, head))
    np.save(target / "embeddings.npy", weights["model.embed_tokens.weight"].astype(np.float16))
    for name in _TEXT_FILES:
        if (source / name).exists():
            shutil.copyfile(source / name, target / name)
