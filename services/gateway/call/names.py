"""The names that a call learns from its caller."""

from dataclasses import replace

from antiphon.core.errors import (
    AuthenticationError,
    BusyError,
    InvalidInputError,
    LimitError,
    UnavailableError,
)
from antiphon.pronunciation.entries import entry_id
from antiphon.v1 import pronunciation_pb2 as pb
from antiphon.v1.common_pb2 import End
from antiphon.v1.gateway_pb2 import LearnName

from ..admission import GRANT
from ..options import bounded_text
from ..parts import Parts

_MOST_LESSONS = 20  # in one stream


class CallNames:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._lessons = 0
        self._is_learning = False

    def begin(self, wanted: LearnName) -> pb.Teach:
        """Takes the utterance now, since the caller may go on. `learn` must follow."""
        if wanted.keep and GRANT.get():
            raise AuthenticationError("to keep a name needs an API key, and this call has a token")
        if not (hearing := self._parts.hearing):
            raise InvalidInputError("this call has no audio to learn a name from")
        if self._is_learning:
            raise BusyError("the call is still learning a name")
        if self._lessons >= _MOST_LESSONS:
            raise LimitError(f"a call has at most {_MOST_LESSONS} lessons")
        heard_as = bounded_text("learn_name.heard_as", wanted.heard_as)
        lesson = hearing.last_words.lesson(wanted.word, heard_as)
        self._lessons += 1
        self._is_learning = True
        return pb.Teach(lesson=lesson, quick=True, trial=not wanted.keep)

    async def learn(self, teach: pb.Teach) -> pb.PronunciationEntry:
        """A kept name joins the call's own too, which need not wait for Redis."""
        line = self._parts.line
        opening = pb.PronounceRequest(config=pb.PronounceConfig(context=line.context))
        try:
            with self._parts.stages.call("pronunciation", opening) as call:
                await call.requests.send(pb.PronounceRequest(teach=teach))
                await call.finish(pb.PronounceRequest(end=End()))
                taught = [answer.taught async for answer in call if answer.HasField("taught")]
        finally:
            self._is_learning = False
        if not taught:
            raise UnavailableError("the pronunciation service closed the stream early")
        entry: pb.PronunciationEntry = taught[0].entry
        known = line.synthesizer.pronunciations
        others = (other for other in known if entry_id(other.lesson) != entry_id(entry.lesson))
        line.synthesizer = replace(line.synthesizer, pronunciations=(*others, entry))
        return entry
