"""A voice on disk: `voice.json`, `weights.safetensors` (fp16) and weightless ONNX graphs."""

import functools
import hashlib
import itertools
import json
from pathlib import Path
from typing import Final, Literal

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from ..core.errors import InvalidInputError, ModelError
from ..core.settings import Device
from ..models.onnx_runtime import Session, open_graph, session_options
from ..text.languages import primary_language
from .cloning import shipped as shipped_cloning
from .cloning.clones import unpacked
from .shape import Shape

FORMAT_VERSION = 1
CLONING_FORMAT: Final = 2
MANIFEST, WEIGHTS = "voice.json", "weights.safetensors"
FLOW_PREFIX = "flow."  # in place of "acoustic.", on the denoiser's weights before distillation
# The light vocoder's own weights are apart, so that adding them leaves the voice's fingerprint.
LIGHT_VOCODER, LIGHT_WEIGHTS, LIGHT_PREFIX = "light_vocoder", "light_vocoder.safetensors", "light."
SHIPPED = Path(__file__).parent.parent / "voices"


class Source(BaseModel):
    """Some of the speech that a model trained on."""

    name: str
    language: str
    speakers: int
    minutes: float


class Manifest(BaseModel):
    format_version: Literal[1, 2] = 1  # 2 is a cloning model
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
    languages: dict[str, int] = {"en": 0}  # each with its row of the language track
    # By stage and language: from 0, to speak as the teachers do, to 1, as the recordings do.
    human: dict[str, dict[str, float]] = {}
    trained_on: list[Source] = []  # of a cloning model, with those of the one it started from


def _advice(version: object) -> str:
    if version == FORMAT_VERSION:
        return "it is one speaker, for voice.default or voice.others"
    if version == CLONING_FORMAT:
        return "it is a cloning model, for voice.cloning_model"
    return "upgrade Antiphon to use it"


class VoiceFolder:
    """Opens a shipped voice by name, or any voice by its folder."""

    _format = FORMAT_VERSION
    skipped_frames = 0  # at the start of a reply; neither played nor counted in its times

    def __init__(self, name: str, threads: int = 1) -> None:
        self.threads = threads
        shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))
        self.folder = SHIPPED / name if name in shipped else Path(name)
        self.weights_path = self.folder / WEIGHTS
        try:
            fields = json.loads((self.folder / MANIFEST).read_bytes())
            if (version := fields["format_version"]) != self._format:
                raise ModelError(f"voice {name} has format {version}; {_advice(version)}")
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

    def check_weights(self, theirs: str, stage: str) -> None:
        """`theirs` is empty from a stage of a release that sends no fingerprint."""
        if theirs and theirs != self.fingerprint:
            raise ModelError(
                f"the {stage} service has other weights for this voice ({theirs[:16]}, "
                f"not {self.fingerprint}): give every stage the same folder and release"
            )

    def weights(self, *names: str) -> list[NDArray[np.float32]]:
        found: dict[str, NDArray[np.float32]] = {}
        for path, own in itertools.groupby(sorted(names, key=self._file_of), self._file_of):
            try:
                with safe_open(path, "np") as file:
                    found |= {name: file.get_tensor(name).astype(np.float32) for name in own}
            except (OSError, SafetensorError) as error:
                raise ModelError(f"cannot read {path}: {error}") from error
        return [found[name] for name in names]

    def _file_of(self, weight: str) -> Path:
        return self.folder / LIGHT_WEIGHTS if weight.startswith(LIGHT_PREFIX) else self.weights_path

    def session(self, graph: str, device: Device = "cpu") -> Session:
        path = self.folder / f"{graph}.onnx"
        if not path.is_file():
            raise ModelError(f"{path} is missing")
        names = self.manifest.graphs[graph]
        values = [ort.OrtValue.ortvalue_from_numpy(weight) for weight in self.weights(*names)]
        options = session_options(self.threads)
        options.add_external_initializers(names, values)  # copied while the session loads
        return open_graph(path, options, device)


class CloningFolder(VoiceFolder):
    """The model that speaks as a prompt does. It is the shipped one, unless a folder is named."""

    _format = CLONING_FORMAT
    skipped_frames = 3  # it learns to open each sentence with this much silence

    def __init__(self, folder: Path | None = None, threads: int = 1) -> None:
        folder = folder or shipped_cloning.MODEL
        if not (folder / MANIFEST).is_file():
            raise ModelError(f"{folder} is not a cloning model: it has no {MANIFEST}")
        super().__init__(str(folder.resolve()), threads)

    def prompt_inputs(self, prompt: bytes, tag: str, stage: str) -> dict[str, NDArray[np.generic]]:
        """For the graph with which that stage listens to a prompt."""
        language = primary_language(tag) or "en"
        if language not in self.manifest.languages:
            raise InvalidInputError(
                f"our own voices cannot speak language {language!r}, only "
                f"{', '.join(self.manifest.languages)}; "
                "name no voice or engine, and set voice.kokoro, voice.piper or voice.remote"
            )
        return {
            "prompt": unpacked(prompt)[None],
            "language": np.array([self.manifest.languages[language]]),
            "human": np.array([[self.manifest.human[stage][language]]], np.float32),
        }
