"""Spoken requests through the mesh with and without speculation, against a slow search server."""

import asyncio
import contextlib
import json
import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from redis.asyncio import Redis

from ...audio.pcm import ASR_RATE
from ...core.errors import InvalidInputError
from ...core.settings import STAGES, Settings, changed
from ...sdk.client import Client
from ...sdk.recording import Replay
from ...sdk.tools import Tool, tool
from ...testing.loopback import serving
from ...tools.english import words_of
from ...tools.identity import WEB_SEARCH
from ...tools.intents import read_intents
from ..caller import trimmed
from ..figures import percentiles
from ..meshes import client_of, with_own_redis
from .scores import Record, arm_scores, f1_percent, ratios
from .slow_web import SearchingLlm, SlowWeb
from .spoken_requests import Request, record

_ARMS: dict[str, dict[str, bool]] = {"serial": {"enabled": False}, "full": {}}
_SCRIPTED_ARMS: dict[str, dict[str, bool]] = {
    "scripted serial": {"enabled": False},
    "scripted prefetch only": {"inject": False, "reuse": False},
    "scripted fallback only": {"inject": False},
    "scripted injection only": {"reuse": False},
    "scripted full": {},
}
_ACTIONS = [
    "add {what} to my shopping list",
    "remind me to {what}",
    "set {what}",
    "play {what}",
    "turn {what}",
    "book {what}",
]
_STATE_VERSION = 1
_REQUEST_SECONDS = 120  # far more than any takes

log = logging.getLogger(__name__)


def _action(times: list[float]) -> Tool[..., str]:
    @tool(examples=_ACTIONS)
    def act(what: str) -> str:
        """Change a list, a reminder or a device."""
        times.append(time.monotonic())
        return "Done."

    return act


async def _play(client: Client, world: SlowWeb, request: Request, recording: Path) -> Record:
    """Timed from the recording's end to the first sound of the turn that answers all of it."""
    world.request, acted_at = request, list[float]()
    samples = np.pad(trimmed(recording), (ASR_RATE // 5, 0))
    replay = Replay(samples)
    async with asyncio.timeout(_REQUEST_SECONDS):
        answers = await replay.run(client, tools=[_action(acted_at)])
    ended_at, turns = replay.sent_at(len(samples)), replay.superseded + answers
    sounds = [a.speech.audible_at - ended_at for a in turns if a.speech.audible_at]
    calls = {call.id: call for answer in turns for call in answer.tools}.values()
    searches = [call for call in calls if call.tool == WEB_SEARCH]
    used = [call for call in searches if call.state == "used"]  # in the order of their parts
    gapless = not any(answer.speech.dry_seconds for answer in answers)
    stale = [call for call in used if request.stale in words_of(call.arguments["query"])]
    right = [call for call in used if call not in stale and not call.error]
    reply = " ".join(answer.reply for answer in answers)
    return {
        "kind": request.kind,
        "heard": " ".join(answer.transcript for answer in answers),
        "reply": reply,
        "ttfa_ms": next((round(1000 * after, 1) for after in sorted(sounds) if after > 0), None),
        "cut_in": any(after <= 0 for after in sounds),
        "hops": answers[-1].hops if answers else {},
        "calls": [
            [c.arguments["query"], c.state, round(c.started - len(samples) / ASR_RATE, 2)]
            for c in searches
        ],
        "needed": len(request.needs),
        "used": len(used),
        "ready": sum(call.ready for call in right),
        # A later part's result is in time if it comes while an earlier part is being spoken.
        "in_time": sum(c.ready or (gapless and c is not used[0]) for c in right),
        "wasted": len(searches) - len(used),
        "false_read": bool(stale or (used and not request.needs)),
        "facts": sum(world.stated(need, reply) for need in request.needs),
        "actions": len(acted_at),
        "actions_early": max(
            sum(at < ended_at for at in acted_at), sum(c.early for c in calls if c not in searches)
        ),
    }


class _Journal:
    """One line per finished request and arm, so that a run can be resumed."""

    def __init__(self, path: Path, run: dict[str, Any]) -> None:
        self._path, self.records = path, dict[tuple[str, str], Record]()
        header = json.dumps({"version": _STATE_VERSION, **run})
        # What follows the last line break was cut short by a kill.
        lines = (path.read_text().split("\n")[:-1] if path.exists() else []) or [header]
        if lines[0] != header:
            raise InvalidInputError(
                f"{path} is from a run with other settings; choose a new --work"
            )
        path.write_text("".join(f"{line}\n" for line in lines))
        for saved in map(json.loads, lines[1:]):
            self.records[saved["arm"], saved["id"]] = saved

    def add(self, arm: str, request: Request, result: Record) -> None:
        saved = self.records[arm, request.id] = {"arm": arm, "id": request.id, **result}
        with self._path.open("a") as file:
            print(json.dumps(saved), file=file)


async def _run_arms(
    settings: Settings,
    arms: dict[str, dict[str, bool]],
    requests: Sequence[Request],
    files: dict[str, Path],
    world: SlowWeb,
    journal: _Journal,
) -> dict[str, Any]:
    """The arms take turns on each request, so that a slow minute on the machine hits them all."""
    due = [(a, r) for r in requests for a in arms if (a, r.id) not in journal.records]
    async with contextlib.AsyncExitStack() as stack:
        cache = await stack.enter_async_context(Redis.from_url(str(settings.redis)))
        clients = {
            arm: await stack.enter_async_context(client_of(settings, STAGES, speculation=arms[arm]))
            for arm in {arm for arm, _ in due}
        }
        for number, (arm, request) in enumerate(due, 1):
            await cache.flushall()
            result = await _play(clients[arm], world, request, files[request.id])
            journal.add(arm, request, result)
            log.info("%d/%d %s: %s ms", number, len(due), arm, result["ttfa_ms"])
    report = {arm: arm_scores([journal.records[arm, r.id] for r in requests]) for arm in arms}
    serial, *others = report.values()
    for scores in others:
        scores["over_serial"] = ratios(scores, serial)
    return report


async def score_predictors(settings: Settings, intents: Path) -> dict[str, Any]:
    """F1 for "needs a look-up" on written requests, and the round trip of each prediction."""
    held_out, report = read_intents(intents)[1], {}
    for model in ("rules", "learned"):
        found, times = [], []
        async with client_of(settings, ["predictor"], speculation={"model": model}) as client:
            asked = time.perf_counter()
            async for _, calls in client.predict(request.text for request in held_out):
                found.append(bool(calls))
                times.append(1000 * (time.perf_counter() - asked))
                asked = time.perf_counter()
        pairs = [(r.source, r.topic != "none", did) for r, did in zip(held_out, found, strict=True)]
        report[f"predictor {model}"] = {
            "requests": len(pairs),
            "f1_percent": f1_percent(pair[1:] for pair in pairs),
            "f1_percent_by_source": {
                source: f1_percent(pair[1:] for pair in pairs if pair[0] == source)
                for source in sorted({pair[0] for pair in pairs})
            },
            "round_trip_ms": percentiles(times),
        }
    return report


async def measure(
    settings: Settings, requests: list[Request], ablation: int, seed: int, work: Path
) -> dict[str, Any]:
    world = SlowWeb(seed)
    run = settings.model_dump(mode="json", include={"asr", "llm", "voice", "tools", "speculation"})
    async with contextlib.AsyncExitStack() as stack:
        private = stack.enter_context(with_own_redis(settings, work))
        journal = _Journal(work / "results.jsonl", run | {"seed": seed})
        files = record(requests, work / "recordings")
        url = await stack.enter_async_context(serving("/search", world.search))
        tools = {"web": {"provider": "searxng", "url": url}}
        settings = changed(settings, redis=private.redis, tools=tools)
        report = await _run_arms(settings, _ARMS, requests, files, world, journal)
        if ablation:
            llm = {"url": await stack.enter_async_context(SearchingLlm(world).serving())}
            scripted = changed(settings, llm=llm)
            some = requests[:ablation]
            report |= await _run_arms(scripted, _SCRIPTED_ARMS, some, files, world, journal)
            report["note"] = "the scripted arms' LLM is a script that knows the labels"
    return report
