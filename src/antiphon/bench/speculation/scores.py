"""The speculation benchmark's figures, from one record per request and arm."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..figures import percentiles

Record = dict[str, Any]


def _percent(count: float, total: float) -> float | None:
    return round(100 * count / total, 1) if total else None


def f1_percent(pairs: Iterable[tuple[bool, bool]]) -> float | None:
    """From (needed, done) pairs."""
    listed = list(pairs)
    return _percent(2 * listed.count((True, True)), sum(map(sum, listed)))


def _ttfa(records: Iterable[Record]) -> dict[str, float]:
    return percentiles(r["ttfa_ms"] for r in records if r["ttfa_ms"] is not None)


def arm_scores(records: Sequence[Record]) -> dict[str, Any]:
    needing = [r for r in records if r["needed"]]
    needed = sum(r["needed"] for r in records)
    # A read can be false where nothing was needed, or where something was taken back.
    exposed = [r for r in records if not r["needed"] or r["kind"] == "correction"]
    kinds = sorted({r["kind"] for r in records})

    def share(name: str, among: Sequence[Record]) -> float | None:
        return _percent(
            sum(min(r[name], r["needed"]) for r in among), sum(r["needed"] for r in among)
        )

    return {
        "tool_turns": len(needing),
        "tool_ttfa_ms": _ttfa(needing),
        "tool_ttfa_p50_by_kind": {
            kind: _ttfa(r for r in needing if r["kind"] == kind).get("p50") for kind in kinds
        },
        "tool_hops_mean_ms": {
            hop: round(float(np.mean([r["hops"].get(hop, 0) for r in needing])))
            for hop in (needing[0]["hops"] if needing else ())
        },
        "other_ttfa_ms": _ttfa(r for r in records if not r["needed"]),
        "lookups_needed": needed,
        "ready_percent": share("ready", records),
        "ready_percent_by_kind": {
            kind: share("ready", [r for r in records if r["kind"] == kind]) for kind in kinds
        },
        "in_time_percent": share("in_time", records),
        "false_reads": [sum(r["false_read"] for r in exposed), len(exposed)],
        "false_read_percent": _percent(sum(r["false_read"] for r in exposed), len(exposed)),
        "f1_percent": f1_percent((bool(r["needed"]), bool(r["used"])) for r in records),
        "fact_in_reply_percent": share("facts", records),
        "wasted_calls": sum(r["wasted"] for r in records),
        "actions": sum(r["actions"] for r in records),
        "actions_early": sum(r["actions_early"] for r in records),
        "cut_in": sum(r["cut_in"] for r in records),
        "unanswered": sum(r["ttfa_ms"] is None for r in records),
    }


def ratios(scores: dict[str, Any], baseline: dict[str, Any]) -> dict[str, dict[str, float]]:
    return {
        name: {q: round(value / baseline[name][q], 3) for q, value in scores[name].items()}
        for name in ("tool_ttfa_ms", "other_ttfa_ms")
        if baseline[name]
    }
