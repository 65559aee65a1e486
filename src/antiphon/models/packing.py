"""Rewrites a graph for one stream as a graph for several, which reads each weight once.

The streams' rows are laid end to end for every product with a weight. All else, attention
included, is done for each stream apart. So streams may differ in length and in state, nothing is
padded, and no stream's values reach another's.
"""

import itertools
from typing import Any

import onnx
from onnx import helper

from .slots import in_slot


def _is_plain_convolution(node: onnx.NodeProto) -> bool:
    return node.op_type == "Conv" and not {"pads", "strides"} & {a.name for a in node.attribute}


class _Packer:
    def __init__(self, graph: onnx.GraphProto, streams: int, time_axis: int) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._constants = {"", *(tensor.name for tensor in graph.initializer)}
        self._slots = range(streams)
        self._axis = time_axis
        self._names = (f"packed/{index}" for index in itertools.count())

    def _op(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        output = next(self._names)
        self.nodes.append(helper.make_node(op_type, inputs, [output], **attributes))
        return output

    def _copy(self, node: onnx.NodeProto, inputs: list[str], outputs: list[str]) -> None:
        copy = helper.make_node(node.op_type, inputs, outputs, domain=node.domain)
        copy.attribute.extend(node.attribute)
        self.nodes.append(copy)

    def _length(self, value: str) -> str:
        return self._op("Shape", value, start=self._axis, end=self._axis + 1)

    def _once_for_all(self, node: onnx.NodeProto) -> None:
        parts = [in_slot(node.input[0], slot) for slot in self._slots]
        joined = self._op("Concat", *parts, axis=self._axis)
        product = next(self._names)
        self._copy(node, [joined, *node.input[1:]], [product])
        lengths = [self._length(part) for part in parts]
        outputs = [in_slot(node.output[0], slot) for slot in self._slots]
        if node.op_type == "Conv":  # where its kernel spans two streams, the output is dropped
            seam = self._op("Sub", self._length(joined), self._length(product))
            lengths = [size for n in lengths for size in (self._op("Sub", n, seam), seam)][:-1]
            outputs = [name for output in outputs for name in (output, next(self._names))][:-1]
        sizes = self._op("Concat", *lengths, axis=0)
        self.nodes.append(helper.make_node("Split", [product, sizes], outputs, axis=self._axis))

    def add(self, node: onnx.NodeProto) -> None:
        is_product = node.op_type in ("MatMul", "MatMulNBits") or _is_plain_convolution(node)
        is_product |= node.op_type == "Gemm" and self._axis == 0  # the axis of its rows
        if self._constants.issuperset(node.input):
            self._constants.update(node.output)
            self._copy(node, list(node.input), list(node.output))
        elif is_product and self._constants.issuperset(node.input[1:]):
            self._once_for_all(node)
        else:
            for slot in self._slots:
                inputs = [n if n in self._constants else in_slot(n, slot) for n in node.input]
                self._copy(node, inputs, [in_slot(name, slot) for name in node.output])


def packed(model: onnx.ModelProto, streams: int, time_axis: int) -> onnx.ModelProto:
    """Whatever is multiplied by a weight must vary in length along `time_axis` alone."""
    graph = model.graph
    packer = _Packer(graph, streams, time_axis)
    for node in graph.node:
        packer.add(node)
    inputs, outputs = (
        [
            helper.make_value_info(in_slot(value.name, slot), _of_any_size(value.type))
            for slot in range(streams)
            for value in values
        ]
        for values in (graph.input, graph.output)
    )
    together = helper.make_graph(packer.nodes, graph.name, inputs, outputs, graph.initializer)
    return helper.make_model(
        together, opset_imports=model.opset_import, ir_version=model.ir_version
    )


def _of_any_size(kind: onnx.TypeProto) -> onnx.TypeProto:
    """ONNX Runtime would take the lengths that share a name to be equal."""
    unnamed = onnx.TypeProto.FromString(kind.SerializeToString())
    for dim in unnamed.tensor_type.shape.dim:
        dim.ClearField("dim_param")
    return unnamed
