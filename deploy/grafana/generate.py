"""Writes the dashboards: `python deploy/grafana/generate.py [FOLDER]`."""

import itertools
import sys
from pathlib import Path

from grafana_foundation_sdk.builders.common import StackingConfig, VizLegendOptions
from grafana_foundation_sdk.builders.dashboard import (
    Dashboard,
    DatasourceVariable,
    QueryVariable,
    Row,
)
from grafana_foundation_sdk.builders.prometheus import Dataquery
from grafana_foundation_sdk.builders.timeseries import Panel
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import DataSourceRef, StackingMode
from grafana_foundation_sdk.models.dashboard import DashboardCursorSync, VariableRefresh

SOURCE = DataSourceRef(type_val="prometheus", uid="${source}")
OURS = '{job="antiphon"}'  # for metrics that other programs export too
FILTERS = ("agent", "edge")  # labels of the latency metrics, which the viewer chooses among
CHOSEN = '{agent=~"$agent", edge=~"$edge"}'
SPEECH = '{service=~"lm|acoustic|vocoder|tts"}'


def rate(series: str, by: str = "") -> str:
    grouping = f" by ({by}) " if by else ""
    return f"sum{grouping}(rate({series}[$__rate_interval]))"


def per_minute(series: str, by: str = "") -> str:
    return f"60 * {rate(series, by)}"


def percentiles(histogram: str, selector: str = "") -> dict[str, str]:
    buckets = rate(f"{histogram}_bucket{selector}", "le")
    return {f"p{p}": f"histogram_quantile({p / 100}, {buckets})" for p in (50, 95, 99)}


def graph(
    title: str,
    description: str,
    unit: str,
    queries: dict[str, str],
    stacked: bool = False,
    exemplars: bool = False,
) -> Panel:
    """`queries` maps a legend to its PromQL. The exemplars are those of the first."""
    panel = Panel().title(title).description(description).datasource(SOURCE)
    panel.unit(unit).min(0).span(12).height(8).legend(VizLegendOptions().show_legend(True))
    for ref_id, (legend, query) in zip("ABCDEF", queries.items(), strict=False):
        target = Dataquery().ref_id(ref_id).legend_format(legend).expr(query)
        panel.with_target(target.exemplar(True) if exemplars and ref_id == "A" else target)
    if stacked:
        panel.stacking(StackingConfig().mode(StackingMode.NORMAL)).fill_opacity(60)
    return panel


def latency() -> list[Panel]:
    turns = rate(f"antiphon_ttfa_seconds_count{CHOSEN}")
    hops = rate(f"antiphon_hop_seconds_sum{CHOSEN}", "hop")
    return [
        graph(
            "Time to first audio",
            "From the end of speech to the first audible sound of the reply. "
            "A dot is one turn, with links to its trace and its call.",
            "s",
            percentiles("antiphon_ttfa_seconds", CHOSEN),
            exemplars=True,
        ),
        graph(
            "Hops",
            "Mean time on the critical path. The stack's height is the mean time to first audio.",
            "s",
            {"{{hop}}": f"{hops} / scalar({turns})"},
            stacked=True,
        ),
    ]


def latency_by(label: str) -> list[Panel]:
    buckets = rate(f"antiphon_ttfa_seconds_bucket{CHOSEN}", f"{label}, le")
    turns = rate(f"antiphon_ttfa_seconds_count{CHOSEN}", label)
    hops = rate(f"antiphon_hop_seconds_sum{CHOSEN}", f"{label}, hop")
    means = f"{hops} / on ({label}) group_left () ({turns} > 0)"
    legend = "{{" + label + "}}"
    return [
        graph(
            f"Time to first audio by {label}",
            "The 95th percentile.",
            "s",
            {legend: f"histogram_quantile(0.95, {buckets}) > 0"},
            exemplars=True,
        ),
        graph(
            f"Hops by {label}",
            f"Mean time in each {label}'s three longest hops.",
            "s",
            {legend + " {{hop}}": f"topk by ({label}) (3, {means})"},
        ),
    ]


def speculation() -> list[Panel]:
    def calls(outcome: str) -> str:
        return per_minute(f'antiphon_tool_calls_total{{outcome="{outcome}"}}')

    used = rate('antiphon_tool_calls_total{outcome!="discarded"}')
    return [
        graph(
            "Tool calls a minute",
            "Ready: done when the turn was confirmed. Late: waited for. Wasted: never used.",
            "short",
            {"ready": calls("ready"), "late": calls("late"), "wasted": calls("discarded")},
            stacked=True,
        ),
        graph(
            "Time hidden",
            "Time in a tool that no reply waited for, for each call that was used.",
            "s",
            {"mean": f"{rate('antiphon_tool_hidden_seconds_total')} / {used}"},
        ),
        graph(
            "Predictor time",
            "To read one partial transcript.",
            "s",
            percentiles("antiphon_predict_seconds"),
        ),
        graph(
            "Tool runs a minute",
            "By how they ended.",
            "short",
            {"{{outcome}}": per_minute("antiphon_tool_runs_total", "outcome")},
            stacked=True,
        ),
    ]


def voice() -> list[Panel]:
    accepted, checked = (rate(f"antiphon_drafts_{kind}_total") for kind in ("accepted", "checked"))
    compute = rate(f"antiphon_model_seconds_total{SPEECH}", "service")
    return [
        graph(
            "MTP acceptance",
            "The share of drafted speech tokens that the backbone kept.",
            "percentunit",
            {"accepted": f"{accepted} / {checked}"},
        ),
        graph(
            "Real-time factor",
            "Seconds of model time for each second of speech.",
            "none",
            {"{{service}}": f"{compute} / scalar({rate('antiphon_audio_seconds_total')})"},
            stacked=True,
        ),
        graph(
            "Playback gaps a minute",
            "Times that audio was sent after the last had played.",
            "short",
            {"gaps": per_minute("antiphon_playback_gaps_total")},
        ),
        graph(
            "Gap time a minute",
            "The length of those gaps.",
            "s",
            {"silence": per_minute("antiphon_playback_gap_seconds_total")},
        ),
    ]


def sessions() -> list[Panel]:
    return [
        graph(
            "Sessions",
            "Streams open at the gateways, and how many they would admit.",
            "short",
            {
                "{{kind}}": "sum by (kind) (antiphon_seats_taken)",
                "limit on {{kind}}": "sum by (kind) (antiphon_seats)",
            },
        ),
        graph(
            "Turns a minute",
            "By how they ended. A discarded reply was begun early and never heard.",
            "short",
            {"{{outcome}}": per_minute("antiphon_turns_total", "outcome")},
            stacked=True,
        ),
    ]


def edges() -> list[Panel]:
    return [
        graph(
            "Calls by edge",
            "Under way, by how they came in.",
            "short",
            {"{{edge}}": "sum by (edge) (antiphon_open_calls)"},
            stacked=True,
        ),
        graph(
            "Calls a minute by edge",
            "Those begun, and those refused as busy.",
            "short",
            {
                "{{edge}}": per_minute("antiphon_calls_total", "edge"),
                "{{edge}} busy": per_minute("antiphon_busy_calls_total", "edge"),
            },
        ),
    ]


def queues() -> list[Panel]:
    waited, jobs = (
        rate(f"antiphon_{name}_total", "service") for name in ("queue_seconds", "model_jobs")
    )
    return [
        graph(
            "Load",
            "The share of time in work that cannot wait. Past gateway.max_load, calls are refused.",
            "percentunit",
            {"{{service}}": 'avg by (service) (antiphon_load{service!="gateway"})'},
        ),
        graph(
            "Queued steps",
            "Waiting for a model thread.",
            "short",
            {"{{service}}": "sum by (service) (antiphon_queued_jobs)"},
        ),
        graph(
            "Queue time",
            "The mean wait of one step.",
            "s",
            {"{{service}}": f"{waited} / ({jobs} > 0)"},
        ),
    ]


def errors() -> list[Panel]:
    failed = 'antiphon_streams_total{code!~"OK|CANCELLED"}'
    return [
        graph(
            "Errors a minute",
            "Streams that ended in an error. RESOURCE_EXHAUSTED is a refusal at a limit.",
            "short",
            {
                "{{service}} {{code}}": per_minute(failed, "service, code"),
                "listening lost": per_minute("antiphon_listening_faults_total"),
            },
        ),
        graph(
            "Replicas",
            "That answer a scrape.",
            "short",
            {"{{service}}": f"sum by (service) (up{OURS})"},
        ),
    ]


def resources() -> list[Panel]:
    return [
        graph(
            "CPU",
            "Cores in use, over all replicas.",
            "none",
            {"{{service}}": rate(f"process_cpu_seconds_total{OURS}", "service")},
            stacked=True,
        ),
        graph(
            "Memory",
            "Resident, in the largest replica.",
            "bytes",
            {"{{service}}": f"max by (service) (process_resident_memory_bytes{OURS})"},
        ),
    ]


def chooser(label: str) -> QueryVariable:
    values = f"label_values(antiphon_ttfa_seconds_count, {label})"
    variable = QueryVariable(label).label(label.capitalize()).datasource(SOURCE).query(values)
    variable.refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
    return variable.multi(True).include_all(True).all_value(".*")


def dashboard(name: str, rows: dict[str, list[Panel]], filters: tuple[str, ...] = ()) -> str:
    board = Dashboard(f"Antiphon: {name}").uid(f"antiphon-{name}").tags(["antiphon"])
    board.time("now-30m", "now").refresh("10s").tooltip(DashboardCursorSync.CROSSHAIR)
    board.with_variable(DatasourceVariable("source").label("Prometheus").type("prometheus"))
    for label in filters:
        board.with_variable(chooser(label))
    ids = itertools.count(1)
    for title, panels in rows.items():
        board.with_row(Row(title).id(next(ids)))
        for panel in panels:
            board.with_panel(panel.id(next(ids)))
    return JSONEncoder(sort_keys=True, indent=2).encode(board.build()) + "\n"


def write(folder: Path) -> None:
    conversations = {
        "Latency": latency() + latency_by("agent") + latency_by("edge"),
        "Speculation": speculation(),
        "Voice": voice(),
    }
    services = {
        "Sessions": sessions(),
        "Edges": edges(),
        "Queues": queues(),
        "Errors": errors(),
        "Resources": resources(),
    }
    (folder / "conversations.json").write_text(dashboard("conversations", conversations, FILTERS))
    (folder / "services.json").write_text(dashboard("services", services))


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "dashboards")
