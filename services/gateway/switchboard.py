"""Starts and resumes calls, for every edge."""

import asyncio
import contextlib
import copy
import logging
import secrets
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from prometheus_client import Counter, Gauge

from antiphon.agents.agent import Agent
from antiphon.core.errors import AntiphonError, BusyError, InvalidInputError
from antiphon.core.settings import Settings
from antiphon.net.rpc import Outbox, code_name
from antiphon.recognition.whisper.languages import AUTO
from antiphon.runtime.streams import AGENT, EDGE, TENANT, Requests
from antiphon.text.languages import primary_language
from antiphon.text.word_evidence import load_lists
from antiphon.v1.common_pb2 import StreamContext
from antiphon.v1.gateway_pb2 import CallRecord, ConverseConfig, ConverseRequest, ConverseResponse
from antiphon.v1.phone_pb2 import IncomingCall
from antiphon.v1.saved_call_pb2 import SavedCall

from .admission import GRANT, Seats
from .agents import Agents
from .call.call import Call
from .clients.stages import StageCalls
from .clock import Clock, wait_at_most
from .options import check_config, expects_machines
from .reply.apology import Apology, recorded_apology
from .reply.hops import start_latency_series
from .scope import Scope
from .stage_loads import FEWEST_SEATS, StageLoads, seats_for
from .storage.call_log import CallLog
from .storage.checkpoints import FORMAT_VERSION, Checkpoints
from .storage.entry import Ending, Entry
from .storage.keeper import Keeper
from .storage.recordings import Recordings
from .storage.store import CallStore

EDGES = ("grpc", "websocket", "realtime", "webrtc", "sip", "twilio")

_CALLS = Counter("antiphon_calls", "Calls that were given a seat; a resume is none", ["edge"])
_BUSY = Counter("antiphon_busy_calls", "Calls that were refused for want of a seat", ["edge"])
_OPEN_CALLS = Gauge("antiphon_open_calls", "Calls under way", ["edge"])
for _edge in EDGES:
    for _metric in (_CALLS, _BUSY, _OPEN_CALLS):
        _metric.labels(_edge)  # a rate needs a zero to rise from

_CLOSING_SECONDS = 2.0  # for a call that is over to finish its recording


class Line(Protocol):
    """What the log wants of a phone line."""

    details: IncomingCall
    reason: str  # why it ended, if that was not our doing


@dataclass
class _Stream:
    context: StreamContext
    call: Call
    line: Line | None
    ending: Ending = field(default_factory=Ending)
    wound_up: asyncio.Event = field(default_factory=asyncio.Event)


def _resumable(saved: SavedCall | None) -> SavedCall:
    if saved is None:  # another tenant's is under another key
        raise InvalidInputError("the resume_token is unknown, has expired, or is another tenant's")
    if saved.version > FORMAT_VERSION:
        raise InvalidInputError("the call was saved by a later release than this gateway")
    return saved


def _resumed_config(saved: SavedCall, asked: ConverseConfig) -> ConverseConfig:
    """Only the formats belong to the line. The history is restored as it is, unchecked."""
    config = copy.copy(saved.config)
    config.ClearField("history")
    config.client_ducks = asked.client_ducks
    if config.HasField("outgoing"):
        config.outgoing.assume_person = True
    if asked.HasField("input"):
        config.input.CopyFrom(asked.input)
    if asked.HasField("output"):
        config.output.CopyFrom(asked.output)
    return config


class Switchboard:
    def __init__(
        self,
        stages: StageCalls,
        store: CallStore | None,
        settings: Settings,
        clock: Clock = time.monotonic,
        log: CallLog | None = None,
    ) -> None:
        limits = settings.gateway
        self._seats = Seats(
            "conversations",
            limits.max_conversations or FEWEST_SEATS,
            limits.max_conversations_per_tenant,
        )
        self.loads = StageLoads(limits.max_load, lambda: self._seats.taken)
        self.agents = Agents(stages, settings)
        self._log = log
        self._stages = stages
        self._store = store
        self._settings = settings
        self._clock = clock
        self._recordings = Recordings(settings)
        self._apology = Apology()
        self._streams: dict[str, _Stream] = {}  # by session id, until each is wound up
        self._winding_up: dict[asyncio.Task[None], _Stream] = {}

    @property
    def writes_replies(self) -> bool:
        return "llm" in self._stages

    def size_for(self, capacity: float) -> None:
        """Unless the settings give a number of calls."""
        if not self._settings.gateway.max_conversations:
            self._seats.limit = seats_for(
                capacity, self.writes_replies and not self._settings.llm.url
            )
            logging.getLogger(__name__).info("admitting up to %d calls at once", self._seats.limit)

    async def warm_up(self) -> None:
        """Once the stages are serving."""
        self._apology = await recorded_apology(self._stages, self._settings)
        await self.agents.refresh()
        if primary_language(self._settings.asr.language) == AUTO:
            load_lists()

    async def converse(
        self,
        requests: Requests[ConverseRequest],
        responses: Outbox[ConverseResponse],
        reserved: bool = False,
        line: Line | None = None,
    ) -> None:
        """`reserved` says that the call has just had a seat from `reserve`."""
        config = requests.first.config
        if (grant := GRANT.get()) and not config.resume_token:
            config = grant.opening(config)
        checkpoints = self._checkpoints(config.resume_token)
        resumes = checkpoints if config.resume_token else None
        earlier = _resumable(await resumes.read()) if resumes else SavedCall(config=config)
        agent = await self._agent_of(earlier.config)
        await self._make_way(earlier.session_id)
        self._require_room(is_new=not (resumes or reserved))
        with (
            contextlib.ExitStack() as afterwards,
            self._seats.take("converse", earlier.session_id) as context,
            _OPEN_CALLS.labels(EDGE.get()).track_inprogress(),
        ):
            _CALLS.labels(EDGE.get()).inc(0 if resumes else 1)
            start_latency_series()
            saved = _resumable(await resumes.take()) if resumes else None
            if saved:
                config = _resumed_config(saved, config)
            elif agent:
                config = agent.opening(config)
            check_config(config)
            scope = Scope(self._stages, context, self._settings, self._clock, agent)
            checkpoints = None if config.HasField("stepwise") else checkpoints
            keeper = self._keeper(scope, config, checkpoints, line)
            call = Call(scope, config, keeper, self._seats, self._apology)
            stream = self._streams[context.session_id] = _Stream(context, call, line)
            stream.ending.may_resume = bool(checkpoints)
            afterwards.callback(self._start_winding_up, stream)
            try:
                reason = await call.run(requests, responses, saved)
            except AntiphonError as error:
                stream.ending = Ending("error", code_name(error), bool(checkpoints))
                raise
            if reason != "resumed":
                stream.ending = Ending(reason or "caller", may_resume=False)

    async def consult(
        self,
        session_id: str,
        requests: Requests[ConverseRequest],
        responses: Outbox[ConverseResponse],
    ) -> None:
        """A conversation on the side of a call that is on hold, in that call's seat, voice and
        language. Nothing of it is kept.
        """
        stream = self._streams[session_id]
        config = copy.copy(requests.first.config)
        config.speech.CopyFrom(stream.call.config.speech)
        config.listen.language = stream.call.config.listen.language
        config.listen.languages.extend(stream.call.config.listen.languages)
        check_config(config)
        scope = Scope(self._stages, stream.context, self._settings, self._clock)
        call = Call(scope, config, Keeper(scope, None, None, None), self._seats, self._apology)
        await call.run(requests, responses, None)

    @contextlib.contextmanager
    def reserve(self) -> Iterator[None]:
        """Keeps a seat while a phone rings. Leave the block just before `converse`."""
        self._require_room()
        with self._seats.hold():
            yield

    async def recording(self, session_id: str, transcript: bool) -> AsyncIterator[bytes]:
        """Of a call that goes on, as much as has been written."""
        if stream := self._streams.get(session_id):
            await wait_at_most(stream.wound_up, _CLOSING_SECONDS)
        async for data in self._recordings.read(TENANT.get(), session_id, transcript):
            yield data

    async def settled(self) -> None:
        """Waits a moment for the calls that have just ended to post their last updates."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_CLOSING_SECONDS):
                for stream in list(self._winding_up.values()):
                    await stream.wound_up.wait()

    async def close(self) -> None:
        """Returns once the calls that are over are saved, and their actions have finished."""
        if self._winding_up:
            await asyncio.wait(self._winding_up)

    def _require_room(self, is_new: bool = True) -> None:
        """The load refuses no call that has been admitted once."""
        try:
            self._seats.require_room()
            if is_new:
                self.loads.require_room()
        except BusyError:
            _BUSY.labels(EDGE.get()).inc()
            raise

    def _checkpoints(self, token: str) -> Checkpoints | None:
        if self._store is None:
            if token:
                raise InvalidInputError(
                    "no resume_token works here: it needs Redis, and gateway.resume_s above 0"
                )
            return None
        token = token or secrets.token_urlsafe(32)
        expiry_s = self._settings.gateway.resume_s
        return Checkpoints(self._store, TENANT.get(), token, expiry_s, self._clock)

    async def _agent_of(self, config: ConverseConfig) -> Agent | None:
        agent = await self.agents.named(TENANT.get(), config.agent) if config.agent else None
        AGENT.set(config.agent)
        return agent

    def _what_is_kept(self, config: ConverseConfig, agent: Agent | None) -> str:
        """Of an agent's calls, what its file says and no more."""
        policy = self._settings.gateway.record
        if config.record and policy == "never":
            raise InvalidInputError('this server records no calls: gateway.record is "never"')
        if config.record and agent and agent.keep != "audio":
            raise InvalidInputError(f'the agent {config.agent} records only with keep = "audio"')
        if agent:
            return agent.keep
        return "audio" if config.record or policy == "always" else "facts"

    def _keeper(
        self,
        scope: Scope,
        config: ConverseConfig,
        checkpoints: Checkpoints | None,
        line: Line | None,
    ) -> Keeper:
        facts = CallRecord(
            session_id=scope.context.session_id,
            agent=config.agent,
            edge=EDGE.get(),
            caller=config.caller.id,
            number=line.details.number if line else config.caller.context.get("number", ""),
            dialed=line.details.dialed if line else "",
            outgoing=config.HasField("outgoing"),
            kept=self._what_is_kept(config, scope.agent),
        )
        saved_key = checkpoints.key if checkpoints else ""
        entry = Entry(self._log, scope, facts, saved_key) if self._log else None
        recordings = self._recordings if facts.kept == "audio" else None
        return Keeper(scope, checkpoints, recordings, entry, expects_machines(config))

    async def _make_way(self, session_id: str) -> None:
        """Ends the call's last stream, if it is still here and holds a seat."""
        if earlier := self._streams.get(session_id):
            earlier.call.give_up()
            await earlier.call.saved.wait()

    def _start_winding_up(self, stream: _Stream) -> None:
        """In a task of its own, since the stream's is cancelled when its client leaves."""
        if line := stream.line:
            stream.ending.reason = line.reason or stream.ending.reason
            stream.ending.may_resume = False
        task = asyncio.create_task(self._wind_up(stream))
        self._winding_up[task] = stream
        task.add_done_callback(self._winding_up.pop)

    async def _wind_up(self, stream: _Stream) -> None:
        try:
            await stream.call.wind_up(stream.ending)
        finally:
            stream.wound_up.set()
            if self._streams.get(session_id := stream.context.session_id) is stream:
                del self._streams[session_id]
        await stream.call.extract()
