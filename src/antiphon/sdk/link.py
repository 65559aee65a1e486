"""The stream under a conversation. It matches answers to requests, and resumes a dropped call."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from ..core.errors import AntiphonError, InvalidInputError, LimitError, UnavailableError
from ..net.rpc import ERRORS_BY_CODE, Rpc
from ..v1 import gateway_pb2 as pb

Dial = Callable[[pb.ConverseRequest], Rpc[pb.ConverseRequest, pb.ConverseResponse]]

_RETRY_SECONDS, _ATTEMPT_SECONDS = 0.2, 5.0
_ONLY_READ = ("get_history", "get_usage")


@dataclass(frozen=True)
class _Unanswered:
    request: pb.ConverseRequest
    answer: asyncio.Future[pb.Done | AntiphonError] | None  # if anyone is waiting


class Link:
    def __init__(self, dial: Dial, config: pb.ConverseConfig, reconnect_s: float) -> None:
        self.reconnect_s = reconnect_s  # for which to try; 0 once the call is not to be resumed
        self.resume_token = ""
        self.over: AntiphonError | None = None  # why nothing more can be asked
        self._dial = dial
        self._client_ducks = config.client_ducks
        self._call = dial(pb.ConverseRequest(config=config))
        self._responses = aiter(self._call)
        self._ids = itertools.count(1)
        self._unanswered: dict[int, _Unanswered] = {}  # by request id
        self._usable = asyncio.Event()
        self._usable.set()

    async def open(self) -> pb.Ready:
        if (first := await anext(self._responses, None)) is None:
            raise UnavailableError("the server closed the conversation at once")
        self.resume_token = first.ready.resume_token
        self._ids = itertools.count(max(next(self._ids), first.ready.last_request_id + 1))
        return first.ready

    def close(self, why: AntiphonError | None = None) -> None:
        self.over = self.over or why or InvalidInputError("the call has ended")
        self._call.cancel()
        self._usable.set()
        for request_id in list(self._unanswered):
            self._settle(request_id, self.over)

    def post(self, request: pb.ConverseRequest) -> None:
        """It is lost if the line is down."""
        if self._usable.is_set():
            self._call.requests.post(request)

    async def send(self, request: pb.ConverseRequest) -> None:
        await self._room()
        self._call.requests.post(request)

    async def deliver(self, request: pb.ConverseRequest) -> None:
        """Once, even if the line drops."""
        await self._room()
        if self.resume_token and not self.over:
            self._number(request, None)
        self._call.requests.post(request)

    async def ask(self, request: pb.ConverseRequest) -> pb.Done:
        await self._room()
        if self.over:
            raise self.over
        answer: asyncio.Future[pb.Done | AntiphonError] = asyncio.Future()
        self._number(request, answer)
        self._call.requests.post(request)
        if isinstance(outcome := await answer, AntiphonError):
            raise outcome
        return outcome

    async def __aiter__(self) -> AsyncIterator[pb.ConverseResponse | UnavailableError]:
        """A drop yields its error and then, if the call is resumed, a new `ready`."""
        while True:
            try:
                async for response in self._responses:
                    if not response.HasField("request_id"):
                        yield response
                    elif response.HasField("done"):
                        self._settle(response.request_id, response.done)
                    elif not self._is_awaited(response.request_id):
                        self._unanswered.pop(response.request_id, None)
                        yield response  # nobody else would learn of the refusal
                    else:
                        kind = ERRORS_BY_CODE.get(response.fault.code, AntiphonError)
                        self._settle(response.request_id, kind(response.fault.error))
                return
            except UnavailableError as error:
                seconds = self.reconnect_s
                if not (seconds and self.resume_token):
                    raise
                self._usable.clear()
                yield error
                ready = await self._resume(seconds, error)
                self._send_again(ready.last_request_id)
                self._usable.set()
                yield pb.ConverseResponse(ready=ready)

    async def _room(self) -> None:
        await self._call.requests.room()
        await self._usable.wait()

    def _number(
        self, request: pb.ConverseRequest, answer: asyncio.Future[pb.Done | AntiphonError] | None
    ) -> None:
        request.request_id = next(self._ids)
        self._unanswered[request.request_id] = _Unanswered(request, answer)

    def _is_awaited(self, request_id: int) -> bool:
        waiting = self._unanswered.get(request_id)
        return bool(waiting and waiting.answer)

    def _settle(self, request_id: int, outcome: pb.Done | AntiphonError) -> None:
        waiting = self._unanswered.pop(request_id, None)
        if waiting and waiting.answer and not waiting.answer.done():
            waiting.answer.set_result(outcome)

    async def _resume(self, seconds: float, drop: UnavailableError) -> pb.Ready:
        request = pb.ConverseRequest(config={"resume_token": self.resume_token})
        request.config.client_ducks = self._client_ducks
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        while clock() < deadline:
            self._call.cancel()
            self._call = self._dial(request)
            self._responses = aiter(self._call)
            try:
                async with asyncio.timeout_at(min(deadline, clock() + _ATTEMPT_SECONDS)):
                    return await self.open()
            except (UnavailableError, LimitError, TimeoutError):
                await asyncio.sleep(_RETRY_SECONDS)
            except AntiphonError as refusal:
                raise UnavailableError(f"{drop}, and the call cannot resume: {refusal}") from None
        raise drop

    def _send_again(self, last_done: int) -> None:
        for request_id, waiting in list(self._unanswered.items()):
            kind = waiting.request.WhichOneof("kind")
            if kind == "run_tool":
                lost = UnavailableError("the line dropped: the history shows whether the tool ran")
                self._settle(request_id, lost)
            elif kind == "learn_name":  # the audio went with the stream
                self._settle(request_id, UnavailableError("the line dropped during the lesson"))
            elif request_id > last_done or kind in _ONLY_READ:
                self._call.requests.post(waiting.request)
            else:
                self._settle(request_id, pb.Done())
