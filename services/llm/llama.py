"""A converted Llama graph, its chat template, and a KV cache that extends and rolls back."""

import json
import mmap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jinja2.sandbox import ImmutableSandboxedEnvironment
from numpy.typing import NDArray
from onnxruntime import OrtValue
from tokenizers import Tokenizer

from antiphon.core.errors import ModelError
from antiphon.core.sequences import shared_prefix
from antiphon.core.settings import Device
from antiphon.models.onnx_runtime import gpu_of, open_graph, session_options

from .engine import Message

_BREAK = "\u200b"  # put inside a control token's spelling, it leaves plain text


class Llama:
    """Stateless, and shared by every session."""

    def __init__(self, folder: Path, threads: int, device: Device = "cpu") -> None:
        self.session = open_graph(folder / "model.onnx", session_options(threads), device)
        self.embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        text_config = json.loads((folder / "tokenizer_config.json").read_bytes())
        template_file = folder / "chat_template.jinja"
        template = (
            template_file.read_text()
            if template_file.exists()
            else text_config.get("chat_template")
        )
        if not isinstance(template, str):
            raise ModelError("llm.model has no chat template; use an instruction-tuned model")
        environment = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
        names = {key: value for key, value in text_config.items() if key.endswith("_token")}
        self._template = environment.from_string(template, names)
        added = self.tokenizer.get_added_tokens_decoder()
        self._controls = {index: token.content for index, token in added.items() if token.special}

    def ends_reply(self, token: int) -> bool:
        return token in self._controls

    def _as_text(self, content: str) -> str:
        for control in self._controls.values():
            content = content.replace(control, control[0] + _BREAK + control[1:])
        return content

    def prompt(self, messages: list[Message]) -> list[int]:
        safe = [message | {"content": self._as_text(message["content"])} for message in messages]
        text = self._template.render(messages=safe, add_generation_prompt=True)
        ids: list[int] = self.tokenizer.encode(text, add_special_tokens=False).ids
        return ids


class KvCache:
    """One session's context, on the model's device.

    On a CPU, its pages are mapped on first use and returned when it is dropped.
    """

    def __init__(self, model: Llama, capacity: int) -> None:
        self._model = model
        self._tokens: list[int] = []
        self._binding = model.session.io_binding()
        inputs = model.session.get_inputs()[3:]
        (logits, *outputs) = model.session.get_outputs()
        _, heads, _, head_dim = inputs[0].shape
        shape = len(inputs), 1, heads, capacity, head_dim
        kind = np.dtype("f2" if inputs[0].type == "tensor(float16)" else "f4")
        memory = mmap.mmap(-1, kind.itemsize * int(np.prod(shape)), flags=mmap.MAP_PRIVATE)
        device = gpu_of(model.session) or "cpu"
        zeros = np.ndarray(shape, kind, memory)
        self._buffers = [OrtValue.ortvalue_from_numpy(layer, device) for layer in zeros]
        self._binding.bind_output(logits.name)
        for past, present, buffer in zip(inputs, outputs, self._buffers, strict=True):
            self._binding.bind_ortvalue_input(past.name, buffer)
            self._binding.bind_ortvalue_output(present.name, buffer)

    def shared(self, tokens: Sequence[int]) -> int:
        """How many of `tokens` are already computed."""
        return shared_prefix(self._tokens, tokens)

    def write(self, position: int, tokens: Sequence[int]) -> NDArray[np.float32]:
        """Roll back to `position`, append `tokens`, and return the logits after the last."""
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
        logits: NDArray[np.float32] = self._binding.get_outputs()[0].numpy().ravel().copy()
        return logits
