"""`bench`. Each benchmark starts a mesh of its own; run them on an idle machine."""

import asyncio
import itertools
import json
import random
from collections.abc import AsyncIterable
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from .. import samples
from ..core.errors import InvalidInputError
from ..text.files import read_lines
from .options import Config, Json, Llm, VoiceName, check_choices, require_extra, settings_from

Clips = Annotated[
    list[Path] | None, Argument(help="Audio files or folders. Default: the sample question.")
]

_JUDGE_MODULES = "faster_whisper", "jiwer", "torch", "transformers"

app = Typer(help="Measure speed and quality. Run on an idle machine.")


def _print(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(report))
    else:
        for name, value in report.items():
            print(f"{name:<28}{json.dumps(value)}")


async def _print_each(reports: AsyncIterable[dict[str, Any]], as_json: bool) -> None:
    async for report in reports:
        _print(report, as_json)


def _check_exist(*paths: Path | None) -> None:
    if missing := [path for path in paths if path and not path.exists()]:
        raise InvalidInputError(f"{missing[0]} does not exist")


def _files(clips: list[Path] | None) -> list[Path]:
    from ..bench.figures import audio_files

    return audio_files(clips or [samples.QUESTION])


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
    from ..bench.serving.ttfa import measure

    if turns and turns < 3:
        raise InvalidInputError("--turns must be at least 3")
    _print(measure(settings_from(config, llm), _files(clips), max_seconds, turns, peer), as_json)


@app.command()
def cloning(
    people: Annotated[Path, Argument(help="A folder of clips, named PERSON-ANYTHING.")],
    text: Annotated[Path, Argument(help="Sentences that were not trained on, one a line.")],
    each: Annotated[int, Option(min=1, help="Sentences for each person.")] = 4,
    language: Annotated[str, Option(metavar="TAG", help="Of the sentences.")] = "en",
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Likeness, clarity and speed of voices cloned from 6 s of each person."""
    require_extra("bench", *_JUDGE_MODULES, "speechmos", "webrtcvad")
    if find_spec("resemblyzer") is None:
        raise InvalidInputError("the judge is missing: run `pip install --no-deps resemblyzer`")
    from ..bench.voice.cloning import measure

    _print(measure(settings_from(config), people, read_lines([text]), each, language), as_json)


@app.command()
def calls(
    speech: Annotated[
        list[Path], Argument(help="Folders of human speech, a turn a clip. Calls use the first.")
    ],
    only: Annotated[
        list[str] | None,
        Option(
            metavar="PART",
            help="orders, noise, clatter, answers, dictation, overlap, echo, spelling or curve.",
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
        Path | None, Option(metavar="D", help="Asterisk's English prompts, as WAV.")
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
            help="Time grpc, websocket, realtime, sip or twilio against gRPC instead; repeatable.",
        ),
    ] = None,
) -> None:
    """Whole dialogues: speed on human speech, cut-ins, noise, echo, spelling. About 35 minutes."""
    require_extra("bench", "matplotlib")
    from ..bench.calls.edges import EDGES
    from ..bench.calls.run import PARTS, Plan, measure

    check_choices("part", only or (), PARTS)
    edges = [name for given in edge or () for name in given.split(",")]
    check_choices("edge", edges, EDGES)
    if {"noise", "clatter"} & {*(only or ())} and not noise:
        raise InvalidInputError("the noise and clatter parts need --noise")
    _check_exist(*speech, pipecat, noise, kokoro, prompts)
    split = "development" if development else "test"
    parts = only or ([] if edges else PARTS)
    plan = Plan(speech, parts, split, turns, work, noise, pipecat, kokoro, prompts, edges)
    asyncio.run(_print_each(measure(settings_from(config), plan), as_json))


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
    from ..bench.tasks.run import TASK_PARTS, TaskPlan, measure

    check_choices("part", only or (), TASK_PARTS)
    for part, path in (("dialogues", dialogues), ("orders", orders)):
        if part in (only or ()) and not path:
            raise InvalidInputError(f"the {part} part needs --{part}")
    _check_exist(dialogues, orders, noise)
    plan = TaskPlan(only or TASK_PARTS, dialogues, orders, noise, count, seed, work)
    asyncio.run(_print_each(measure(settings_from(config, llm), plan), as_json))


@app.command()
def voice(
    text: Annotated[Path, Argument(help="Sentences the voice was not trained on, one a line.")],
    count: Annotated[int, Option(min=1, help="How many, from the top.")] = 360,
    voice: VoiceName = None,
    teacher: Annotated[str | None, Option(help="Default: the voice's own teacher.")] = None,
    wer: Annotated[bool, Option(help="Judge clarity, which takes most of the time.")] = True,
    config: Config = None,
    as_json: Json = False,
    ablation: Annotated[
        bool, Option("--ablation", help="Compare numbers of MTP modules and of flow steps instead.")
    ] = False,
    engine: Annotated[
        str | None, Option(metavar="E,E", help="Compare engines instead, such as piper,kokoro.")
    ] = None,
    language: Annotated[str | None, Option(metavar="TAG", help="TEXT's. Default: en.")] = None,
) -> None:
    """Word error rate, DNSMOS, first audible sample and CPU time, against Piper."""
    if wer or ablation:
        require_extra("bench", *_JUDGE_MODULES, "speechmos", "librosa")
    from ..bench.voice.against_teacher import measure

    sentences = read_lines([text])[:count]
    if engine or language:
        from ..bench.voice.engines import measure as compare

        engines = engine.split(",") if engine else []
        for report in compare(settings_from(config), sentences, engines, language, voice, wer):
            _print(report, as_json)
        return
    settings = settings_from(config, voice={"default": voice} if voice else None)
    if ablation:
        from ..bench.voice.ablation import measure as ablate

        _print(ablate(settings, sentences), as_json)
    else:
        _print(measure(settings, sentences, teacher, wer), as_json)


@app.command()
def pronunciation(
    names: Annotated[Path, Argument(help="A TSV file with columns word and ipa, or its folder.")],
    speech: Annotated[
        Path | None, Argument(help="Human speech: a manifest.tsv as for `asr`, or its folder.")
    ] = None,
    text: Annotated[
        Path | None, Argument(help="Sentences with no taught word, one a line.")
    ] = None,
    count: Annotated[int, Option(min=1, help="Misread names to teach.")] = 60,
    human: Annotated[int, Option(min=0, help="Words to teach from a whole human sentence.")] = 20,
    sentences: Annotated[int, Option(min=0, help="Lines of TEXT to compare.")] = 200,
    seed: int = 0,
    voice: VoiceName = None,
    config: Config = None,
    as_json: Json = False,
    words: Annotated[int, Option(min=0, help="Clear words of TEXT, in other voices.")] = 100,
    cut: Annotated[int, Option(min=0, help="Clear words to cut out of SPEECH.")] = 50,
    foreign: Annotated[int, Option(min=0, help="Foreign names to teach.")] = 39,
) -> None:
    """How often a taught word is understood, learning time and retrieval. About 45 minutes."""
    require_extra("bench", "torch", "pocketsphinx")
    from ..bench.pronunciation import first_try, ordinary_words, taught_words
    from ..bench.pronunciation.foreign_names import foreign_names
    from ..bench.pronunciation.trial import measure

    settings = settings_from(config, voice={"default": voice} if voice else None)
    known = taught_words.dictionary(min(names.glob("*.tsv"), default=names))
    lines = read_lines([text]) if text else []
    if not (misread := list(itertools.islice(taught_words.names(known, seed), count))):
        raise InvalidInputError(f"{names} holds no name that the voice gets wrong")
    manifest = speech / "manifest.tsv" if speech and speech.is_dir() else speech
    groups = {}
    if lines and words:
        groups["synthetic"] = ordinary_words.synthetic(lines, seed), words
    if manifest and cut:
        groups["cut"] = ordinary_words.cut_from_speech(manifest, seed), cut
    in_sentences = list(
        itertools.islice(taught_words.human_words(manifest, seed) if manifest else (), human)
    )
    natives = list(itertools.islice(foreign_names(seed), foreign))
    report = asyncio.run(first_try.measure(settings, groups, natives))
    report |= asyncio.run(measure(settings, misread, in_sentences, known, lines[:sentences]))
    _print(report, as_json)


@app.command()
def text(
    table: Annotated[Path, Argument(help="A TSV file of written forms and their readings.")],
    as_json: Json = False,
) -> None:
    """How many numbers, dates, times and units are read correctly."""
    from ..bench.normalization import measure

    _print(measure(table), as_json)


@app.command()
def asr(
    manifest: Annotated[Path, Argument(help="A TSV file with columns file and transcript.")],
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Word error rate of streaming recognition, against offline Whisper."""
    require_extra("bench", *_JUDGE_MODULES)
    from ..bench.asr import measure

    manifest = manifest / "manifest.tsv" if manifest.is_dir() else manifest
    _print(measure(settings_from(config), manifest), as_json)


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
) -> None:
    """How many callers are answered about as soon as one is, and with no playback gap."""
    from ..bench.serving.load import measure

    counts = callers or [1, 2, 3, 4, 6, 8, 12]
    settings = settings_from(config, llm)
    report = asyncio.run(measure(settings, _files(clips), counts, seconds, scripted_llm, every))
    _print(report, as_json)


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
    from ..bench.speculation.run import measure, score_predictors
    from ..bench.speculation.spoken_requests import OWN_REQUESTS, own_requests, public_requests

    settings, report = settings_from(config, llm), dict[str, Any]()
    chosen = own_requests(requests or OWN_REQUESTS)
    if intents:
        chosen += public_requests(intents, seed)
        report |= asyncio.run(score_predictors(settings, intents))
    random.Random(seed).shuffle(chosen)
    if chosen := chosen[:count]:
        report |= asyncio.run(measure(settings, chosen, ablation, seed, work))
    _print(report, as_json)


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
    from ..bench.caller import trimmed
    from ..bench.serving import operations

    settings, speech = settings_from(config), [trimmed(file) for file in _files(clips)]
    parts = {
        "telemetry": lambda: operations.telemetry(settings, speech, turns),
        "overload": lambda: operations.overload(settings, speech, seconds),
        "growth": lambda: operations.growth(settings, speech, minutes),
    }
    check_choices("part", only or (), parts)
    _print({name: asyncio.run(parts[name]()) for name in only or parts}, as_json)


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
    from ..bench.serving.call_log import measure

    gateway = {"database": database, "api_keys": {}}
    _print(measure(settings_from(None, data_dir=work, gateway=gateway), count), as_json)
