"""The control that learns a name from the caller."""

from functools import partial

from antiphon.core.errors import (
    AntiphonError,
    AuthenticationError,
    BusyError,
    InvalidInputError,
    LimitError,
    UnavailableError,
)
from antiphon.pronunciation.spelling import folded
from antiphon.v1 import pronunciation_pb2 as pb
from antiphon.v1.common_pb2 import End
from antiphon.v1.gateway_pb2 import ConverseRequest, Done

from ..admission import GRANT
from ..faults import request_id_of
from ..input.input import Input
from ..options import bounded_text
from ..reply.voice import Voice
from ..scope import Scope
from .controls import Control, at_once

_MOST_LESSONS = 20  # in one stream


class Names:
    def __init__(self, scope: Scope, caller: Input, voice: Voice) -> None:
        self.learn = at_once(self._begin)
        self._scope = scope
        self._input = caller
        self._voice = voice
        self._lessons = 0
        self._is_learning = False
        self._last = pb.Lesson()  # which a caller who says the name again refines

    def _begin(self, request: ConverseRequest) -> None:
        """Takes the utterance now, since the caller may go on."""
        wanted = request.learn_name
        if wanted.keep and GRANT.get():
            raise AuthenticationError("to keep a name needs an API key, and this call has a token")
        if not self._input.is_on:
            raise InvalidInputError("this call has no audio to learn a name from")
        if self._is_learning:
            raise BusyError("the call is still learning a name")
        if self._lessons >= _MOST_LESSONS:
            raise LimitError(f"a call has at most {_MOST_LESSONS} lessons")
        heard_as = bounded_text("learn_name.heard_as", wanted.heard_as)
        lesson = self._input.lesson(wanted.word, heard_as)
        self._lessons += 1
        self._is_learning = True
        teach = pb.Teach(lesson=lesson, quick=True, trial=not wanted.keep)
        if folded(self._last.word) == folded(lesson.word):
            teach.earlier.CopyFrom(self._last)
        self._last = lesson
        self._scope.start(self._wait_for(teach, request_id_of(request)))

    async def _wait_for(self, teach: pb.Teach, request_id: int | None) -> None:
        outcome: pb.PronunciationEntry | AntiphonError
        try:
            outcome = await self._taught(teach)
        except AntiphonError as error:
            outcome = error
        self._scope.inbox.post(Control(request_id, partial(self._finish, outcome)))

    async def _taught(self, teach: pb.Teach) -> pb.PronunciationEntry:
        opening = pb.PronounceRequest(config=pb.PronounceConfig(context=self._scope.context))
        with self._scope.stages.call("pronunciation", opening) as rpc:
            await rpc.requests.send(pb.PronounceRequest(teach=teach))
            await rpc.finish(pb.PronounceRequest(end=End()))
            taught = [answer.taught async for answer in rpc if answer.HasField("taught")]
        if not taught:
            raise UnavailableError("the pronunciation service closed the stream early")
        return taught[0].entry

    def _finish(self, outcome: pb.PronunciationEntry | AntiphonError) -> Done:
        """A kept name joins the call's own too, which need not wait for Redis."""
        self._is_learning = False
        if isinstance(outcome, AntiphonError):
            raise outcome
        self._voice.learn(outcome)
        return Done(pronunciation=outcome)
