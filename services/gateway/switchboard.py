"""Starts and resumes calls, for every edge."""

import asyncio
import contextlib
import copy
import secrets
import time
from collections.abc import AsyncIterator, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field

from prometheus_client import Counter, Gauge

from antiphon.core.errors import BusyError, InvalidInputError
from antiphon.core.settings import Settings
from antiphon.net.rpc import Outbox
from antiphon.recognition.whisper.languages import AUTO
from antiphon.runtime.streams import TENANT, Requests
from antiphon.text.languages import primary_language
from antiphon.text.word_evidence import load_lists
from antiphon.v1.gateway_pb2 import ConverseConfig, ConverseRequest, ConverseResponse
from antiphon.v1.saved_call_pb2 import SavedCall

from .admission import GRANT, Seats
from .call.call import Call
from .clients.stages import StageCalls
from .clock import Clock, wait_at_most
from .options import check_config
from .reply.apology import Apology, recorded_apology
from .scope import Scope
from .stage_loads import StageLoads
from .storage.checkpoints import FORMAT_VERSION, Checkpoints
from .storage.keeper import Keeper
from .storage.recordings import Recordings
from .storage.store import CallStore

EDGES = ("grpc", "websocket", "realtime", "sip", "twilio")
EDGE = ContextVar("edge", default="grpc")  # by which this task's call came in

_CALLS = Counter("antiphon_calls", "Calls that were given a seat; a resume is none", ["edge"])
_BUSY = Counter("antiphon_busy_calls", "Calls that were refused for want of a seat", ["edge"])
_OPEN_CALLS = Gauge("antiphon_open_calls", "Calls under way", ["edge"])
for _edge in EDGES:
    for _metric in (_CALLS, _BUSY, _OPEN_CALLS):
        _metric.labels(_edge)  # a rate needs a zero to rise from

_CLOSING_SECONDS = 2.0  # for a call that is over to finish its recording


@dataclass
class _Stream:
    session_id: str
    call: Call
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
    ) -> None:
        limits = settings.gateway
        self._seats = Seats(
            "conversations", limits.max_conversations, limits.max_conversations_per_tenant
        )
        self.loads = StageLoads(limits.max_load, lambda: self._seats.taken)
        self._stages = stages
        self._store = store
        self._settings = settings
        self._clock = clock
        self._recordings = Recordings(settings)
        self._apology = Apology()
        self._streams: dict[str, _Stream] = {}  # by session id, until each is wound up
        self._winding_up: set[asyncio.Task[None]] = set()

    @property
    def writes_replies(self) -> bool:
        return "llm" in self._stages

    async def warm_up(self) -> None:
        """Once the stages are serving."""
        self._apology = await recorded_apology(self._stages, self._settings)
        if primary_language(self._settings.asr.language) == AUTO:
            load_lists()

    async def converse(
        self,
        requests: Requests[ConverseRequest],
        responses: Outbox[ConverseResponse],
        reserved: bool = False,
    ) -> None:
        """`reserved` says that the call has just had a seat from `reserve`."""
        config = requests.first.config
        if (grant := GRANT.get()) and not config.resume_token:
            config = grant.opening(config)
        checkpoints = self._checkpoints(config.resume_token)
        resumes = checkpoints if config.resume_token else None
        session_id = await self._make_way(resumes) if resumes else ""
        self._require_room(is_new=not (resumes or reserved))
        with (
            contextlib.ExitStack() as afterwards,
            self._seats.take("converse", session_id) as context,
            _OPEN_CALLS.labels(EDGE.get()).track_inprogress(),
        ):
            _CALLS.labels(EDGE.get()).inc(0 if resumes else 1)
            saved = _resumable(await resumes.take()) if resumes else None
            config = _resumed_config(saved, config) if saved else config
            check_config(config)
            scope = Scope(self._stages, context, self._settings, self._clock)
            checkpoints = None if config.HasField("stepwise") else checkpoints
            keeper = Keeper(scope, checkpoints, self._recordings_for(config))
            call = Call(scope, config, keeper, self._seats, self._apology)
            stream = self._streams[context.session_id] = _Stream(context.session_id, call)
            afterwards.callback(self._start_winding_up, stream)
            await call.run(requests, responses, saved)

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

    def _recordings_for(self, config: ConverseConfig) -> Recordings | None:
        policy = self._settings.gateway.record
        if config.record and policy == "never":
            raise InvalidInputError('this server records no calls: gateway.record is "never"')
        return self._recordings if config.record or policy == "always" else None

    async def _make_way(self, checkpoints: Checkpoints) -> str:
        """Ends the call's last stream, if it is still here and holds a seat. Returns its id."""
        session_id = _resumable(await checkpoints.read()).session_id
        if earlier := self._streams.get(session_id):
            earlier.call.give_up()
            await earlier.call.saved.wait()
        return session_id

    def _start_winding_up(self, stream: _Stream) -> None:
        """In a task of its own, since the stream's is cancelled when its client leaves."""
        task = asyncio.create_task(self._wind_up(stream))
        self._winding_up.add(task)
        task.add_done_callback(self._winding_up.discard)

    async def _wind_up(self, stream: _Stream) -> None:
        try:
            await stream.call.wind_up()
        finally:
            stream.wound_up.set()
            if self._streams.get(stream.session_id) is stream:
                del self._streams[stream.session_id]
