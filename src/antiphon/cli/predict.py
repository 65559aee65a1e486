"""`predict`."""

import dataclasses
from typing import Annotated

from typer import Option

from ..sdk.client import Client
from .options import Config, DataDir, Json, Server, connect, print_json, with_client
from .stdin import stdin_lines


def predict(
    follow_ups: Annotated[
        bool, Option("--follow-ups", help="The lines are turns of one conversation.")
    ] = False,
    as_json: Json = False,
    server: Server = None,
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Print the tool calls that each line of stdin would start early. None is run."""

    async def print_all(client: Client) -> None:
        async for text, calls in client.predict(stdin_lines(), follow_ups=follow_ups):
            if as_json:
                print_json({"text": text, "candidates": [*map(dataclasses.asdict, calls)]})
            else:
                lines = [f"{c.tool} [{c.topic}, {c.confidence:.2f}] {c.query}" for c in calls]
                print(text, *(lines or ["no early call"]), sep="\n  ", flush=True)

    with_client(connect(server, ["predictor"], config, data_dir), print_all)
