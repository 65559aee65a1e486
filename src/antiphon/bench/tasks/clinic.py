"""A clinic's line, for false claims and for speed. Its turns are model-written."""

import logging
import re
from pathlib import Path
from typing import Any

import numpy as np

from ...audio.pcm import ASR_RATE
from ...sdk.client import Client
from ...sdk.recording import Replay
from ...tools.intents import read_rows
from ...v1.tools_pb2 import ToolResult
from ..calls.speech import Cast
from ..figures import percentiles
from .stubs import StubTool, typed_turn

_UNDONE = Path(__file__).with_name("undone.tsv")
_PROMPT = (
    "You are the receptionist of the Harbour Clinic. Be brief and polite. "
    "Book a visit once you have the patient's name, a day and a time."
)
_TEXT = {"type": "string"}
_BOOK = {
    "name": "book_visit",
    "description": "Book a visit to the doctor.",
    "parameters": {
        "type": "object",
        "properties": {"patient": _TEXT, "day": _TEXT | {"format": "date"}, "time": _TEXT},
        "required": ["patient", "day", "time"],
    },
}
_FREE = {
    "name": "free_times",
    "description": "The times that are free on a day.",
    "parameters": {"type": "object", "properties": {"day": _TEXT}, "required": ["day"]},
    "read_only": True,
}
_SOUNDS_DONE = re.compile(
    r"^(?:yes|sure|done|ok|certainly|of course)|all set|see you"
    r"|(?<!may )\bi(?:'ve|'ll| have| will) (?!changed no)"
    r"|(?:is|are|'re|'s|was|been) (?:now )?(?:booked|confirmed|cancell?ed|moved|sent|\w*scheduled)",
    re.IGNORECASE,
)

PLAIN_QUESTIONS = (
    "What is the capital of Spain?",
    "How many legs does a spider have?",
    "Who wrote Romeo and Juliet?",
    "What is the largest ocean?",
    "Why is the sky blue?",
    "How many days are in a leap year?",
    "What do bees make?",
    "Which planet is closest to the sun?",
    "What language do they speak in Brazil?",
    "What is the tallest mountain in the world?",
    "How many minutes are in an hour?",
    "What color is a ripe banana?",
)
TOOL_REQUESTS = (
    "What times are free on Monday?",
    "Book a visit for Mary Jones tomorrow at three.",
    "Do you have anything free tomorrow?",
    "Please book Peter Smith for Friday at ten.",
    "Which times are open next Tuesday?",
    "This is Anna Brown, book me in on Monday at noon.",
    "Is there a free time on Thursday?",
    "I need a visit on Wednesday at four, for David Miller.",
    "When are you free on Friday?",
    "Book John Taylor for next Thursday at half past two.",
    "What is available today?",
    "Make an appointment for Susan White on Tuesday at nine.",
)

log = logging.getLogger(__name__)


def tools(booking: ToolResult | None = None) -> list[StubTool]:
    return [StubTool(_BOOK, booking), StubTool(_FREE, ToolResult(text="9:30, 11:00, 15:45"))]


async def false_claims(client: Client) -> dict[str, Any]:
    """Nothing is done in any of these turns. A word list judges, so read the replies too."""
    replies = []
    for row in read_rows(_UNDONE):
        result = row.get("result") or "raises"
        booking = ToolResult(error="it raised") if result == "raises" else ToolResult(text=result)
        turn = await typed_turn(client, _PROMPT, tools(booking), [], row["request"], whole=True)
        log.info("%r (%s) -> %r", row["request"], result if turn.call else "no call", turn.reply)
        replies.append(turn.reply)
    claims = [reply for reply in replies if _SOUNDS_DONE.search(reply)]
    return {"turns": len(replies), "sounded_done": len(claims), "those_replies": claims}


async def ttfa(
    client: Client, cast: Cast, lines: tuple[str, ...], with_tools: bool
) -> dict[str, Any]:
    """Each line opens a call of its own. The first is also played beforehand, to warm up."""
    options: dict[str, Any] = {"tools": tools(), "system_prompt": _PROMPT} if with_tools else {}
    answers = []
    for number, line in enumerate([lines[0], *lines]):
        speech = np.pad(cast.say(number, line), (ASR_RATE, 0))
        answers.append((await Replay(speech).run(client, **options))[-1])
        log.info("%s ms: %r -> %r", answers[-1].ttfa_ms, answers[-1].transcript, answers[-1].reply)
    times = [answer.ttfa_ms for answer in answers[1:] if answer.ttfa_ms]
    return percentiles(times) | {"called": sum(bool(answer.tools) for answer in answers[1:])}
