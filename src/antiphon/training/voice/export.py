"""Writes trained networks as a voice folder that the services can run without torch."""

import io
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import numpy_helper
from safetensors.numpy import save
from torch import Tensor, nn

from ...core.atomic import atomically
from ...core.errors import ModelError
from ...voice.folder import (
    FLOW_PREFIX,
    LIGHT_PREFIX,
    LIGHT_VOCODER,
    LIGHT_WEIGHTS,
    MANIFEST,
    WEIGHTS,
    Manifest,
)
from ...voice.networks.bundle import VoiceNetworks
from ...voice.shape import CONV_CONTEXT, Shape
from ...voice.tracks import FRAME_WINDOW, FRAMES_PER_TOKEN
from ..teacher import Teacher
from .dataset import LatentBasis
from .streaming_vocoder import make_streaming

Inputs = dict[str, tuple[Tensor, list[int]]]  # name -> (example, axes of varying length)


class _GraphEntry(nn.Module):
    """One call into the networks, with every weight under its name in the weights file."""

    def __init__(self, networks: VoiceNetworks, graph: str) -> None:
        super().__init__()
        self._name = graph
        self.acoustic = networks.acoustic

    def forward(self, *inputs: Tensor) -> object:
        return getattr(self.acoustic, self._name)(*inputs)


def signatures(shape: Shape) -> dict[str, Inputs]:
    """The speech LM has none: its service writes its graph from the weights."""

    def floats(*size: int) -> Tensor:
        return torch.zeros(size)

    dim = shape.acoustic_dim
    tokens = 3
    return {
        "encoder": {
            "tracks": (floats(1, tokens, 3).long(), [1]),
            "text": (floats(1, tokens, FRAMES_PER_TOKEN, FRAME_WINDOW * shape.phoneme_dim), [1]),
            "state": (floats(shape.encoder_layers, 1, CONV_CONTEXT, dim), []),
        },
        "denoiser": {
            "noisy": (floats(1, tokens, shape.token_width), [1]),
            "times": (floats(1, 1, 2), []),
            "condition": (floats(1, tokens, dim), [1]),
            "state": (floats(shape.decoder_layers, 1, CONV_CONTEXT, dim), []),
        },
    }


def trace(entry: nn.Module, inputs: Inputs) -> onnx.ModelProto:
    buffer = io.BytesIO()
    varying = {name: {a: f"{name}{a}" for a in axes} for name, (_, axes) in inputs.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the tracing exporter, which keeps weight names
        torch.onnx.export(
            entry.eval(),
            tuple(example for example, _ in inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            dynamic_axes=varying,
            opset_version=17,
            do_constant_folding=False,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def _take_weights(model: onnx.ModelProto) -> dict[str, NDArray[np.float32]]:
    """Move the weights out of the graph, which keeps only their names and shapes."""
    weights = {}
    for tensor in model.graph.initializer:
        weights[tensor.name] = numpy_helper.to_array(tensor)
        tensor.ClearField("raw_data")
        tensor.ClearField("float_data")
        tensor.data_location = onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=WEIGHTS)
    return weights


def _halved(weights: dict[str, NDArray[np.float32]]) -> bytes:
    return save({name: np.ascontiguousarray(w, np.float16) for name, w in weights.items()})


def _write(folder: Path, files: dict[str, bytes], manifest: Manifest) -> None:
    """The manifest is last, since it marks the folder as whole."""
    listing = {MANIFEST: manifest.model_dump_json(indent=1).encode() + b"\n"}
    for name, content in (files | listing).items():
        with atomically(folder / name) as partial:
            partial.write_bytes(content)


def write_folder(
    folder: Path,
    manifest: Manifest,
    graphs: dict[str, onnx.ModelProto],
    weights: dict[str, NDArray[np.float32]],
) -> None:
    """Fills in the manifest's `graphs`."""
    for name, graph in graphs.items():
        taken = _take_weights(graph)
        weights = weights | taken
        manifest.graphs[name] = list(taken)
    files = {f"{name}.onnx": graph.SerializeToString() for name, graph in graphs.items()}
    _write(folder, files | {WEIGHTS: _halved(weights)}, manifest)


def add_light_vocoder(folder: Path, decoder: onnx.ModelProto, held_out_loss: float) -> None:
    """To a whole voice, whose weights hold those that it shares with the teacher's vocoder."""
    manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    graph, lookahead = make_streaming(decoder)
    if lookahead > manifest.vocoder_lookahead:
        raise ModelError("the light vocoder would look further ahead than the teacher's")
    weights = _take_weights(graph)
    manifest.graphs[LIGHT_VOCODER] = list(weights)
    manifest.held_out_loss["vocoder"] = held_out_loss
    own = {name: weight for name, weight in weights.items() if name.startswith(LIGHT_PREFIX)}
    files = {f"{LIGHT_VOCODER}.onnx": graph.SerializeToString(), LIGHT_WEIGHTS: _halved(own)}
    _write(folder, files, manifest)


def export_voice(
    networks: VoiceNetworks,
    basis: LatentBasis,
    teacher: Teacher,
    teacher_name: str,
    losses: dict[str, float],
    folder: Path,
    flow: dict[str, Tensor],
) -> None:
    """`flow` is the acoustic decoder before distillation. Its denoiser is kept for the ablation."""
    shape = networks.cpu().acoustic.shape
    graphs = {name: trace(_GraphEntry(networks, name), i) for name, i in signatures(shape).items()}
    graphs["vocoder"], lookahead = make_streaming(teacher.decoder)
    weights = {name: tensor.numpy() for name, tensor in networks.state_dict().items()}
    weights |= {"latent.mean": basis.mean, "latent.axes": basis.axes, "latent.rest": basis.rest}
    undistilled = (item for item in flow.items() if item[0].startswith("denoiser."))
    weights |= {FLOW_PREFIX + name: tensor.cpu().numpy() for name, tensor in undistilled}
    manifest = Manifest(
        teacher=teacher_name,
        espeak_voice=teacher.espeak_voice,
        sample_rate=teacher.sample_rate,
        frame_samples=teacher.frame_samples,
        vocoder_lookahead=lookahead,
        shape=shape,
        graphs={},
        phoneme_ids=teacher.phoneme_ids,
        held_out_loss=losses,
    )
    write_folder(folder, manifest, graphs, weights)
