"""`calls`."""

import re
from collections.abc import Awaitable, Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from ..core.errors import InvalidInputError
from ..sdk.client import Client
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

CallerFlag = Annotated[str, Option(metavar="WHO", help="An id, or a phone number.")]
Time = Annotated[str | None, Option(metavar="TIME", help="Such as 2027-03-01; by default in UTC.")]

app = Typer(help="Place a call, and list, search, read and delete those in the log.")


def _run(
    use: Callable[[Client], Awaitable[Result]],
    server: str | None,
    config: Path | None,
    data_dir: Path | None,
) -> Result:
    return with_client(connect(server, [], config, data_dir, stores=True), use)


def _print(line: str) -> None:
    """A caller's words must not steer the terminal."""
    print(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line))


def _summary(call: dict[str, Any]) -> str:
    started = datetime.fromisoformat(call["started_at"]).astimezone()
    who = call["caller"] or call["number"] or "-"
    answer = f"  answered by a {call['answered_by']}" if call["answered_by"] else ""
    return (
        f"{call['session_id']}  {started:%Y-%m-%d %H:%M}  {call['usage']['seconds']:4.0f} s  "
        f"{call['agent'] or '-'}  {who}  {call['ended'] or 'under way'}{answer}"
    )


def _details(call: dict[str, Any]) -> list[str]:
    events = [(line["at"], f"{line['role']}: {line['text']}") for line in call["transcript"]]
    for use in call["tools"]:
        parts = use["tool"], use["arguments"], "failed" * use["failed"], use["result"]
        events.append((use["at"], f"tool: {' '.join(filter(None, parts))}"))
    lines = [f"{at:7.1f}  {text}" for at, text in sorted(events, key=lambda event: event[0])]
    return lines + [f"{name}: {value}" for name, value in call.get("fields", {}).items()]


@app.command()
def place(
    agent: str,
    to: Annotated[str, Argument(help="A number or SIP address that the server allows.")],
    context: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Fills {NAME} in its [outgoing]; repeatable."),
    ] = None,
    caller_id: Annotated[str, Option(metavar="NUMBER", help="One of phone.caller_ids.")] = "",
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Have an agent of the running server make a call. Prints its id once they have picked up."""
    if wrong := [pair for pair in context or () if "=" not in pair]:
        raise InvalidInputError(f"--set takes NAME=VALUE, not {wrong[0]!r}")
    values = dict(pair.split("=", 1) for pair in context or ())
    session_id = _run(
        lambda client: client.calls.place(agent, to, caller_id=caller_id, context=values),
        server,
        config,
        data_dir,
    )
    print_json({"session_id": session_id}) if as_json else print(session_id)


@app.command("list")
def list_calls(
    search: Annotated[str, Option(metavar="WORDS", help="Whole words, in any order.")] = "",
    agent: Annotated[str, Option(metavar="NAME")] = "",
    caller: CallerFlag = "",
    ended: Annotated[str, Option(metavar="HOW", help="Such as transferred, or error.")] = "",
    since: Time = None,
    until: Time = None,
    limit: Annotated[int, Option(min=0, help="0 lists them all.")] = 50,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Show the calls that match, newest first."""

    async def show_each(client: Client) -> None:
        count = 0
        async for call in client.calls.list(
            search=search, agent=agent, caller=caller, ended=ended, since=since, until=until
        ):
            print_json(call) if as_json else _print(_summary(call))
            if (count := count + 1) == limit:
                return

    _run(show_each, server, config, data_dir)


@app.command()
def show(
    session_id: str,
    output: Annotated[Path | None, Option("--output", "-o", help="Save its audio here.")] = None,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Show one call, with its transcript and tools."""

    async def fetch(client: Client) -> dict[str, Any]:
        call = await client.calls.get(session_id)
        if output:
            await client.save_recording(session_id, output)
        return call

    if output:
        check_writable(output)
    call = _run(fetch, server, config, data_dir)
    if as_json:
        print_json(call)
    else:
        for line in (_summary(call), *_details(call)):
            _print(line)


@app.command()
def delete(
    session_id: Annotated[str, Argument(help="Or give --caller.")] = "",
    caller: CallerFlag = "",
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Delete a call, or all of one caller's, with their recordings. It cannot be undone."""

    async def remove(client: Client) -> int:
        if caller:
            return await client.calls.delete_caller(caller)
        await client.calls.delete(session_id)
        return 1

    if bool(session_id) == bool(caller):
        raise InvalidInputError("give either a session id or --caller")
    count = _run(remove, server, config, data_dir)
    print_json({"deleted": count}) if as_json else print(f"deleted {count}")
