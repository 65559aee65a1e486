"""A converted Llama graph, and a KV cache that extends and rolls back."""

import mmap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnxruntime import OrtValue

from antiphon.core.arrays import Floats
from antiphon.core.sequences import shared_prefix
from antiphon.core.settings import Device
from antiphon.models.adapter import TUNED_MARK
from antiphon.models.chat_template import ChatTemplate
from antiphon.models.onnx_runtime import gpu_of, open_graph, session_options

_FEW_TOKENS = 1000  # up to this many, their own rows are quicker than the whole last layer


class Llama:
    """Stateless, and shared by every session."""

    def __init__(self, folder: Path, threads: int, device: Device = "cpu") -> None:
        self.session = open_graph(folder / "model.onnx", session_options(threads), device)
        self._head = open_graph(folder / "head.onnx", session_options(threads), device)
        self.embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")
        self.template = ChatTemplate(folder)
        self.is_tuned = (folder / TUNED_MARK).exists()  # to call tools

    def logits(self, state: Floats) -> Floats:
        logits: Floats = self._head.run(None, {"state": state[None, None]})[0].ravel()
        return logits

    def logits_of(self, state: Floats, tokens: NDArray[np.intp]) -> Floats:
        """For a model whose last layer is its embeddings, as the tuned one's is."""
        if len(tokens) > _FEW_TOKENS:
            return self.logits(state)[tokens]
        logits: Floats = np.einsum("td,d->t", self.embeddings[tokens].astype(np.float32), state)
        return logits


class KvCache:
    """One session's context, on the model's device.

    On a CPU, its pages are mapped on first use and returned when it is dropped.
    """

    def __init__(self, model: Llama, capacity: int) -> None:
        self._model = model
        self._tokens: list[int] = []
        self._binding = model.session.io_binding()
        inputs = model.session.get_inputs()[3:]
        (state, *outputs) = model.session.get_outputs()
        _, heads, _, head_dim = inputs[0].shape
        shape = len(inputs), 1, heads, capacity, head_dim
        kind = np.dtype("f2" if inputs[0].type == "tensor(float16)" else "f4")
        memory = mmap.mmap(-1, kind.itemsize * int(np.prod(shape)), flags=mmap.MAP_PRIVATE)
        device = gpu_of(model.session) or "cpu"
        self.is_on_host = device == "cpu"
        self._layers: Floats = np.ndarray(shape, kind, memory)
        self._buffers = [OrtValue.ortvalue_from_numpy(layer, device) for layer in self._layers]
        self._binding.bind_output(state.name)
        for past, present, buffer in zip(inputs, outputs, self._buffers, strict=True):
            self._binding.bind_ortvalue_input(past.name, buffer)
            self._binding.bind_ortvalue_output(present.name, buffer)

    def shared(self, tokens: Sequence[int]) -> int:
        """How many of `tokens` are already computed."""
        return shared_prefix(self._tokens, tokens)

    def write(self, position: int, tokens: Sequence[int]) -> Floats:
        """Roll back to `position`, append `tokens`, and return the state after the last."""
        del self._tokens[position:]
        length = position + len(tokens)
        inputs = {
            "embedded": self._model.embeddings[list(tokens)][None].astype(np.float32),
            "last_position": np.array([length - 1], np.int32),
            "length": np.array(length, np.int32),
        }
        for name, value in inputs.items():
            self._binding.bind_cpu_input(name, value)
        self._model.session.run_with_iobinding(self._binding)
        self._tokens += tokens
        state: Floats = self._binding.get_outputs()[0].numpy().ravel().copy()
        return state

    def first(self, count: int) -> Floats:
        """A copy of the first tokens' keys and values. This and `begin_with` need `is_on_host`."""
        return self._layers[..., :count, :].copy()

    def begin_with(self, tokens: Sequence[int], keys_and_values: Floats) -> None:
        self._layers[..., : len(tokens), :] = keys_and_values
        self._tokens = list(tokens)
