"""How the user's words become the history and the LLM's prompt. There are two ways."""

import itertools
from collections.abc import Iterable
from typing import Protocol

from antiphon.core.errors import InvalidInputError
from antiphon.core.settings import MAX_TEXT_CHARS
from antiphon.core.spacing import joined
from antiphon.v1.llm_pb2 import ChatMessage
from antiphon.v1.stepwise_pb2 import Respond, UtteranceStarted

from ..reply.playback import Spoken
from ..reply.turn import Turn, new_item_id
from ..scope import Scope
from .history import History

_TIMED_REPLIES = 32  # the last ones, which can still be truncated
_ROUNDING_SECONDS = 0.05  # in a client's count of audio


class UserWords(Protocol):
    history: History
    held: Turn | None  # taken back unanswered, to become part of the next

    def unanswered(self, waiting: Iterable[Turn]) -> list[Turn]:
        """The user's turns that are not in the history."""

    def request(self, text: str) -> str:
        """`text`, after whatever else the user has said since the last reply that was heard."""

    def prompt(self, request: str) -> list[ChatMessage]: ...

    def prompt_for(self, turn: Turn) -> list[ChatMessage]: ...

    def utterance_started(self, position: float) -> None: ...

    def utterance_ended(self, words: str, by_client: bool) -> str:
        """Returns the id of their item."""

    def typed(self, text: str) -> str:
        """Returns what its turn has to add to the history."""

    def reply_began(self, turn: Turn) -> None: ...

    def reply_ended(self, turn: Turn, heard: str, interrupted: bool) -> None: ...

    def take_back(self, turn: Turn) -> bool:
        """Of a turn that the user interrupted, and of which nothing came. False if it stays."""

    def drop(self, turn: Turn) -> None:
        """The same, if the application stopped it."""


class JoinedTurns:
    """All that the user says before they hear a reply is one turn, and one item."""

    def __init__(self) -> None:
        self.history = History()
        self.held: Turn | None = None

    def unanswered(self, waiting: Iterable[Turn]) -> list[Turn]:
        return [turn for turn in (self.held, *waiting) if turn and turn.transcript]

    def request(self, text: str) -> str:
        return joined([self.held.transcript, text]) if self.held else text

    def prompt(self, request: str) -> list[ChatMessage]:
        items = [*self.history, ChatMessage(role="user", content=request)]
        kept = [
            item
            for item, after in itertools.pairwise(items)
            if not (item.interrupted and item.role == after.role == "user")
        ]
        return [*kept, items[-1]]

    def prompt_for(self, turn: Turn) -> list[ChatMessage]:
        return self.prompt(turn.transcript)

    def utterance_started(self, position: float) -> None:
        pass

    def utterance_ended(self, words: str, by_client: bool) -> str:
        return new_item_id()

    def typed(self, text: str) -> str:
        return text

    def reply_began(self, turn: Turn) -> None:
        if turn.transcript:
            self.held = None
        self.history.add_words(turn)

    def reply_ended(self, turn: Turn, heard: str, interrupted: bool) -> None:
        self.history.add_reply(turn, heard, interrupted)

    def take_back(self, turn: Turn) -> bool:
        if turn.transcript:
            self.held = turn
            self.history.discard(turn.item_id)
        return True

    def drop(self, turn: Turn) -> None:
        """Its words stay in the history, but are no part of the next request."""
        if item := self.history.find(turn.item_id):
            item.interrupted = True


def _is_open_request(item: ChatMessage) -> bool:
    """One that holds results has been planned for already."""
    return item.role == "user" and not item.tools


def _prompt_of(items: Iterable[ChatMessage]) -> list[ChatMessage]:
    """Without the items of which nothing was heard. The user's last ones are one request."""
    said = [item for item in items if item.content or item.tools]
    request = [*itertools.takewhile(_is_open_request, reversed(said))][::-1]
    words = joined(item.content for item in request)
    if len(request) > 1 and len(words) <= MAX_TEXT_CHARS:
        said[-len(request) :] = [ChatMessage(id=request[-1].id, role="user", content=words)]
    return said or [ChatMessage(role="system")]


class StepwiseItems:
    """Each utterance is an item at once, and a reply answers the history as it stands.

    stepwise.proto has the rules.
    """

    def __init__(self, scope: Scope) -> None:
        self.history = History()
        self.held: Turn | None = None  # never
        self.commits = 0  # utterances that have become items
        self._scope = scope
        self._item_id = ""  # of the open utterance
        self._spoken: dict[str, Spoken] = {}  # by the reply's item id

    def unanswered(self, waiting: Iterable[Turn]) -> list[Turn]:
        return []

    def request(self, text: str) -> str:
        words = ChatMessage(role="user", content=text)
        return _prompt_of([*self.history, words])[-1].content if text else ""

    def prompt(self, request: str) -> list[ChatMessage]:
        words = ChatMessage(role="user", content=request)
        earlier = _prompt_of(self.history)
        return [*earlier[:-1], words] if _is_open_request(earlier[-1]) else [*earlier, words]

    def prompt_for(self, turn: Turn) -> list[ChatMessage]:
        """The turn's words become whatever the history now ends with."""
        messages = self.context(turn.asked)
        is_request = turn.answers_user and _is_open_request(messages[-1])
        turn.transcript = messages[-1].content if is_request else ""
        turn.item_id = messages[-1].id if is_request else turn.item_id
        return messages

    def context(self, asked: Respond) -> list[ChatMessage]:
        return _prompt_of(asked.input.messages if asked.HasField("input") else self.history)

    def utterance_started(self, position: float) -> None:
        if not self._item_id:
            self._item_id = new_item_id()
            started = UtteranceStarted(item_id=self._item_id, position=position)
            self._scope.tell(utterance_started=started)

    def utterance_ended(self, words: str, by_client: bool) -> str:
        item_id = self._item_id or new_item_id()
        self._item_id = ""
        if words or by_client:
            self.commit(item_id, words)
        return item_id

    def commit(self, item_id: str, words: str) -> None:
        item = ChatMessage(id=item_id, role="user", content=words)
        self.history.insert_at(len(self.history), [item])
        self._scope.tell(committed=item)
        self.commits += 1

    def typed(self, text: str) -> str:
        self.history.add([ChatMessage(role="user", content=text)])
        return ""

    def reply_began(self, turn: Turn) -> None:
        turn.reply_id = new_item_id()
        if not turn.asked.outside:
            reply = ChatMessage(id=turn.reply_id, turn_id=turn.id, role="assistant")
            self.history.insert_at(len(self.history), [reply])

    def reply_ended(self, turn: Turn, heard: str, interrupted: bool) -> None:
        self.history.add_reply(turn, heard, interrupted)
        if turn.spoken:
            self._spoken[turn.reply_id] = turn.spoken
        if len(self._spoken) > _TIMED_REPLIES:
            del self._spoken[next(iter(self._spoken))]

    def take_back(self, turn: Turn) -> bool:
        return False

    def drop(self, turn: Turn) -> None:
        """The client may ask for another reply to it."""

    def truncate(self, item_id: str, seconds: float) -> None:
        item = self.history.find(item_id)
        spoken = self._spoken.get(item_id)
        if not (item and spoken):
            raise InvalidInputError(f"only the last {_TIMED_REPLIES} replies can be truncated")
        if seconds > spoken.seconds + _ROUNDING_SECONDS:
            raise InvalidInputError(f"that reply has only {spoken.seconds:.2f} s of audio")
        item.content = spoken.up_to(seconds).strip()
        item.interrupted = True
