"""The phoneme recogniser's three stages, in order."""

from collections.abc import Sequence
from pathlib import Path

from ...pronunciation.phoneme_recognizer import PhoneHead, PhonemeRecognizer
from ..trainer import Progress
from .adapters import tune
from .excerpts import gather_speech
from .head import fit, gather, save
from .whisper_head import fit_on_whisper


def train(
    lines: Sequence[str],
    recordings: Sequence[Path],
    shards: int,
    steps: int,
    work: Path,
    output: Path,
    progress: Progress,
) -> None:
    """The first stage's head aligns the speech that the other two learn from."""
    head = fit(gather(lines, shards, work, progress), progress)
    save(work / "aligner.safetensors", head, PhoneHead(), {})  # it needs no second head
    aligner = PhonemeRecognizer(work / "aligner.safetensors")
    corpus = gather_speech(lines, recordings, aligner, shards, work, progress)
    adapters = tune(head, corpus, steps, progress)
    save(output, head, fit_on_whisper(corpus, shards, progress), adapters)
