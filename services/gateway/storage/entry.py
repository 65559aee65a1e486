"""One stream's share of its call's entry in the log."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from antiphon.call_log.database import Update
from antiphon.core.errors import AntiphonError
from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.llm_pb2 import ChatMessage

from ..scope import Scope
from .call_log import LOST_SECONDS, CallLog
from .cards import Line
from .extraction import extracted

_WRITE_SECONDS = 10  # between updates, so a gateway that is killed loses no more of a call
_RESUME_SECONDS = 3  # for which the webhook of a dropped line waits, in case it comes back
_DAY_SECONDS = 86_400
_MOST_MESSAGES = 1000  # that fields are extracted from


@dataclass
class Ending:
    """As in CallRecord. By default, the client has left."""

    reason: str = "caller"
    error: str = ""
    may_resume: bool = True


class Entry:
    def __init__(self, log: CallLog, scope: Scope, facts: pb.CallRecord, saved_key: str) -> None:
        agent = scope.agent
        self.deleted = log.deletion_of(scope.context.tenant, facts.session_id)
        self._facts = facts
        self._said: deque[ChatMessage] = deque(maxlen=_MOST_MESSAGES)  # only for extraction
        self._log = log
        self._scope = scope
        self._days = (agent and agent.keep_days) or scope.settings.gateway.keep_days
        self._new = pb.CallRecord()  # turns, tools and lines since the last update
        self._saved_key = saved_key
        self._began = time.time()
        self._last: Update | None = None
        self._written_at = 0.0
        self._webhook_wait = 0
        facts.started_at.GetCurrentTime()
        facts.fields.update(dict.fromkeys(agent.extract if agent else ()))
        facts.fields_error = "they have not been extracted" if facts.fields else ""

    @property
    def has_words(self) -> bool:
        return self._facts.kept != "facts" or bool(self._facts.fields)

    def turn(self, at: float, latency: pb.Latency) -> None:
        hops = [pb.Hop(name=h.name, milliseconds=round(h.milliseconds, 1)) for h in latency.hops]
        self._new.turns.add(at=round(at, 2), hops=hops)

    def answered(self, by: str) -> None:
        self._facts.answered_by = by

    def spoke(self, ended: pb.TurnEnded) -> None:
        is_whole = ended.reply and not (ended.interrupted or ended.error)
        self._facts.left_message |= bool(is_whole) and self._facts.answered_by == "voicemail"

    def add(self, lines: Sequence[Line]) -> None:
        keeps_words = self._facts.kept != "facts"
        for line in lines:
            at = round(line.at, 2)
            if event := line.tool:
                use = self._new.tools.add(at=at, tool=event.call.tool, early=event.early)
                use.failed = bool(event.result.error)
                use.waited_ms = round(event.waited_ms, 1)
                if keeps_words:
                    use.arguments = line.arguments
                    use.result = line.text
                continue
            if keeps_words:
                said = self._new.transcript.add(at=at, role=line.role, text=line.text)
                said.interrupted = line.interrupted
            if line.text and self._facts.fields and line.role in ("user", "assistant"):
                self._said.append(ChatMessage(role=line.role, content=line.text))

    @property
    def is_due(self) -> bool:
        """Not while its last update still waits for the database."""
        is_time = self._scope.clock() >= self._written_at + _WRITE_SECONDS
        return is_time and not self._log.is_waiting(self._last)

    def write(self, usage: pb.Usage, webhook_wait: float = LOST_SECONDS) -> None:
        """Never waits. Until the call is complete, its webhook is only for if this gateway dies."""
        now = time.time()
        record, self._new = self._new, pb.CallRecord()
        self._facts.usage.CopyFrom(usage)
        record.MergeFrom(self._facts)
        record.expires_at.FromMilliseconds(round(1000 * (now + self._days * _DAY_SECONDS)))
        agent = self._scope.agent
        self._last = Update(
            self._scope.context.tenant,
            record,
            self._began,
            is_first=not (self._last or self.deleted.is_set()),
            saved_key=self._saved_key,
            webhook_at=now + webhook_wait if agent and agent.webhook else None,
        )
        self._written_at = self._scope.clock()
        self._log.post(self._last)

    def end(self, usage: pb.Usage, ending: Ending) -> None:
        self._facts.ended = ending.reason
        self._facts.error = ending.error
        self._webhook_wait = _RESUME_SECONDS if ending.may_resume else 0
        self.write(usage, LOST_SECONDS if self._facts.fields else self._webhook_wait)

    async def extract(self, language: str, masked: Callable[[Any], Any]) -> None:
        """After `end`, so that the call can be read meanwhile."""
        agent = self._scope.agent
        if not (agent and agent.extract) or self.deleted.is_set():
            return
        self._facts.fields_error = ""
        reached_person = self._facts.answered_by in ("", "person")
        if reached_person and any(message.role == "user" for message in self._said):
            try:
                found = await extracted(self._scope, agent.extract, self._said, language)
                self._facts.fields.update(masked(found))
            except AntiphonError as error:
                self._facts.fields_error = str(error)
        self.write(self._facts.usage, self._webhook_wait)
