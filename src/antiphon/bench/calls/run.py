"""Runs the parts of `bench calls` that were asked for."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ...audio.files import read_audio
from ...audio.pcm import ASR_RATE, Samples
from ...core.settings import STAGES, Settings
from ...recognition.dictation.symbols import LANGUAGES
from ...testing.llm import ScriptedLlm
from ...training.end_of_turn.pauses import PauseFinder
from ..caller import trimmed
from ..figures import audio_files
from ..meshes import started
from . import curve, edges, overlaps, spelling
from .baseline import pipecat
from .dialogues import AgentUnderTest, ratio, summary
from .speakers import calls_of
from .speech import Cast, recorded

PARTS = (
    "orders passages noise clatter answers dictation hesitation overlap yielding echo spontaneous "
    "spelling slow-llm curve"
).split()
_HOSTED_LLM_SECONDS = 0.6
_PASSAGE_SECONDS = 8, 20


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
    prompts: Sequence[Path] = ()  # folders named for their language, such as es_MX_f_Allison
    passages: Path | None = None
    overlaps: Path | None = None
    census: Path | None = None
    edges: Sequence[str] = ()  # to time against gRPC


def _calls(plan: Plan) -> list[list[Samples]]:
    calls: list[list[Samples]] = []
    for files in calls_of(audio_files(plan.speech[:1]), plan.split):
        if wanted := files[: plan.turns - sum(map(len, calls))]:
            calls.append([*map(trimmed, wanted)])
    return calls


def _passages(folder: Path) -> list[list[Samples]]:
    """A call for each."""
    shortest, longest = (seconds * ASR_RATE for seconds in _PASSAGE_SECONDS)
    return [
        [clip] for clip in map(trimmed, audio_files([folder])) if shortest <= len(clip) <= longest
    ]


def _curve(settings: Settings, plan: Plan) -> dict[str, Any]:
    listener, sets = PauseFinder(settings.asr), {}
    for folder in plan.speech:
        files = [file for call in calls_of(audio_files([folder]), plan.split) for file in call]
        turns = [listener.pauses(trimmed(file)) for file in files]
        sets[folder.name] = [turn for turn in turns if turn]
    return curve.measure(dict(sets), settings.asr.language, plan.work / "cut-ins.png")


async def _slow_llm(settings: Settings, calls: list[list[Samples]]) -> dict[str, Any]:
    """How much of a hosted LLM's wait the drafts hide."""
    llm = ScriptedLlm(first_word_seconds=_HOSTED_LLM_SECONDS)
    report: dict[str, Any] = {}
    for name, over in (("with_drafts", {}), ("without", {"drafts": 0})):
        async with started(settings, STAGES, scripted=llm, page=True, speculation=over) as mesh:
            page = mesh.children["gateway"].facts["page"].rstrip("/")
            report[name] = summary(await AgentUnderTest(f"{page}/v1/converse", llm).orders(calls))
    slower, sooner = (report[name]["ttfa_ms"].get("p50", 0) for name in ("without", "with_drafts"))
    return report | {"hidden_ms": round(slower - sooner)}


async def measure(settings: Settings, plan: Plan) -> AsyncIterator[dict[str, Any]]:
    """Yields each part's figures as they come."""
    plan.work.mkdir(parents=True, exist_ok=True)
    if {*plan.parts} - {"curve", "slow-llm"}:
        async with contextlib.aclosing(_in_calls(settings, plan)) as reports:
            async for report in reports:
                yield report
    if "slow-llm" in plan.parts:
        yield {"slow_llm": await _slow_llm(settings, _calls(plan))}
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
        if "passages" in plan.parts and plan.passages:
            yield {"passages": summary(await ours.orders(_passages(plan.passages)))}
        if "noise" in plan.parts and noise is not None:
            noisy = summary(await ours.orders(calls, noise))
            yield {"noise": noisy | {"over_quiet": ratio(noisy, quiet)}}
        if "clatter" in plan.parts and noise is not None:
            yield {"clatter": await ours.clatter(noise, [clip for call in calls for clip in call])}
        for part in ("answers", "dictation", "hesitation", "overlap"):
            if part in plan.parts:
                yield {part: await getattr(ours, part)(cast)}
        if "echo" in plan.parts:
            yield {"echo": await ours.echo(calls[0][0])}
        people = overlaps.read_overlaps(plan.overlaps) if plan.overlaps else []
        if "yielding" in plan.parts and people:
            yield {"yielding": await overlaps.yielding(ours.url, people)}
        if "spontaneous" in plan.parts and people:
            yield {"spontaneous": await overlaps.word_errors(mesh.address, people)}
        if "spelling" in plan.parts:
            async for report in _spelling(mesh.address, cast, plan):
                yield report


async def _spelling(address: str, cast: Cast, plan: Plan) -> AsyncIterator[dict[str, Any]]:
    def synthetic(number: int, parts: Sequence[str]) -> Samples:
        return cast.say(number, spelling.as_text(parts, "en"))

    if plan.census:
        yield {"spelling_by_people": await spelling.by_people(address, plan.census)}
    for folder in plan.prompts:
        language = folder.name[:2] if folder.name[:2] in LANGUAGES else "en"
        figures = await spelling.plain(address, partial(recorded, folder), language)
        yield {f"spelling_by_{folder.name}": figures}
    yield {"spelling_with_words": await spelling.with_words(address, synthetic)}
