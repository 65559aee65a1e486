"""Runs the parts of `bench calls` that were asked for."""

import contextlib
import random
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...audio.files import read_audio
from ...audio.pcm import Samples
from ...core.settings import STAGES, Settings
from ...testing.llm import ScriptedLlm
from ..caller import trimmed
from ..figures import audio_files
from ..meshes import started
from . import curve, edges, spelling
from .baseline import pipecat
from .dialogues import AgentUnderTest, ratio, summary
from .speech import Cast, calls_of, recorded_speaker

PARTS = "orders noise clatter answers dictation overlap echo spelling curve".split()


@dataclass(frozen=True)
class Plan:
    speech: Sequence[Path]  # folders of human turns; calls are made of the first
    parts: Sequence[str]
    split: str
    turns: int
    work: Path
    noise: Path | None = None
    baseline: Path | None = None  # a Python that has Pipecat
    kokoro: Path | None = None
    prompts: Path | None = None
    edges: Sequence[str] = ()  # to time against gRPC


def _calls(plan: Plan) -> list[list[Samples]]:
    calls: list[list[Samples]] = []
    for files in calls_of(audio_files(plan.speech[:1]), plan.split):
        if wanted := files[: plan.turns - sum(map(len, calls))]:
            calls.append([*map(trimmed, wanted)])
    return calls


def _curve(settings: Settings, plan: Plan) -> dict[str, Any]:
    listener, sets = curve.PauseFinder(settings), {}
    for folder in plan.speech:
        files = [file for call in calls_of(audio_files([folder]), plan.split) for file in call]
        turns = [listener.pauses(trimmed(file)) for file in files]
        sets[folder.name] = [turn for turn in turns if turn]
    return curve.measure(dict(sets), plan.work / "cut-ins.png")


async def measure(settings: Settings, plan: Plan) -> AsyncIterator[dict[str, Any]]:
    """Yields each part's figures as they come."""
    plan.work.mkdir(parents=True, exist_ok=True)
    if {*plan.parts} - {"curve"}:
        async with contextlib.aclosing(_in_calls(settings, plan)) as reports:
            async for report in reports:
                yield report
    if plan.edges:
        questions = [clip for call in _calls(plan) for clip in call]
        yield {"edges": await edges.measure(settings, questions, plan.edges)}
    if "curve" in plan.parts:
        yield {"curve": _curve(settings, plan)}


async def _in_calls(settings: Settings, plan: Plan) -> AsyncGenerator[dict[str, Any], None]:
    llm, calls, cast = ScriptedLlm(), _calls(plan), Cast(plan.kokoro, plan.work)
    noise = read_audio(plan.noise) if plan.noise else None
    async with llm.serving() as url, started(settings, STAGES, page=True, llm={"url": url}) as mesh:
        page = mesh.children["gateway"].facts["page"].rstrip("/")
        ours = AgentUnderTest(f"{page}/v1/converse", llm)
        if {"orders", "noise"} & {*plan.parts}:
            await ours.orders([calls[0][:1]])  # a warm-up, not counted
            quiet = summary(await ours.orders(calls))
            yield {"orders": quiet}
        if "orders" in plan.parts and plan.baseline:
            async with pipecat(plan.baseline, f"{page}/v1", url) as address:
                await AgentUnderTest(address, llm).orders([calls[0][:1]])
                theirs = summary(await AgentUnderTest(address, llm).orders(calls))
            yield {"pipecat": theirs, "ratio": ratio(quiet, theirs)}
        if "noise" in plan.parts and noise is not None:
            noisy = summary(await ours.orders(calls, noise))
            yield {"noise": noisy | {"over_quiet": ratio(noisy, quiet)}}
        if "clatter" in plan.parts and noise is not None:
            yield {"clatter": await ours.clatter(noise, [clip for call in calls for clip in call])}
        for part in ("answers", "dictation", "overlap"):
            if part in plan.parts:
                yield {part: await getattr(ours, part)(cast)}
        if "echo" in plan.parts:
            yield {"echo": await ours.echo(calls[0][0])}
        if "spelling" in plan.parts:
            yield {"spelling": await spelling.measure(mesh.address, cast.say)}
        if "spelling" in plan.parts and plan.prompts:
            person = recorded_speaker(plan.prompts)
            figures = await spelling.measure(
                mesh.address, lambda _, text: person(text, random.Random(text))
            )
            yield {"spelling_by_a_person": figures}
