"""A call's stream to one stage. It opens when it is needed, and again after it has broken."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Generic, TypeVar

from antiphon.core.errors import AntiphonError
from antiphon.net.rpc import Rpc

from ..scope import Scope

Request = TypeVar("Request")
Response = TypeVar("Response")


class ReconnectingStream(ABC, Generic[Request, Response]):
    stage: ClassVar[str]

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._rpc: Rpc[Request, Response] | None = None  # while it is open
        self._reader: asyncio.Task[None] | None = None

    @abstractmethod
    def _opening(self) -> Sequence[Request]:
        """The config, and whatever else another replica needs to take over."""

    @abstractmethod
    async def _take(self, response: Response) -> None: ...

    @abstractmethod
    async def _ended(self, error: AntiphonError | None) -> None:
        """The stage has ended the stream, or it has broken."""

    def close(self) -> None:
        if self._rpc and self._reader:
            self._rpc.cancel()
            self._reader.cancel()
            self._rpc = None

    def _open(self) -> Rpc[Request, Response]:
        if self._rpc is None:
            config, *more = self._opening()
            rpc = self._rpc = self._scope.stages.call(self.stage, config)
            for request in more:
                rpc.requests.post(request)
            self._reader = self._scope.start(self._read(rpc))
            self._reader.add_done_callback(lambda _: rpc.cancel())  # even if it never ran
        return self._rpc

    async def _read(self, rpc: Rpc[Request, Response]) -> None:
        failure = None
        try:
            async for response in rpc:
                await self._take(response)
        except AntiphonError as error:
            failure = error
        self._rpc = None
        await self._ended(failure)
