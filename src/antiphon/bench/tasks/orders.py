"""People's spoken orders. The menu is every value that their labels hold."""

import logging
import random
from pathlib import Path
from typing import Any

import numpy as np

from ...audio.files import read_audio
from ...audio.pcm import ASR_RATE
from ...sdk.client import Client
from ...sdk.recording import Replay
from ...tools.intents import read_rows
from ..caller import quieter, trimmed
from .stubs import StubTool

_NOISE_DB = 15  # below the speech
_PROMPT = "You take orders at a counter."

log = logging.getLogger(__name__)


def _order_tool(orders: list[dict[str, str]]) -> StubTool:
    """A slot that every order has is required."""
    slots = sorted({slot for order in orders for slot in order})
    menu = {slot: sorted({order[slot] for order in orders if slot in order}) for slot in slots}
    parameters = {
        "type": "object",
        "properties": {slot: {"type": "string", "enum": values} for slot, values in menu.items()},
        "required": [slot for slot in slots if all(slot in order for order in orders)],
    }
    return StubTool({"name": "order", "description": "Place an order.", "parameters": parameters})


async def measure(
    client: Client, folder: Path, noise_file: Path | None, count: int, seed: int
) -> dict[str, Any]:
    """The last `count` of slots.tsv, whose columns are file and slots, as `a=b; c=d`."""
    rows = read_rows(folder / "slots.tsv")
    orders = {
        row["file"]: dict(pair.split("=", 1) for pair in row["slots"].split("; ")) for row in rows
    }
    tool = _order_tool(list(orders.values()))
    noise = read_audio(noise_file) if noise_file else None
    rng = random.Random(seed)
    right = []
    for file, order in list(orders.items())[-count:]:
        speech = trimmed(folder / file)
        audio = np.pad(speech, ASR_RATE)
        if noise is not None:
            background = np.roll(quieter(noise, [speech], _NOISE_DB), rng.randrange(len(noise)))
            audio += np.resize(background, len(audio))
        replay = Replay(audio)
        answers = await replay.run(client, tools=[tool], system_prompt=_PROMPT)
        calls = {call.id: call for answer in replay.superseded + answers for call in answer.tools}
        made = [call.arguments for call in calls.values()]
        right.append(made == [order])
        heard = " ".join(answer.transcript for answer in answers)
        log.info("%s %s: %r -> %s", "right" if right[-1] else f"not {order}", file, heard, made)
    return {"orders": len(right), "exactly_right": sum(right)}
