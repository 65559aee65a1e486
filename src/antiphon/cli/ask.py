"""`ask` and `demo`."""

import dataclasses
import datetime
import shutil
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from .. import samples
from ..audio.files import read_audio
from ..audio.pcm import Samples
from ..core.errors import InvalidInputError, LimitError, UnavailableError
from ..core.settings import STAGES
from ..sdk.client import Client
from ..sdk.events import ToolEvent
from ..sdk.recording import Replay
from ..sdk.results import Answer, Speech
from ..sdk.tools import tool
from .options import (
    Config,
    DataDir,
    Expected,
    Json,
    Language,
    Llm,
    Patience,
    Server,
    Vocabulary,
    check_writable,
    connect,
    expect_from,
    print_json,
    with_client,
)

Output = Annotated[Path | None, Option("--output", "-o", help="Write the spoken answers as WAV.")]

_BAR_WIDTH = 40


def _describe(call: ToolEvent, speech_end: float) -> str:
    what = f"{call.tool}({', '.join(map(repr, call.arguments.values()))}) {call.state}"
    if call.state != "used" or call.finished is None:
        return what
    if call.error:
        return f"{what}, and failed: {call.error}"
    if call.finished < speech_end:
        return f"{what}; it finished {speech_end - call.finished:.1f} s before the speaker did"
    return f"{what}; the reply waited {call.waited_ms:.0f} ms for it"


def _print_answer(answer: Answer) -> None:
    print(f"  heard: {answer.transcript}")
    for call in answer.tools:
        print(f"  tool:  {_describe(call, answer.speech_end)}")
    print(f"  reply: {answer.reply}" + (" (interrupted)" if answer.interrupted else ""))
    if answer.ttfa_ms:
        print(f"  first audio after {answer.ttfa_ms:.0f} ms")
        for hop, milliseconds in answer.hops.items():
            bar = "#" * min(_BAR_WIDTH, round(_BAR_WIDTH * milliseconds / abs(answer.ttfa_ms)))
            print(f"    {hop:<16}{milliseconds:6.0f} ms {bar}".rstrip())


def _report(file: str, answers: list[Answer], as_json: bool) -> None:
    if as_json:
        for answer in answers or [Answer(transcript="", trace_id="")]:
            names = "transcript", "language", "confidence", "reply", "ttfa_ms", "hops", "trace_id"
            fields = {name: getattr(answer, name) for name in (*names, "interrupted")}
            print_json({"file": file, **fields, "tools": [*map(dataclasses.asdict, answer.tools)]})
        return
    print(file if answers else f"{file}\n  no speech found")
    for answer in answers:
        _print_answer(answer)


def _read_all(files: list[str]) -> list[tuple[str, Samples]]:
    """One bad file is reported, and does not hold up the others."""
    recordings = []
    for file in files:
        try:
            recordings.append((file, read_audio(file)))
        except (InvalidInputError, LimitError) as error:
            print(f"error: {error}", file=sys.stderr)
    return recordings


async def _play(
    client: Client,
    recordings: Sequence[tuple[str, Samples]],
    fast: bool,
    as_json: bool,
    **options: Any,
) -> list[Answer]:
    answers = []
    for file, audio in recordings:
        turns = await Replay(audio, fast).run(client, **options)
        _report(file, turns, as_json)
        answers += turns
    return answers


def _finish(answers: list[Answer], output: Path | None, as_json: bool) -> None:
    if output:
        spoken = [answer.speech for answer in answers if answer.speech.pcm] or [Speech()]
        Speech(bytearray().join(s.pcm for s in spoken), spoken[0].sample_rate).save(output)
        if not as_json:
            print(f"wrote {output}")
    if failures := [answer.error for answer in answers if answer.error]:
        raise UnavailableError(failures[0])


def ask(
    files: Annotated[list[str], Argument(metavar="FILE...", help="Each is a new conversation.")],
    output: Output = None,
    fast: Annotated[bool, Option("--fast", help="Send at full speed, not in real time.")] = False,
    system_prompt: Annotated[str | None, Option(metavar="TEXT")] = None,
    vocabulary: Vocabulary = None,
    language: Language = None,
    as_json: Json = False,
    server: Server = None,
    llm: Llm = None,
    config: Config = None,
    data_dir: DataDir = None,
    patience: Patience = None,
    expect: Expected = None,
) -> None:
    """Play recordings to the agent; print what it heard, its reply and where the time went."""
    listening = {"language": language, "patience": patience, "expect": expect_from(expect)}
    if output:
        check_writable(output)
        if output.exists() and any(Path(f).exists() and output.samefile(f) for f in files):
            raise InvalidInputError(f"{output} is an input; write the answer elsewhere")
    if not (recordings := _read_all(files)):
        raise Exit(1)
    options = {"system_prompt": system_prompt, "vocabulary": vocabulary or (), **listening}
    gateway = connect(server, STAGES, config, data_dir, llm)
    answers = with_client(
        gateway, lambda client: _play(client, recordings, fast, as_json, **options)
    )
    _finish(answers, output, as_json)
    if len(recordings) < len(files):
        raise Exit(1)


@tool(read_only=True, examples=["how much disk space is free", "how much disk space is left"])
def free_disk_space() -> str:
    """How much room is left on this computer's disk."""
    return f"You have {shutil.disk_usage(Path.cwd()).free / 1e9:.0f} gigabytes of free disk space."


@tool
def book_table(name: str, people: int, day: datetime.date, time: datetime.time) -> str:
    """Book a table at the restaurant."""
    return f"Booked for {name}: {people} people on {day:%A} at {time:%H:%M}."


def demo(output: Output = Path("answer.wav"), server: Server = None) -> None:
    """Play three sample calls: a question, one whose tool runs as it is asked, and a booking."""
    if output:
        check_writable(output)
    recordings = _read_all([*map(str, (samples.QUESTION, samples.TOOL_QUESTION, samples.BOOKING))])
    tools = [free_disk_space, book_table]
    play = partial(_play, recordings=recordings, fast=False, as_json=False, tools=tools)
    answers = with_client(connect(server, STAGES, None, None), play)
    _finish(answers, output, as_json=False)
