"""Whisper's encoder on the speech alone, attending to a recording of the padding.

What the padding to 30 seconds contributes hardly depends on the speech before it. So it is
computed once, at start-up, and thinned out: each position kept stands for `_STRIDE` of them.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from onnxruntime import RunOptions

from ...core.arrays import Floats
from ...core.settings import Device
from ...models.onnx_runtime import on_host, open_graph, session_options
from ...runtime.shared_graph import SharedGraph
from ..features import HOP, RATE, log_mel

POSITIONS = 1500  # 20 ms each
_MARGIN = 32  # positions of padding that are computed afresh, next to the speech
_STRIDE = 8
_STATES_AFTER = 8  # positions of the margin, in which the last sound is still being encoded
_SAMPLE_SECONDS = 1
_FEWEST_POSITIONS = 64  # always more than the sample covers, so its speech is never attended to


@dataclass(frozen=True)
class EncoderOutput:
    """What the decoder attends to."""

    layers: dict[str, Floats]  # the decoder's `keys{i}` and `values{i}`, kept on the device
    bias: Floats
    samples: int = 0  # of the audio

    def states(self) -> Floats:
        """[positions, dim] for the audio alone: a linear image of the encoder's output."""
        values = on_host(self.layers["values0"])[:, : self.samples // (2 * HOP) + _STATES_AFTER]
        return values.transpose(1, 0, 2).reshape(values.shape[1], -1)


def whisper_graph(path: Path, threads: int, device: Device, batch: int) -> SharedGraph:
    return SharedGraph(lambda size: open_graph(path, session_options(threads), device, size), batch)


class Encoder:
    def __init__(
        self, folder: Path, sample: Floats, threads: int, device: Device, batch: int = 1
    ) -> None:
        """`sample` is any speech; the padding that follows its first second is the one kept."""
        self._session = whisper_graph(folder / "encoder.onnx", threads, device, batch)
        mel, _, *padding = self._session.get_inputs()
        self._mels: int = mel.shape[1]
        dim = padding[0].shape[1]
        names = [value.name for value in padding]
        self._padding = {name: np.zeros((0, dim), np.float32) for name in names}
        once = RunOptions()  # give back the memory that only a whole window needs
        once.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        outputs = self._run(sample[: _SAMPLE_SECONDS * RATE], POSITIONS, None, once)[0]
        self._padding = {
            name: np.ascontiguousarray(
                (
                    tensor.transpose(2, 0, 1)
                    if name.startswith("keys")
                    else tensor.transpose(1, 0, 2)
                ).reshape(POSITIONS, dim)[_STRIDE // 2 :: _STRIDE]
            )
            for name, tensor in zip(names, outputs, strict=True)
        }

    def _run(
        self, audio: Floats, positions: int, outputs: list[str] | None, options: RunOptions | None
    ) -> tuple[list[Floats], Floats]:
        padding = {name: rows[positions // _STRIDE :] for name, rows in self._padding.items()}
        bias = np.zeros(positions + len(padding["keys0"]), np.float32)
        bias[positions:] = math.log(_STRIDE)
        inputs = {"mel": log_mel(audio, 2 * positions, self._mels)[None], "bias": bias, **padding}
        return self._session.run(outputs, inputs, options, kept=outputs or ()), bias

    def encode(
        self, audio: Floats, layers: int, options: RunOptions | None = None
    ) -> EncoderOutput:
        """`audio` is at most 30 seconds; `layers` is the decoder's depth."""
        needed = max(_FEWEST_POSITIONS, math.ceil(len(audio) / (2 * HOP)) + _MARGIN)
        positions = min(POSITIONS, needed + -needed % _STRIDE)
        wanted = [output.name for output in self._session.get_outputs()[-2 * layers :]]
        tensors, bias = self._run(audio, positions, wanted, options)
        names = [f"{kind}{layer}" for layer in range(layers) for kind in ("keys", "values")]
        return EncoderOutput(dict(zip(names, tensors, strict=True)), bias, len(audio))
