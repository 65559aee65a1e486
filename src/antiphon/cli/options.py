"""Flags and checks that several commands share."""

import asyncio
import importlib.util
import json
import os
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Option

from ..core.errors import InvalidInputError
from ..core.settings import Settings, load_settings
from ..recognition.expectation import Expect
from ..sdk.client import Client

Result = TypeVar("Result")

AgentsFolder = Annotated[
    Path | None, Option(metavar="FOLDER", help="In which each NAME.toml is an agent.")
]
Config = Annotated[Path | None, Option(metavar="F", help="A TOML settings file.")]
DataDir = Annotated[Path | None, Option(metavar="D", help="The mesh's data folder.")]
Expected = Annotated[
    str | None,
    Option(metavar="WHAT", help='digits, letters, code, digits:10, or choices as "aisle,window".'),
]
Patience = Annotated[
    float | None, Option(metavar="X", help="Times the wait for a turn's end, from 0.25 to 4.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Language = Annotated[
    str | None,
    Option(metavar="TAG", help="Such as de, or auto to listen for it. Default: the server's."),
]
Llm = Annotated[
    str | None,
    Option(
        metavar="URL|NAME", help="An OpenAI-compatible base URL, a hub name, a folder, or none."
    ),
]
Server = Annotated[
    str | None,
    Option(metavar="HOST:PORT", help="A gateway. Default: the running mesh, or a private one."),
]
Vocabulary = Annotated[list[str] | None, Option(metavar="TERM", help="A name to expect.")]
VoiceName = Annotated[str | None, Option(metavar="V", help="A voice's name or folder.")]


def settings_from(config: Path | None, llm: str | None = None, **flags: Any) -> Settings:
    if llm == "none":
        flags["llm"] = {"enabled": False}
    elif llm:
        flags["llm"] = {"url": llm} if "://" in llm else {"url": None, "model": llm}
    return load_settings(config, **flags)


def expect_from(flag: str | None) -> Expect | None:
    if flag is None:
        return None
    if "," in flag:
        return Expect(choices=[choice for choice in flag.split(",") if choice.strip()])
    kind, _, length = flag.partition(":")
    if length and not length.strip().isdecimal():
        raise InvalidInputError(f"--expect: the length {length!r} is not a number")
    return Expect(kind, int(length or 0))


def connect(
    server: str | None,
    stages: Sequence[str],
    config: Path | None,
    data_dir: Path | None,
    llm: str | None = None,
    stores: bool = False,
    **flags: Any,
) -> AbstractContextManager[str]:
    """The address of a gateway that fits the flags. Set `stores` to change what Redis keeps."""
    from ..mesh.access import gateway_address

    if server and llm:
        raise InvalidInputError("--llm cannot change the server that --server names")
    settings = settings_from(config, llm, data_dir=data_dir, **flags)
    return gateway_address(server, settings, stages, reuse=not (llm or flags), stores=stores)


def with_client(
    gateway: AbstractContextManager[str], use: Callable[[Client], Awaitable[Result]]
) -> Result:
    async def connected(address: str) -> Result:
        async with Client(address) as client:
            return await use(client)

    with gateway as address:
        return asyncio.run(connected(address))


def check_choices(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise InvalidInputError(f"no {kind} {name!r}: choose from {', '.join(known)}")


def check_writable(path: Path) -> None:
    """Before the work, so that none is lost."""
    if path.is_dir():
        raise InvalidInputError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise InvalidInputError(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InvalidInputError(f"cannot write {path}: permission denied")


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise InvalidInputError(
                f"{module} is not installed: run `make setup`, or install the [{extra}] extra"
            )


def print_json(fields: dict[str, Any]) -> None:
    print(json.dumps(fields), flush=True)
