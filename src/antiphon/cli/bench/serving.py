"""Benchmarks of speed and capacity."""

import asyncio
from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from ...core.errors import InvalidInputError
from ..options import Config, Json, Llm, check_choices, settings_from
from .common import Clips, clip_files, print_report

app = Typer()


@app.command()
def ttfa(
    clips: Clips = None,
    peer: Annotated[str | None, Option(metavar="COMMAND", help="A baseline to run next.")] = None,
    max_seconds: Annotated[float, Option(help="Skip longer clips.")] = 30,
    turns: Annotated[int, Option(help="Also time a conversation this long, and barge-in.")] = 0,
    llm: Llm = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Time to first audio, cut-ins, start-up time and memory."""
    from ...bench.serving.ttfa import measure

    if turns and turns < 3:
        raise InvalidInputError("--turns must be at least 3")
    print_report(
        measure(settings_from(config, llm), clip_files(clips), max_seconds, turns, peer), as_json
    )


@app.command()
def load(
    clips: Clips = None,
    callers: Annotated[
        list[int] | None,
        Option(min=1, max=64, help="A count to try; repeatable. Default: 1 to 12."),
    ] = None,
    seconds: Annotated[float, Option(min=1, max=3600, help="For each count.")] = 40,
    scripted_llm: Annotated[
        bool, Option("--scripted-llm", help="Stand in for a remote LLM with a local script.")
    ] = False,
    llm: Llm = None,
    config: Config = None,
    as_json: Json = False,
    every: Annotated[
        float,
        Option(min=0, max=600, help="Seconds between a caller's questions. Default: no wait."),
    ] = 0,
    turns: Annotated[int, Option(min=0, help="With --every: the least for each count.")] = 0,
) -> None:
    """How many callers are answered about as soon as one is, and with no playback gap."""
    from ...bench.serving.load import measure

    counts = callers or [1, 2, 3, 4, 6, 8, 12]
    settings = settings_from(config, llm)
    files = clip_files(clips)
    report = asyncio.run(measure(settings, files, counts, seconds, scripted_llm, every, turns))
    print_report(report, as_json)


@app.command()
def operations(
    clips: Clips = None,
    only: Annotated[
        list[str] | None, Option(metavar="PART", help="telemetry, overload or growth; repeatable.")
    ] = None,
    turns: Annotated[int, Option(min=1, help="For each telemetry arm.")] = 20,
    seconds: Annotated[float, Option(min=1, max=3600, help="Of overload.")] = 40,
    minutes: Annotated[float, Option(min=0.1, max=60, help="Of the longer input.")] = 10,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """What telemetry costs, ten times too many callers, and growth with an input's length."""
    from ...bench.caller import trimmed
    from ...bench.serving import operations

    settings, speech = settings_from(config), [trimmed(file) for file in clip_files(clips)]
    parts = {
        "telemetry": lambda: operations.telemetry(settings, speech, turns),
        "overload": lambda: operations.overload(settings, speech, seconds),
        "growth": lambda: operations.growth(settings, speech, minutes),
    }
    check_choices("part", only or (), parts)
    print_report({name: asyncio.run(parts[name]()) for name in only or parts}, as_json)


@app.command()
def call_log(
    count: Annotated[int, Option(min=1, help="Of calls in the log.")] = 100_000,
    database: Annotated[str, Option(metavar="URL", help="An empty one. Default: SQLite.")] = "",
    work: Annotated[
        Path, Option(metavar="D", help="For the SQLite file, which a second run uses again.")
    ] = Path("call-log-bench"),
    as_json: Json = False,
) -> None:
    """How long a list and a search take in a large call log."""
    from ...bench.serving.call_log import measure

    gateway = {"database": database, "api_keys": {}}
    print_report(measure(settings_from(None, data_dir=work, gateway=gateway), count), as_json)
