"""An ONNX graph that all of a stage's streams step through, alone or in batches."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from onnxruntime import RunOptions

from ..models.onnx_runtime import Session, run_keeping
from ..models.slots import in_slot
from .batching import take_step


@dataclass(frozen=True)
class GraphStep:
    outputs: Sequence[str]
    inputs: Mapping[str, Any]  # arrays, or outputs that were kept on the device
    options: RunOptions | None  # for a run of this step alone
    kept: Collection[str]  # outputs that stay on the device


class SharedGraph:
    """It is used as a session is."""

    def __init__(self, open_for: Callable[[int], Session], batch: int = 1) -> None:
        """`open_for` gives the graph for a number of streams. Each holds a copy of the weights."""
        self.sizes: Sequence[int] = [2**power for power in range(batch.bit_length())]
        self._sessions = {size: open_for(size) for size in self.sizes}
        self.get_inputs = self._sessions[1].get_inputs
        self.get_outputs = self._sessions[1].get_outputs
        self._all_outputs = [output.name for output in self.get_outputs()]

    def run(
        self,
        outputs: Sequence[str] | None,
        inputs: Mapping[str, Any],
        options: RunOptions | None = None,
        kept: Collection[str] = (),
    ) -> list[Any]:
        return take_step(self, GraphStep(outputs or self._all_outputs, inputs, options, kept))

    def run_together(self, steps: Sequence[GraphStep]) -> list[list[Any]]:
        session = self._sessions[len(steps)]
        if len(steps) == 1:
            (step,) = steps
            return [run_keeping(session, step.outputs, step.inputs, step.kept, step.options)]
        outputs: list[str] = []
        inputs: dict[str, Any] = {}
        kept: set[str] = set()
        for slot, step in enumerate(steps):
            outputs += (in_slot(name, slot) for name in step.outputs)
            inputs |= {in_slot(name, slot): value for name, value in step.inputs.items()}
            kept |= {in_slot(name, slot) for name in step.kept}
        results = iter(run_keeping(session, outputs, inputs, kept))
        return [[next(results) for _ in step.outputs] for step in steps]
