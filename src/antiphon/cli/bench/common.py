"""What the benchmarks' commands share: their clips, and how a report is printed."""

import json
from collections.abc import AsyncIterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from ... import samples
from ...core.errors import InvalidInputError

Clips = Annotated[
    list[Path] | None, Argument(help="Audio files or folders. Default: the sample question.")
]

JUDGE_MODULES = "faster_whisper", "jiwer", "torch", "transformers"


def print_report(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(report))
    else:
        for name, value in report.items():
            print(f"{name:<28}{json.dumps(value)}")


async def print_reports(reports: AsyncIterable[dict[str, Any]], as_json: bool) -> None:
    async for report in reports:
        print_report(report, as_json)


def check_exist(*paths: Path | None) -> None:
    if missing := [path for path in paths if path and not path.exists()]:
        raise InvalidInputError(f"{missing[0]} does not exist")


def clip_files(clips: list[Path] | None) -> list[Path]:
    from ...bench.figures import audio_files

    return audio_files(clips or [samples.QUESTION])
