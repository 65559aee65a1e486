"""Benchmarks of words: heard, read out and taught."""

import asyncio
import itertools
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
    from ...bench.pronunciation import first_try, ordinary_words, taught_words
    from ...bench.pronunciation.foreign_names import foreign_names
    from ...bench.pronunciation.trial import measure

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
    print_report(report, as_json)
