"""A voice's vocoder in torch, for gradients. It runs the streaming graph as if on one chunk."""

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor
from torch.nn import functional

from ...errors import ModelError
from ..folder import Voice


class Vocoder:
    def __init__(self, voice: Voice) -> None:
        graph = onnx.load(voice.folder / "vocoder.onnx", load_external_data=False).graph
        self._nodes = {node.output[0]: node for node in graph.node}
        names = voice.manifest.graphs["vocoder"]
        self._weights = dict(zip(names, map(torch.from_numpy, voice.weights(*names)), strict=True))

    def __call__(self, latents: Tensor) -> Tensor:
        """[frames, channels] -> [samples]."""
        signal = latents.T[None, :, None].contiguous(memory_format=torch.channels_last)
        return self._value("audio", {"latents": signal, **self._weights}).ravel()

    def _value(self, name: str, known: dict[str, Tensor]) -> Tensor:
        if name not in known:
            known[name] = self._compute(self._nodes[name], known)
        return known[name]

    def _compute(self, node: onnx.NodeProto, known: dict[str, Tensor]) -> Tensor:
        settings = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        match node.op_type:
            case "Concat":  # the signal, between its state and padding
                return self._value(node.input[len(node.input) // 2], known)
            case "Slice" | "Identity":
                return self._value(node.input[0], known)
            case "Unsqueeze":
                kernel = self._value(node.input[0], known)[:, :, None]
                return kernel.contiguous(memory_format=torch.channels_last)
            case "Constant":
                return torch.tensor(numpy_helper.to_array(settings["value"]))
        x, *rest = (self._value(name, known) for name in node.input)
        bias = rest[1] if len(rest) > 1 else None
        match node.op_type:
            case "Conv":
                dilation = settings["dilations"][1]
                padding = 0, dilation * (rest[0].shape[-1] // 2)
                return functional.conv2d(x, rest[0], bias, 1, padding, (1, dilation))
            case "ConvTranspose":
                stride = settings["strides"][1]
                padding = 0, stride // 2
                return functional.conv_transpose2d(x, rest[0], bias, (1, stride), padding)
            case "LeakyRelu":
                return functional.leaky_relu(x, settings["alpha"])
            case "Add" | "Div" | "Mul" | "Tanh":
                result: Tensor = getattr(torch, node.op_type.lower())(x, *rest)
                return result
        raise ModelError(f"the vocoder has a {node.op_type} node, which has no gradient here")
