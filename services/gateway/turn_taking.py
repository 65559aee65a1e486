"""Who speaks when. A state machine with no models, no I/O and no clock."""

import itertools
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from antiphon.core.errors import LimitError
from antiphon.v1.common_pb2 import Transcript
from antiphon.v1.llm_pb2 import ChatMessage
from antiphon.v1.tools_pb2 import ToolUse

from .overlaps import Overlap, is_echo, is_listening_noise, words_of

MAX_WAITING_TURNS = 64
_MAX_HISTORY_BYTES = 200_000  # far more than a model is given; bounds a very long session


@dataclass
class Turn:
    id: int
    transcript: str = ""  # the user's words; empty if the agent speaks unasked
    script: str | None = None  # exact words to say
    speech: tuple[float, float] | None = None  # the user's, on the input's audio clock
    continues: int = 0  # the unanswered turn that this one includes
    tools: dict[str, ToolUse] = field(default_factory=dict)  # by id
    own_calls: set[str] = field(default_factory=set)  # the ids that the LLM asked for
    acted: bool = False  # a tool with side effects has started, so the turn cannot be taken back
    confidence: float = 1.0  # in the transcript

    def record(self, use: ToolUse) -> None:
        self.tools[use.id] = use


class Agent(Protocol):
    """What turn-taking directs. It works on one turn at a time."""

    def prefill(self, history: Sequence[ChatMessage]) -> None: ...

    def prepare(self, turn: Turn, history: Sequence[ChatMessage]) -> None:
        """Start on the reply, in silence."""

    def confirm(self) -> None:
        """Let the prepared reply be heard. `reply_ended` follows unless it is stopped."""

    def set_paused(self, paused: bool) -> None: ...

    def said(self) -> str | None:
        """The reply's text so far; None until some of it has been heard."""

    def stop(self) -> str:
        """Abandon the reply in every stage, and return the part that was heard."""


class TurnTaking:
    def __init__(
        self,
        agent: Agent,
        barge_in: bool = True,
        push_to_talk: bool = False,
        most_drafts: float = math.inf,
    ) -> None:
        """`most_drafts` is for each utterance, since an LLM bills those that are discarded too."""
        self.history: list[ChatMessage] = []
        self.waiting: deque[Turn] = deque()
        self._agent, self._barge_in = agent, barge_in
        self._push_to_talk = push_to_talk
        self._most_drafts = most_drafts
        self._ids = itertools.count(1)
        self._active: Turn | None = None  # confirmed, and being answered
        self._draft: Turn | None = None  # prepared early, and not confirmed yet
        self._unanswered: Turn | None = None  # cut off before any reply was heard
        self._user_speaking = False
        self._dismissed = False  # the open utterance was no more than a noise at its last pause
        self._over_reply = False  # some of it was said while a reply sounded
        self._drafts = 0  # of the open utterance

    @property
    def idle(self) -> bool:
        return self._active is None and not self.waiting

    def speech_started(self) -> None:
        self._user_speaking = True
        self._drop_draft()
        if self._active and self._barge_in:
            self._agent.set_paused(True)

    def partial(self, heard: Transcript, overlap: Overlap | None = None) -> None:
        # One word from half an utterance is too often a misheard noise; the pause will settle it.
        if len(words_of(heard.text)) > 1 and self._is_meant(heard.text, overlap):
            self._give_way()
        self._drop_draft_unless(heard.text)
        if self.idle and not self._draft:
            # Each word that has been heard is likely to stay, and undoing one costs nothing.
            self._agent.prefill(self._with_user(self._merged(heard.text.rstrip(".?!,"))))

    def draft(self, heard: Transcript) -> None:
        """The turn may end with these words: start on its reply, unless that is under way."""
        self._drop_draft_unless(heard.text)
        if self._draft or self._dismissed or self._drafts >= self._most_drafts:
            return
        if self.idle and heard.text:
            self._drafts += 1
            self._draft = self._user_turn(heard)
            self._agent.prepare(self._draft, self._with_user(self._draft.transcript))

    def pause(self, heard: Transcript, overlap: Overlap | None = None, draft: bool = True) -> None:
        """With no `overlap`, words over a reply are judged by its text alone."""
        self._dismissed = not self._is_meant(heard.text, overlap)
        if not self._dismissed:
            self._give_way()
        elif self._active and self._barge_in:
            self._agent.set_paused(False)
        self._drop_draft_unless("" if self._dismissed else heard.text)
        if draft:
            self.draft(heard)
        elif self.idle and not (self._draft or self._dismissed):
            self._agent.prefill(self._with_user(self._merged(heard.text)))

    def final(self, heard: Transcript) -> None:
        """Always follows a `pause` with the same text."""
        if self._dismissed:  # even if the reply that it was said over has ended since
            heard = Transcript(start=heard.start, end=heard.end)
        self._end_utterance()
        if draft := self._draft:
            self._draft = None
            self._spoken(draft, heard)
            self._confirm(draft)
        elif self._unanswered or heard.text:
            if heard.text:
                self._give_way()
            self._enqueue(self._user_turn(heard))
        else:
            self._start_next()

    def speech_lost(self) -> None:
        """The recogniser failed, so the open utterance, if any, gets no final."""
        self._end_utterance()
        self._drop_draft()
        if self._active:
            self._agent.set_paused(False)
        self._start_next()

    def typed(self, text: str) -> None:
        self._drop_draft()
        self._give_way()
        self._enqueue(self._new_turn(text))

    def say(self, script: str) -> None:
        self._enqueue(Turn(next(self._ids), script=script))

    def reply_ended(self, text: str) -> None:
        turn, self._active = self._active, None
        assert turn
        self._remember_reply(turn, text)
        self._start_next()
        self.expect_user()

    def action_finished(self, use: ToolUse) -> None:
        """Its result replaces the note that it was still running."""
        recorded = [other for message in self.history for other in message.tools]
        recorded += self._active.tools.values() if self._active else ()
        for other in recorded:
            if other.id == use.id:
                other.CopyFrom(use)

    def expect_user(self) -> None:
        """Have the model read what it can before the user's next words."""
        if self.idle:
            self._agent.prefill(self._with_user(""))

    def _merged(self, text: str) -> str:
        return f"{self._unanswered.transcript} {text}".strip() if self._unanswered else text

    def _with_user(self, text: str) -> list[ChatMessage]:
        return [*self.history, ChatMessage(role="user", content=text)]

    def _new_turn(self, text: str) -> Turn:
        continues = self._unanswered.id if self._unanswered else 0
        return Turn(next(self._ids), self._merged(text), continues=continues)

    def _user_turn(self, heard: Transcript) -> Turn:
        turn = self._new_turn(heard.text)
        self._spoken(turn, heard)
        return turn

    def _spoken(self, turn: Turn, heard: Transcript) -> None:
        turn.speech = heard.start, heard.end
        turn.confidence = heard.confidence if heard.text else 1.0
        if (earlier := self._unanswered) and earlier.speech:
            turn.speech = earlier.speech[0], heard.end
            turn.confidence = min(turn.confidence, earlier.confidence)

    def _end_utterance(self) -> None:
        self._user_speaking = False
        self._dismissed = False
        self._over_reply = False
        self._drafts = 0

    def _is_meant(self, text: str, overlap: Overlap | None) -> bool:
        if not words_of(text):
            return False
        if self._push_to_talk or not self._barge_in:
            return True
        said = self._agent.said() if self._active else None
        if said is not None:
            self._over_reply = True
            overlap = overlap or Overlap(said, len(said))
        if overlap is None:
            return True
        if is_echo(text, overlap):  # which may come back after its reply has ended
            return False
        return not (self._over_reply and is_listening_noise(text, overlap))

    def _give_way(self) -> None:
        if self._active and self._barge_in:
            self._interrupt()

    def _interrupt(self) -> None:
        turn, self._active = self._active, None
        assert turn
        if (heard := self._agent.stop()) or turn.acted:
            self._remember_reply(turn, heard)
        elif turn.transcript:
            self._unanswered = turn
            self.history.pop()

    def _drop_draft(self) -> None:
        if self._draft:
            self._draft = None
            self._agent.stop()

    def _drop_draft_unless(self, text: str) -> None:
        if self._draft and self._draft.transcript != self._merged(text):
            self._drop_draft()

    def _enqueue(self, turn: Turn) -> None:
        if len(self.waiting) >= MAX_WAITING_TURNS:
            raise LimitError(f"more than {MAX_WAITING_TURNS} turns are waiting to be spoken")
        if turn.transcript:
            self._unanswered = None
        self.waiting.append(turn)
        self._start_next()

    def _start_next(self) -> None:
        if self._active or not self.waiting:
            return
        if self._user_speaking and self._barge_in and self.waiting[0].script is not None:
            return  # the application's words wait until the user has finished
        self._drop_draft()
        turn = self.waiting.popleft()
        self._agent.prepare(turn, self._with_user(turn.transcript))
        self._confirm(turn)

    def _confirm(self, turn: Turn) -> None:
        self._active = turn
        if turn.transcript:
            self._unanswered = None
        self._remember("user", turn.transcript)
        self._agent.confirm()

    def _remember_reply(self, turn: Turn, text: str) -> None:
        own = [use for use in turn.tools.values() if use.id in turn.own_calls]
        if given := [use for use in turn.tools.values() if use.id not in turn.own_calls]:
            self.history[-1].tools.extend(given)
        if own:
            self.history.append(ChatMessage(role="tool", tools=own))
        self._remember("assistant", text)

    def _remember(self, role: str, text: str) -> None:
        if text:
            self.history.append(ChatMessage(role=role, content=text))
        while (
            len(self.history) > 1 and sum(m.ByteSize() for m in self.history) > _MAX_HISTORY_BYTES
        ):
            del self.history[0]
