"""A voice on disk: `voice.json`, `weights.safetensors` (fp16) and weightless ONNX graphs."""

import functools
import hashlib
import json
from pathlib import Path
from typing import Literal

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from ..core.errors import ModelError
from ..core.settings import Device
from ..models.onnx_runtime import Session, open_session, session_options
from .shape import Shape

FORMAT_VERSION = 1
MANIFEST, WEIGHTS = "voice.json", "weights.safetensors"
FLOW_PREFIX = "flow."  # in place of "acoustic.", on the denoiser's weights before distillation
SHIPPED = Path(__file__).parent.parent / "voices"


class Manifest(BaseModel):
    format_version: Literal[1] = 1
    teacher: str
    espeak_voice: str
    sample_rate: int
    frame_samples: int
    vocoder_lookahead: int  # frames that must follow a frame before it can sound
    shape: Shape
    graphs: dict[str, list[str]]  # graph name -> the weights it is run with
    phoneme_ids: dict[str, int]
    held_out_loss: dict[str, float]
    mean_flow: bool = True  # false: the denoiser gives the velocity at t, for Euler steps


class Voice:
    """Opens a shipped voice by name, or any voice by its folder."""

    def __init__(self, name: str, threads: int = 1) -> None:
        self._threads = threads
        shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))
        self.folder = SHIPPED / name if name in shipped else Path(name)
        self.weights_path = self.folder / WEIGHTS
        try:
            fields = json.loads((self.folder / MANIFEST).read_bytes())
            if (version := fields["format_version"]) != FORMAT_VERSION:
                raise ModelError(f"voice {name} has format {version}; upgrade Antiphon to use it")
            self.manifest = Manifest.model_validate(fields)
        except (FileNotFoundError, NotADirectoryError):
            choices = ", ".join(shipped)
            raise ModelError(f"no voice {name!r}: give {choices} or a voice folder") from None
        except (ValueError, KeyError, TypeError, ValidationError) as error:
            raise ModelError(f"{self.folder / MANIFEST} is not a voice manifest") from error

    @property
    def frame_seconds(self) -> float:
        return self.manifest.frame_samples / self.manifest.sample_rate

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes when the voice is retrained, and not when it is moved or renamed."""
        with self.weights_path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]

    def weights(self, *names: str) -> list[NDArray[np.float32]]:
        try:
            with safe_open(self.weights_path, "np") as file:
                return [file.get_tensor(name).astype(np.float32) for name in names]
        except (OSError, SafetensorError) as error:
            raise ModelError(f"cannot read {self.weights_path}: {error}") from error

    def session(self, graph: str, device: Device = "cpu") -> Session:
        path = self.folder / f"{graph}.onnx"
        if not path.is_file():
            raise ModelError(f"{path} is missing")
        names = self.manifest.graphs[graph]
        values = [ort.OrtValue.ortvalue_from_numpy(weight) for weight in self.weights(*names)]
        options = session_options(self._threads)
        options.add_external_initializers(names, values)  # copied while the session loads
        return open_session(path, options, device)
