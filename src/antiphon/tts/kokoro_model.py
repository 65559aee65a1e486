"""Kokoro's graph, with one more output: how long each symbol lasts."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from ..audio.pcm import Samples
from ..core.errors import ModelError
from ..core.settings import Device
from ..models.onnx_runtime import open_session, session_options

RATE = 24_000

_STYLE_WIDTH = 256
_MOST_SYMBOLS = 400  # in one run. It takes 510, but rushes as it nears that
_LEAD_SECONDS = 0.05  # by which a sound comes before the frames that are counted for it


def load_styles(file: Path) -> NDArray[np.float32]:
    """A voice: [symbols in the clause, _STYLE_WIDTH]."""
    values = np.fromfile(file, "<f4")
    if len(values) % _STYLE_WIDTH or len(values) < _MOST_SYMBOLS * _STYLE_WIDTH:
        raise ModelError(f"{file.name} is not a Kokoro voice")
    return values.reshape(-1, _STYLE_WIDTH)


class KokoroModel:
    def __init__(self, graph: Path, tokenizer: Path, threads: int, device: Device) -> None:
        try:
            self._ids: dict[str, int] = json.loads(tokenizer.read_bytes())["model"]["vocab"]
            model = onnx.load(graph)
            frames = next(node.output[0] for node in model.graph.node if node.op_type == "Round")
        except (ValueError, KeyError, TypeError, StopIteration, DecodeError):
            raise ModelError(f"{tokenizer.parent} does not hold Kokoro's ONNX export") from None
        model.graph.output.append(onnx.ValueInfoProto(name=frames))
        self._session = open_session(model.SerializeToString(), session_options(threads), device)

    def known(self, symbols: str) -> str:
        """ "$" is in the table, as the padding."""
        return "".join(symbol for symbol in symbols if self._ids.get(symbol))

    def say(
        self, symbols: str, styles: NDArray[np.float32], speed: float, run: ort.RunOptions
    ) -> tuple[Samples, NDArray[np.float64]]:
        """The audio, and in seconds the start of each symbol and then the end of the last."""
        pieces = []
        starts = []
        seconds = 0.0
        for first in range(0, len(symbols), _MOST_SYMBOLS):
            ids = [self._ids[symbol] for symbol in symbols[first : first + _MOST_SYMBOLS]]
            inputs = {
                "input_ids": np.array([[0, *ids, 0]]),
                "style": styles[None, len(ids) - 1],
                "speed": np.array([speed], np.float32),
            }
            audio, *_, frames = self._session.run(None, inputs, run)
            ends = frames.ravel().clip(min=1).cumsum(dtype=float)  # of the padding too
            ends = seconds + ends / ends[-1] * audio.size / RATE
            pieces.append(audio.ravel())
            starts.append(ends[:-2])
            seconds = ends[-1]
        return np.concatenate(pieces), np.concatenate([*starts, ends[-2:-1]]) - _LEAD_SECONDS
