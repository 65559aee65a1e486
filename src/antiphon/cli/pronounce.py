"""`pronounce`."""

import logging
import shlex
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ..audio.files import read_pcm, write_wav
from ..core.errors import InvalidInputError
from ..core.settings import SPEECH_STAGES
from ..pronunciation.export_file import read_export
from ..sdk.pronunciations import Pronunciation, Pronunciations, Taught
from .options import (
    Config,
    DataDir,
    Json,
    Result,
    Server,
    check_writable,
    connect,
    print_json,
    with_client,
)

Word = Annotated[str, Argument(help="As written: one word, or a name of up to four.")]
Context = Annotated[
    str | None, Option(metavar="PHRASE", help="A phrase with the word in it, for a homograph.")
]

log = logging.getLogger(__name__)
app = Typer(help="Teach the voices how a word is said.")


def _run(
    use: Callable[[Pronunciations], Awaitable[Result]],
    server: str | None,
    config: Path | None,
    data_dir: Path | None,
    speaks: bool = False,
) -> Result:
    stages = ("pronunciation", *(SPEECH_STAGES if speaks else ()))
    gateway = connect(server, stages, config, data_dir)
    return with_client(gateway, lambda client: use(client.pronunciations))


def _show(entry: Pronunciation, as_json: bool, verb: str = "") -> None:
    if as_json:
        print_json(asdict(entry))
    else:
        context = f' as in "{entry.context}"' if entry.context else ""
        print(f"{verb}{entry.word}{context}: /{entry.phonemes}/ ({entry.source})")
        for number, phonemes in enumerate(entry.choices, 1):
            print(f"  {number}. /{phonemes}/{' (in use)' * (phonemes == entry.phonemes)}")


def _offer(taught: Taught, folder: Path | None) -> None:
    if not taught.choices:
        return
    where = "add --choices FOLDER to hear them"
    if folder:
        folder.mkdir(exist_ok=True)
        for choice in taught.choices:
            write_wav(folder / f"{choice.number}.wav", choice.audio, taught.sample_rate)
        where = f"hear them in {folder}"
    context = ["--context", taught.entry.context] if taught.entry.context else []
    command = shlex.join(["antiphon", "pronounce", "choose", taught.entry.word, "NUMBER", *context])
    log.info("the reading is unsure: %s, then record it again or run: %s", where, command)


@app.command()
def add(
    word: Word,
    recording: Annotated[Path | None, Argument(help="Any audio file, up to 20 seconds.")] = None,
    sentence: Annotated[
        str, Option("--sentence", "--text", help="What the recording says, if more than the word.")
    ] = "",
    respelling: Annotated[str | None, Option(help="In place of a recording.")] = None,
    ipa: Annotated[str | None, Option("--ipa", help="In place of a recording.")] = None,
    context: Context = None,
    voice: Annotated[str, Option(metavar="V", help="The voice that learns it first.")] = "",
    before: Annotated[Path | None, Option(metavar="WAV", help="Write the old sound.")] = None,
    after: Annotated[Path | None, Option(metavar="WAV", help="Write the new sound.")] = None,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
    choices: Annotated[
        Path | None, Option(metavar="FOLDER", help="If unsure, write each reading's sound.")
    ] = None,
) -> None:
    """Learn a word from a recording, a respelling or IPA."""
    for path in filter(None, (before, after)):
        check_writable(path)
    if choices and choices.is_file():
        raise InvalidInputError(f"--choices takes a folder, and {choices} is a file")
    if choices:
        check_writable(choices / "1.wav" if choices.is_dir() else choices)
    pcm, shown = read_pcm(recording) if recording else None, set[str]()

    def report(stage: str, _: float) -> None:
        if stage not in shown:
            shown.add(stage)
            log.info("%s", stage)

    async def teach(memory: Pronunciations) -> Taught:
        return await memory.add(
            word,
            pcm,
            respelling=respelling,
            ipa=ipa,
            sentence=sentence,
            context=context or "",
            voice=voice,
            on_progress=report,
        )

    taught = _run(teach, server, config, data_dir, speaks=True)
    for output, audio in ((before, taught.before), (after, taught.after)):
        if output:
            write_wav(output, audio, taught.sample_rate)
    _show(taught.entry, as_json, "learned ")
    _offer(taught, choices)


@app.command()
def choose(
    word: Word,
    number: Annotated[int, Argument(min=1, help="As `add` and `list` show it.")],
    context: Context = None,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Settle on one of the readings that an unsure lesson offered."""

    async def settle(memory: Pronunciations) -> Taught:
        return await memory.choose(word, number, context=context or "")

    taught = _run(settle, server, config, data_dir, speaks=True)
    _show(taught.entry, as_json, "learned ")


@app.command("list")
def list_entries(
    as_json: Json = False, server: Server = None, config: Config = None, data_dir: DataDir = None
) -> None:
    """Show every entry."""
    for entry in _run(lambda memory: memory.list(), server, config, data_dir):
        _show(entry, as_json)


@app.command()
def remove(
    word: Word,
    context: Context = None,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Forget a word: in every context, or in the one given."""
    for entry in _run(lambda memory: memory.remove(word, context), server, config, data_dir):
        _show(entry, as_json, "removed ")


def _show_count(verb: str, count: int, as_json: bool) -> None:
    if as_json:
        print_json({verb: count})
    else:
        print(f"{verb} {count} {'entry' if count == 1 else 'entries'}")


@app.command()
def export(
    file: Annotated[Path, Argument(help="The JSON file to write.")],
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Write every entry, with its recording, to a file."""
    check_writable(file)
    count = _run(lambda memory: memory.export(file), server, config, data_dir)
    _show_count("exported", count, as_json)


@app.command("import")
def import_entries(
    file: Annotated[Path, Argument(help="A file from `pronounce export`.")],
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Add all of a file's entries, or none. Each replaces the same word's entry."""
    if file.is_file() or not file.exists():  # refuse a bad one before a mesh starts
        read_export(file)
    count = _run(lambda memory: memory.import_(file), server, config, data_dir)
    _show_count("imported", count, as_json)
