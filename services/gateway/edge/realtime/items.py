"""The client's events on items, as controls on the history."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from antiphon.v1 import gateway_pb2 as pb
from antiphon.v1.llm_pb2 import ChatMessage
from antiphon.v1.stepwise_pb2 import Truncate
from antiphon.v1.tools_pb2 import ClientResult, ToolCall, ToolResult, ToolUse

from ...reply.turn import UNANSWERED_CALL, new_call_id
from .outline import Entry, Outline, call_json, message_json, output_json
from .schema import ConversationItem, ItemCreate, ItemTruncate, OfItem
from .wire import Commands, Events, Json, RefusedError, new_id

Value = TypeVar("Value")
Transcribe = Callable[[str, str], Awaitable[str]]  # base64 audio, and the field that it came in


def _required(value: Value | None, param: str) -> Value:
    if value is None:
        raise RefusedError("it is required", param, "missing_required_parameter")
    return value


class Items:
    def __init__(
        self, outline: Outline, commands: Commands, events: Events, transcribe: Transcribe
    ) -> None:
        self.answered_early = False  # the last item was the output of a read that was started early
        self._outline = outline
        self._commands = commands
        self._events = events
        self._transcribe = transcribe

    async def create(self, event: ItemCreate) -> None:
        item = event.item
        if self._outline.find(item.id):
            raise RefusedError("there is such an item", "item.id", "item_create_duplicate_item_id")
        following = self._following(event.previous_item_id)
        if item.type == "function_call_output":
            await self._add_output(item, following)
            return
        if item.type == "function_call" and self._outline.call(item.call_id):
            raise RefusedError("there is such a call", "item.call_id")
        message = await self._message(item, "item")
        entry, shown = self._shown(item, message)

        def added() -> None:
            self._outline.insert(entry, following[0] if following else None)
            self._outline.tell_whole(entry, shown)

        places = (e.key for e in following if e.kept and e.kind != "function_call_output")
        adding = pb.AddItems(items=[message], before_id=next(places, ""))
        await self._commands.control("item", added, add_items=adding)

    async def retrieve(self, event: OfItem) -> None:
        code = "item_retrieve_invalid_item_id"
        entry = self._outline.require(event.item_id, "item_id", code)
        history = await self._commands.control("item_id", get_history=pb.GetHistory())
        if not (item := _as_it_stands(entry, history.items)):
            raise RefusedError(f"the history no longer has {entry.id!r}", "item_id", code)
        self._events.emit("conversation.item.retrieved", item=item)

    async def delete(self, event: OfItem) -> None:
        entry = self._outline.require(event.item_id, "item_id", "item_delete_invalid_item_id")
        if entry.kind == "function_call_output":
            await self._send_result(entry.call_id, UNANSWERED_CALL)
        elif entry.kept:
            await self._commands.control("item_id", delete_items=pb.DeleteItems(ids=[entry.key]))
        self._outline.remove(entry)
        self._events.emit("conversation.item.deleted", item_id=entry.id)

    async def truncate(self, event: ItemTruncate) -> None:
        entry = self._outline.require(event.item_id, "item_id", "item_truncate_invalid_item_id")
        if not entry.is_spoken_reply:
            raise RefusedError("only the assistant's audio can be truncated", "item_id")
        cut = Truncate(item_id=entry.id, seconds=event.audio_end_ms / 1000)
        echo = event.model_dump(include={"item_id", "content_index", "audio_end_ms"})
        tell = partial(self._events.emit, "conversation.item.truncated", **echo)
        await self._commands.control("audio_end_ms", tell, truncate=cut)

    async def context(self, items: Sequence[ConversationItem]) -> list[ChatMessage]:
        """A response's own input. A reference to a call brings its output along."""
        messages: list[ChatMessage] = []
        for number, item in enumerate(items):
            param = f"response.input[{number}]"
            if item.type == "item_reference":
                entry = self._outline.require(item.id, f"{param}.id")
                if entry.kind != "function_call_output":
                    messages.append(ChatMessage(id=entry.key))
            elif item.type == "function_call_output":
                uses = (use for message in messages for use in message.tools)
                if not (use := next((u for u in uses if u.id == item.call_id), None)):
                    raise RefusedError("no call before it has this id", f"{param}.call_id")
                use.result.CopyFrom(ToolResult(text=item.output))
            else:
                messages.append(await self._message(item, param))
        return messages

    def _following(self, previous_id: str | None) -> list[Entry]:
        if previous_id is None:
            return []
        if previous_id == "root":
            return self._outline.after(None)
        return self._outline.after(self._outline.require(previous_id, "previous_item_id"))

    async def _message(self, item: ConversationItem, param: str) -> ChatMessage:
        message = ChatMessage(id=item.id or new_id("item"))
        if item.type == "function_call":
            call = ToolCall(tool=_required(item.name, f"{param}.name"), arguments=item.arguments)
            use = ToolUse(id=item.call_id or new_call_id(), call=call, result=UNANSWERED_CALL)
            message.role = "tool"
            message.tools.append(use)
            return message
        if item.type != "message":
            raise RefusedError("a reference belongs in a response's input", f"{param}.type")
        message.role = _required(item.role, f"{param}.role")
        texts = []
        for number, part in enumerate(item.content):
            words = part.text or part.transcript or ""
            if part.audio and not words:
                words = await self._transcribe(part.audio, f"{param}.content[{number}].audio")
            texts.append(words)
        message.content = "\n".join(filter(None, texts))
        return message

    def _shown(self, item: ConversationItem, message: ChatMessage) -> tuple[Entry, Json]:
        if message.tools:
            use = message.tools[0]
            entry = Entry(message.id, "function_call", use.id)
            return entry, call_json(entry, use.call.tool, use.call.arguments)
        spoken = any(part.type.endswith("audio") for part in item.content)
        entry = Entry(message.id, "audio" if spoken else "text")
        return entry, message_json(entry, message.role, message.content)

    async def _add_output(self, item: ConversationItem, following: Sequence[Entry]) -> None:
        output = _required(item.output, "item.output")
        if not (call := self._outline.call(_required(item.call_id, "item.call_id"))):
            raise RefusedError(
                "no function call has this id", "item.call_id", "invalid_tool_call_id"
            )
        if not (call.kept or call.early):
            raise RefusedError("that call was made outside the conversation", "item.call_id")
        await self._send_result(call.call_id, ToolResult(text=output))
        self.answered_early = call.early
        entry = Entry(item.id or new_id("item"), "function_call_output", call.call_id)
        self._outline.insert(entry, following[0] if following else None)
        self._outline.tell_whole(entry, output_json(entry, output))

    async def _send_result(self, call_id: str, result: ToolResult) -> None:
        answer = ClientResult(id=call_id, result=result)
        await self._commands.send(pb.ConverseRequest(client_result=answer))


def _as_it_stands(entry: Entry, history: Sequence[ChatMessage]) -> Json | None:
    for message in history:
        if not entry.call_id and message.id == entry.id:
            status = "incomplete" if message.interrupted else "completed"
            return message_json(entry, message.role, message.content, status)
        for use in message.tools:
            if use.id == entry.call_id and entry.kind == "function_call":
                return call_json(entry, use.call.tool, use.call.arguments)
            if use.id == entry.call_id:
                return output_json(entry, use.result.text)
    return None
