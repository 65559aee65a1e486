"""Builds an ONNX graph straight from a Hugging Face checkpoint."""

import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import ml_dtypes  # noqa: F401  (lets numpy, and so safetensors, read bfloat16)
import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file

from ..core.arrays import Floats
from ..core.errors import ModelError

CONTRIB = "com.microsoft"
_BLOCK = 128  # weights, and activations at run time, share a scale per block of this many
_INLINE_BYTES = 1024
_PAGE = 4096


class Checkpoint:
    def __init__(self, folder: Path, adapter: Path | None = None) -> None:
        """An adapter has NAME.up and NAME.down for each tensor that it changes."""
        self._adapter = load_file(adapter) if adapter else {}
        self.config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
        try:
            files = [safe_open(path, "np") for path in folder.glob("model*.safetensors")]
        except SafetensorError as error:
            raise ModelError(f"the weights in {folder} are corrupt: {error}") from error
        self._files = {name: file for file in files for name in file.keys()}  # noqa: SIM118
        if not self._files:
            raise ModelError(f"{folder} has no model.safetensors")

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def __getitem__(self, name: str) -> Floats:
        if name not in self._files:
            raise ModelError(f"the checkpoint has no tensor {name}")
        tensor: Floats = self._files[name].get_tensor(name).astype(np.float32)
        if (up := self._adapter.get(f"{name}.up")) is not None:
            tensor += up.astype(np.float32) @ self._adapter[f"{name}.down"].astype(np.float32)
        return tensor


class GraphBuilder:
    """Values are named by strings. Weights stream to `<path>.data`, so memory stays small."""

    def __init__(self, path: Path, data: BinaryIO) -> None:
        self._path = path
        self._data = data
        self._graph = helper.make_graph([], path.stem, [], [])
        self._names = (f"v{index}" for index in itertools.count())

    def input(self, name: str, shape: Sequence[int | None], dtype: int = TensorProto.FLOAT) -> str:
        self._graph.input.append(helper.make_tensor_value_info(name, dtype, shape))
        return name

    def output(self, value: str) -> None:
        self._graph.output.append(helper.make_tensor_value_info(value, TensorProto.FLOAT, None))

    def constant(self, array: NDArray[np.generic]) -> str:
        tensor = numpy_helper.from_array(array, next(self._names))
        if array.nbytes > _INLINE_BYTES:
            self._data.write(bytes(-self._data.tell() % _PAGE))
            place = {"location": Path(self._data.name).name, "offset": self._data.tell()}
            for key, value in (place | {"length": self._data.write(tensor.raw_data)}).items():
                tensor.external_data.add(key=key, value=str(value))
            tensor.ClearField("raw_data")
            tensor.data_location = TensorProto.EXTERNAL
        self._graph.initializer.append(tensor)
        return tensor.name

    def ints(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def ops(
        self, op_type: str, inputs: Sequence[str], outputs: int, **attributes: Any
    ) -> list[str]:
        names = [next(self._names) for _ in range(outputs)]
        self._graph.node.append(helper.make_node(op_type, inputs, names, **attributes))
        return names

    def op(self, op_type: str, *inputs: str, **attributes: Any) -> str:
        return self.ops(op_type, inputs, 1, **attributes)[0]

    def linear(self, x: str, weight: Floats, bias: Floats | None = None) -> str:
        """x @ weight.T + bias in int8. Block scales contain the harm of outlier activations."""
        rows, columns = weight.shape
        blocks = np.pad(weight, ((0, 0), (0, -columns % _BLOCK))).reshape(rows, -1, _BLOCK)
        scales = np.maximum(np.abs(blocks).max(2) / 127, np.float32(1e-12))
        quantised = (np.rint(blocks / scales[..., None]) + 128).astype(np.uint8)
        inputs = [x, self.constant(quantised), self.constant(scales)]
        if bias is not None:
            inputs += ["", "", self.constant(bias)]
        sizes = {"K": columns, "N": rows, "bits": 8, "block_size": _BLOCK}
        return self.op("MatMulNBits", *inputs, domain=CONTRIB, accuracy_level=4, **sizes)

    def coarse_linear(self, x: str, weight: Floats, bias: Floats) -> str:
        """Quicker than `linear` for small matrices, with one scale for all of `x`."""
        inputs = x, *self._seven_bits(weight), "", self.constant(bias)
        return self.op("DynamicQuantizeMatMul", *inputs, domain=CONTRIB)

    def bounded_linear(self, x: str, weight: Floats, bias: Floats | None, bound: float) -> str:
        """Three times as quick as `linear` on many rows. It clips `x` to plus or minus `bound`."""
        step = self.constant(np.array(bound / 127, np.float32))
        zero = self.constant(np.array(128, np.uint8))
        quantised, scales = self._seven_bits(weight)
        inputs = [self.op("QuantizeLinear", x, step, zero), quantised, step, scales, zero]
        if bias is not None:
            inputs += ["", self.constant(bias)]
        return self.op("MatMulIntegerToFloat", *inputs, domain=CONTRIB)

    def rowwise_linear(self, x: str, weight: Floats, bias: Floats) -> str:
        """`bounded_linear` for any `x`: each row is scaled by its own peak."""
        peaks = self.op("ReduceMax", self.op("Abs", x), self.ints(-1))
        peaks = self.op("Max", peaks, self.constant(np.array(1e-12, np.float32)))
        product = self.bounded_linear(self.op("Div", x, peaks), weight, None, bound=1)
        return self.op("Add", self.op("Mul", product, peaks), self.constant(bias))

    def _seven_bits(self, weight: Floats) -> tuple[str, str]:
        """[in, out], and a scale for each output. With 8, sums saturate on CPUs without VNNI."""
        scales = np.maximum(np.abs(weight).max(1) / 63, np.float32(1e-12))
        quantised = np.ascontiguousarray(np.rint(weight / scales[:, None]).astype(np.int8).T)
        return self.constant(quantised), self.constant(scales)

    def save(self) -> None:
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid(CONTRIB, 1)]
        onnx.save(helper.make_model(self._graph, opset_imports=opsets, ir_version=9), self._path)


@contextmanager
def build_graph(path: Path) -> Iterator[GraphBuilder]:
    with open(f"{path}.data", "wb") as data:
        builder = GraphBuilder(path, data)
        yield builder
    builder.save()
