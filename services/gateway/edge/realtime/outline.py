"""The ids and order of a session's items. What they say is in the conversation's history.

There, a function's call and its output are one thing, and here they are two items.
"""

from dataclasses import dataclass
from typing import Literal

from .wire import Events, Json, RefusedError

Kind = Literal["text", "audio", "function_call", "function_call_output"]
_MOST_ITEMS = 10_000  # more than a history holds


@dataclass(eq=False)
class Entry:
    id: str
    kind: Kind
    call_id: str = ""
    shown: bool = False  # a reply takes its place before it has any words to show
    kept: bool = True  # in the history; a call from outside the conversation is not
    early: bool = False  # a read that was started before the user had finished
    is_spoken_reply: bool = False

    @property
    def key(self) -> str:
        """By which the history knows it."""
        return self.call_id or self.id


def message_json(entry: Entry, role: str, words: str | None, status: str = "completed") -> Json:
    side = "output" if role == "assistant" else "input"
    part = {"type": f"{side}_{entry.kind}", "text" if entry.kind == "text" else "transcript": words}
    return _item_json(entry, "message", status) | {"role": role, "content": [part]}


def call_json(entry: Entry, name: str, arguments: str, status: str = "completed") -> Json:
    call = {"call_id": entry.call_id, "name": name, "arguments": arguments}
    return _item_json(entry, entry.kind, status) | call


def output_json(entry: Entry, output: str) -> Json:
    return _item_json(entry, entry.kind, "completed") | {"call_id": entry.call_id, "output": output}


def _item_json(entry: Entry, kind: str, status: str) -> Json:
    return {"id": entry.id, "object": "realtime.item", "type": kind, "status": status}


class Outline:
    def __init__(self, events: Events) -> None:
        self._events = events
        self._entries: list[Entry] = []

    def find(self, item_id: str | None) -> Entry | None:
        return next((entry for entry in reversed(self._entries) if entry.id == item_id), None)

    def require(self, item_id: str | None, param: str, code: str = "invalid_value") -> Entry:
        if not (entry := self.find(item_id)):
            raise RefusedError(f"there is no item {item_id!r}", param, code)
        return entry

    def call(self, call_id: str | None) -> Entry | None:
        calls = (entry for entry in reversed(self._entries) if entry.kind == "function_call")
        return next((entry for entry in calls if entry.call_id == call_id), None)

    def after(self, entry: Entry | None) -> list[Entry]:
        """None is the start."""
        return self._entries[self._entries.index(entry) + 1 :] if entry else list(self._entries)

    def after_calls(self, reply: Entry) -> Entry | None:
        """What follows a reply and the calls that it has made."""
        following = self.after(reply) if reply in self._entries else []
        return next((entry for entry in following if entry.kind != "function_call"), None)

    def insert(self, entry: Entry, before: Entry | None = None) -> None:
        """None is the end."""
        known = before in self._entries
        position = self._entries.index(before) if before and known else len(self._entries)
        self._entries.insert(position, entry)
        del self._entries[:-_MOST_ITEMS]

    def remove(self, entry: Entry) -> None:
        if entry in self._entries:
            self._entries.remove(entry)

    def previous_id(self, entry: Entry) -> str | None:
        earlier = self._entries[: self._entries.index(entry)]
        return next((other.id for other in reversed(earlier) if other.shown), None)

    def tell(self, step: Literal["added", "done"], entry: Entry, item: Json) -> None:
        """Nothing is told of an item that has been deleted, or that is outside the conversation."""
        if entry.kept and entry in self._entries:
            entry.shown = True
            previous = self.previous_id(entry)
            self._events.emit(f"conversation.item.{step}", previous_item_id=previous, item=item)

    def tell_whole(self, entry: Entry, item: Json) -> None:
        self.tell("added", entry, item)
        self.tell("done", entry, item)
