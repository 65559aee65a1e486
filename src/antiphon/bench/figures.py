"""Summaries and process measurements that the benchmarks share."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

from ..core.errors import InvalidInputError
from ..mesh.supervisor import LOOPBACK, Child, Mesh

_AUDIO_SUFFIXES = {".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".webm"}


def percentiles(values: Iterable[float]) -> dict[str, float]:
    listed = list(values)
    return {f"p{q}": round(float(np.percentile(listed, q)), 1) for q in (50, 95) if listed}


def audio_files(paths: Sequence[Path]) -> list[Path]:
    """The files named, and the audio files under the folders named."""
    files = []
    for path in paths:
        found = sorted(file for file in path.rglob("*") if file.suffix in _AUDIO_SUFFIXES)
        files += found if path.is_dir() else [path]
    if not files:
        raise InvalidInputError("there are no audio files to measure")
    return files


def _processes(mesh: Mesh) -> dict[str, psutil.Process]:
    return {name: psutil.Process(child.process.pid) for name, child in mesh.children.items()}


def memory_mb(mesh: Mesh) -> dict[str, int]:
    """Resident memory. Shared libraries count once per process, so the total errs high."""
    sizes = {name: round(p.memory_info().rss / 1e6) for name, p in _processes(mesh).items()}
    return sizes | {"total": sum(sizes.values())}


def cpu_seconds(mesh: Mesh) -> dict[str, float]:
    return {name: sum(process.cpu_times()[:2]) for name, process in _processes(mesh).items()}


def metric(mesh: Mesh, service: str, name: str) -> float:
    return metric_of(mesh.children[service], name)


def metric_of(service: Child, name: str, **labels: str) -> float:
    """The sum, over its other labels, of a sample on a service's Prometheus page."""
    url = f"http://{LOOPBACK}:{service.settings.metrics_port}/metrics"
    with build_opener(ProxyHandler({})).open(url, timeout=5) as page:
        families = text_string_to_metric_families(page.read().decode())
    named = (sample for family in families for sample in family.samples if sample.name == name)
    return sum(sample.value for sample in named if labels.items() <= sample.labels.items())
