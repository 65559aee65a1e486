"""Spelled surnames and ten-digit numbers as 8 kHz mu-law, after the agent has asked for them."""

import logging
import random
import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...audio.pcm import ASR_RATE, Samples
from ...recognition.dictation.symbols import DIGIT_NAMES
from ...recognition.expectation import characters
from ...sdk.client import Client
from ...sdk.events import Transcript, TurnEnded
from ...training.rooms import PHONE, as_phone_bytes
from .scripts import SURNAMES

_SURE = 0.8

log = logging.getLogger(__name__)


def _in_groups(number: str) -> str:
    groups = number[:3], number[3:6], number[6:]
    return ", ".join(" ".join(DIGIT_NAMES[int(digit)] for digit in group) for group in groups)


async def _heard(client: Client, question: str, speech: Samples) -> tuple[str, float]:
    """The application says nothing of what it expects."""
    async with client.converse(
        input_format=PHONE, greeting=question, client_llm=True, barge_in=False
    ) as call:
        finals = []
        async for event in call:
            if isinstance(event, TurnEnded):
                await call.send_audio(as_phone_bytes(np.pad(speech, ASR_RATE // 2)))
                await call.end()
            elif isinstance(event, Transcript) and event.final:
                finals.append(event)
    confidence = min((final.confidence for final in finals), default=0.0)
    return " ".join(final.text for final in finals), confidence


async def _scores(
    client: Client, question: str, cases: Sequence[tuple[str, Samples]]
) -> dict[str, int]:
    results = []
    for truth, speech in cases:
        text, confidence = await _heard(client, question, speech)
        results.append((characters(text) == characters(truth), confidence >= _SURE))
        if not results[-1][0]:
            log.info("%s was heard as %r, with confidence %.2f", truth, text, confidence)
    return {
        "said": len(results),
        "right": sum(right for right, _ in results),
        "sure": sum(sure for _, sure in results),
        "sure_and_right": sum(right and sure for right, sure in results),
    }


async def measure(address: str, say: Callable[[int, str], Samples]) -> dict[str, Any]:
    rng = random.Random(0)
    numbers = ["".join(rng.choices(string.digits, k=10)) for _ in SURNAMES]
    spelled = [(name, say(n, f"{', '.join(name.upper())}.")) for n, name in enumerate(SURNAMES)]
    read_out = [(number, say(n, f"{_in_groups(number)}.")) for n, number in enumerate(numbers)]
    async with Client(address) as client:
        return {
            "surnames": await _scores(client, "Would you mind spelling your surname?", spelled),
            "numbers": await _scores(client, "And what number are you calling from?", read_out),
        }
