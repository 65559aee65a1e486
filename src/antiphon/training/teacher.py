"""A Piper (VITS) voice cut in two: phonemes to latents, and the HiFi-GAN that makes them sound."""

import functools
import json
import math
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper
from onnx.utils import Extractor

from ..audio.pcm import Samples
from ..core.errors import ModelError
from ..models.onnx_runtime import Session, open_session, session_options

_BLANK = 0  # Piper puts this id after every phoneme


def _only(nodes: Sequence[onnx.NodeProto], op_type: str) -> onnx.NodeProto:
    for node in nodes:
        if node.op_type == op_type:
            return node
    raise ModelError(f"the teacher is not a Piper VITS voice: it has no {op_type} node")


def _latent_name(graph: onnx.GraphProto) -> str:
    """The input of the convolution that precedes the first upsampling."""
    producers = {name: node for node in graph.node for name in node.output}
    node = _only(graph.node, "ConvTranspose")
    while node.op_type != "Conv":
        node = producers[node.input[0]]
    return node.input[0]


def subgraph(model: onnx.ModelProto, inputs: list[str], outputs: list[str]) -> onnx.ModelProto:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, 2 * len(model.graph.node)))  # older Extractors recurse by node
    try:
        return Extractor(model).extract_model(inputs, outputs)
    finally:
        sys.setrecursionlimit(limit)


def _split(model: onnx.ModelProto) -> tuple[onnx.ModelProto, onnx.ModelProto]:
    """Return (front, decoder). The front gains an input that lengthens phonemes."""
    graph = model.graph
    latent = _latent_name(graph)
    rounding = _only(graph.node, "Ceil")
    predicted, frames = rounding.input[0], rounding.output[0]
    rounding.input[0] = "extended"
    extend = helper.make_node("Add", [predicted, "extra_frames"], ["extended"])
    graph.node.insert(list(graph.node).index(rounding), extend)
    graph.input.append(helper.make_tensor_value_info("extra_frames", TensorProto.FLOAT, [None]))
    for name in (latent, predicted, frames):
        graph.value_info.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 3))
    front = subgraph(model, [i.name for i in graph.input], [latent, predicted, frames])
    return front, subgraph(model, [latent], [graph.output[0].name])


class Teacher:
    def __init__(self, model: Path, threads: int = 1) -> None:
        config = json.loads(Path(f"{model}.json").read_text(encoding="utf-8"))
        if config.get("num_speakers", 1) != 1:
            raise ModelError(f"{model.name} has several speakers; the teacher must have one")
        self.sample_rate: int = config["audio"]["sample_rate"]
        self.espeak_voice: str = config["espeak"]["voice"]
        self.phoneme_ids = {symbol: ids[0] for symbol, ids in config["phoneme_id_map"].items()}
        front, self.decoder = _split(onnx.load(model))
        self.frame_samples = math.prod(
            helper.get_node_attr_value(node, "strides")[0]
            for node in self.decoder.graph.node
            if node.op_type == "ConvTranspose"
        )
        self._front = open_session(front.SerializeToString(), session_options(threads))

    def say(
        self, phonemes: Sequence[int], length_scale: float, noise: tuple[float, float], pause: int
    ) -> tuple[NDArray[np.float32], NDArray[np.int64], float]:
        """Speak one sentence, from "^" to "$", with `pause` more frames of silence after it.

        `noise` is VITS's (latent, duration) noise. Returns the latents [frames, channels], the
        frames per phoneme, and the speed achieved: rounding up makes it differ from 1/length_scale.
        """
        ids = np.full(2 * len(phonemes) - 1, _BLANK)
        ids[::2] = phonemes
        extra = np.zeros(len(ids), np.float32)
        extra[-1] = pause
        latents, predicted, frames = self._front.run(
            None,
            {
                "input": ids[None],
                "input_lengths": np.array([len(ids)]),
                "scales": np.array([noise[0], length_scale, noise[1]], np.float32),
                "extra_frames": extra,
            },
        )
        speed = np.ceil(predicted / length_scale).sum() / np.ceil(predicted).sum()
        durations = np.append(frames.ravel(), 0).reshape(-1, 2).sum(1).astype(np.int64)
        return latents[0].T, durations, float(speed)

    @functools.cached_property
    def _vocoder(self) -> Session:
        return open_session(self.decoder.SerializeToString())

    def vocode(self, latents: NDArray[np.float32]) -> Samples:
        """[frames, channels] to audio at `sample_rate`."""
        inputs = {self.decoder.graph.input[0].name: latents.T[None]}
        return self._vocoder.run(None, inputs)[0].ravel()
