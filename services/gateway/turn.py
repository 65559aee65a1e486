"""One turn: what prompted it, and the tool calls made for it."""

import secrets
from dataclasses import dataclass, field

from antiphon.v1.tools_pb2 import ToolUse

from .clip import Clip


def new_item_id() -> str:
    return f"item_{secrets.token_hex(6)}"


def new_call_id() -> str:
    return f"call_{secrets.token_hex(6)}"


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
    clip: Clip | None = None  # played in place of the script
    interruptible: bool = True
    hangs_up: bool = False  # if its reply is heard to the end
    item_id: str = field(default_factory=new_item_id)  # of the user's words in the history
    written: int = 0  # characters of the reply so far
    written_before: dict[str, int] = field(default_factory=dict)  # the same, at each call's result
    llm_data: dict[str, str] = field(default_factory=dict)  # as in ToolUse, by the call's id

    def record(self, use: ToolUse) -> None:
        self.tools[use.id] = use
        self.written_before[use.id] = self.written
