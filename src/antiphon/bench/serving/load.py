"""How many callers a mesh of our own holds: with no gap in playback, and as promptly as one."""

import asyncio
import json
import logging
import math
import random
import time
from collections.abc import Iterator, Sequence
from itertools import cycle, takewhile
from pathlib import Path
from typing import Any

from ...audio.levels import speech_end
from ...audio.pcm import ASR_RATE, Samples
from ...core.settings import STAGES, Settings
from ...mesh.supervisor import Mesh
from ...sdk.client import Client
from ...testing.llm import ScriptedLlm
from ..caller import TimedAnswer, call, scores, trimmed
from ..calls.speakers import calls_of
from ..figures import cpu_seconds, metric
from ..meshes import started

_THINKING_SECONDS = 0.3, 1.5  # between an answer and the next question
_PERIOD_SPREAD = 0.75, 1.25  # so that the same callers do not collide each time
_LATE = 1.1  # a question waits for the end of a long answer
_LEAD_IN = ASR_RATE * 3 // 10
_PROMPT_RATIO = 1.3  # of p95 TTFA to a lone caller's

log = logging.getLogger(__name__)


Calls = Sequence[Sequence[Samples]]  # each is a few turns by one speaker


def _spoken(file: Path) -> Samples:
    """Most of the silence before the words is cut too, since a lone caller's turns add up."""
    clip = trimmed(file)
    return clip[-speech_end(clip[::-1]) - _LEAD_IN :]


async def _caller(
    address: str, calls: Iterator[Sequence[Samples]], seed: int, until: float, every: float
) -> list[TimedAnswer]:
    """Makes one call after another, so its line is always open."""
    rng = random.Random(seed)
    answers: list[TimedAnswer] = []
    due = time.monotonic() + rng.uniform(0, every)
    async with Client(address) as client:
        while True:
            async with call(client, greeting="") as caller:
                for clip in next(calls):
                    thinking = rng.uniform(*_THINKING_SECONDS)
                    await asyncio.sleep(max(due - time.monotonic(), thinking))
                    due = time.monotonic() + every * rng.uniform(*_PERIOD_SPREAD)
                    answers.append(await caller.ask(clip))
                    if max(due, time.monotonic()) >= until:
                        return answers


async def _loads(mesh: Mesh, after_seconds: float) -> dict[str, float]:
    def read() -> dict[str, float]:
        return {stage: round(metric(mesh, stage, "antiphon_load"), 2) for stage in STAGES}

    await asyncio.sleep(after_seconds)
    return await asyncio.to_thread(read)


async def _level(
    mesh: Mesh, calls: Calls, callers: int, seconds: float, every: float = 0
) -> dict[str, Any]:
    before = cpu_seconds(mesh)
    own_before = time.process_time()
    opened = time.monotonic()
    upcoming = cycle(calls)
    crowd = (_caller(mesh.address, upcoming, n, opened + seconds, every) for n in range(callers))
    loads, made = await asyncio.gather(_loads(mesh, seconds), asyncio.gather(*crowd))
    exchanges = [exchange for one in made for exchange in one]
    elapsed = time.monotonic() - opened
    cores = {name: (spent - before[name]) / elapsed for name, spent in cpu_seconds(mesh).items()}
    return {
        "callers": callers,
        "load": loads,
        **scores(exchanges),
        "cores": {name: round(used, 3) for name, used in cores.items()},
        "cores_a_caller": round(sum(cores.values()) / callers, 3),
        "own_cores": round((time.process_time() - own_before) / elapsed, 3),  # and the script's
    }


async def _alone(mesh: Mesh, calls: Calls, seconds: float, turns: int) -> dict[str, Any]:
    """The same calls. It stops each reply once that is heard, so as to fit more turns in."""
    answers: list[TimedAnswer] = []
    until = time.monotonic() + seconds
    upcoming = cycle(calls)
    async with Client(mesh.address) as client:
        while len(answers) < turns or time.monotonic() < until:
            async with call(client, greeting="") as caller:
                for clip in next(upcoming):
                    await asyncio.sleep(min(_THINKING_SECONDS))
                    answers.append(await caller.ask(clip, to_the_end=False))
                    await caller.conversation.interrupt()
    return scores(answers)


async def measure(
    settings: Settings,
    files: list[Path],
    counts: Sequence[int],
    seconds: float,
    scripted: bool,
    every: float = 0,
    turns: int = 0,
) -> dict[str, Any]:
    """Tries each count of callers in turn, and stops at the first with a failure.

    Each caller asks about once in `every` seconds, or with 0 as soon as it has been answered.
    With `every`, a count is tried for long enough to make about `turns`, as is a lone caller.
    """
    calls = [[*map(_spoken, clips)] for clips in calls_of(files, "test")]
    levels = []
    llm = ScriptedLlm() if scripted else None
    gateway = {"max_conversations": 2 * max(counts), "max_load": 0}
    async with started(settings, STAGES, scripted=llm, gateway=gateway) as mesh:
        alone = await _alone(mesh, calls, seconds, turns)
        for count in sorted(counts):
            lasts = max(seconds, turns * every * _LATE / count)
            levels.append(level := await _level(mesh, calls, count, lasts, every))
            if level["ttfa_ms"] and alone["ttfa_ms"]:
                for name, ms in level["ttfa_ms"].items():
                    level[f"{name}_ratio"] = round(ms / alone["ttfa_ms"][name], 2)
            log.info("%s", json.dumps(level))
            if level["failed"]:
                break
    kind = "scripted" if scripted else "remote" if settings.llm.url else "embedded"
    held = [*takewhile(lambda level: not (level["turns_with_a_gap"] or level["failed"]), levels)]
    prompt = takewhile(lambda level: level.get("p95_ratio", math.inf) <= _PROMPT_RATIO, held)
    return {
        "llm": kind,
        "callers": max((level["callers"] for level in prompt), default=0),
        "callers_held": max((level["callers"] for level in held), default=0),
        "alone": alone,
        "levels": levels,
    }
