"""ONNX Runtime sessions that share a few cores politely."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import onnxruntime as ort

from ..core.errors import InvalidInputError
from ..core.settings import Device

Session: TypeAlias = ort.InferenceSession


def _providers(device: Device) -> Sequence[str]:
    cpu, cuda = "CPUExecutionProvider", "CUDAExecutionProvider"
    available = ort.get_available_providers()
    wanted = {"auto": cuda if cuda in available else cpu, "cpu": cpu, "cuda": cuda}.get(
        device, device
    )
    if wanted == cuda and cuda not in available:
        raise InvalidInputError("device is cuda, but onnxruntime-gpu is not installed")
    if wanted not in available:
        raise InvalidInputError(f"device is {device}, but ONNX Runtime has {', '.join(available)}")
    return list(dict.fromkeys([wanted, cpu]))


def session_options(threads: int = 1) -> ort.SessionOptions:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    # Spinning within a run saves a wake-up per operator; between runs it starves other stages.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def open_session(
    model: Path | bytes, options: ort.SessionOptions | None = None, device: Device = "cpu"
) -> Session:
    return ort.InferenceSession(model, options or session_options(), _providers(device))
