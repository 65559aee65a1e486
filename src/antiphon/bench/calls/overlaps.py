"""People who murmur or take the turn over a reply, and the words of their spontaneous speech."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from ...audio.pcm import ASR_RATE, Resampler, Samples
from ...core.errors import InvalidInputError
from ...sdk.client import Client
from ...tools.intents import read_rows
from ..asr import english_word_errors
from . import scripts
from .phone import dial
from .spelling import heard_in_a_call

_COLUMNS = {"file", "onset_s", "takes_the_turn", "left", "right"}
_BEFORE_SECONDS = 1.0  # of the clip that is played, with the other person faintly in it
_MURMUR_SECONDS, _TURN_SECONDS = 1.5, 2.5  # played after the onset
_PROMPT_SECONDS = 1.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Overlap:
    """The person on the left starts while the one on the right talks."""

    left: Samples
    right: Samples
    left_words: str
    right_words: str
    onset: float
    takes_the_turn: bool


def read_overlaps(table: Path) -> list[Overlap]:
    overlaps = []
    for row in read_rows(table):
        if not row.keys() >= _COLUMNS:
            raise InvalidInputError(f"{table} needs the columns {', '.join(sorted(_COLUMNS))}")
        audio, rate = soundfile.read(table.parent / row["file"], dtype="float32")
        left, right = (Resampler(rate, ASR_RATE).push(side.copy(), last=True) for side in audio.T)
        takes = row["takes_the_turn"].lower() == "true"
        overlaps.append(
            Overlap(left, right, row["left"], row["right"], float(row["onset_s"]), takes)
        )
    return overlaps


async def _silenced_after(url: str, overlap: Overlap, gain: float) -> float | None:
    """Seconds from the onset until the reply is paused or ended; None if it plays on."""
    seconds = _TURN_SECONDS if overlap.takes_the_turn else _MURMUR_SECONDS
    start, end = (int((overlap.onset + at) * ASR_RATE) for at in (-_BEFORE_SECONDS, seconds))
    async with dial(url, greeting=scripts.LONG_REPLY) as phone:
        await phone.until(lambda: phone.audible, 30)
        onset_at = await phone.speak(overlap.left[start:end] * np.float32(gain)) - seconds
        await asyncio.sleep(0.3)
        silenced = phone.silenced_at and round(phone.silenced_at - onset_at, 2)
    log.info("silenced after %s s: %s", silenced, overlap.left_words)
    return silenced


async def yielding(url: str, overlaps: Sequence[Overlap]) -> dict[str, Any]:
    murmurs = [await _silenced_after(url, o, 1) for o in overlaps if not o.takes_the_turn]
    report: dict[str, Any] = {
        "murmurs": len(murmurs),
        "with_a_gap": len(murmurs) - murmurs.count(None),
    }
    for name, gain in (("interruptions", 1), ("at_half_volume", 0.5)):
        times = [await _silenced_after(url, o, gain) for o in overlaps if o.takes_the_turn]
        prompt = sum(seconds is not None and seconds <= _PROMPT_SECONDS for seconds in times)
        report[name] = {"stopped_after_s": times, "within_1_s": prompt}
    return report


async def word_errors(address: str, overlaps: Sequence[Overlap]) -> dict[str, Any]:
    """On a phone line: of everyone on the right, and of those on the left who take the turn."""
    cases = [(overlap.right, overlap.right_words) for overlap in overlaps]
    for overlap in filter(lambda overlap: overlap.takes_the_turn, overlaps):
        cases.append((overlap.left[int((overlap.onset - 0.3) * ASR_RATE) :], overlap.left_words))
    async with Client(address) as client:
        heard = [(await heard_in_a_call(client, "en", "Hello.", speech))[0] for speech, _ in cases]
    return {"clips": len(cases), "wer": english_word_errors([said for _, said in cases], heard)}
