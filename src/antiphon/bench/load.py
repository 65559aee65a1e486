"""How many callers a mesh of our own holds with no gap in anyone's playback."""

import asyncio
import contextlib
import json
import logging
import random
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..audio.pcm import Samples
from ..core.settings import STAGES, Settings
from ..mesh.supervisor import Mesh
from ..sdk.client import Client
from ..testing.llm import ScriptedLlm
from .caller import Exchange, call, trimmed
from .figures import cpu_seconds, percentiles
from .meshes import started

_THINKING_SECONDS = 0.3, 1.5  # between an answer and the next question

log = logging.getLogger(__name__)


async def _caller(address: str, clips: list[Samples], seed: int, until: float) -> list[Exchange]:
    rng, exchanges = random.Random(seed), []
    async with Client(address) as client, call(client, greeting="") as caller:
        while time.monotonic() < until:
            await asyncio.sleep(rng.uniform(*_THINKING_SECONDS))
            exchanges.append(await caller.ask(rng.choice(clips)))
    return exchanges


async def _level(mesh: Mesh, clips: list[Samples], callers: int, seconds: float) -> dict[str, Any]:
    before, opened = cpu_seconds(mesh), time.monotonic()
    calls = (_caller(mesh.address, clips, seed, opened + seconds) for seed in range(callers))
    exchanges = [exchange for one in await asyncio.gather(*calls) for exchange in one]
    elapsed = time.monotonic() - opened
    return {
        "callers": callers,
        "turns": len(exchanges),
        "failed": sum(e.ttfa_ms is None or bool(e.ended and e.ended.error) for e in exchanges),
        "turns_with_a_gap": sum(e.speech.dry_seconds > 0 for e in exchanges),
        "longest_gap_ms": round(max(e.speech.dry_seconds for e in exchanges) * 1000),
        "ttfa_ms": percentiles(e.ttfa_ms for e in exchanges if e.ttfa_ms is not None),
        "cores": {n: round((s - before[n]) / elapsed, 3) for n, s in cpu_seconds(mesh).items()},
    }


async def measure(
    settings: Settings, files: list[Path], counts: Sequence[int], seconds: float, scripted: bool
) -> dict[str, Any]:
    """Tries each count of callers in turn, and stops at the first with a gap or a failure."""
    clips, levels, held = [trimmed(file) for file in files], [], 0
    async with contextlib.AsyncExitStack() as stack:
        llm = {"url": await stack.enter_async_context(ScriptedLlm().serving())} if scripted else {}
        gateway = {"max_conversations": 2 * max(counts)}
        mesh = await stack.enter_async_context(started(settings, STAGES, llm=llm, gateway=gateway))
        for count in sorted(counts):
            levels.append(level := await _level(mesh, clips, count, seconds))
            log.info("%s", json.dumps(level))
            if level["turns_with_a_gap"] or level["failed"]:
                break
            held = count
    kind = "scripted" if scripted else "remote" if settings.llm.url else "embedded"
    return {"llm": kind, "callers_held": held, "levels": levels}
