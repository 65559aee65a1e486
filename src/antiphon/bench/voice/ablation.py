"""FlashTTS's ablation: numbers of MTP modules, and MeanFlow against plain flow matching."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save_file

from ...audio.pcm import ASR_RATE
from ...core.settings import SPEECH_STAGES, Settings, changed
from ...mesh.access import private_mesh
from ...voice.folder import FLOW_PREFIX, MANIFEST, WEIGHTS, VoiceFolder
from ..figures import metric
from .against_teacher import spoken, token_rates
from .clarity import clarity

_MODULES, _MEANFLOW_STEPS, _FLOW_STEPS = (0, 3, 5), (1, 2, 3), (2, 10)


def _undistilled(voice: VoiceFolder, folder: Path) -> bool:
    """Writes the voice as it was before MeanFlow, if it kept those weights."""
    weights = load_file(voice.weights_path)
    flow = {
        n.replace(FLOW_PREFIX, "acoustic.", 1): w
        for n, w in weights.items()
        if n.startswith(FLOW_PREFIX)
    }
    if flow:
        for graph in voice.folder.glob("*.onnx"):
            shutil.copy(graph, folder)
        save_file(weights | flow, folder / WEIGHTS)
        manifest = voice.manifest.model_copy(update={"mean_flow": False})
        (folder / MANIFEST).write_text(manifest.model_dump_json(), encoding="utf-8")
    return bool(flow)


def measure(settings: Settings, sentences: list[str]) -> dict[str, Any]:
    """Leaves out what the voice has no weights for."""
    voice, clips, costs = VoiceFolder(settings.voice.default), {}, {}
    counts = [count for count in _MODULES if count <= voice.manifest.shape.draft_modules]
    rates = token_rates(settings, sentences, counts)
    with tempfile.TemporaryDirectory() as flow:
        arms = {f"meanflow, {n} steps": (settings.voice.default, n) for n in _MEANFLOW_STEPS}
        if _undistilled(voice, Path(flow)):
            arms |= {f"flow, {n} steps": (flow, n) for n in _FLOW_STEPS}
        for arm, (name, steps) in arms.items():
            own = changed(settings, voice={"default": name, "others": (), "steps": steps})
            with private_mesh(own, SPEECH_STAGES) as mesh:
                loading = metric(mesh, "acoustic", "antiphon_model_seconds_total")
                clips[arm] = spoken(mesh.address, sentences)
                used = metric(mesh, "acoustic", "antiphon_model_seconds_total") - loading
            costs[arm] = {"decoder_rtf": round(used / sum(map(len, clips[arm])) * ASR_RATE, 4)}
    scores = clarity(settings, sentences, clips)
    report = {f"{count} MTP modules": rate for count, rate in rates.items()}
    return {"sentences": len(sentences), **report, **{a: scores[a] | costs[a] for a in arms}}
