"""Turn-taking in a call that its client directs step by step. stepwise.proto has the rules."""

import itertools
import math
from collections.abc import Iterable

from antiphon.core.errors import BusyError, InvalidInputError
from antiphon.core.settings import MAX_TEXT_CHARS
from antiphon.core.spacing import joined
from antiphon.net.rpc import Outbox
from antiphon.v1.common_pb2 import Transcript
from antiphon.v1.gateway_pb2 import ConverseConfig, ConverseResponse
from antiphon.v1.llm_pb2 import ChatMessage
from antiphon.v1.stepwise_pb2 import Respond, Stepwise, UtteranceStarted

from ..reply.playback import Spoken
from ..reply.turn import Turn, new_item_id
from .overlaps import Overlap
from .turn_taking import Agent, TurnTaking

REPLY_UNDER_WAY = "a reply is under way: wait for its end, or stop it"
_TIMED_REPLIES = 32  # the last ones, which can still be truncated
_ROUNDING_SECONDS = 0.05  # in a client's count of audio, and in the asr service's frames


def _is_open_request(item: ChatMessage) -> bool:
    """One that holds results has been planned for already."""
    return item.role == "user" and not item.tools


def prompt_of(items: Iterable[ChatMessage]) -> list[ChatMessage]:
    """Without the items of which nothing was heard. The user's last ones are one request."""
    said = [item for item in items if item.content or item.tools]
    request = [*itertools.takewhile(_is_open_request, reversed(said))][::-1]
    words = joined(item.content for item in request)
    if len(request) > 1 and len(words) <= MAX_TEXT_CHARS:
        said[-len(request) :] = [ChatMessage(id=request[-1].id, role="user", content=words)]
    return said or [ChatMessage(role="system")]


class StepwiseTurns(TurnTaking):
    def __init__(
        self, agent: Agent, config: ConverseConfig, events: Outbox[ConverseResponse]
    ) -> None:
        super().__init__(agent)
        self._events = events
        self._item_id = ""  # of the open utterance
        # The position of a commit that the asr service has yet to reach.
        self._committed_at = math.inf
        self._commits = 0  # items, since that commit was asked for
        self._reply_owed = False  # the open utterance stopped one before it had any words
        self._spoken_replies: dict[str, Spoken] = {}
        self.configure(config)

    def configure(self, config: ConverseConfig) -> None:
        self._mode = config.stepwise
        self._answers = self._mode.replies == Stepwise.REPLIES_UNSPECIFIED and not config.client_llm
        self._push_to_talk = config.listen.push_to_talk

    @property
    def unanswered(self) -> list[Turn]:
        return []

    @property
    def _yields(self) -> bool:
        return super()._yields and self._mode.barge_in != Stepwise.BARGE_IN_NEVER

    def speech_started(self, position: float = 0.0) -> None:
        if not self._item_id:
            self._item_id = new_item_id()
            started = UtteranceStarted(item_id=self._item_id, position=position)
            self._events.post(ConverseResponse(utterance_started=started))
        self._user_speaking = True
        self._drop_draft()
        if self._yields and self._mode.barge_in == Stepwise.BARGE_IN_ANY_SPEECH:
            self._reply_owed = True
            self._interrupt()
        elif self._yields and self._agent.said() is None:
            self._agent.set_paused(True)

    def partial(self, heard: Transcript, overlap: Overlap | None = None) -> None:
        if self._mode.replies != Stepwise.REPLIES_NONE:
            super().partial(heard, overlap)

    def draft(self, heard: Transcript) -> None:
        if self._answers:
            super().draft(heard)

    def pause(self, heard: Transcript, overlap: Overlap | None = None, draft: bool = True) -> None:
        if self._mode.replies != Stepwise.REPLIES_NONE:
            super().pause(heard, overlap, draft)

    def expect_user(self) -> None:
        if self._mode.replies != Stepwise.REPLIES_NONE:
            super().expect_user()

    def final(self, heard: Transcript, position: float = 0.0) -> None:
        words = "" if self._dismissed else heard.text
        by_client = position >= self._committed_at - _ROUNDING_SECONDS
        answered = self._answers and not by_client and bool(words or self._reply_owed)
        if words:
            self._give_way()
        if self._active:
            self._agent.set_paused(False)
        item_id = self._item_id or new_item_id()
        if words or by_client:
            self._commit(item_id, words)
        self._end_utterance()
        if answered and (draft := self._draft):
            self._draft = None
            draft.item_id = item_id
            self._spoken(draft, heard)
            self._confirm(draft)
            return
        self._drop_draft()
        if answered and not any(map(self._is_conversations, self.waiting)):
            self.waiting.append(self._user_turn(heard))
        self._start_next()

    def begin_commit(self, position: float) -> None:
        self._committed_at = position
        self._commits = 0

    def end_commit(self, heard: bool) -> None:
        """Audio with no speech in it is an item too."""
        self._committed_at = math.inf
        if heard and not self._commits:
            self._commit(new_item_id(), "")

    def typed(self, text: str) -> None:
        self._drop_draft()
        self._give_way()
        self.history.add([ChatMessage(role="user", content=text)])
        self._enqueue(self._new_turn(""))

    def respond(self, turn: Turn) -> None:
        under_way = filter(None, [self._active, *self.waiting])
        if not turn.asked.outside and any(map(self._is_conversations, under_way)):
            raise BusyError(REPLY_UNDER_WAY)
        self._enqueue(turn)

    def new_id(self) -> int:
        return self._next_id()

    def context(self, asked: Respond) -> list[ChatMessage]:
        if not asked.HasField("input"):
            return prompt_of(self.history)
        return prompt_of(asked.input.messages)

    def truncate(self, item_id: str, seconds: float) -> None:
        if not seconds >= 0:
            raise InvalidInputError("a reply is truncated at 0 seconds or more")
        if self._active and self._active.reply_id == item_id:
            self.interrupt()
        item = self.history.find(item_id)
        spoken = self._spoken_replies.get(item_id)
        if not (item and spoken):
            raise InvalidInputError(f"only the last {_TIMED_REPLIES} replies can be truncated")
        if seconds > spoken.seconds + _ROUNDING_SECONDS:
            raise InvalidInputError(f"that reply has only {spoken.seconds:.2f} s of audio")
        item.content = spoken.up_to(seconds).strip()
        item.interrupted = True
        self.reconsider()

    def _is_conversations(self, turn: Turn) -> bool:
        return turn.script is None and not turn.asked.outside

    def _commit(self, item_id: str, words: str) -> None:
        item = ChatMessage(id=item_id, role="user", content=words)
        self.history.insert_at(len(self.history), [item])
        self._events.post(ConverseResponse(committed=item))
        self._commits += 1

    def _end_utterance(self) -> None:
        super()._end_utterance()
        self._item_id = ""
        self._reply_owed = False

    def _new_turn(self, text: str) -> Turn:
        return Turn(self._next_id(), self._merged(text), asked=Respond(style=self._mode.style))

    def _merged(self, text: str) -> str:
        """With what the user has said since the last reply that was heard."""
        words = ChatMessage(role="user", content=text)
        return prompt_of([*self.history, words])[-1].content if text else ""

    def _with_user(self, text: str) -> list[ChatMessage]:
        """`text` is merged already."""
        words = ChatMessage(role="user", content=text)
        earlier = prompt_of(self.history)
        return [*earlier[:-1], words] if _is_open_request(earlier[-1]) else [*earlier, words]

    def _prompt(self, turn: Turn) -> list[ChatMessage]:
        """The turn's words are whatever the history now ends with."""
        messages = self.context(turn.asked)
        is_request = self._is_conversations(turn) and _is_open_request(messages[-1])
        turn.transcript = messages[-1].content if is_request else ""
        turn.item_id = messages[-1].id if is_request else turn.item_id
        return messages

    def _confirm(self, turn: Turn) -> None:
        self._active = turn
        turn.reply_id = new_item_id()
        if not turn.asked.outside:
            reply = ChatMessage(id=turn.reply_id, turn_id=turn.id, role="assistant")
            self.history.insert_at(len(self.history), [reply])
        self._agent.confirm()
        if self._user_speaking and self._yields:
            self._agent.set_paused(True)

    def _drop_request(self, turn: Turn, heard: str) -> None:
        """The client may ask for another reply to it."""

    def _interrupt(self) -> bool:
        """The user's words stay in the history, so no turn is taken back."""
        self._keep(self._agent.stop(), interrupted=True)
        return False

    def _keep(self, heard: str, interrupted: bool) -> Turn:
        turn = super()._keep(heard, interrupted)
        if turn.spoken:
            self._spoken_replies[turn.reply_id] = turn.spoken
        if len(self._spoken_replies) > _TIMED_REPLIES:
            del self._spoken_replies[next(iter(self._spoken_replies))]
        return turn
