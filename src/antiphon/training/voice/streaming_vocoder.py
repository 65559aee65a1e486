"""Rewrites a HiFi-GAN graph to carry its convolution state from chunk to chunk.

Chunked output then equals whole output. The new graph takes `latents`, the flags `first` and
`last` (0 or 1), and state tensors that start empty. It returns `audio` and the next states, in the
same order.

At low rates each convolution has a state. At high rates, joining a state to every layer's input
costs more than the few samples it saves, so the layers between two upsamplings share one.

Signals are [1, channels, 1, time]: ONNX Runtime's 2-D convolutions are faster than its 1-D ones.
"""

import itertools
import math
from fractions import Fraction
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ...core.errors import ModelError

_TIME = 3  # the axis
_END = np.iinfo(np.int64).max
_SHARED_STATE_RATE = 64  # samples a frame, from which layers share a state
_POINTWISE = {"LeakyRelu", "Tanh", "Div", "Mul", "Identity"}


# Its name in the new graph, channels, samples per frame, and frames of delay.
Signal = tuple[str, int, int, Fraction]


class _Rewriter:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.weights = {tensor.name: tensor for tensor in graph.initializer}
        self.nodes: list[onnx.NodeProto] = []
        self.states: list[tuple[str, str, int]] = []  # (input, output, channels)
        source = graph.input[0].name
        self.signals: dict[str, Signal] = {}
        self._shared: tuple[str, Signal] | None = None  # the state, and the input that it prefixes
        first_weight = next(node.input[1] for node in graph.node if node.op_type == "Conv")
        self.channels = self.weights[first_weight].dims[1]
        self.signals[source] = "latents", self.channels, 1, Fraction(0)
        self._names = (f"t{index}" for index in itertools.count())

    def op(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        output = next(self._names)
        self.nodes.append(helper.make_node(op_type, inputs, [output], **attributes))
        return output

    def ints(self, *values: int) -> str:
        return self.op("Constant", value=numpy_helper.from_array(np.array(values, np.int64)))

    def cut(self, signal: str, start: str, end: str) -> str:
        return self.op("Slice", signal, start, end, self.ints(_TIME))

    def zeros_if(self, flag: str, channels: int, length: int) -> str:
        zeros = self.op("ConstantOfShape", self.ints(1, channels, 1, length))
        return self.cut(zeros, self.ints(0), self.op("Mul", flag, self.ints(length)))

    def with_context(self, signal: str, channels: int, edge: int, keep: int) -> str:
        """Prefix the last `keep` samples seen, with `edge` zeros at either end of the stream."""
        state = f"state{len(self.states)}"
        head, tail = (self.zeros_if(flag, channels, edge) for flag in ("first", "last"))
        joined = self.op("Concat", head, state, signal, tail, axis=_TIME)
        self.states.append((state, self.cut(joined, self.ints(-keep), self.ints(_END)), channels))
        return joined

    def share_state(self, signal: Signal) -> Signal:
        state = f"state{len(self.states)}"
        self._shared = state, (self.op("Concat", state, signal[0], axis=_TIME), *signal[1:])
        return self._shared[1]

    def settled(self, signal: Signal) -> Signal:
        """Ends a shared state's layers, and drops the samples that their zero padding reached."""
        if self._shared is None:
            return signal
        (state, (joined, channels, rate, delay)), self._shared = self._shared, None
        reach = int((signal[3] - delay) * rate)
        kept = self.cut(joined, self.ints(-2 * reach), self.ints(_END))
        self.states.append((state, kept, channels))
        seen, length = (self.op("Shape", name, start=_TIME) for name in (state, joined))
        start = self.op("Max", self.op("Sub", seen, self.ints(reach)), self.ints(0))
        unfinished = self.op("Mul", self.op("Sub", self.ints(1), "last"), self.ints(reach))
        return self.cut(signal[0], start, self.op("Sub", length, unfinished)), *signal[1:]

    def upsample(self, signal: str, weight: str, bias: str, channels: int, stride: int) -> str:
        """A transposed convolution, as a faster plain one with an output for each phase."""
        taps = self.op("Reshape", weight, self.ints(0, channels, 2, stride))
        taps = self.op("Gather", taps, self.ints(1, 0), axis=2)
        taps = self.op("Transpose", taps, perm=[1, 3, 0, 2])  # [out, phase, in, tap]
        taps = self.op("Reshape", taps, self.ints(channels * stride, -1, 1, 2))
        biases = self.op("Gather", bias, self.ints(*np.arange(channels).repeat(stride)))
        phases = self.op("Conv", signal, taps, biases)
        phases = self.op("Reshape", phases, self.ints(channels, stride, -1))
        samples = self.op("Transpose", phases, perm=[0, 2, 1])
        return self.op("Reshape", samples, self.ints(1, channels, 1, -1))

    def conv(self, node: onnx.NodeProto) -> Signal:
        source = self.signals[node.input[0]]
        signal, channels, rate, delay = source if node.op_type == "Conv" else self.settled(source)
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        pad, dims = attributes["pads"][0], self.weights[node.input[1]].dims
        parameters = self.op("Unsqueeze", node.input[1], self.ints(2)), *node.input[2:]
        if node.op_type == "Conv":
            layout = {"dilations": [1, *attributes["dilations"]]}
            if self._shared:
                layout["pads"] = [0, pad] * 2
            elif pad:
                signal = self.with_context(signal, channels, pad, 2 * pad)
            output = self.op("Conv", signal, *parameters, **layout)
            return output, dims[0], rate, delay + Fraction(pad, rate)
        stride = attributes["strides"][0]
        if dims[2] != 2 * stride or 2 * pad != stride:
            raise ModelError("the teacher's upsampling kernels are not twice their stride")
        padded = self.with_context(signal, channels, 1, 1)
        weight, bias = node.input[1:]
        output = self.upsample(padded, weight, bias, dims[1], stride)
        start = self.op("Mul", "first", self.ints(pad))
        end = self.op(
            "Sub", self.op("Shape", output, start=_TIME), self.op("Mul", "last", self.ints(pad))
        )
        rate *= stride
        upsampled = self.cut(output, start, end), dims[1], rate, delay + Fraction(pad, rate)
        has_layers = dims[1] > 1  # one channel is the audio
        shares = has_layers and rate >= _SHARED_STATE_RATE
        return self.share_state(upsampled) if shares else upsampled

    def add(self, node: onnx.NodeProto) -> Signal:
        """The branch with less delay waits in a queue for the other."""
        early, late = sorted((self.signals[name] for name in node.input), key=lambda s: s[3])
        if self._shared:
            return self.op("Add", early[0], late[0]), *late[1:]
        state = f"state{len(self.states)}"
        queue = self.op("Concat", state, early[0], axis=_TIME)
        length = self.op("Shape", late[0], start=_TIME)
        self.states.append((state, self.cut(queue, length, self.ints(_END)), early[1]))
        return self.op("Add", self.cut(queue, self.ints(0), length), late[0]), *late[1:]

    def rewrite(self, node: onnx.NodeProto) -> None:
        if node.op_type == "Constant":
            self.nodes.append(
                helper.make_node("Constant", [], node.output, value=node.attribute[0].t)
            )
        elif node.op_type in ("Conv", "ConvTranspose"):
            self.signals[node.output[0]] = self.conv(node)
        elif node.op_type == "Add":
            self.signals[node.output[0]] = self.add(node)
        elif node.op_type in _POINTWISE:
            signal, channels, rate, delay = self.signals[node.input[0]]
            attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
            output = self.op(node.op_type, signal, *node.input[1:], **attributes)
            self.signals[node.output[0]] = output, channels, rate, delay
        elif node.op_type == "Unsqueeze":  # only the shape of the final audio
            self.signals[node.output[0]] = self.signals[node.input[0]]
        else:
            raise ModelError(
                f"the teacher's vocoder has a {node.op_type} node, which cannot stream"
            )


def make_streaming(decoder: onnx.ModelProto) -> tuple[onnx.ModelProto, int]:
    """Returns the graph and its lookahead in frames. The first chunk must be longer than that."""
    rewriter = _Rewriter(decoder.graph)
    for node in decoder.graph.node:
        rewriter.rewrite(node)
    audio, _, _, delay = rewriter.settled(rewriter.signals[decoder.graph.output[0].name])
    rewriter.nodes.append(helper.make_node("Identity", [audio], ["audio"]))

    def signal(name: str, channels: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, channels, 1, None])

    flags = [helper.make_tensor_value_info(f, TensorProto.INT64, [1]) for f in ("first", "last")]
    graph = helper.make_graph(
        rewriter.nodes,
        "vocoder",
        [
            signal("latents", rewriter.channels),
            *flags,
            *(signal(i, c) for i, _, c in rewriter.states),
        ],
        [signal("audio", 1), *(signal(output, c) for _, output, c in rewriter.states)],
        decoder.graph.initializer,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    return model, math.floor(delay)
