"""Benchmarks of whole dialogues, and of the job getting done."""

import asyncio
import random
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from ...core.errors import InvalidInputError
from ..options import Config, Json, Llm, check_choices, require_extra, settings_from
from .common import check_exist, print_report, print_reports

app = Typer()


@app.command()
def calls(
    speech: Annotated[
        list[Path], Argument(help="Folders of human speech, a turn a clip. Calls use the first.")
    ],
    only: Annotated[
        list[str] | None,
        Option(
            metavar="PART",
            help="orders, passages, noise, clatter, answers, dictation, hesitation, overlap, "
            "yielding, echo, spontaneous, spelling, slow-llm or curve.",
        ),
    ] = None,
    pipecat: Annotated[
        Path | None, Option(metavar="PYTHON", help="Of an environment with Pipecat: the baseline.")
    ] = None,
    noise: Annotated[Path | None, Option(metavar="F", help="A recording of a kitchen.")] = None,
    kokoro: Annotated[
        Path | None,
        Option(metavar="D", help="Kokoro's voices. Default: Piper's, seen in training."),
    ] = None,
    prompts: Annotated[
        list[Path] | None,
        Option(metavar="D", help="Asterisk's prompts as WAV, such as fr_CA_f_June; repeatable."),
    ] = None,
    passages: Annotated[
        Path | None, Option(metavar="D", help="People reading; clips of 8 to 20 s are used.")
    ] = None,
    overlaps: Annotated[
        Path | None, Option(metavar="TSV", help="Stereo clips of one person talking over another.")
    ] = None,
    census: Annotated[
        Path | None, Option(metavar="TSV", help="People spelling: file, speaker and transcript.")
    ] = None,
    turns: Annotated[int, Option(min=1, help="Of human speech, in each arm.")] = 45,
    development: Annotated[
        bool, Option("--development", help="Use the speakers that tuning may see.")
    ] = False,
    work: Annotated[Path, Option(metavar="D", help="Recordings and the plot.")] = Path(
        "calls-bench"
    ),
    config: Config = None,
    as_json: Json = False,
    edge: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Time grpc, websocket, realtime, webrtc, sip, sip-g722, sip-opus or twilio "
            "against gRPC instead; repeatable.",
        ),
    ] = None,
) -> None:
    """Whole dialogues: speed on human speech, cut-ins, noise, echo, spelling. About 45 minutes."""
    require_extra("bench", "matplotlib")
    from ...bench.calls.edges import EDGES
    from ...bench.calls.run import PARTS, Plan, measure

    check_choices("part", only or (), PARTS)
    edges = [name for given in edge or () for name in given.split(",")]
    check_choices("edge", edges, EDGES)
    if {"noise", "clatter"} & {*(only or ())} and not noise:
        raise InvalidInputError("the noise and clatter parts need --noise")
    for part, table in (("passages", passages), ("yielding", overlaps), ("spontaneous", overlaps)):
        if part in (only or ()) and not table:
            option = "passages" if part == "passages" else "overlaps"
            raise InvalidInputError(f"the {part} part needs --{option}")
    check_exist(*speech, pipecat, noise, kokoro, *(prompts or ()), passages, overlaps, census)
    split = "development" if development else "test"
    parts = only or ([] if edges else PARTS)
    people = prompts or (), passages, overlaps, census
    plan = Plan(speech, parts, split, turns, work, noise, pipecat, kokoro, *people, edges)
    asyncio.run(print_reports(measure(settings_from(config), plan), as_json))


@app.command()
def answering(
    sounds: Annotated[
        Path, Argument(help="Asterisk's sounds as WAV: the folder of en_US_f_Allison and others.")
    ],
    kokoro: Annotated[Path, Argument(help="Kokoro's voices.")],
    greetings: Annotated[
        Path | None, Option(metavar="TSV", help="To play instead of the built-in ones.")
    ] = None,
    only: Annotated[list[str] | None, Option(metavar="PART", help="verdicts or speed.")] = None,
    at_once: Annotated[int, Option(min=1, help="Calls, for the verdicts.")] = 3,
    work: Annotated[Path, Option(metavar="D", help="Recordings.")] = Path("answering-bench"),
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Whether people and machines that pick up are told apart, and how soon. About 15 minutes."""
    from ...bench.calls.answering import PARTS, measure
    from ...bench.calls.greetings import HELD_OUT, GreetingCast

    check_choices("part", only or (), PARTS)
    check_exist(sounds, kokoro, greetings)
    played = GreetingCast(kokoro, sounds, work).read(greetings or HELD_OUT)
    reports = measure(settings_from(config), played, only or PARTS, at_once)
    asyncio.run(print_reports(reports, as_json))


@app.command()
def tasks(
    dialogues: Annotated[
        Path | None, Option(metavar="F", help="JSON lines: tools, a history, and the call wanted.")
    ] = None,
    orders: Annotated[
        Path | None, Option(metavar="D", help="Spoken orders, labelled in its slots.tsv.")
    ] = None,
    noise: Annotated[Path | None, Option(metavar="F", help="Mixed into the orders.")] = None,
    only: Annotated[
        list[str] | None, Option(metavar="PART", help="dialogues, orders, claims or speed.")
    ] = None,
    count: Annotated[int, Option(min=1, help="Of orders, and of each kind of dialogue.")] = 60,
    seed: int = 0,
    work: Annotated[Path, Option(metavar="D", help="Recordings.")] = Path("tasks-bench"),
    llm: Llm = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Right calls, false claims and speed, with tools that have no examples. About 20 minutes."""
    from ...bench.tasks.run import TASK_PARTS, TaskPlan, measure

    check_choices("part", only or (), TASK_PARTS)
    for part, path in (("dialogues", dialogues), ("orders", orders)):
        if part in (only or ()) and not path:
            raise InvalidInputError(f"the {part} part needs --{part}")
    check_exist(dialogues, orders, noise)
    plan = TaskPlan(only or TASK_PARTS, dialogues, orders, noise, count, seed, work)
    asyncio.run(print_reports(measure(settings_from(config, llm), plan), as_json))


@app.command()
def speculation(
    intents: Annotated[
        Path | None, Argument(help="A folder of CLINC150, SLURP and Snips as TSV files.")
    ] = None,
    requests: Annotated[
        Path | None, Option(metavar="F", help="A TSV file to play instead of the built-in 80.")
    ] = None,
    count: Annotated[int | None, Option(min=0, help="Play only this many, chosen by seed.")] = None,
    ablation: Annotated[int, Option(min=0, help="Requests for each scripted arm.")] = 40,
    seed: int = 0,
    work: Annotated[
        Path, Option(metavar="D", help="Recordings and results. Run again to resume.")
    ] = Path("speculation-bench"),
    llm: Llm = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Time to first audio with tools, with and without speculation. It takes about an hour."""
    from ...bench.speculation.run import measure, score_predictors
    from ...bench.speculation.spoken_requests import OWN_REQUESTS, own_requests, public_requests

    settings, report = settings_from(config, llm), dict[str, Any]()
    chosen = own_requests(requests or OWN_REQUESTS)
    if intents:
        chosen += public_requests(intents, seed)
        report |= asyncio.run(score_predictors(settings, intents))
    random.Random(seed).shuffle(chosen)
    if chosen := chosen[:count]:
        report |= asyncio.run(measure(settings, chosen, ablation, seed, work))
    print_report(report, as_json)
