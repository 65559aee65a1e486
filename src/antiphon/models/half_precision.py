"""Rewrites a converted Whisper or Llama graph for CUDA's kernels.

Products and fused attention run in float16, and so a KV cache is float16. Norms and the residual
stream, which can outgrow it, stay float32. Products of 8-bit activations, which only CPUs have
kernels for, become plain ones.
"""

import onnx
from onnx import TensorProto, helper

# By operator: the inputs that become float16. So do a KV cache's, which need no cast.
_HALVED = {"MatMulNBits": (0, 2), "GroupQueryAttention": (0, 7, 8)}
_BIAS = 5  # CUDA's MatMulNBits takes none
_PAST = slice(3, 5)


def _plain_product(node: onnx.NodeProto, x: str) -> list[onnx.NodeProto]:
    """`x` is in float16. The weights' nodes are constant, so ONNX Runtime runs them once."""
    _, weight, _, scales, _, *rest = node.input
    result = node.output[0]
    bias = rest[1:]
    names = (f"{result}/{name}" for name in ("levels", "weight", "half", "narrow", "unbiased"))
    levels, scaled, half, narrow, unbiased = names
    return [
        helper.make_node("Cast", [weight], [levels], to=TensorProto.FLOAT),
        helper.make_node("Mul", [levels, scales], [scaled]),
        helper.make_node("Cast", [scaled], [half], to=TensorProto.FLOAT16),
        helper.make_node("MatMul", [x, half], [narrow]),
        helper.make_node("Cast", [narrow], [unbiased], to=TensorProto.FLOAT),
        helper.make_node("Sum", [unbiased, *bias], [result]),
    ]


def halved(model: onnx.ModelProto) -> onnx.ModelProto:
    nodes: list[onnx.NodeProto] = []
    halves: set[str] = set()
    caches: set[str] = set()

    def half(name: str) -> str:
        if name not in halves:
            halves.add(name)
            nodes.append(helper.make_node("Cast", [name], [f"{name}/half"], to=TensorProto.FLOAT16))
        return f"{name}/half"

    unquantised: dict[str, str] = {}
    for node in model.graph.node:
        if node.op_type == "QuantizeLinear":
            unquantised[node.output[0]] = node.input[0]
            continue
        if node.op_type == "MatMulIntegerToFloat":
            x = half(unquantised[node.input[0]])
            nodes += _plain_product(node, x)
            continue
        if node.op_type not in _HALVED:
            nodes.append(node)
            continue
        inputs = [half(n) if at in _HALVED[node.op_type] else n for at, n in enumerate(node.input)]
        result, *present = node.output
        bias = []
        if present:
            caches.update(inputs[_PAST], present)
        else:
            inputs, bias = inputs[:3], inputs[_BIAS:]
        outputs = [f"{result}/narrow", *present]
        nodes.append(helper.make_node(node.op_type, inputs, outputs, domain=node.domain))
        nodes[-1].attribute.extend(node.attribute)
        wide = f"{result}/unbiased" if bias else result
        nodes.append(helper.make_node("Cast", outputs[:1], [wide], to=TensorProto.FLOAT))
        if bias:
            nodes.append(helper.make_node("Add", [wide, *bias], [result]))
    rewritten = onnx.ModelProto.FromString(model.SerializeToString())
    del rewritten.graph.node[:]
    rewritten.graph.node.extend(nodes)
    for value in (*rewritten.graph.input, *rewritten.graph.output):
        if value.name in caches:
            value.type.tensor_type.elem_type = TensorProto.FLOAT16
    return rewritten
