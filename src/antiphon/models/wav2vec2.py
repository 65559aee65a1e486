"""Rewrites a wav2vec 2.0 base checkpoint as the listener reads it."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from ..core.errors import ModelError
from .graph import Checkpoint

_PARTS = (
    "attention.out_proj",
    "layer_norm",
    "final_layer_norm",
    "feed_forward.intermediate_dense",
    "feed_forward.output_dense",
)


def convert(source: Path, target: Path) -> None:
    weights = Checkpoint(source)
    if weights.config.get("model_type") != "wav2vec2":
        raise ModelError(f"{source} is not a wav2vec 2.0 model")
    kept = {}

    def keep(name: str, *sources: str) -> None:
        for kind in ("weight", "bias"):
            kept[f"{name}.{kind}"] = np.concatenate(
                [weights[f"wav2vec2.{s}.{kind}"] for s in sources]
            )

    for index in range(7):
        kernel = weights[f"wav2vec2.feature_extractor.conv_layers.{index}.conv.weight"]
        kept[f"conv{index}"] = kernel.transpose(0, 2, 1).reshape(len(kernel), -1)  # as a matrix
    keep("conv_norm", "feature_extractor.conv_layers.0.layer_norm")
    keep("feature_norm", "feature_projection.layer_norm")
    keep("projection", "feature_projection.projection")
    keep("input_norm", "encoder.layer_norm")
    gain, direction, bias = (
        weights[f"wav2vec2.encoder.pos_conv_embed.conv.{name}"]
        for name in ("weight_g", "weight_v", "bias")
    )
    kept["position.weight"] = gain * direction / np.sqrt(np.square(direction).sum((0, 1)))
    kept["position.bias"] = bias
    for index in range(weights.config["num_hidden_layers"]):
        layer = f"encoder.layers.{index}"
        keep(f"{index}.qkv", *(f"{layer}.attention.{part}_proj" for part in "qkv"))
        for part in _PARTS:
            keep(f"{index}.{part.split('.')[-1]}", f"{layer}.{part}")
    halved = {name: np.ascontiguousarray(w, np.float16) for name, w in kept.items()}
    save_file(halved, target / "model.safetensors")
