"""Plays scenarios on a private mesh, where nothing reaches an agent's backend, webhook or log."""

import contextlib
import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from ..agents.agent import TRANSFER
from ..agents.toml_file import TomlFile
from ..audio.files import read_pcm
from ..core.errors import AntiphonError
from ..core.settings import STAGES, Settings, changed
from ..mesh.access import private_mesh
from ..sdk.client import Client
from ..sdk.tools import Caller, Tool
from ..v1.predictor_pb2 import PredictConfig, PredictRequest
from ..v1.tools_pb2 import ToolResult, ToolSpec
from .caller import Response, ScriptedCaller
from .scenarios import Scenario, Script, Turn, described

# The rest of an agent's file reaches outside, or needs the real server's keys or cloned voices.
_REHEARSED = "version prompt greeting speed languages vocabulary patience can_hang_up".split()
_CALLERS_VOICE = "john"


@dataclass(frozen=True)
class PlayedTurn:
    said: str
    heard: str
    calls: list[dict[str, Any]]  # each tool and its arguments
    reply: str
    expected: list[str]  # and did not come


@dataclass
class Outcome:
    scenario: str
    turns: list[PlayedTurn] = field(default_factory=list)
    error: str = ""  # that ended the call before its last turn

    @property
    def passed(self) -> bool:
        return not (self.error or any(turn.expected for turn in self.turns))

    def report(self) -> Iterator[str]:
        yield f"{'pass' if self.passed else 'FAIL'}  {self.scenario}"
        for turn in () if self.passed else self.turns:
            yield f"  caller:   {turn.said}"
            if turn.heard != turn.said:
                yield f"  heard as: {turn.heard}"
            yield from (f"  called:   {described(**call)}" for call in turn.calls)
            yield f"  agent:    {turn.reply}"
            yield from (f"  EXPECTED  {what}" for what in turn.expected)
        if self.error:
            yield f"  ERROR     {self.error}"


class _Stub(Tool[[], None]):
    """It has a tool's declaration, and the scenario's result."""

    def __init__(self, spec: ToolSpec, scenario: Scenario) -> None:
        self.spec = spec
        usual = "The caller has been put through." if spec.name == TRANSFER else "Done."
        result = scenario.results.get(spec.name, usual)
        text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
        error = scenario.errors.get(spec.name)
        self._result = ToolResult(error=error) if error else ToolResult(text=text)

    async def run(self, arguments: str, caller: Caller) -> ToolResult:
        return self._result


@contextlib.contextmanager
def rehearsal_server(settings: Settings, scripts: Sequence[Script]) -> Iterator[str]:
    """Yields its address."""
    with tempfile.TemporaryDirectory(prefix="antiphon-") as name:
        folder = Path(name)
        for script in scripts:
            given = TomlFile(script.agent_file).values
            values = {"version": 1} | {key: given[key] for key in _REHEARSED if key in given}
            if script.agent.documents:
                values["documents"] = str(script.agent.documents)
            (folder / script.agent_file.name).write_text(tomlkit.dumps(values), encoding="utf-8")
        gateway = {"database": "", "max_load": 0}
        own = changed(settings, data_dir=folder / "data", redis=None, gateway=gateway)
        own = own.model_copy(update={"gateway": own.gateway.model_copy(update={"api_keys": {}})})
        with private_mesh(own, STAGES, agents=folder) as mesh:
            yield mesh.address


async def _specs(client: Client, script: Script) -> list[ToolSpec]:
    agent = script.agent
    specs = [tool.spec(name) for name, tool in agent.tools.items()]
    specs += agent.phone_tools()
    if agent.server_tools:
        with client._call("Predict", PredictRequest(config=PredictConfig())) as stream:
            served = {tool.name: tool for tool in (await anext(aiter(stream))).catalog.tools}
        if missing := [name for name in agent.server_tools if name not in served]:
            raise AntiphonError(f"the server has no tool {missing[0]}: give its --config")
        specs += [served[name] for name in agent.server_tools]
    return specs


async def _take_turn(caller: ScriptedCaller, turn: Turn, folder: Path) -> Response:
    if turn.type:
        return await caller.send_text(turn.type)
    return await caller.say(read_pcm(folder / turn.audio) if turn.audio else turn.say)


async def play(client: Client, script: Script) -> Outcome:
    outcome = Outcome(str(script.path))
    try:
        await _play(client, script, outcome)
    except (AntiphonError, AssertionError) as error:  # the second is a wait that ran out
        outcome.error = str(error)
    return outcome


async def _play(client: Client, script: Script, outcome: Outcome) -> None:
    scenario = script.scenario
    specs = await _specs(client, script)
    actions = {spec.name for spec in specs if not spec.read_only}
    stubs = [_Stub(spec, scenario) for spec in specs]
    async with (
        client.converse(agent=scenario.agent, tools=stubs, barge_in=False) as call,
        ScriptedCaller(client, call, voice=_CALLERS_VOICE) as caller,
    ):
        if script.agent.greeting.strip():
            await caller.listen()
        for turn in scenario.turns:
            response = await _take_turn(caller, turn, script.path.parent)
            played = PlayedTurn(
                said=turn.type or turn.say or str(turn.audio),
                heard=response.transcript,
                calls=[{"tool": use.tool, "arguments": use.arguments} for use in response.tools],
                reply=response.text,
                expected=list(turn.faults(response.text, response.tools, actions)),
            )
            outcome.turns.append(played)
            if response.error:
                raise AntiphonError(response.error)
