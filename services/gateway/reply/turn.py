"""One turn: what prompted it, and the tool calls made for it."""

import secrets
from dataclasses import dataclass, field

from antiphon.v1.stepwise_pb2 import Respond
from antiphon.v1.tools_pb2 import ToolResult, ToolUse

from ..clients.synthesis import Synthesizer
from .clip import Clip
from .playback import Spoken

UNANSWERED_CALL = ToolResult(text="It has been started, and there is no result yet.", pending=True)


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
    cut_short: bool = False  # by the LLM's limit of tokens
    spoken: Spoken | None = None  # once the reply is over
    owes_answer: bool = False  # the application may leave a turn unanswered, but an LLM may not
    may_be_silent: bool = False  # unless the call allows that too
    traceparent: str = ""
    # The rest is for a stepwise call.
    asked: Respond = field(default_factory=Respond)
    request_id: int = 0
    reply_id: str = ""
    synthesizer: Synthesizer | None = None  # in place of the call's
    left_to_client: list[ToolUse] = field(default_factory=list)  # told of when the turn ends

    @property
    def answers_user(self) -> bool:
        return self.script is None and not self.asked.outside

    def leave_to_client(self, asked: ToolUse) -> str:
        """Returns the call's id."""
        use = ToolUse(id=new_call_id(), call=asked.call, result=UNANSWERED_CALL)
        use.llm_data = asked.llm_data
        if not (self.asked.style.one_call and self.left_to_client):
            self.left_to_client.append(use)
        return use.id

    def leave_own_call(self, asked: ToolUse) -> None:
        self.own_calls.add(self.leave_to_client(asked))

    def record(self, use: ToolUse) -> None:
        self.tools[use.id] = use
        self.written_before[use.id] = self.written
