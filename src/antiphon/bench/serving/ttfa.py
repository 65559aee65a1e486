"""Time to first audio: one question a conversation, and along one long conversation."""

import asyncio
import itertools
import json
import logging
import shlex
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np

from ...audio.files import read_audio
from ...audio.levels import speech_end
from ...audio.pcm import ASR_RATE, Samples
from ...core.errors import InvalidInputError
from ...core.settings import STAGES, Settings
from ...mesh.access import private_mesh
from ...sdk.client import Client
from ...sdk.events import Audio, Ducked
from ...sdk.recording import Replay
from ..caller import call, trimmed
from ..figures import memory_mb, percentiles

_LONG_GREETING = "Thank you for calling. Please listen carefully, as our options have changed."

log = logging.getLogger(__name__)


async def _one_question(client: Client, clip: Samples) -> dict[str, Any]:
    """Timed from the clip's end to the first sound of any turn: cutting in gives a negative."""
    samples = np.pad(clip, (ASR_RATE, 0))
    replay = Replay(samples)
    answers = await replay.run(client)
    sounds = [a.speech.audible_at for a in replay.superseded + answers if a.speech.audible_at]
    if not sounds:
        return {"ttfa_ms": None}
    return {
        "ttfa_ms": round((min(sounds) - replay.sent_at(len(samples))) * 1000, 1),
        "spoke_on": len(sounds) > 1,
        "transcript": " ".join(answer.transcript for answer in answers),
        "reply": answers[-1].reply,
        "hops": answers[-1].hops,
        "dry_ms": round(answers[-1].speech.dry_seconds * 1000, 1),
    }


async def _questions(address: str, clips: dict[Path, Samples]) -> list[dict[str, Any]]:
    results = []
    async with Client(address) as client:
        await _one_question(client, next(iter(clips.values())))  # a warm-up, not counted
        for path, clip in clips.items():
            results.append({"file": str(path)} | await _one_question(client, clip))
            log.info("%s", json.dumps(results[-1]))
    return results


async def _conversation(address: str, clips: list[Samples], turns: int) -> dict[str, Any]:
    """The last turn asks the same question as the second, so that only the history differs."""
    questions = [*itertools.islice(itertools.cycle(clips), turns - 1), clips[1 % len(clips)]]
    async with Client(address) as client, call(client, greeting="") as caller:
        exchanges = [await caller.ask(np.pad(clip, (ASR_RATE // 2, 0))) for clip in questions]
    times = [round(exchange.ttfa_ms or float("nan"), 1) for exchange in exchanges]
    dry = sum(exchange.speech.dry_seconds > 0 for exchange in exchanges)
    return {"ttfa_ms": times, "last_over_second": round(times[-1] / times[1], 3), "ran_dry": dry}


async def _barge_in(address: str, clips: list[Samples]) -> dict[str, float]:
    """From the start of a clip's speech, said over the agent, to the reply being ducked."""
    delays = []
    async with Client(address) as client:
        for clip in clips:
            async with call(client, greeting=_LONG_GREETING, client_llm=True) as caller:
                await caller.first(Audio)
                await caller.speak(np.zeros(ASR_RATE // 2, np.float32))
                onset = len(clip) - speech_end(clip[::-1])
                talk = clip[max(0, onset) :][:ASR_RATE]
                began = await caller.speak(talk) - len(talk) / ASR_RATE
                delays.append(((await caller.first(Ducked))[0] - began) * 1000)
    return percentiles(delays)


def _peer(command: str) -> dict[str, float]:
    """The command prints JSON whose summary has `ttfa_without_fallback_ms`, or else `ttfa_ms`."""
    log.info("running the peer")
    finished = subprocess.run(shlex.split(command), stdout=subprocess.PIPE, check=False)
    try:
        summary = json.loads(finished.stdout)["summary"]
        figures = summary.get("ttfa_without_fallback_ms") or summary["ttfa_ms"]
        return {name: figures[name] for name in ("p50", "p95")}
    except (ValueError, KeyError, TypeError):
        raise InvalidInputError("--peer printed no JSON with summary.ttfa_ms.p50 and p95") from None


def measure(
    settings: Settings, files: list[Path], max_seconds: float, turns: int, peer: str | None
) -> dict[str, Any]:
    clips = {
        file: trimmed(file) for file in files if len(read_audio(file)) < max_seconds * ASR_RATE
    }
    if not clips:
        raise InvalidInputError(f"no clip is shorter than {max_seconds:g} s")
    started = time.monotonic()
    with private_mesh(settings, STAGES) as mesh:
        report: dict[str, Any] = {"ready_s": round(time.monotonic() - started, 1)}
        results = asyncio.run(_questions(mesh.address, clips))
        if turns:
            speech = [*clips.values()]
            report["conversation"] = asyncio.run(_conversation(mesh.address, speech, turns))
            report["pause_on_barge_in_ms"] = asyncio.run(_barge_in(mesh.address, speech))
        report["memory_mb"] = memory_mb(mesh)
    answered = [result for result in results if result["ttfa_ms"] is not None]
    in_turn = [result for result in answered if result["ttfa_ms"] > 0 and result["hops"]]
    report |= {
        "clips": len(results),
        "answered": len(answered),
        "cut_in": sum(result["ttfa_ms"] <= 0 for result in answered),
        "cut_in_and_spoke_on": sum(result["spoke_on"] for result in answered),
        "ran_dry": sum(result["dry_ms"] > 0 for result in in_turn),
        "ttfa_ms": percentiles(result["ttfa_ms"] for result in in_turn),
        "hops_p50_ms": {
            name: percentiles(result["hops"][name] for result in in_turn)["p50"]
            for name in (in_turn[0]["hops"] if in_turn else ())
        },
    }
    if peer:
        report["peer_ttfa_ms"] = theirs = _peer(peer)
        report["ratio"] = {q: round(ours / theirs[q], 3) for q, ours in report["ttfa_ms"].items()}
    return report
