"""`transcribe`."""

from typing import Annotated

from typer import Argument, Option

from ..audio.files import read_pcm
from ..core.spacing import joined
from ..recognition.transcripts import main_language
from ..sdk.client import Client
from .options import (
    Config,
    DataDir,
    Expected,
    Json,
    Server,
    Vocabulary,
    connect,
    expect_from,
    print_json,
    with_client,
)


def transcribe(
    files: Annotated[list[str], Argument(metavar="FILE...")],
    vocabulary: Vocabulary = None,
    language: Annotated[
        str | None, Option(metavar="TAG", help="Such as de, or auto. Default: the server's.")
    ] = None,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
    expect: Expected = None,
    languages: Annotated[
        str, Option(metavar="TAGS", help='Detect the language among these, as "en,es".')
    ] = "",
) -> None:
    """Print the words in recordings, a line each."""
    expected = expect_from(expect)
    candidates = languages.replace(",", " ").split()
    language = language or ("auto" if candidates else None)

    async def print_all(client: Client) -> None:
        for file in files:
            heard = client.transcribe(
                read_pcm(file),
                vocabulary=vocabulary or (),
                language=language,
                expect=expected,
                languages=candidates,
            )
            finals = [transcript async for transcript in heard if transcript.final]
            text = joined(final.text for final in finals)
            if as_json:
                spoken = main_language(finals) or None
                print_json({"file": file, "transcript": text, "language": spoken})
            else:
                print(text, flush=True)

    with_client(connect(server, ["asr"], config, data_dir), print_all)
