"""Benchmarks of stock and cloned voices."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ...core.errors import InvalidInputError
from ...text.files import read_lines
from ..options import Config, Json, VoiceName, require_extra, settings_from
from .common import JUDGE_MODULES, print_report

app = Typer()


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
        require_extra("bench", *JUDGE_MODULES, "speechmos", "librosa")
    from ...bench.voice.against_teacher import measure

    sentences = read_lines([text])[:count]
    if engine or language:
        from ...bench.voice.engines import measure as compare

        engines = engine.split(",") if engine else []
        for report in compare(settings_from(config), sentences, engines, language, voice, wer):
            print_report(report, as_json)
        return
    settings = settings_from(config, voice={"default": voice} if voice else None)
    if ablation:
        from ...bench.voice.ablation import measure as ablate

        print_report(ablate(settings, sentences), as_json)
    else:
        print_report(measure(settings, sentences, teacher, wer), as_json)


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
    require_extra("bench", *JUDGE_MODULES, "speechmos", "webrtcvad")
    if find_spec("resemblyzer") is None:
        raise InvalidInputError("the judge is missing: run `pip install --no-deps resemblyzer`")
    from ...bench.voice.cloning import measure

    print_report(
        measure(settings_from(config), people, read_lines([text]), each, language), as_json
    )
