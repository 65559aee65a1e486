"""Error rate of streaming recognition through the mesh, against offline Whisper.

A manifest with a `language` column is heard with the language detected, and scored for each.
"""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jiwer
from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

from ..audio.files import read_audio, read_pcm
from ..core.errors import InvalidInputError
from ..core.settings import Settings
from ..core.spacing import joined
from ..mesh.access import private_mesh
from ..recognition.transcripts import main_language
from ..recognition.whisper.languages import AUTO, whisper_code
from ..sdk.client import Client
from ..text.lexicon import lower_words
from ..tools.intents import read_rows
from .judge import Judge

_OFFLINE_BEAMS = 5  # Whisper's usual setting

log = logging.getLogger(__name__)


@dataclass
class _Clip:
    file: Path
    language: str
    reference: str
    named: str = ""  # the language that was reported
    streamed: str = ""
    offline: str = ""


def _clips(manifest: Path, usual_language: str) -> tuple[list[_Clip], bool]:
    """And whether the manifest names their languages."""
    rows = read_rows(manifest)
    if not rows or not all(row.get("file") and row.get("transcript") for row in rows):
        raise InvalidInputError(f"{manifest} needs tab-separated columns `file` and `transcript`")
    usual = "en" if whisper_code(usual_language) == AUTO else usual_language
    clips = [
        _Clip(
            manifest.parent / row["file"],
            whisper_code(row.get("language") or usual),
            row["transcript"],
        )
        for row in rows
    ]
    return clips, "language" in rows[0]


async def _stream(address: str, clips: Sequence[_Clip], language: str | None) -> None:
    async with Client(address) as client:
        for clip in clips:
            heard = client.transcribe(read_pcm(clip.file), language=language)
            finals = [transcript async for transcript in heard if transcript.final]
            clip.streamed = joined(final.text for final in finals)
            clip.named = main_language(finals)


def english_word_errors(references: Sequence[str], hypotheses: Sequence[str]) -> float:
    """In percent."""
    plain = EnglishTextNormalizer({})
    return round(100 * jiwer.wer([*map(plain, references)], [*map(plain, hypotheses)]), 2)


def _scores(clips: Sequence[_Clip], detected: bool) -> dict[str, Any]:
    """Of words, or of characters in a script with no spaces."""
    english = EnglishTextNormalizer({})  # so that "4" and "four" agree

    def error_percent(hypotheses: list[str]) -> float:
        references = [clip.reference for clip in clips]
        return round(100 * jiwer.wer(plain(references), plain(hypotheses)), 2)

    def plain(texts: list[str]) -> list[str]:
        return [
            english(text) if clip.language == "en" else " ".join(lower_words(text))
            for clip, text in zip(clips, texts, strict=True)
        ]

    scores = {
        "clips": len(clips),
        "wer": error_percent([clip.streamed for clip in clips]),
        "offline_wer": error_percent([clip.offline for clip in clips]),
    }
    if detected:
        scores["named_rightly"] = sum(clip.named == clip.language for clip in clips)
    return scores


def measure(settings: Settings, manifest: Path) -> dict[str, Any]:
    """Offline Whisper is told each clip's language."""
    clips, labelled = _clips(manifest, settings.asr.language)
    with private_mesh(settings, ["asr"]) as mesh:
        asyncio.run(_stream(mesh.address, clips, AUTO if labelled else None))
    detected = labelled or whisper_code(settings.asr.language) == AUTO
    judge = Judge(
        settings.asr.model if detected else settings.asr.model_for(settings.asr.language),
        _OFFLINE_BEAMS,
    )
    for clip in clips:
        clip.offline = judge.hear(read_audio(clip.file), clip.language)
        log.info(
            "%s\n  streamed (%s): %s\n  offline: %s",
            clip.file,
            clip.named,
            clip.streamed,
            clip.offline,
        )
    scores = _scores(clips, detected)
    if labelled:
        for code in sorted({clip.language for clip in clips}):
            scores[code] = _scores([clip for clip in clips if clip.language == code], detected)
    return scores
