"""Whisper's encoder on the speech alone, attending to a recording of the padding.

What the padding to 30 seconds contributes hardly depends on the speech before it. So it is
computed once, at start-up, and thinned out: each position kept stands for `_STRIDE` of them.

An utterance that is still growing is encoded in blocks. Each is frozen once it has been encoded
with `_LOOKAHEAD` after it, so a pass at a pause has at most the last four seconds to do. Where
blocks end depends on the audio alone, so a result is the same whichever passes came before it.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from onnxruntime import RunOptions

from ...core.arrays import Floats
from ...core.settings import Device
from ...models.onnx_runtime import on_host, open_graph, run_keeping, session_options
from ..features import HOP, RATE, log_power, scaled

POSITIONS = 1500  # 20 ms each
_MARGIN = 32  # positions of padding that are computed afresh, next to the speech
_STRIDE = 8
_STATES_AFTER = 8  # positions of the margin, in which the last sound is still being encoded
_BLOCK, _LOOKAHEAD = 96, 104  # positions, in multiples of _STRIDE
_POSITION = 2 * HOP  # samples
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
        values = on_host(self.layers["values0"])[:, : self.samples // _POSITION + _STATES_AFTER]
        return values.transpose(1, 0, 2).reshape(values.shape[1], -1)


@dataclass(frozen=True)
class _Frozen:
    rows: dict[str, Floats]  # each layer's keys and values, [positions, dim]
    peaks: tuple[float, ...] = ()  # of the spectrogram, as each block was encoded

    def first(self, blocks: int) -> "_Frozen":
        rows = {name: rows[: blocks * _BLOCK] for name, rows in self.rows.items()}
        return _Frozen(rows, self.peaks[:blocks])


class BlockCache:
    """The frozen blocks of one growing stretch of audio, by model. Threads may share it."""

    def __init__(self) -> None:
        self.by_model: dict[Path, _Frozen] = {}


class Encoder:
    def __init__(self, folder: Path, sample: Floats, threads: int, device: Device) -> None:
        """`sample` is any speech; the padding that follows its first second is the one kept."""
        self._session = open_graph(folder / "encoder.onnx", session_options(threads), device)
        self._folder = folder
        mel, _, *memory = self._session.get_inputs()
        self._mels: int = mel.shape[1]
        empty = np.zeros((0, memory[0].shape[1]), np.float32)
        self._padding = {value.name: empty for value in memory[1::2]}
        self._nothing = _Frozen(dict(self._padding))
        outputs = [output.name for output in self._session.get_outputs()]
        self._row_outputs = outputs[: len(self._padding)]
        self._decoder_outputs = outputs[len(self._padding) :]
        once = RunOptions()  # give back the memory that only a whole window needs
        once.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        inputs, _ = self._inputs(sample[: _SAMPLE_SECONDS * RATE], self._nothing, POSITIONS)
        rows = self._session.run(self._row_outputs, inputs, once)
        self._padding = {
            name: np.ascontiguousarray(all_rows[_STRIDE // 2 :: _STRIDE])
            for name, all_rows in zip(self._padding, rows, strict=True)
        }

    def _inputs(
        self, audio: Floats, frozen: _Frozen, positions: int = 0
    ) -> tuple[dict[str, Floats], float]:
        """For the audio after the frozen blocks, and the peak of its spectrogram so far."""
        needed = max(_FEWEST_POSITIONS, math.ceil(len(audio) / _POSITION) + _MARGIN)
        positions = positions or min(POSITIONS, needed + -needed % _STRIDE)
        first = max(0, len(frozen.peaks) * _BLOCK - 1)
        power = log_power(audio, 2 * positions, self._mels, 2 * first)
        peak = max((float(power.max()), *frozen.peaks[-1:]))
        inputs = {name: rows[positions // _STRIDE :] for name, rows in self._padding.items()}
        bias = np.zeros(positions + len(inputs["keys0"]), np.float32)
        bias[positions:] = math.log(_STRIDE)
        inputs |= {f"frozen_{name}": rows for name, rows in frozen.rows.items()}
        return inputs | {"mel": scaled(power, peak)[None], "bias": bias}, peak

    def _freeze(self, audio: Floats, cache: BlockCache, options: RunOptions | None) -> _Frozen:
        blocks = max(0, len(audio) // _POSITION - _LOOKAHEAD) // _BLOCK
        while len((frozen := cache.by_model.get(self._folder, self._nothing)).peaks) < blocks:
            end = (len(frozen.peaks) + 1) * _BLOCK + _LOOKAHEAD
            inputs, peak = self._inputs(audio[: end * _POSITION], frozen)
            new = self._session.run(self._row_outputs, inputs, options)
            rows = {
                name: np.concatenate([old, added[:_BLOCK]])
                for (name, old), added in zip(frozen.rows.items(), new, strict=True)
            }
            cache.by_model[self._folder] = _Frozen(rows, (*frozen.peaks, peak))
        return frozen.first(blocks)

    def layer_values(self, audio: Floats) -> list[Floats]:
        """[positions, dim] of the encoder's layers, and then the decoder's view of its output."""
        inputs, _ = self._inputs(audio, self._nothing)
        values: list[Floats] = self._session.run(self._row_outputs[1::2], inputs)
        return values

    def encode(
        self, audio: Floats, options: RunOptions | None = None, cache: BlockCache | None = None
    ) -> EncoderOutput:
        """`audio` is at most 30 seconds. With no `cache`, it is encoded whole."""
        frozen = self._freeze(audio, cache, options) if cache else self._nothing
        inputs, _ = self._inputs(audio, frozen)
        wanted = self._decoder_outputs
        tensors = run_keeping(self._session, wanted, inputs, wanted, options)
        names = [f"{kind}{n}" for n in range(len(wanted) // 2) for kind in ("keys", "values")]
        return EncoderOutput(dict(zip(names, tensors, strict=True)), inputs["bias"], len(audio))
