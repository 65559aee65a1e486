"""Plays each greeting to an agent that has placed a call, in real time, and sees what it does."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...audio.levels import first_audible
from ...audio.pcm import AudioFormat, decode, encode
from ...core.settings import STAGES, Settings
from ...net.rpc import meanwhile
from ...sdk.client import Client
from ...sdk.conversation import Conversation
from ...sdk.events import Answered, Audio, TurnStarted
from ...sdk.phone import Outgoing
from ...testing.caller import PacedMicrophone
from ...testing.llm import ScriptedLlm
from ..figures import percentiles
from ..meshes import client_of
from .greetings import LINE_RATE, Greeting, hiss

PARTS = ("verdicts", "speed")
_LINE = AudioFormat(LINE_RATE, "mulaw")
_PACKET = LINE_RATE // 50
_GREETING = "Hello, this is Harbour Clinic."
_MESSAGE = "This is Harbour Clinic. Please call us back."
_LISTENING_SECONDS = 4.5  # after the greeting's last sound, unless the agent replies sooner
_TIMED_WORDS = "Hello?"


@dataclass
class Outcome:
    """Times are on the event loop's clock."""

    greeting: Greeting
    verdicts: list[Answered] = field(default_factory=list)
    turns: list[str] = field(default_factory=list)  # what was answered as a person's words
    ended_at: float = 0.0  # the greeting
    replies_at: dict[int, float] = field(default_factory=dict)  # each turn's first sound

    @property
    def answered_by(self) -> str:
        return self.verdicts[-1].by if self.verdicts else ""

    @property
    def talked_over(self) -> bool:
        return any(at < self.ended_at for at in self.replies_at.values())

    @property
    def waits_ms(self) -> list[float]:
        """To the first reply after the greeting, if there was one."""
        later = [at for at in self.replies_at.values() if at >= self.ended_at]
        return [1000 * (at - self.ended_at) for at in later[:1]]

    async def watch(self, call: Conversation) -> None:
        clock = asyncio.get_running_loop().time
        played_out_at = 0.0
        async for event in call:
            match event:
                case Answered():
                    self.verdicts.append(event)
                case TurnStarted(transcript=words) if words:
                    self.turns.append(words)
                case Audio():
                    starts_at = max(clock(), played_out_at)
                    played_out_at = starts_at + len(event.data) / LINE_RATE
                    if (loud := first_audible(decode(event.data, "mulaw"))) is not None:
                        self.replies_at.setdefault(event.turn_id, starts_at + loud / LINE_RATE)


def _packets(audio: bytes) -> list[bytes]:
    return [audio[at : at + _PACKET] for at in range(0, len(audio), _PACKET)]


async def _called(client: Client, greeting: Greeting, outgoing: Outgoing | None) -> Outcome:
    """With no `outgoing`, the greeting is an ordinary turn, which the LLM answers."""
    outcome = Outcome(greeting)
    async with client.converse(
        input_format=_LINE,
        output_format=_LINE,
        greeting=_GREETING if outgoing else "",
        language=greeting.language,
        outgoing=outgoing,
    ) as call:
        microphone = PacedMicrophone(call.send_audio, encode(hiss(0.02), "mulaw"))
        async with meanwhile(microphone.run(), outcome.watch(call)):
            outcome.ended_at = await microphone.speak(_packets(greeting.audio))
            for packet in _packets(encode(hiss(_LISTENING_SECONDS), "mulaw")):
                if not outcome.waits_ms:
                    await microphone.speak([packet])
    return outcome


def _share(outcomes: Sequence[Outcome], chosen: Sequence[Outcome]) -> str:
    return f"{len(chosen)}/{len(outcomes)}"


def _summary(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    people = [o for o in outcomes if o.greeting.by == "person"]
    machines = [o for o in outcomes if o.greeting.by != "person"]
    found = [o for o in machines if o.answered_by not in ("", "person")]
    beeping = [o for o in machines if o.greeting.by == "voicemail" and o.greeting.beeps]
    mistaken = [o for o in people if any(verdict.by != "person" for verdict in o.verdicts)]
    return {
        "machines_found": _share(machines, found),
        "of_the_right_kind": _share(machines, [o for o in found if o.answered_by == o.greeting.by]),
        "machines_answered_as_people": _share(machines, [o for o in machines if o.turns]),
        "machines_talked_over": _share(machines, [o for o in machines if o.talked_over]),
        "people_taken_for_machines": _share(people, mistaken),
        "people_talked_over": _share(people, [o for o in people if o.talked_over]),
        "person_to_greeting_ms": percentiles(ms for o in people for ms in o.waits_ms),
        "beep_to_message_ms": percentiles(ms for o in beeping for ms in o.waits_ms),
    }


def _mistake(outcome: Outcome) -> dict[str, Any]:
    verdicts = [[verdict.by, verdict.text] for verdict in outcome.verdicts]
    wanted = outcome.greeting
    return {
        "by": wanted.by,
        "script": wanted.script,
        "found": verdicts,
        "over": outcome.talked_over,
    }


async def _verdicts(
    client: Client, greetings: Sequence[Greeting], at_once: int
) -> AsyncIterator[dict[str, Any]]:
    lines = asyncio.Semaphore(at_once)

    async def call(greeting: Greeting) -> Outcome:
        async with lines:
            return await _called(client, greeting, Outgoing(voicemail=_MESSAGE))

    outcomes = await asyncio.gather(*map(call, greetings))
    for outcome in outcomes:
        if {verdict.by for verdict in outcome.verdicts} != {
            outcome.greeting.by
        } or outcome.talked_over:
            yield {"mistake": _mistake(outcome)}
    yield {"english": _summary([o for o in outcomes if o.greeting.language == "en"])}
    yield {"other_languages": _summary([o for o in outcomes if o.greeting.language != "en"])}
    yield {"asterisk": _summary([o for o in outcomes if "<ast " in o.greeting.script])}
    yield {"all": _summary(outcomes)}


async def _speed(client: Client, greetings: Sequence[Greeting]) -> dict[str, Any]:
    """The same "Hello?" at a pick-up and as an ordinary turn, one call at a time."""
    hellos = [greeting for greeting in greetings if greeting.script == _TIMED_WORDS]
    waits: dict[str, list[float]] = {"picking_up_ms": [], "ordinary_turn_ms": []}
    for greeting in hellos:
        waits["picking_up_ms"] += (await _called(client, greeting, Outgoing())).waits_ms
        waits["ordinary_turn_ms"] += (await _called(client, greeting, None)).waits_ms
    return {name: percentiles(each) for name, each in waits.items()} | {"calls": len(hellos)}


async def measure(
    settings: Settings, greetings: Sequence[Greeting], parts: Sequence[str], at_once: int
) -> AsyncIterator[dict[str, Any]]:
    llm = ScriptedLlm(_GREETING, first_word_seconds=0)
    gateway = {"max_conversations": at_once + 1, "max_load": 0}
    voice = {"kokoro": "verdicts" in parts}  # which speaks the other languages
    async with client_of(settings, STAGES, scripted=llm, gateway=gateway, voice=voice) as client:
        if "verdicts" in parts:
            async for report in _verdicts(client, greetings, at_once):
                yield report
        if "speed" in parts:
            yield {"hello": await _speed(client, greetings)}
