"""A scenario's file: what a caller says to an agent, and what should come of each turn."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator
from pydantic_core import to_jsonable_python

from ..agents.agent import PRESS_KEYS, TRANSFER, Agent, LongText, Words, read_agent
from ..agents.toml_file import TomlFile, toml_files
from ..call_log.words import plain_words
from ..core.errors import InvalidInputError
from ..core.section import Section
from ..sdk.events import ToolEvent
from ..tools.identity import DOCUMENT_SEARCH

Value = Annotated[JsonValue, BeforeValidator(to_jsonable_python)]  # TOML has dates, and JSON not


def _is_same(expected: Any, given: Any) -> bool:
    """Text may differ in case and in the spaces around it."""
    if isinstance(expected, str) and isinstance(given, str):
        return expected.strip().casefold() == given.strip().casefold()
    return bool(expected == given)


def _has_words(text: str, words: str) -> bool:
    return f" {' '.join(plain_words(words))} " in f" {' '.join(plain_words(text))} "


def described(tool: str, arguments: dict[str, Any]) -> str:
    return f"{tool} {json.dumps(arguments, ensure_ascii=False)}" if arguments else tool


class ExpectedCall(Section):
    tool: str
    arguments: dict[str, Value] = {}  # it may have others too

    def is_met_by(self, call: ToolEvent) -> bool:
        same = (_is_same(value, call.arguments.get(name)) for name, value in self.arguments.items())
        return call.tool == self.tool and all(same)


class Turn(Section):
    type: LongText = ""
    say: LongText = ""  # in a synthetic voice
    audio: Path | None = None  # a recording
    calls: tuple[ExpectedCall, ...] = ()
    transfer: str = ""
    reply_has: Words = ()
    reply_lacks: Words = ()

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (
            len([given for given in (self.type.strip(), self.say.strip(), self.audio) if given])
            != 1
        ):
            raise ValueError("a turn needs one of type, say and audio")
        return self

    def faults(self, reply: str, calls: Sequence[ToolEvent], actions: set[str]) -> Iterator[str]:
        """What was expected and did not come. An action must be expected, and a read need not."""
        expected = list(self.calls)
        if self.transfer:
            expected.append(ExpectedCall(tool=TRANSFER, arguments={"destination": self.transfer}))
        left = list(calls)
        for wanted in expected:
            if found := next(filter(wanted.is_met_by, left), None):
                left.remove(found)
            else:
                yield f"the call {described(wanted.tool, wanted.arguments)}"
        for call in left:
            if call.tool in actions:
                yield f"no call {described(call.tool, call.arguments)}"
        yield from (f'the words "{w}"' for w in self.reply_has if not _has_words(reply, w))
        yield from (f'not the words "{w}"' for w in self.reply_lacks if _has_words(reply, w))


class Scenario(Section):
    version: Literal[1] = 1
    agent: str
    results: dict[str, Value] = {}  # of the stubs, by tool
    errors: dict[str, str] = {}  # of those that are to fail
    turns: Annotated[tuple[Turn, ...], Field(min_length=1)]


@dataclass(frozen=True)
class Script:
    """A scenario, with the agent that it is for."""

    path: Path
    scenario: Scenario
    agent_file: Path
    agent: Agent


def _script(path: Path, agent_files: dict[str, Path]) -> Script:
    file = TomlFile(path)
    scenario = file.read_as(Scenario)
    if not (agent_file := agent_files.get(scenario.agent)):
        raise file.mistake(["agent"], f"choose from: {', '.join(agent_files)}")
    agent = read_agent(TomlFile(agent_file), stubbed=True)
    stubbed = [*agent.tools, *agent.server_tools, TRANSFER, PRESS_KEYS.name]
    for table in ("results", "errors"):
        for name in getattr(scenario, table).keys() - stubbed:
            raise file.mistake([table, name], "the agent has no such tool")
    for index, turn in enumerate(scenario.turns):
        if turn.transfer and turn.transfer not in agent.transfers:
            raise file.mistake(["turns", index, "transfer"], "the agent has no such transfer")
        if turn.audio and not (path.parent / turn.audio).is_file():
            raise file.mistake(["turns", index, "audio"], "there is no such file")
        for call in turn.calls:
            if call.tool not in (*stubbed, DOCUMENT_SEARCH, "end_call"):
                raise file.mistake(["turns", index, "calls"], f"the agent has no tool {call.tool}")
    return Script(path, scenario, agent_file, agent)


def read_scenarios(path: Path, agents: Path) -> list[Script]:
    """`path` is a folder of them, or one."""
    if not (paths := toml_files(path) if path.is_dir() else [path]):
        raise InvalidInputError(f"there is no scenario, NAME.toml, in {path}")
    if not (agent_files := {file.stem: file for file in toml_files(agents)}):
        raise InvalidInputError(f"there is no agent in {agents}: give --agents")
    return [_script(each, agent_files) for each in paths]
