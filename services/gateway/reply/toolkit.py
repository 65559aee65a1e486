"""A call's tools: what is on offer, and changing it."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from antiphon.core.errors import UnavailableError
from antiphon.core.settings import Settings, SpeculationSettings
from antiphon.v1.gateway_pb2 import ConverseConfig
from antiphon.v1.predictor_pb2 import Heard, PredictConfig, RunConfig
from antiphon.v1.tools_pb2 import ToolCall, ToolResult, ToolSpec

from ..clients.predictor import Predictions
from ..clients.stages import StageCalls
from ..line import Line
from ..notices import Guessed, Notices, Planned, ToolFinished
from .ledger import Ledger

END_CALL = ToolSpec(
    name="end_call",
    description="Hang up, once the caller has said goodbye or needs nothing more. "
    "Say your own goodbye first.",
    examples=["goodbye", "bye", "bye bye", "hang up", "end the call"],
)
_ENDING = ToolResult(text="The call ends after your goodbye, unless the caller speaks again.")


@dataclass(frozen=True)
class Toolkit:
    """What a session's turns share."""

    predictions: Predictions
    ledger: Ledger
    settings: SpeculationSettings
    stepwise: bool = False

    def is_left_to_client(self, call: ToolCall) -> bool:
        """In a stepwise call a turn waits for the client only if a read was started early."""
        if not (self.stepwise and self.ledger.is_clients(call)):
            return False
        return not self.ledger.find(call, reworded=not call.query)

    def acts(self, call: ToolCall) -> bool:
        spec = (self.predictions.tools or {}).get(call.tool)
        return bool(spec and not spec.read_only)

    def ends_call(self, call: ToolCall) -> bool:
        return call.tool == END_CALL.name and call.tool in self.ledger.built_in


def _declared(config: ConverseConfig) -> list[ToolSpec]:
    return [*config.tools, END_CALL] if config.can_hang_up else [*config.tools]


class Tooling:
    def __init__(
        self,
        stages: StageCalls,
        line: Line,
        config: ConverseConfig,
        settings: Settings,
        position: Callable[[], float],
        notices: Notices,
    ) -> None:
        """`position` is the input's audio clock."""
        self._stages = stages
        self._line = line
        self._settings = settings
        self._notices = notices
        self._own: dict[str, ToolSpec] = {}
        self.ledger = Ledger(
            stages,
            RunConfig(context=line.context, caller=config.caller),
            self._own,
            line.responses,
            line.tasks,
            position,
            lambda job: notices.post(ToolFinished(job)),
            line.clock,
            settings.tools,
        )
        self._kit = Toolkit(self._predictions([]), self.ledger, settings.speculation, line.stepwise)

    def _predictions(self, tools: Sequence[ToolSpec]) -> Predictions:
        return Predictions(
            self._stages,
            PredictConfig(context=self._line.context, tools=tools),
            self._line.tasks,
            lambda call: self._notices.post(Guessed(call)),
            lambda parts: self._notices.post(Planned(parts)),
        )

    async def check(self, config: ConverseConfig) -> dict[str, ToolSpec] | None:
        """All the tools that it would give; None if the predictor does not answer."""
        declared = _declared(config)
        if not declared and "predictor" not in self._stages:
            return {}
        with contextlib.closing(self._predictions(declared)) as trial:
            with contextlib.suppress(UnavailableError):  # each turn will try again, and report it
                await trial.plan("", Heard.MOMENT_FINAL)
            return trial.tools

    def offer(self, config: ConverseConfig, catalog: dict[str, ToolSpec] | None) -> Toolkit | None:
        """A session with no tools at all keeps the predictor off its path."""
        declared = _declared(config)
        self._own.clear()
        self._own.update({tool.name: tool for tool in config.tools})
        self.ledger.built_in = {END_CALL.name: _ENDING} if config.can_hang_up else {}
        self._kit.predictions.declare(declared, catalog)
        served = self._settings.tools
        expected = declared or served.web or served.documents or served.mcp
        return self._kit if catalog or (catalog is None and expected) else None

    def close(self) -> None:
        self._kit.predictions.close()
        self.ledger.close()
