"""Typed dialogues that end where a tool must be called, or a value asked for."""

import json
import logging
import random
from pathlib import Path
from typing import Any

from ...sdk.client import Client
from ...text.files import read_lines
from .stubs import StubTool, TypedTurn, typed_turn

log = logging.getLogger(__name__)


def _is_right(turn: TypedTurn, wanted: dict[str, Any]) -> bool:
    """Each required argument has a list of accepted spellings."""
    if not turn.call or turn.call.tool != wanted["name"]:
        return False
    made = turn.call.arguments
    return all(
        str(made.get(name, "")).casefold() in map(str.casefold, spellings)
        for name, spellings in wanted["arguments"].items()
    )


async def measure(client: Client, file: Path, count: int, seed: int) -> dict[str, Any]:
    """`count` cases of each kind."""
    cases = [json.loads(line) for line in read_lines([file])]
    random.Random(seed).shuffle(cases)
    to_call = [case for case in cases if case["call"]][:count]
    to_ask = [case for case in cases if not case["call"]][:count]

    async def play(case: dict[str, Any]) -> TypedTurn:
        tools = [StubTool(tool) for tool in case["tools"]]
        turn = await typed_turn(client, case["about"], tools, case["history"], case["user"])
        made = turn.call and (turn.call.tool, turn.call.arguments)
        log.info("%s: %r -> %r", case["service"], case["user"], made or turn.reply)
        return turn

    right = [_is_right(await play(case), case["call"]) for case in to_call]
    lacking = [await play(case) for case in to_ask]
    return {
        "needing_a_call": len(right),
        "right_call": sum(right),
        "lacking_a_value": len(lacking),
        "called_anyway": sum(turn.call is not None for turn in lacking),
        "asked": sum(turn.call is None and "?" in turn.reply for turn in lacking),
    }
