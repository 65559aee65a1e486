"""Runs the parts of `bench tasks` that were asked for."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...core.settings import STAGES, Settings
from ..calls.speech import Cast
from ..meshes import client_of
from . import clinic, dialogues, orders

TASK_PARTS = "dialogues", "orders", "claims", "speed"
_BASELINE = "HuggingFaceTB/SmolLM2-360M-Instruct"


@dataclass(frozen=True)
class TaskPlan:
    parts: Sequence[str]
    dialogues: Path | None
    orders: Path | None
    noise: Path | None
    count: int
    seed: int
    work: Path


async def measure(settings: Settings, plan: TaskPlan) -> AsyncIterator[dict[str, Any]]:
    """Yields each part's figures as they come."""
    cast = Cast(None, plan.work)
    size = plan.count, plan.seed
    async with client_of(settings, STAGES) as client:
        if "dialogues" in plan.parts and plan.dialogues:
            yield {"dialogues": await dialogues.measure(client, plan.dialogues, *size)}
        if "orders" in plan.parts and plan.orders:
            yield {"orders": await orders.measure(client, plan.orders, plan.noise, *size)}
        if "claims" in plan.parts:
            yield {"claims": await clinic.false_claims(client)}
        if "speed" not in plan.parts:
            return
        plan.work.mkdir(parents=True, exist_ok=True)
        times = {
            "plain": await clinic.ttfa(client, cast, clinic.PLAIN_QUESTIONS, with_tools=False),
            "plain_with_tools": await clinic.ttfa(client, cast, clinic.PLAIN_QUESTIONS, True),
            "tool": await clinic.ttfa(client, cast, clinic.TOOL_REQUESTS, with_tools=True),
        }
    llm = {"url": None, "model": _BASELINE}
    async with client_of(settings, STAGES, llm=llm) as client:
        times["baseline"] = await clinic.ttfa(client, cast, clinic.PLAIN_QUESTIONS, False)
    yield {
        "ttfa_ms": times,
        "plain_over_baseline": round(times["plain"]["p50"] / times["baseline"]["p50"], 2),
        "tool_over_plain": round(times["tool"]["p50"] / times["plain"]["p50"], 2),
    }
