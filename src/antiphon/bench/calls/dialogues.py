"""Calls played in real time through a WebSocket, and what the caller met in them."""

import asyncio
import logging
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...audio.pcm import ASR_RATE, Samples
from ...testing.llm import ScriptedLlm
from ...training.rooms import room_response
from ..caller import quieter
from ..figures import percentiles
from . import scripts
from .phone import Phone, Room, dial
from .speech import Cast

_ANSWER_SECONDS = 6.0
_BREATH_SECONDS = 0.5  # between the agent's last word and the caller's first
_DICTATION_PAUSE = np.zeros(int(0.9 * ASR_RATE), np.float32)
_HESITATION = np.zeros(int(0.6 * ASR_RATE), np.float32)
_OVERLAP_SECONDS = 1.3, 0.6
_NOISE_DB = 10
# (reverberation time in s, direct sound over it in dB, gain in dB, delay in s)
_ROOMS = (0.3, 8, -6, 0.06), (0.5, 0, -6, 0.14), (0.4, 3, 3, 0.25), (0.7, -5, -10, 0.6)

log = logging.getLogger(__name__)


@dataclass
class TimedTurn:
    ttfa_ms: float | None  # negative if the caller was cut in on; None if they got no answer
    hops: dict[str, float] = field(default_factory=dict)
    requests: int = 0  # that the LLM got
    answered_whole: bool = True  # the last turn began where the first did


def summary(turns: Sequence[TimedTurn]) -> dict[str, Any]:
    in_turn = [turn for turn in turns if turn.ttfa_ms and turn.ttfa_ms > 0]
    lost = sum(turn.ttfa_ms is None for turn in turns)
    report = {
        "turns": len(turns),
        "cut_in": len(turns) - len(in_turn) - lost,
        "lost": lost,
        "answered_in_part": sum(not turn.answered_whole for turn in turns),
        "ttfa_ms": percentiles(turn.ttfa_ms or 0 for turn in in_turn),
        "llm_requests_a_turn": round(statistics.mean(turn.requests for turn in turns), 2),
    }
    if timed := [turn.hops for turn in in_turn if turn.hops]:
        report["hops_p50_ms"] = {h: round(statistics.median(t[h] for t in timed)) for h in timed[0]}
    return report


def ratio(over: dict[str, Any], under: dict[str, Any]) -> float | None:
    medians = [report["ttfa_ms"].get("p50") for report in (over, under)]
    return round(medians[0] / medians[1], 2) if all(medians) else None


async def _after_the_agent(phone: Phone) -> None:
    await phone.until(lambda: time.monotonic() > phone.played_out_at + _BREATH_SECONDS, 30)


@dataclass(frozen=True)
class AgentUnderTest:
    """Antiphon or the baseline, with the LLM that is behind it."""

    url: str
    llm: ScriptedLlm

    async def _turn(self, phone: Phone, speech: Samples, reply: str) -> TimedTurn:
        self.llm.reply = reply
        self.llm.requests.clear()
        sounds, events = len(phone.audible), len(phone.events)
        spoke_at = await phone.speak(speech)
        await phone.until(lambda: phone.audible and phone.audible[-1] > spoke_at, _ANSWER_SECONDS)
        heard = phone.audible[sounds:]
        turn = TimedTurn(round((heard[0] - spoke_at) * 1000) if heard else None)
        await _after_the_agent(phone)
        turn.requests = len(self.llm.requests)
        for latency in phone.of_kind("latency", events):
            turn.hops = {hop["name"]: hop["milliseconds"] for hop in latency["hops"]}
        starts = phone.of_kind("turn_started", events)
        turn.answered_whole = len({started["speech_start"] for started in starts}) <= 1
        said = [started["transcript"] for started in starts]
        log.info("%s ms, %d requests %s", turn.ttfa_ms, turn.requests, said)
        return turn

    async def orders(
        self, calls: Sequence[Sequence[Samples]], noise: Samples | None = None
    ) -> list[TimedTurn]:
        """In each call the first order comes unasked, and the rest answer the agent."""
        turns = []
        rng = np.random.default_rng(0)
        for clips in calls:
            room = Room()
            if noise is not None:
                room = Room(np.roll(quieter(noise, clips, _NOISE_DB), rng.integers(len(noise))))
            async with dial(self.url, room) as phone:
                await asyncio.sleep(1)
                turns += [await self._turn(phone, clip, scripts.TAKING_ORDERS) for clip in clips]
            await asyncio.sleep(0.3)  # the baseline takes one caller at a time
        return turns

    async def replies_to(self, exchanges: Sequence[tuple[str, Samples]]) -> list[TimedTurn]:
        """One call, in which each of the agent's replies is its next question."""
        questions = [question for question, _ in exchanges] + [scripts.GOODBYE]
        async with dial(self.url, greeting=questions[0]) as phone:
            await phone.until(lambda: phone.of_kind("turn_ended"), 30)
            await _after_the_agent(phone)
            return [
                await self._turn(phone, speech, following)
                for (_, speech), following in zip(exchanges, questions[1:], strict=True)
            ]

    async def answers(self, cast: Cast) -> dict[str, Any]:
        lines = [*enumerate(scripts.ANSWERS)]
        stated = [(asked, cast.say(n, answer)) for n, (asked, answer, _) in lines]
        asking = [(asked, cast.say(n, question)) for n, (asked, _, question) in lines]
        answers, questions = [summary(await self.replies_to(each)) for each in (stated, asking)]
        return {"answers": answers, "questions": questions, "ratio": ratio(answers, questions)}

    async def dictation(self, cast: Cast) -> dict[str, Any]:
        exchanges = []
        for number, (question, pieces) in enumerate(scripts.DICTATED):
            parts = [part for p in pieces for part in (cast.say(number, p), _DICTATION_PAUSE)]
            exchanges.append((question, np.concatenate(parts[:-1])))
        return summary(await self.replies_to(exchanges))

    async def hesitation(self, cast: Cast) -> dict[str, Any]:
        """A call for each, since the agent learns from a pause."""
        turns = []
        for n, (question, opening, rest) in enumerate(scripts.HESITANT):
            speech = np.concatenate([cast.say(n, opening), _HESITATION, cast.say(n, rest)])
            turns += await self.replies_to([(question, speech)])
        return summary(turns)

    async def _answers_over(self, question: str, speech: Samples, overlap: float) -> bool:
        async with dial(self.url, greeting=question) as phone:
            await phone.until(lambda: phone.of_kind("audio_ended"), 30)
            await asyncio.sleep(phone.played_out_at - overlap - time.monotonic())
            await phone.speak(speech)
            taken = await phone.until(lambda: phone.of_kind("turn_started")[1:], _ANSWER_SECONDS)
            log.info("%s", [started["transcript"] for started in phone.of_kind("turn_started")])
            return taken

    async def overlap(self, cast: Cast) -> dict[str, int]:
        lines = [(q, cast.say(n, answer)) for n, (q, answer) in enumerate(scripts.OVERLAPPING)]
        taken = [await self._answers_over(*line, s) for line in lines for s in _OVERLAP_SECONDS]
        return {"answers": len(taken), "lost": taken.count(False)}

    async def _left_alone(self, room: Room) -> dict[str, int]:
        async with dial(self.url, room, greeting=scripts.LONG_REPLY) as phone:
            await phone.until(lambda: phone.of_kind("turn_ended"), 90)
            ended = any(turn["interrupted"] for turn in phone.of_kind("turn_ended"))
            return {kind: len(phone.of_kind(kind)) for kind in ("ducked", "paused")} | {
                "ended": ended
            }

    async def clatter(self, noise: Samples, speech: Sequence[Samples]) -> list[dict[str, int]]:
        """A long reply over each half of the noise, as loud as it is under `speech`."""
        halves = np.array_split(quieter(noise, speech, _NOISE_DB), 2)
        return [await self._left_alone(Room(half)) for half in halves]

    async def _interrupts(self, room: Room, speech: Samples) -> bool:
        async with dial(self.url, room, greeting=scripts.LONG_REPLY) as phone:
            await asyncio.sleep(3)
            await phone.speak(speech)
            return await phone.until(lambda: phone.of_kind("turn_started")[1:], _ANSWER_SECONDS)

    async def echo(self, speech: Samples) -> list[dict[str, int]]:
        """In each room, a long reply on a loudspeaker: alone, and then with `speech` over it."""
        rng, reports = np.random.default_rng(0), []
        hiss = rng.normal(0, 0.001, 10 * ASR_RATE).astype(np.float32)
        for rt60, direct_db, gain_db, delay in _ROOMS:
            response = room_response(rt60, direct_db, rng) * np.float32(10 ** (gain_db / 20))
            room = Room(hiss, np.pad(response, (int(delay * ASR_RATE), 0)))
            alone = await self._left_alone(room)
            reports.append(alone | {"caller_heard": await self._interrupts(room, speech)})
        return reports
