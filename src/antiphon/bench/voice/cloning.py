"""Voices cloned from 6 s of each person, against a stock voice and the people themselves."""

import asyncio
import logging
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...audio.files import read_audio
from ...audio.pcm import ASR_RATE, Samples, encode
from ...core.errors import InvalidInputError
from ...core.settings import SPEECH_STAGES, Settings
from ...mesh.access import private_mesh
from ...sdk.client import Client
from ...voice.cloning.analysis import analyse
from ...voice.cloning.frames import ENVELOPE, PITCH, VOICING
from ...voice.cloning.prompt import levelled, prompt_of
from ...voice.cloning.source_filter import SourceFilter
from ..figures import audio_files
from ..meshes import with_own_redis
from .against_teacher import at_asr_rate
from .clarity import mean_opinion
from .engines import judged_clips, timed_speech
from .likeness import Likeness

_RECORDING_SAMPLES = 6 * ASR_RATE

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Person:
    name: str
    recording: Samples
    others: list[Samples]  # clips that have no part in it


def _people(folder: Path) -> list[_Person]:
    files = defaultdict(list)
    for file in sorted(audio_files([folder])):
        files[file.stem.split("-")[0]].append(file)
    people = []
    for name, own in files.items():
        clips = list(map(read_audio, own))
        used = int(np.searchsorted(np.cumsum(list(map(len, clips))), _RECORDING_SAMPLES)) + 1
        if clips[used:]:
            people.append(
                _Person(name, np.concatenate(clips[:used])[:_RECORDING_SAMPLES], clips[used:])
            )
        else:
            log.info("%s is left out, with no clip beyond their first 6 s", name)
    if len(people) < 2:
        raise InvalidInputError(f"{folder} needs clips of two people or more, as PERSON-1.wav")
    return people


def _with_means_of(recording: Samples, clip: Samples) -> Samples:
    """The clip, moved to the recording's mean envelope and pitch: cloning with no model."""
    frames = levelled(analyse(clip))
    for sign, prompt in ((1, prompt_of(analyse(recording))), (-1, prompt_of(frames))):
        frames[:, ENVELOPE] += sign * prompt[:, ENVELOPE].mean(0)
        frames[:, PITCH] += sign * prompt[prompt[:, VOICING] > 0.5, PITCH].mean()
    return SourceFilter(seed=0).push(frames, last=True)


async def _clone_all(address: str, people: Sequence[_Person]) -> float:
    """The seconds that the slowest took."""
    slowest = 0.0
    async with Client(address) as client:
        for at, person in enumerate(people):
            started = time.monotonic()
            try:
                await client.voices.clone(f"person{at}", encode(person.recording))
            except InvalidInputError as error:
                raise InvalidInputError(f"{person.name}: {error}") from None
            slowest = max(slowest, time.monotonic() - started)
    return round(slowest, 2)


def measure(
    settings: Settings, folder: Path, sentences: Sequence[str], each: int, language: str
) -> dict[str, Any]:
    """Each person gets `each` sentences of their own, which are joined to judge the likeness."""
    people = _people(folder)
    count = len(people)
    if len(sentences) < count * each:
        raise InvalidInputError(f"{count} people need {count * each} sentences")
    sentences = sentences[: count * each]
    common = {"engine": "antiphon", "language": language}
    voices = {
        "clone": [common | {"voice": f"person{at}"} for at in range(count)],
        "stock": [common] * count,
    }
    with (
        tempfile.TemporaryDirectory(prefix="antiphon-") as scratch,
        with_own_redis(settings, Path(scratch)) as private,
        private_mesh(private, SPEECH_STAGES) as mesh,
    ):
        slowest = asyncio.run(_clone_all(mesh.address, people))
        spoken = {arm: timed_speech(mesh, sentences, *own) for arm, own in voices.items()}
    report: dict[str, Any] = {"people": count, "language": language, "slowest_clone_s": slowest}
    judge = Likeness([person.others for person in people])
    dealt = [sentence for at in range(count) for sentence in sentences[at::count]]
    joined = {}
    for arm, (figures, speeches) in spoken.items():
        log.info("judging the %s voices", arm)
        clips = list(map(at_asr_rate, speeches))
        joined[arm] = [np.concatenate(clips[at * each : (at + 1) * each]) for at in range(count)]
        report[arm] = figures | judge.scores(joined[arm]) | judged_clips(dealt, clips, language)
    waits = [report[arm]["first_audible_ms"]["p50"] for arm in voices]
    report["first_audible_ratio"] = round(waits[0] / waits[1], 2)
    real = [person.recording for person in people]
    report["stock_with_means"] = judge.scores(list(map(_with_means_of, real, joined["stock"])))
    vocoded = [SourceFilter(seed=0).push(analyse(clip), last=True) for clip in real]
    for arm, clips in {"recording": real, "recording_through_vocoder": vocoded}.items():
        report[arm] = judge.scores(clips) | {"dnsmos": round(mean_opinion(clips), 2)}
    return report
