"""Joins a line, a conversation and the application that steers it."""

import asyncio
import contextlib
import copy
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass

from antiphon.audio.pcm import AudioFormat
from antiphon.core.errors import AntiphonError, InvalidInputError, LimitError, UnavailableError
from antiphon.core.phone_settings import PhoneSettings
from antiphon.net.rpc import Outbox, meanwhile, task_group
from antiphon.runtime.streams import EDGE, Requests
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.gateway_pb2 import ConverseRequest, ConverseResponse
from antiphon.v1.phone_pb2 import PhoneRequest, WarmTransfer

from ...clock import wait_at_most
from ...faults import refusal, request_id_of
from ...options import bounded_text
from ...reply.hops import BUFFER_DELAY
from .briefing import Briefing
from .destinations import allowed_destination
from .hold import hold_music
from .keypad import MAX_KEYS, checked_keys
from .line import PhoneLine

_OWN_REQUEST = 2**32 - 1  # the id of controls whose answers are not for the application
_KEYPAD_TURN = "I pressed {} on the keypad."
_KEYPAD_PAUSE_SECONDS = 1.5
_MAX_WAITING_CONTROLS = 16
_MAX_QUEUED_SECONDS = 120  # only audio that is not paced gets this far ahead
_SETTLE_SECONDS = 0.4  # of quiet: longer than the step from one turn to the next
_LAST_WORDS_SECONDS = 120  # for which a transfer waits for the agent to finish
_TAIL_SECONDS = 0.3  # for the other end to play what it has buffered
_POLL_SECONDS = 0.05
_ALL_PLAYED = 1e9
_HOLD_MESSAGE_SECONDS = 20


@dataclass(frozen=True)
class Consultation:
    """What a warm transfer needs of the call."""

    session_id: str
    destination: str
    briefing: str
    language: str
    music: bytes  # PCM16, at the line's rate
    given_up: asyncio.Event


Converse = Callable[[Requests[ConverseRequest], Outbox[ConverseResponse]], Awaitable[None]]
HandOver = Callable[[PhoneLine, Consultation], Awaitable[None]]


class PhoneCall:
    def __init__(
        self,
        line: PhoneLine,
        requests: Requests[ConverseRequest],
        responses: Outbox[ConverseResponse],
        settings: PhoneSettings,
        hand_over: HandOver,
    ) -> None:
        self._line = line
        self._requests = requests
        self._responses = responses
        self._settings = settings
        self._hand_over = hand_over
        self._events: Outbox[ConverseResponse] = Outbox()  # from the conversation
        self._controls: Outbox[ConverseRequest] = Outbox()  # `phone` requests
        self._controls_done = asyncio.Event()
        self._controls_done.set()
        self._ready = asyncio.Event()
        self._in_turn = False
        self._caller_speaks = False  # over the turn, which is ducked or paused meanwhile
        self._running_tools: set[str] = set()  # the application's, by the call's id
        self._overruled_tools: set[str] = set()  # of those, whose turn the caller interrupted
        self._activity = pb.Activity()
        self._taken_back = False  # the caller has interrupted since the last transfer was asked for
        self._given_up = asyncio.Event()  # on the warm transfer that is under way or waiting
        self._session_id = ""
        self._briefing = Briefing()
        self._keys = ""  # pressed, and not yet a turn
        self._key_timer: asyncio.TimerHandle | None = None

    async def run(self, converse: Converse) -> None:
        """Until the conversation is over. Whoever made the line then hangs it up."""
        config = copy.copy(self._requests.first.config)
        config.ClearField("phone")
        config.input.CopyFrom(AudioFormat(self._line.rate).to_proto())
        config.output.CopyFrom(config.input)
        config.client_ducks = True
        requests = Requests(ConverseRequest(config=config), aiter(self._line.requests))
        EDGE.set(self._line.details.edge)
        BUFFER_DELAY.set(self._line.buffer_delay)
        self._line.speaker.report()  # so that only what is reported counts as heard
        async with task_group() as tasks:
            self._line_reader = tasks.create_task(self._read_line())
            jobs = self._read_application(), self._run_controls()
            helpers = [self._line_reader, *map(tasks.create_task, jobs)]
            delivery = tasks.create_task(self._deliver())
            try:
                await converse(requests, self._events)
            finally:
                self._line.requests.close()  # a line that is joined goes on
            self._events.close()
            await delivery
            for helper in helpers:
                helper.cancel()

    @property
    def _is_gone(self) -> bool:
        """The caller no longer hears the agent."""
        return self._line.ended.is_set() or self._line.is_joined

    def _hang_up(self, now: bool) -> None:
        request = ConverseRequest(hang_up=pb.HangUp(now=now), request_id=_OWN_REQUEST)
        self._line.requests.post(request)

    async def _read_application(self) -> None:
        async for request in self._requests:
            await self._take(request)
        self._hang_up(now=False)
        async for request in self._requests:  # controls and tools' results may follow `end`
            await self._take(request)

    async def _take(self, request: ConverseRequest) -> None:
        match request.WhichOneof("kind"):
            case "audio":
                raise InvalidInputError("a phone call takes no audio: its line carries that")
            case "played" | "received" | "activity":
                pass  # the line knows better
            case "phone" if len(self._controls) >= _MAX_WAITING_CONTROLS:
                error = LimitError(f"{_MAX_WAITING_CONTROLS} phone requests are waiting already")
                await self._responses.send(refusal(error, request_id_of(request)))
            case "phone":
                if not request.phone.HasField("digits"):
                    self._taken_back = bool(self._overruled_tools)
                    self._given_up.clear()
                self._add_control(request)
            case "hang_up" | "interrupt":
                self._given_up.set()
                await self._line.requests.send(request)
            case _:
                await self._line.requests.send(request)

    def _add_control(self, request: ConverseRequest) -> None:
        self._controls_done.clear()
        self._controls.post(request)

    async def _read_line(self) -> None:
        await self._ready.wait()
        try:
            async for event in self._line.events:
                if event.HasField("held"):
                    self._activity.on_hold = event.held
                self._tell_activity(key_pressed=bool(event.digit))
                if event.digit and not self._requests.first.config.phone.no_keypad_turns:
                    self._collect(event.digit)
                await self._responses.send(ConverseResponse(phone=event))
        finally:
            if self._key_timer:
                self._key_timer.cancel()
        self._given_up.set()
        self._hang_up(now=True)

    def _tell_activity(self, key_pressed: bool = False) -> None:
        self._activity.key_pressed = key_pressed
        self._line.requests.post(ConverseRequest(activity=self._activity))

    def _collect(self, key: str) -> None:
        self._keys += key
        if self._key_timer:
            self._key_timer.cancel()
        if key == "#" or len(self._keys) >= MAX_KEYS:
            self._keypad_turn()
        else:
            loop = asyncio.get_running_loop()
            self._key_timer = loop.call_later(_KEYPAD_PAUSE_SECONDS, self._keypad_turn)

    def _keypad_turn(self) -> None:
        if not self._activity.transferring:  # which the application did in answer to the keys
            self._line.requests.post(ConverseRequest(text=_KEYPAD_TURN.format(self._keys)))
        self._keys = ""

    async def _run_controls(self) -> None:
        await self._ready.wait()
        async for request in self._controls:
            try:
                await self._control(request)
                answer = ConverseResponse(done=pb.Done(), request_id=request_id_of(request))
            except AntiphonError as error:
                answer = refusal(error, request_id_of(request))
            if request.request_id != _OWN_REQUEST:
                await self._responses.send(answer)
            if not self._controls:
                self._controls_done.set()

    async def _control(self, request: ConverseRequest) -> None:
        match request.phone.WhichOneof("kind"):
            case "digits":
                keys = checked_keys(request.phone.digits)
                self._require_line()
                await self._line.press(keys)
            case "transfer":
                destination = allowed_destination(request.phone.transfer, self._settings)
                async with self._transferring():
                    await self._line.transfer(destination)
            case "warm_transfer":
                await self._transfer_warmly(request.phone.warm_transfer)
            case _:
                raise InvalidInputError("a phone request needs digits, transfer or warm_transfer")

    async def _transfer_warmly(self, wanted: WarmTransfer) -> None:
        destination = allowed_destination(wanted.destination, self._settings)
        briefing = self._briefing.text(bounded_text("briefing", wanted.briefing).strip())
        message = bounded_text("hold_message", wanted.hold_message).strip()
        music = await asyncio.to_thread(hold_music, wanted, self._line.rate)
        consultation = Consultation(
            self._session_id, destination, briefing, self._briefing.language, music, self._given_up
        )
        async with self._transferring(), meanwhile(self._repeat(message)):
            await self._hand_over(self._line, consultation)
            self._line_reader.cancel()  # its keys are the desk's now
            self._hang_up(now=True)

    async def _repeat(self, message: str) -> None:
        while message:
            announcement = pb.Announcement(text=message, at_once=True)
            self._line.requests.post(
                ConverseRequest(announce=announcement, request_id=_OWN_REQUEST)
            )
            await asyncio.sleep(_HOLD_MESSAGE_SECONDS)

    @contextlib.asynccontextmanager
    async def _transferring(self) -> AsyncIterator[None]:
        """The block starts once the agent has finished speaking."""
        self._activity.transferring = True
        self._tell_activity()
        try:
            await self._last_words()
            self._require_line()
            if self._taken_back:
                raise UnavailableError("the caller interrupted, so they were not transferred")
            yield
        finally:
            self._activity.transferring = False
            self._tell_activity()

    def _require_line(self) -> None:
        if self._is_gone:
            raise InvalidInputError("the call has ended")

    async def _last_words(self) -> None:
        """A turn that waits for a tool counts as quiet, since that tool may be waiting for this."""
        clock = asyncio.get_running_loop().time
        began = spoke_at = clock()
        while clock() < min(spoke_at + _SETTLE_SECONDS, began + _LAST_WORDS_SECONDS):
            if self._taken_back or self._is_gone:
                return
            await asyncio.sleep(_POLL_SECONDS)
            writing = self._in_turn and not self._running_tools
            if writing or self._line.speaker.busy or self._caller_speaks:
                spoke_at = clock()

    async def _deliver(self) -> None:
        async for event in self._events:
            if event.HasField("audio"):
                await self._play(event)
            elif event.request_id != _OWN_REQUEST:
                await self._follow(event)
                await self._responses.send(event)

    async def _play(self, event: ConverseResponse) -> None:
        line = self._line
        most_bytes = _MAX_QUEUED_SECONDS * line.speaker.bytes_per_second
        while line.speaker.has(most_bytes) and not self._is_gone:
            await wait_at_most(line.ended, _POLL_SECONDS)
        if self._is_gone:  # nothing waits for words that a tool still has the agent say
            played = pb.Played(turn_id=event.turn_id, seconds=_ALL_PLAYED)
            line.requests.post(ConverseRequest(played=played))
        else:
            line.speaker.add(event.turn_id, event.audio.data)

    async def _follow(self, event: ConverseResponse) -> None:
        line = self._line
        line.speaker.follow(event)
        match kind := event.WhichOneof("kind"):
            case "ready":
                event.ready.ClearField("resume_token")
                self._session_id = event.ready.session_id
                await line.pick_up()
                self._ready.set()
            case "latency":
                line.requests.post(ConverseRequest(received=event.turn_id))
            case "ducked" | "paused" | "resumed":
                self._caller_speaks = kind != "resumed"
            case "turn_started":
                self._in_turn = True
                self._briefing.note(event.turn_started)
            case "turn_ended":
                if event.turn_ended.interrupted and self._caller_speaks:
                    self._taken_back = True
                    self._given_up.set()
                    self._overruled_tools |= self._running_tools
                self._in_turn = False
                self._caller_speaks = False
            case "client_call":
                self._running_tools.add(event.client_call.id)
            case "tool" if event.tool.state != pb.ToolEvent.STATE_STARTED:
                self._running_tools.discard(event.tool.id)
                self._overruled_tools.discard(event.tool.id)
            case "keys_pressed":
                keys = PhoneRequest(digits=event.keys_pressed)
                self._add_control(ConverseRequest(phone=keys, request_id=_OWN_REQUEST))
            case "call_ended":
                self._given_up.set()
                event.call_ended.reason = line.reason or event.call_ended.reason
                await self._finish()

    async def _finish(self) -> None:
        await self._controls_done.wait()
        if self._line.is_joined:
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_MAX_QUEUED_SECONDS):
                await self._line.played_out()
        await wait_at_most(self._line.ended, _TAIL_SECONDS)
