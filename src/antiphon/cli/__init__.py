"""The `antiphon` command. Each subcommand imports what it needs, so that starting is quick."""

import io
import os
import signal
import sys

import typer

from ..core.errors import AntiphonError
from ..core.logs import start_logging
from . import (
    agents,
    ask,
    bench,
    calls,
    mesh,
    predict,
    pronounce,
    say,
    talk,
    train,
    transcribe,
    voice,
)

app = typer.Typer(
    help="A self-hosted voice agent that works while you talk.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    agents.init,
    agents.check,
    mesh.up,
    mesh.serve,
    mesh.health,
    ask.ask,
    ask.demo,
    predict.predict,
    say.say,
    talk.talk,
    transcribe.transcribe,
    train.train,
    train.train_agent,
    train.train_predictor,
    train.train_corrections,
    train.train_listener,
    train.train_spelling,
    train.train_turns,
    train.train_waits,
    train.train_dictation,
    train.train_names,
    train.train_greetings,
    train.train_lexicon,
):
    app.command()(command)
app.add_typer(calls.app, name="calls")
app.add_typer(mesh.models, name="models")
app.add_typer(pronounce.app, name="pronounce")
app.add_typer(voice.app, name="voice")
app.add_typer(bench.app, name="bench")


def _describe(error: Exception) -> tuple[str, int] | None:
    """One line and an exit code for a user's mistake; None for a bug, which keeps its traceback."""
    if isinstance(error, AntiphonError):
        return str(error), 1
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror, 1
    if hasattr(error, "format_message"):  # typer's usage errors
        return error.format_message(), 2
    return None


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    start_logging("antiphon")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a reply may hold what the terminal cannot show
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], standalone_mode=False))
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(130)
    except Exception as error:
        if (described := _describe(error)) is None:
            raise
        print("error:", " ".join(described[0].split()), file=sys.stderr)
        sys.exit(described[1])
