"""Who speaks when. A state machine with no models, no I/O and no clock."""

import itertools
import math
from collections import deque
from collections.abc import Sequence
from typing import Protocol

from antiphon.core.errors import LimitError
from antiphon.core.settings import MAX_TEXT_CHARS
from antiphon.core.spacing import joined, word_count
from antiphon.v1.common_pb2 import Transcript
from antiphon.v1.llm_pb2 import ChatMessage
from antiphon.v1.tools_pb2 import ToolUse

from ..reply.clip import Clip
from ..reply.turn import Turn
from .history import History, is_unsettled
from .overlaps import Overlap, is_echo, is_listening_noise, words_of

MAX_WAITING_TURNS = 64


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


def _is_dropped(item: ChatMessage, after: ChatMessage) -> bool:
    return item.role == after.role == "user" and item.interrupted


class TurnTaking:
    def __init__(
        self,
        agent: Agent,
        barge_in: bool = True,
        push_to_talk: bool = False,
        most_drafts: float = math.inf,
    ) -> None:
        """`most_drafts` is for each utterance, since an LLM bills those that are discarded too."""
        self.history = History()
        self.waiting: deque[Turn] = deque()
        self.most_drafts = most_drafts
        self.last_id = 0
        self.hung_up_by = ""  # "application" or "agent"; the user then gets no more turns
        self.closed = False  # no turn starts any more
        self._agent = agent
        self._barge_in = barge_in
        self._push_to_talk = push_to_talk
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

    @property
    def quiet(self) -> bool:
        return self.idle and not self._user_speaking

    @property
    def active(self) -> Turn | None:
        return self._active

    @property
    def unanswered(self) -> list[Turn]:
        """The user's turns that are not in the history."""
        return [turn for turn in (self._unanswered, *self.waiting) if turn and turn.transcript]

    @property
    def _yields(self) -> bool:
        """There is a reply, and the user may stop it."""
        return bool(self._active and self._barge_in and self._active.interruptible)

    def speech_started(self, position: float = 0.0) -> None:
        """Positions are on the input's audio clock."""
        self._user_speaking = True
        self._drop_draft()
        if self._yields:
            self._agent.set_paused(True)

    def partial(self, heard: Transcript, overlap: Overlap | None = None) -> None:
        # One word from half an utterance is too often a misheard noise; the pause will settle it.
        if word_count(" ".join(words_of(heard.text))) > 1 and self._is_meant(heard.text, overlap):
            self._give_way()
        self._drop_draft_unless(heard.text)
        if self.idle and not self._draft:
            # Each word that has been heard is likely to stay, and undoing one costs nothing.
            self._agent.prefill(self._with_user(self._merged(heard.text.rstrip(".?!,"))))

    def draft(self, heard: Transcript) -> None:
        """The turn may end with these words: start on its reply, unless that is under way."""
        self._drop_draft_unless(heard.text)
        if self._draft or self._dismissed or self._drafts >= self.most_drafts:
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
        elif self._yields:
            self._agent.set_paused(False)
        self._drop_draft_unless("" if self._dismissed else heard.text)
        if draft:
            self.draft(heard)
        elif self.idle and not (self._draft or self._dismissed):
            self._agent.prefill(self._with_user(self._merged(heard.text)))

    def final(self, heard: Transcript, position: float = 0.0) -> None:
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

    def say(
        self, script: str, clip: Clip | None = None, interruptible: bool = True, first: bool = False
    ) -> None:
        turn = Turn(self._next_id(), script=script, clip=clip, interruptible=interruptible)
        self._enqueue(turn, first)

    def require_room(self, also_waiting: int = 0) -> None:
        if len(self.waiting) + also_waiting >= MAX_WAITING_TURNS:
            raise LimitError(f"more than {MAX_WAITING_TURNS} turns are waiting to be spoken")

    def protect(self) -> None:
        """The user can no longer stop the reply."""
        if self._active:
            self._active.interruptible = False
            self._agent.set_paused(False)

    def interrupt(self) -> None:
        """For the application. Its own waiting words go too, and the user's stay in the history."""
        self.waiting = deque(turn for turn in self.waiting if turn.script is None)
        if self._active:
            self._drop_draft()
            heard = self._agent.stop()
            self._drop_request(self._active, heard)
            self._finish(heard, interrupted=True)

    def hang_up(self, by: str) -> None:
        """The reply and the application's words are still said."""
        self.hung_up_by = self.hung_up_by or by
        for turn in self.unanswered:
            self.history.add_words(turn)
        self._unanswered = None
        self.waiting = deque(turn for turn in self.waiting if turn.script is not None)
        self.protect()
        self.speech_lost()

    def line_lost(self) -> None:
        """Nothing more is heard. A turn of which nothing was heard is left to be done again."""
        self._drop_draft()
        if (turn := self._active) and self._interrupt() and turn.script is not None:
            self.waiting.appendleft(turn)

    def reconsider(self) -> None:
        """The prompt, the voice or the history has changed, so what was prepared is out of date."""
        self._drop_draft()
        self.expect_user()

    def reply_ended(self, text: str) -> None:
        self._finish(text, interrupted=False)

    def action_finished(self, use: ToolUse) -> None:
        """Its result replaces the note that it was still running."""
        if recorded := self.unsettled(use.id):
            recorded.result.CopyFrom(use.result)

    def unsettled(self, call_id: str) -> ToolUse | None:
        """That call as it is recorded, if its outcome is not known."""
        recorded = self.history.unsettled()
        recorded += filter(is_unsettled, self._active.tools.values()) if self._active else ()
        return next((use for use in recorded if use.id == call_id), None)

    def expect_user(self) -> None:
        """Have the model read what it can before the user's next words."""
        if self.idle:
            self._agent.prefill(self._with_user(""))

    def _drop_request(self, turn: Turn, heard: str) -> None:
        """Words whose reply was stopped before it began are no part of the next request."""
        if not (heard or turn.acted) and (item := self.history.find(turn.item_id)):
            item.interrupted = True

    def _next_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def _keep(self, heard: str, interrupted: bool) -> Turn:
        turn, self._active = self._active, None
        assert turn
        self.history.add_reply(turn, heard, interrupted)
        return turn

    def _finish(self, heard: str, interrupted: bool) -> None:
        turn = self._keep(heard, interrupted)
        if turn.hangs_up and not interrupted:
            self.hang_up("agent")
        self._start_next()
        self.expect_user()

    def _merged(self, text: str) -> str:
        return joined([self._unanswered.transcript, text]) if self._unanswered else text

    def _with_user(self, text: str) -> list[ChatMessage]:
        items = [*self.history, ChatMessage(role="user", content=text)]
        kept = (item for item, after in itertools.pairwise(items) if not _is_dropped(item, after))
        return [*kept, items[-1]]

    def _prompt(self, turn: Turn) -> list[ChatMessage]:
        return self._with_user(turn.transcript)

    def _new_turn(self, text: str) -> Turn:
        continues = self._unanswered.id if self._unanswered else 0
        return Turn(self._next_id(), self._merged(text), continues=continues)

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
        if self._yields:
            self._interrupt()

    def _interrupt(self) -> bool:
        """Whether the turn was taken back, since nothing came of it and it can still grow."""
        turn, self._active = self._active, None
        assert turn
        if (heard := self._agent.stop()) or turn.acted or len(turn.transcript) >= MAX_TEXT_CHARS:
            self.history.add_reply(turn, heard, interrupted=True)
            return False
        if turn.transcript:
            self._unanswered = turn
            self.history.discard(turn.item_id)
        return True

    def _drop_draft(self) -> None:
        if self._draft:
            self._draft = None
            self._agent.stop()

    def _drop_draft_unless(self, text: str) -> None:
        if self._draft and self._draft.transcript != self._merged(text):
            self._drop_draft()

    def _enqueue(self, turn: Turn, first: bool = False) -> None:
        self.require_room()
        if turn.transcript:
            self._unanswered = None
            if self._barge_in:
                self._take_in_waiting_words(turn)
        self.waiting.insert(0 if first else len(self.waiting), turn)
        self._start_next()

    def _take_in_waiting_words(self, turn: Turn) -> None:
        """All that the user says before any reply is one turn."""
        for earlier in reversed(self.unanswered):
            if len(turn.transcript) + len(earlier.transcript) >= MAX_TEXT_CHARS:
                return
            self.waiting.remove(earlier)
            turn.transcript = joined([earlier.transcript, turn.transcript])
            turn.confidence = min(turn.confidence, earlier.confidence)
            turn.continues = turn.continues or earlier.continues

    def _start_next(self) -> None:
        if self._active or self.closed or not self.waiting:
            return
        if self._user_speaking and self._barge_in and self.waiting[0].script is not None:
            return  # the application's words wait until the user has finished
        self._drop_draft()
        turn = self.waiting.popleft()
        self._agent.prepare(turn, self._prompt(turn))
        self._confirm(turn)

    def _confirm(self, turn: Turn) -> None:
        self._active = turn
        if turn.transcript:
            self._unanswered = None
        self.history.add_words(turn)
        self._agent.confirm()
