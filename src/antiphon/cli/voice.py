"""`voice`."""

from collections.abc import Awaitable, Callable
from dataclasses import asdict
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from ..audio.files import read_audio, read_pcm
from ..sdk.voices import ClonedVoice, Voices
from ..voice.cloning.clones import check_name, check_recording, read_voice
from .options import (
    Config,
    DataDir,
    Json,
    Result,
    Server,
    check_writable,
    connect,
    print_json,
    require_extra,
    with_client,
)
from .train import Weights, _progress, train_cloning

Name = Annotated[str, Argument(help="Letters, digits, - and _.")]
Replace = Annotated[bool, Option("--replace", help="Overwrite any clone of that name.")]

app = Typer(help="Clone a voice from a recording, with the speaker's consent.")


def _run(
    use: Callable[[Voices], Awaitable[Result]],
    server: str | None,
    config: Path | None,
    data_dir: Path | None,
) -> Result:
    gateway = connect(server, ["vocoder"], config, data_dir, stores=True)
    return with_client(gateway, lambda client: use(client.voices))


def _show(voice: ClonedVoice, as_json: bool, verb: str = "") -> None:
    if as_json:
        print_json(asdict(voice))
    else:
        day = datetime.fromtimestamp(voice.cloned_at).date()
        print(f"{verb}{voice.name}: from {voice.seconds:.1f} s of speech, on {day}")


@app.command()
def clone(
    name: Name,
    recording: Annotated[Path, Argument(help="Any audio file: about 6 s of one person.")],
    replace: Replace = False,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Make a voice that resembles the speaker."""
    check_name(name)
    check_recording(pcm := read_pcm(recording))
    voice = _run(lambda voices: voices.clone(name, pcm, replace=replace), server, config, data_dir)
    _show(voice, as_json, "cloned ")


@app.command("list")
def list_voices(
    as_json: Json = False, server: Server = None, config: Config = None, data_dir: DataDir = None
) -> None:
    """Show every cloned voice."""
    for voice in _run(lambda voices: voices.list(), server, config, data_dir):
        _show(voice, as_json)


@app.command()
def remove(
    name: Name,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Forget a cloned voice. No further reply can use it."""
    _show(_run(lambda voices: voices.remove(name), server, config, data_dir), as_json, "removed ")


@app.command()
def export(
    name: Name,
    file: Annotated[Path, Argument(help="The JSON file to write.")],
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Write a cloned voice to a file."""
    check_writable(file)
    voice = _run(lambda voices: voices.export(name, file), server, config, data_dir)
    _show(voice, as_json, "exported ")


@app.command("import")
def import_voice(
    file: Annotated[Path, Argument(help="A file from `voice export`.")],
    name: Annotated[str | None, Option(help="In place of the one in the file.")] = None,
    replace: Replace = False,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Add a voice from a file."""
    if file.is_file() or not file.exists():  # refuse a bad one before a mesh starts
        read_voice(file)
    voice = _run(
        lambda voices: voices.import_(file, name, replace=replace), server, config, data_dir
    )
    _show(voice, as_json, "imported ")


app.command("train")(train_cloning)


@app.command()
def train_vocoder(
    speech: Annotated[list[Path], Argument(help="Recordings of many people, or folders of them.")],
    output: Weights,
) -> None:
    """Train the learned stage of the clones' vocoder. It needs no transcripts."""
    require_extra("train", "torch")
    from ..bench.figures import audio_files
    from ..training.cloning.corrector import train_corrector

    check_writable(output)
    with _progress() as report:
        recordings = map(read_audio, audio_files(speech))
        loss = train_corrector(recordings, output, partial(report, "vocoder"))
    print(f"wrote {output}, with a held-out loss of {loss:.3f}")
