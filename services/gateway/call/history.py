"""The one record of a call: what was said, as far as it was heard, and what was done."""

import copy
import itertools
from collections import UserList
from collections.abc import Collection, Iterable, Iterator, Sequence

from antiphon.core.errors import InvalidInputError, LimitError
from antiphon.v1.llm_pb2 import ChatMessage
from antiphon.v1.tools_pb2 import ToolResult, ToolUse

from ..reply.turn import Turn, new_call_id, new_item_id

# Far more than a model is given. The application is refused past these, and the call's own turns
# push the oldest items out past twice as much.
MAX_HISTORY_BYTES, MAX_ITEMS = 500_000, 10_000
_MAX_CALLS_IN_AN_ITEM = 256
_ROLES = ("user", "assistant", "system", "tool")
_MAX_ID_CHARS = 64


def _check(item: ChatMessage) -> None:
    if item.role not in _ROLES:
        raise InvalidInputError(f"no role {item.role[:80]!r}: choose from {', '.join(_ROLES)}")
    if len(item.id) > _MAX_ID_CHARS:
        raise LimitError(f"an item's id is longer than {_MAX_ID_CHARS} characters")
    if item.role == "tool" and not item.tools:
        raise InvalidInputError("an item with the role tool needs a call and its result")
    if item.role != "tool" and not item.content.strip():
        raise InvalidInputError(f"an item with the role {item.role} needs content")
    if item.tools and item.role not in ("user", "tool"):
        raise InvalidInputError(f"an item with the role {item.role} cannot hold tool calls")
    if len(item.tools) > _MAX_CALLS_IN_AN_ITEM:
        raise LimitError(f"an item holds at most {_MAX_CALLS_IN_AN_ITEM} tool calls")
    if not all(use.call.tool for use in item.tools):
        raise InvalidInputError("a call in an item needs the name of its tool")


def is_unsettled(use: ToolUse) -> bool:
    return use.result.pending or use.result.timed_out


def _size(items: Iterable[ChatMessage]) -> int:
    return sum(map(ChatMessage.ByteSize, items))


def _ids(item: ChatMessage) -> list[str]:
    return [item.id, *(use.id for use in item.tools)]


def _reply_items(turn: Turn, text: str, calls: Sequence[ToolUse]) -> Iterator[ChatMessage]:
    """Words and calls, in the order in which they happened."""

    def position(use: ToolUse) -> int:
        return len(text[: turn.written_before.get(use.id, 0)].rstrip())

    start = 0
    for end, uses in itertools.groupby(sorted(calls, key=position), position):
        yield ChatMessage(role="assistant", content=text[start:end].strip())
        yield ChatMessage(role="tool", tools=uses)
        start = end
    yield ChatMessage(role="assistant", content=text[start:].strip())


class History(UserList[ChatMessage]):
    """Items with ids, oldest first. They are protobuf messages, so they serialise as they are."""

    def find(self, item_id: str) -> ChatMessage | None:
        return next((item for item in reversed(self.data) if item.id == item_id), None)

    def add(self, items: Sequence[ChatMessage], before_id: str = "") -> None:
        """The application's own: all of them or none. Missing ids are filled in."""
        self._require_room(items)
        if before_id:
            self._require([before_id])
        taken = {item.id for item in self.data}
        for item in items:
            _check(item)
            item.id = item.id or new_item_id()
            if item.id in taken:
                raise InvalidInputError(f"there are two items with the id {item.id!r}")
            taken.add(item.id)
            for use in item.tools:
                use.id = use.id or new_call_id()
        self._require_room(items)  # with their ids
        self.insert_at(self.position(before_id) if before_id else len(self.data), items)

    def position(self, item_id: str) -> int:
        """Of that item, or of the one that holds that call; else the end."""
        found = (at for at, item in enumerate(self.data) if item_id in _ids(item))
        return next(found, len(self.data))

    def insert_at(self, position: int, items: Sequence[ChatMessage]) -> None:
        self.data[position:position] = items
        self._trim()

    def set_result(self, call_id: str, result: ToolResult) -> None:
        for item in self.data:
            for use in item.tools:
                if use.id == call_id:
                    use.result.CopyFrom(result)
        self._trim()

    def delete(self, ids: Collection[str]) -> None:
        self._require(ids)
        self.discard(*ids)

    def discard(self, *ids: str) -> None:
        unwanted = {*ids}
        for item in self.data:
            for use in [use for use in item.tools if use.id in unwanted]:
                item.tools.remove(use)
            if item.role == "tool" and not item.tools:
                unwanted.add(item.id)
        self.data = [item for item in self.data if item.id not in unwanted]

    def add_words(self, turn: Turn) -> None:
        """The user's."""
        if turn.transcript:
            item = ChatMessage(
                id=turn.item_id, turn_id=turn.id, role="user", content=turn.transcript
            )
            self.data.append(item)
            self._trim()

    def add_reply(self, turn: Turn, heard: str, interrupted: bool = False) -> None:
        if turn.asked.outside:
            return
        if turn.reply_id:
            self._fill_reply(turn, heard, interrupted)
            return
        calls = self._attach_data(turn, turn.tools.values())
        items = [item for item in _reply_items(turn, heard, calls) if item.content or item.tools]
        for number, item in enumerate(items, 1):
            item.id = f"{turn.item_id}_{number}"
            item.turn_id = turn.id
        if spoken := [item for item in items if item.content]:
            spoken[-1].interrupted = interrupted
        self.data += items
        self._trim()

    def _fill_reply(self, turn: Turn, heard: str, interrupted: bool) -> None:
        """In a stepwise call its item is there from the turn's start, unless it was deleted."""

        def as_items(uses: Iterable[ToolUse]) -> list[ChatMessage]:
            calls = self._attach_data(turn, uses)
            item = ChatMessage(id=new_item_id(), turn_id=turn.id, role="tool", tools=calls)
            return [item] if calls else []

        if reply := self.find(turn.reply_id):
            filled = ChatMessage(content=heard.strip(), interrupted=interrupted)
            filled.MergeFrom(reply)
            self.data[self.position(reply.id)] = filled
        self.insert_at(self.position(turn.reply_id), as_items(turn.tools.values()))
        self.insert_at(self.position(turn.reply_id) + 1, as_items(turn.left_to_client))

    def _attach_data(self, turn: Turn, uses: Iterable[ToolUse]) -> list[ToolUse]:
        """What the predictor chose is data for the request. Returns the other calls."""
        calls = [copy.copy(use) for use in uses]
        for use in calls:
            use.llm_data = turn.llm_data.get(use.id, use.llm_data)
        if not (asked := self.find(turn.item_id)):
            return calls
        asked.tools.extend(use for use in calls if use.id not in turn.own_calls)
        return [use for use in calls if use.id in turn.own_calls]

    def add_call(self, use: ToolUse) -> None:
        """One that belongs to no turn."""
        self.data.append(ChatMessage(id=new_item_id(), role="tool", tools=[use]))
        self._trim()

    def with_reply(self, turn: Turn, heard: str) -> "History":
        """A copy, as it would be if the reply were cut off now."""
        items = (copy.copy(item) if item.id == turn.item_id else item for item in self.data)
        history = History(items)
        history.add_reply(turn, heard, interrupted=True)
        return history

    def unsettled(self) -> list[ToolUse]:
        """The calls whose outcome is not known. Changing one changes the history."""
        uses = (use for item in self.data for use in item.tools)
        return list(filter(is_unsettled, uses))

    def _require(self, ids: Collection[str]) -> None:
        known = {known_id for item in self.data for known_id in _ids(item)}
        if unknown := [item_id for item_id in ids if item_id not in known]:
            raise InvalidInputError(f"the history has no finished item {unknown[0][:80]!r}")

    def _require_room(self, items: Sequence[ChatMessage]) -> None:
        if len(self.data) + len(items) > MAX_ITEMS:
            raise LimitError(f"a history holds at most {MAX_ITEMS} items")
        if _size(self.data) + _size(items) > MAX_HISTORY_BYTES:
            raise LimitError(f"a history holds at most {MAX_HISTORY_BYTES} bytes, with its ids")

    def _trim(self) -> None:
        excess = _size(self.data) - 2 * MAX_HISTORY_BYTES
        while (excess > 0 or len(self.data) > 2 * MAX_ITEMS) and len(self.data) > 1:
            excess -= self.data.pop(0).ByteSize()
