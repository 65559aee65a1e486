"""How clear clips are: the words that Whisper small gets wrong, and DNSMOS."""

import asyncio
import contextlib
import logging
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from speechmos import dnsmos

from ...audio.pcm import ASR_RATE, Samples, encode
from ...core.settings import Settings, changed
from ...mesh.access import private_mesh
from ...net.rpc import together
from ...sdk.client import Client
from ..judge import wer_percent

# The asr service runs the judge, since 30-second windows would take several times as long.
_JUDGE = {"model": "openai/whisper-small", "threads": 1, "vocabulary": (), "language": "en"}
_JUDGE |= {"partial_interval_ms": 60_000, "end_of_turn": "fixed"}
_JUDGE |= {
    f"{kind}_silence_ms": 2000 for kind in ("question", "request", "statement", "unfinished")
}
_JUDGES = 2
_OPINION_CLIPS, _OPINION_SAMPLES = 60, round(9.02 * ASR_RATE)  # one window of DNSMOS

log = logging.getLogger(__name__)


async def _hear(addresses: Sequence[str], clips: Sequence[Samples]) -> list[str]:
    """One clip at a time on each server."""
    heard, waiting = [""] * len(clips), iter(enumerate(clips))

    async def judge(address: str) -> None:
        async with Client(address) as client:
            for at, clip in waiting:
                parts = client.transcribe(encode(np.pad(clip, (ASR_RATE // 4, 0))))
                heard[at] = " ".join([part.text async for part in parts if part.final])

    await together(*map(judge, addresses))
    return heard


def _opinion(clip: Samples) -> float:
    """DNSMOS depends on loudness, and Piper scales each sentence to full scale."""
    levelled = clip * (0.7 / max(np.abs(clip).max(), 1e-3))
    return float(dnsmos.run(np.resize(levelled, _OPINION_SAMPLES), ASR_RATE)["ovrl_mos"])


def mean_opinion(clips: Iterable[Samples]) -> float:
    return float(np.mean([_opinion(clip) for clip in clips]))


def clarity(
    settings: Settings, sentences: Sequence[str], clips: Mapping[str, Sequence[Samples]]
) -> dict[str, dict[str, float]]:
    """For each set of 16 kHz clips of the sentences."""
    judging = changed(settings, asr=_JUDGE)
    scores = {}
    with contextlib.ExitStack() as stack:
        meshes = [stack.enter_context(private_mesh(judging, ["asr"])) for _ in range(_JUDGES)]
        for name, own in clips.items():
            log.info("judging %d clips %s", len(own), name)
            heard = asyncio.run(_hear([mesh.address for mesh in meshes], own))
            dnsmos_score = round(mean_opinion(own[:_OPINION_CLIPS]), 3)
            scores[name] = {"wer": wer_percent(sentences, heard), "dnsmos": dnsmos_score}
    return scores
