"""`transcribe`."""

from typing import Annotated

from typer import Argument, Option

from ..sdk import blocking
from .options import (
    Config,
    DataDir,
    Expected,
    Json,
    Language,
    Server,
    connect,
    expect_from,
    print_json,
)


def transcribe(
    files: Annotated[list[str], Argument(metavar="FILE...")],
    vocabulary: Annotated[
        list[str] | None, Option(metavar="TERM", help="A name to expect.")
    ] = None,
    language: Language = None,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
    expect: Expected = None,
) -> None:
    """Print the words in recordings, a line each."""
    expected = expect_from(expect)
    with connect(server, ["asr"], config, data_dir) as address:
        for file in files:
            text = blocking.transcribe(
                file,
                server=address,
                vocabulary=vocabulary or (),
                language=language,
                expect=expected,
            )
            if as_json:
                print_json({"file": file, "transcript": text})
            else:
                print(text, flush=True)
