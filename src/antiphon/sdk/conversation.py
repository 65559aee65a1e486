"""A live call, and all that the application can do to it."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..audio.files import read_pcm
from ..audio.pcm import AudioFormat
from ..core.errors import AntiphonError, InvalidInputError, LimitError
from ..core.settings import MAX_CLIP_SECONDS
from ..net.rpc import MAX_MESSAGE_BYTES
from ..recognition.expectation import Expect
from ..v1 import gateway_pb2 as pb
from ..v1.common_pb2 import Commit, End
from ..v1.phone_pb2 import PhoneRequest, WarmTransfer
from ..v1.tools_pb2 import ToolCall
from . import events
from .arguments import each, packets, sendable, terms, tool_specs
from .history import Item, ItemLike, ToolUse, Usage, items_from, items_to_wire, usage_from, use_from
from .inbox import EventQueue
from .link import Link
from .pronunciations import Pronunciation, pronunciation_from
from .tool_runs import ToolRuns
from .tools import Tool

_PCM16 = AudioFormat()


class Conversation:
    """Send with the methods, from any task, and iterate in one task for the events.

    A control returns once it has taken effect. If it is refused it raises, and the call goes on.
    """

    def __init__(
        self, link: Link, runs: ToolRuns, input_format: AudioFormat, on_phone: bool
    ) -> None:
        self.session_id = ""
        self.resume_token = ""  # a secret; empty if the server keeps no calls
        self.input_format = input_format
        self.on_phone = on_phone
        self._link = link
        self._runs = runs
        self._inbox = EventQueue(self._link, self._runs)
        self._reader: asyncio.Task[None] | None = None
        self._observers: list[Callable[[events.Event], None]] = []
        self._ended = False

    @property
    def connected(self) -> bool:
        """False while it reconnects, when sending waits, and once the call is over."""
        return not (self._inbox.outage or self._link.over)

    async def __aiter__(self) -> AsyncIterator[events.Event]:
        async for event in self._inbox:
            for observer in self._observers:
                observer(event)
            yield event

    def observe(self, observer: Callable[[events.Event], None]) -> None:
        """`observer` is shown each event just before whoever iterates gets it."""
        self._observers.append(observer)

    async def send_audio(self, audio: bytes) -> None:
        """The microphone, silence included. It may be cut anywhere."""
        if self.on_phone:
            raise InvalidInputError("a phone call takes no audio: its line carries that")
        for packet in packets(audio):
            await self._send(audio=packet)

    async def commit(self) -> None:
        """End the user's turn now, as on releasing a push-to-talk button."""
        await self._send(commit=Commit())

    async def send_text(self, text: str) -> None:
        """A typed user turn."""
        if not self._ended:
            await self._link.deliver(pb.ConverseRequest(text=sendable(text)))

    async def say(self, text: str, *, interruptible: bool = True, at_once: bool = False) -> None:
        """Have the agent say exactly this, once neither side is speaking. With `at_once` it is
        said within the turn under way, such as while a tool runs.
        """
        if at_once or not interruptible:
            await self._announce(pb.Announcement(text=sendable(text)), interruptible, at_once)
        elif not self._ended:
            await self._link.deliver(pb.ConverseRequest(say=sendable(text)))

    async def play(
        self,
        recording: str | Path | bytes,
        text: str = "",
        *,
        audio_format: AudioFormat = _PCM16,
        interruptible: bool = True,
        at_once: bool = False,
    ) -> None:
        """As `say`, with an audio file or raw samples. `text` is what it says, for history."""
        if not isinstance(recording, bytes):
            recording = await asyncio.to_thread(read_pcm, recording)
            audio_format = _PCM16
        if len(recording) > MAX_CLIP_SECONDS * audio_format.sample_rate * audio_format.frame_bytes:
            raise LimitError(f"a recording to play is longer than {MAX_CLIP_SECONDS} s")
        wanted = pb.Announcement(
            text=sendable(text), audio=recording, format=audio_format.to_proto()
        )
        await self._announce(wanted, interruptible, at_once)

    async def interrupt(self) -> None:
        """Stop the reply, and drop whatever `say` has left waiting."""
        await self._ask(interrupt=pb.Interrupt())

    async def update(
        self,
        *,
        system_prompt: str | None = None,
        tools: Sequence[Tool[..., Any]] | None = None,
        voice: str | None = None,
        engine: str | None = None,
        speed: float | None = None,
        language: str | None = None,
        vocabulary: Sequence[str] | None = None,
        patience: float | None = None,
        idle_s: float | None = None,
        idle_prompt: str = "",
        can_hang_up: bool | None = None,
    ) -> None:
        """Change these options of `converse`: all of them or none. The history stays."""
        update = pb.Update(
            system_prompt=system_prompt and sendable(system_prompt),
            tools=tool_specs(tools or ()),
            no_tools=tools is not None and not tools,
            voice=voice,
            engine=engine,
            speed=speed,
            language=language,
            vocabulary=terms(vocabulary or ()),
            no_vocabulary=vocabulary is not None and not vocabulary,
            patience=patience,
            can_hang_up=can_hang_up,
        )
        if idle_s is not None or idle_prompt:
            update.idle.CopyFrom(pb.IdleOptions(after_s=idle_s, prompt=sendable(idle_prompt)))
        before = self._runs.tools  # these stay known, since a call to one may be on its way
        self._runs.tools = before | {tool.spec.name: tool for tool in tools or ()}
        try:
            await self._ask(update=update)
        except AntiphonError:
            self._runs.tools = before
            raise

    async def learn_name(
        self, word: str, *, heard_as: str = "", keep: bool = False
    ) -> Pronunciation:
        """Say `word` as the caller did in their last utterance: in this call, or with `keep` in
        all. `heard_as` is the part of that transcript which stands for it, if it is known.
        """
        wanted = pb.LearnName(word=sendable(word), heard_as=sendable(heard_as), keep=keep)
        return pronunciation_from((await self._ask(learn_name=wanted)).pronunciation)

    async def history(self) -> list[Item]:
        """With as much of the reply under way as has been heard."""
        if self._inbox.last:
            return list(self._inbox.last.history)
        return items_from((await self._ask(get_history=pb.GetHistory())).items)

    async def add_items(self, *items: ItemLike, before: str = "") -> list[str]:
        """At the end, or `before` an id. None of them gets a reply. Returns their ids."""
        wire = items_to_wire(items)
        await self._ask(add_items=pb.AddItems(items=wire, before_id=before))
        return [item.id for item in wire]

    async def delete_items(self, *ids: str) -> None:
        await self._ask(delete_items=pb.DeleteItems(ids=ids))

    async def usage(self) -> Usage:
        """Once the call is over: as it was at the hang-up, or else at the last turn's end."""
        if not self._link.over:
            self._inbox.usage = usage_from((await self._ask(get_usage=pb.GetUsage())).usage)
        return self._inbox.usage

    async def pause_keeping(self) -> None:
        """Until `resume_keeping`, no words, audio, arguments or results are kept."""
        await self._ask(pause_keeping=True)

    async def resume_keeping(self) -> None:
        await self._ask(pause_keeping=False)

    async def hang_up(self, goodbye: str = "", *, now: bool = False) -> None:
        """The events end once the reply under way and the `goodbye` have played. `now` cuts that
        reply off.
        """
        if not self._link.over:
            await self._ask(hang_up=pb.HangUp(goodbye=sendable(goodbye), now=now))
            self._link.reconnect_s = 0

    async def send_digits(self, digits: str) -> None:
        """On a phone call, press these keys: 0 to 9, *, #, A to D, and "," to wait 0.5 s."""
        await self._ask(phone=PhoneRequest(digits=sendable(digits)))

    async def transfer(self, destination: str) -> None:
        """Hand a phone call over, once the agent has finished speaking, to a number, SIP address
        or name that the server allows. The events then end. If it raises, the call goes on.
        """
        await self._ask(phone=PhoneRequest(transfer=sendable(destination)))

    async def warm_transfer(
        self,
        destination: str,
        briefing: str = "",
        *,
        hold_message: str = "",
        hold_music: str | Path | bool = True,
    ) -> None:
        """Put the caller on hold, ring a desk, say the `briefing`, and join the two if it accepts.
        The events then end. If it raises, the caller is back with the agent.

        `hold_music` is an audio file, or whether to play the built-in tune.
        """
        wanted = WarmTransfer(
            destination=sendable(destination),
            briefing=sendable(briefing),
            hold_message=sendable(hold_message),
            hold_music=None if hold_music else b"",
            format=_PCM16.to_proto(),
        )
        if hold_music and not isinstance(hold_music, bool):
            music = await asyncio.to_thread(read_pcm, hold_music)
            wanted.hold_music = music[: MAX_CLIP_SECONDS * _PCM16.sample_rate * _PCM16.frame_bytes]
        await self._ask(phone=PhoneRequest(warm_transfer=wanted))

    async def expect(self, kind: str = "", *, length: int = 0, choices: Sequence[str] = ()) -> None:
        """What the user's next turn is likely to be, as in `Expect`; by default, anything."""
        await self._send(expect=Expect(kind, length, choices).to_proto())

    async def played(self, turn_id: int, seconds: float) -> None:
        """Report playback, about ten times a second and on `Paused`, to keep history exact."""
        await self._send(played=pb.Played(turn_id=turn_id, seconds=seconds))

    async def reply(self, turn_id: int, text: str | Iterable[str] | AsyncIterable[str]) -> None:
        """In client-LLM mode, the answer to a turn. Speech starts while `text` still streams."""
        try:
            async for delta in each([text] if isinstance(text, str) else text):
                await self._send(reply=pb.ClientReply(turn_id=turn_id, text=sendable(delta)))
        finally:
            self._link.post(pb.ConverseRequest(reply=pb.ClientReply(turn_id=turn_id, last=True)))

    async def tool_results(self, turn_id: int) -> list[ToolUse]:
        """In client-LLM mode, the reads that the predictor ran for a turn; none once it is over."""
        return await self._inbox.tool_results(turn_id)

    async def run_tool(self, name: str, arguments: Mapping[str, Any] | None = None) -> ToolUse:
        """For your own LLM's calls. A read that was started early is joined, not repeated."""
        call = ToolCall(tool=name, arguments=json.dumps(dict(arguments or {})))
        return use_from((await self._ask(run_tool=call)).tool)

    async def end(self) -> None:
        """Send nothing more. What was said is still answered, and then the events end."""
        await self._send(end=End())
        self._ended = True
        self._link.reconnect_s = 0

    async def _wait_until_ready(self) -> None:
        ready = await self._link.open()
        self.session_id = ready.session_id
        self.resume_token = ready.resume_token
        self._runs.inherit(ready.history)
        self._reader = asyncio.create_task(self._inbox.run())

    async def _close(self) -> None:
        self._runs.stop_reads()
        try:
            if self._reader and (seconds := self._runs.action_seconds):
                with contextlib.suppress(TimeoutError), self._inbox.reading_on():
                    async with asyncio.timeout(seconds):
                        with contextlib.suppress(AntiphonError):
                            await self.hang_up(now=True)
                        await self._runs.finished()
                        await asyncio.wait([self._reader])
        finally:
            if self._reader:
                self._reader.cancel()
            self._link.close()

    async def _send(self, **request: Any) -> None:
        if not self._ended:
            await self._link.send(pb.ConverseRequest(**request))

    async def _ask(self, **control: Any) -> pb.Done:
        request = pb.ConverseRequest(**control)
        if request.ByteSize() >= MAX_MESSAGE_BYTES - 16:  # the server would end the stream
            raise LimitError(f"a message holds at most {MAX_MESSAGE_BYTES >> 20} MB")
        with self._inbox.reading_on():
            return await self._link.ask(request)

    async def _announce(self, wanted: pb.Announcement, interruptible: bool, at_once: bool) -> None:
        wanted.uninterruptible = not interruptible
        wanted.at_once = at_once
        await self._ask(announce=wanted)
