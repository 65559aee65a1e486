"""ONNX Runtime sessions that share a few cores politely."""

import functools
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray
from onnxruntime.datasets import get_example

from ..core.errors import InvalidInputError
from ..core.settings import Device

Session: TypeAlias = ort.InferenceSession

_CUDA = "CUDAExecutionProvider"
_load_cuda_libraries = functools.cache(ort.preload_dlls)  # those that pip has installed


def _providers(device: Device) -> Sequence[str]:
    cpu, cuda = "CPUExecutionProvider", _CUDA
    available = ort.get_available_providers()
    wanted = {"auto": cuda if cuda in available else cpu, "cpu": cpu, "cuda": cuda}.get(
        device, device
    )
    if wanted == cuda and cuda not in available:
        raise InvalidInputError("device is cuda, but onnxruntime-gpu is not installed")
    if wanted not in available:
        raise InvalidInputError(f"device is {device}, but ONNX Runtime has {', '.join(available)}")
    if wanted == cuda:
        _load_cuda_libraries()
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
    providers = _providers(device)
    session = ort.InferenceSession(model, options or session_options(), providers)
    if device != "auto":
        # With no card or no driver, ONNX Runtime takes the CPU and only prints a warning.
        if providers[0] not in session.get_providers():
            raise InvalidInputError(
                f"device is {device}, but {providers[0]} did not start: "
                "check that this process can see the device, its driver and its libraries"
            )
        session.disable_fallback()  # which would do the same when a run fails
    return session


@functools.cache
def uses_cuda(device: Device) -> bool:
    """For "auto", only starting a session tells."""
    if _CUDA not in _providers(device):
        return False
    return gpu_of(open_session(Path(get_example("sigmoid.onnx")), device=device)) is not None


def open_graph(path: Path, options: ort.SessionOptions, device: Device) -> Session:
    """One of our own graphs, in half precision if that is for CUDA."""
    if not uses_cuda(device):
        return open_session(path, options, device)
    import onnx  # which serving otherwise does not load

    from .half_precision import halved

    model = halved(onnx.load(path, load_external_data=False))
    weights_folder = "session.model_external_initializers_file_folder_path"
    options.add_session_config_entry(weights_folder, str(path.parent))
    return open_session(model.SerializeToString(), options, device)


def gpu_of(session: Session) -> str | None:
    """As `OrtValue` names it."""
    return "cuda" if _CUDA in session.get_providers() else None


def run_keeping(
    session: Session,
    outputs: Sequence[str],
    inputs: Mapping[str, Any],
    kept: Collection[str],
    options: ort.RunOptions | None = None,
) -> list[Any]:
    """Arrays, but on a GPU the `kept` outputs stay there, as `OrtValue`s for a later run."""
    if not (gpu := gpu_of(session)):
        arrays: list[Any] = session.run(outputs, inputs, options)
        return arrays
    binding = session.io_binding()
    for name, value in inputs.items():
        if isinstance(value, ort.OrtValue):
            binding.bind_ortvalue_input(name, value)
        else:
            binding.bind_cpu_input(name, value)
    for name in outputs:
        binding.bind_output(name, gpu if name in kept else "cpu")
    session.run_with_iobinding(binding, options)
    results = zip(outputs, binding.get_outputs(), strict=True)
    return [value if name in kept else value.numpy() for name, value in results]


def on_host(value: Any) -> NDArray[np.float32]:
    array: NDArray[np.float32] = value.numpy() if isinstance(value, ort.OrtValue) else value
    return array


def shape_of(value: Any) -> Sequence[int]:
    shape: Sequence[int] = value.shape() if isinstance(value, ort.OrtValue) else value.shape
    return shape
