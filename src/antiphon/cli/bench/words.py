"""Benchmarks of words: heard, read out and taught."""

import asyncio
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ...core.errors import InvalidInputError
from ...text.files import read_lines
from ..options import Config, Json, VoiceName, require_extra, settings_from
from .common import JUDGE_MODULES, print_report

app = Typer()


@app.command()
def asr(
    manifest: Annotated[Path, Argument(help="A TSV file with columns file and transcript.")],
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Word error rate of streaming recognition, against offline Whisper."""
    require_extra("bench", *JUDGE_MODULES)
    from ...bench.asr import measure

    manifest = manifest / "manifest.tsv" if manifest.is_dir() else manifest
    print_report(measure(settings_from(config), manifest), as_json)


@app.command()
def text(
    table: Annotated[Path, Argument(help="A TSV file of written forms and their readings.")],
    as_json: Json = False,
) -> None:
    """How many numbers, dates, times and units are read correctly."""
    from ...bench.normalization import measure

    print_report(measure(table), as_json)


@app.command()
def pronunciation(
    names: Annotated[Path, Argument(help="A TSV file with columns word and ipa, or its folder.")],
    speech: Annotated[
        Path | None, Argument(help="Human speech: a manifest.tsv as for `asr`, or its folder.")
    ] = None,
    text: Annotated[
        Path | None, Argument(help="Sentences with no taught word, one a line.")
    ] = None,
    count: Annotated[int, Option(min=1, help="Names to teach, with none filtered out.")] = 100,
    misread: Annotated[int, Option(min=0, help="Names that are misread, each said twice.")] = 60,
    human: Annotated[int, Option(min=0, help="The most names, and words, from SPEECH.")] = 100,
    clones: Annotated[int, Option(min=0, help="People of SPEECH, to say the names.")] = 4,
    foreign: Annotated[int, Option(min=0, help="Foreign names to optimise; there are 39.")] = 0,
    sentences: Annotated[int, Option(min=0, help="Lines of TEXT to compare.")] = 200,
    dev: Annotated[bool, Option("--dev", help="The split to tune on, not the test's.")] = False,
    seed: int = 0,
    voice: VoiceName = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Phones that are learned wrongly in real names, and retrieval. About 10 minutes."""
    require_extra("bench", "torch", "pocketsphinx")
    from ...bench.pronunciation import foreign_names, people
    from ...bench.pronunciation.cases import is_misread
    from ...bench.pronunciation.lessons import measure
    from ...bench.pronunciation.synthetic import said_names
    from ...training.pronunciation.dictionaries import Split, read_dictionary, split_of

    settings = settings_from(config, voice={"default": voice} if voice else None)
    split: Split = "dev" if dev else "test"
    entries = read_dictionary(min(names.glob("*.tsv"), default=names))
    known = [(name, slots) for name, slots in entries if name.istitle()]
    if not (held_out := [entry for entry in known if split_of(entry[0]) == split]):
        raise InvalidInputError(f"{names} holds no name of the {split} split")
    wrong = [entry for entry in held_out if is_misread(*entry)]
    groups = {
        "names": list(islice(said_names(held_out, seed), count)),
        "misread names": list(islice(said_names(wrong, seed, times=2), misread)),
    }
    prompts = []
    if manifest := speech / "manifest.tsv" if speech and speech.is_dir() else speech:
        groups["names by people"] = [] if dev else people.names_by_people(manifest, known)[:human]
        groups["words by people"] = [*islice(people.words_by_people(manifest, split, seed), human)]
        prompts = people.one_recording_each(manifest, clones)
    lines = read_lines([text])[:sentences] if text else []
    report = asyncio.run(measure(settings, groups, prompts, dict(known), lines))
    if natives := list(islice(foreign_names.foreign_names(seed), foreign)):
        report["foreign"] = asyncio.run(foreign_names.measure(settings, natives))
    print_report(report, as_json)
