"""Word error rate of streaming recognition through the mesh, against offline Whisper."""

import csv
import logging
from pathlib import Path
from typing import Any

from ..audio.files import read_audio
from ..core.errors import InvalidInputError
from ..core.settings import Settings
from ..mesh.access import private_mesh
from ..sdk.blocking import transcribe
from .judge import Judge, wer_percent

_OFFLINE_BEAMS = 5  # Whisper's usual setting

log = logging.getLogger(__name__)


def measure(settings: Settings, manifest: Path) -> dict[str, Any]:
    with manifest.open(encoding="utf-8-sig", newline="") as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    if not rows or not all(row.get("file") and row.get("transcript") for row in rows):
        raise InvalidInputError(f"{manifest} needs tab-separated columns `file` and `transcript`")
    files, references = (
        [manifest.parent / row["file"] for row in rows],
        [row["transcript"] for row in rows],
    )
    with private_mesh(settings, ["asr"]) as mesh:
        streamed = [transcribe(file, server=mesh.address) for file in files]
    judge, offline = Judge(settings.asr.model, _OFFLINE_BEAMS), []
    for file, ours in zip(files, streamed, strict=True):
        offline.append(judge.hear(read_audio(file)))
        log.info("%s\n  streamed: %s\n  offline:  %s", file, ours, offline[-1])
    return {
        "clips": len(rows),
        "wer": wer_percent(references, streamed),
        "offline_wer": wer_percent(references, offline),
    }
