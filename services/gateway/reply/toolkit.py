"""A call's tools: what is on offer, and what the predictor makes of the user's words."""

import contextlib
from collections.abc import Sequence

from antiphon.core.errors import UnavailableError
from antiphon.text.lexicon import Phrases, lower_words
from antiphon.v1.gateway_pb2 import ConverseConfig
from antiphon.v1.predictor_pb2 import Heard, Part
from antiphon.v1.tools_pb2 import ToolCall, ToolResult, ToolSpec

from ..clients.predictor import PredictorStream
from ..scope import Scope
from .ledger import Ledger
from .turn import Turn

END_CALL = ToolSpec(
    name="end_call",
    description="Hang up, once the caller has said goodbye or needs nothing more. "
    "Say your own goodbye first.",
    examples=["goodbye", "bye", "bye bye", "hang up", "end the call"],
)
_ENDING = ToolResult(text="The call ends after your goodbye, unless the caller speaks again.")
STAY_SILENT = ToolSpec(
    name="stay_silent",
    description="Say nothing and keep listening, when the other side asks you to wait, is talking "
    "to someone else, or has not finished.",
    examples=(
        "hold on,hang on,wait,wait a minute,one moment,one second,just a second,just a minute,"
        "please hold,bear with me,let me check"
    ).split(","),
)
_WAITS = Phrases(STAY_SILENT.examples)
_PLEAS = _WAITS | Phrases(["please", "sorry", "a second", "a moment", "a minute"])
_WAITING = ToolResult(text="You said nothing, and waited.")

Catalog = dict[str, ToolSpec] | None  # by name; None if the predictor does not answer


def _built_in(config: ConverseConfig) -> list[tuple[ToolSpec, ToolResult]]:
    """The tools that the gateway answers."""
    ending = [(END_CALL, _ENDING)] if config.can_hang_up else []
    return [*ending, (STAY_SILENT, _WAITING)] if config.can_stay_silent else ending


def _declared(config: ConverseConfig) -> list[ToolSpec]:
    return [*config.tools, *(spec for spec, _ in _built_in(config))]


class Toolkit:
    def __init__(self, scope: Scope, ledger: Ledger) -> None:
        self.is_on = False  # a call with no tools at all keeps the predictor off its path
        self._scope = scope
        self._ledger = ledger
        self._predictor = PredictorStream(scope)
        self._config = ConverseConfig()

    @property
    def catalog(self) -> Catalog:
        return self._predictor.tools

    @property
    def offered(self) -> list[ToolSpec]:
        """As they are now: a tool may have handed the call over."""
        return [*(self.catalog or {}).values()]

    @property
    def allows_silence(self) -> bool:
        return self._config.can_stay_silent

    async def check(self, config: ConverseConfig) -> Catalog:
        """All the tools that it would give."""
        declared = _declared(config)
        if not declared and "predictor" not in self._scope.stages:
            return {}
        with contextlib.closing(PredictorStream(self._scope, declared)) as trial:
            with contextlib.suppress(UnavailableError):  # each turn will try again, and report it
                await trial.plan(Heard(moment=Heard.MOMENT_FINAL))
            return trial.tools

    def offer(self, config: ConverseConfig, catalog: Catalog) -> None:
        declared = _declared(config)
        self._config = config
        self._ledger.declare(
            config.tools, {spec.name: result for spec, result in _built_in(config)}
        )
        self._predictor.declare(declared, catalog)
        served = self._scope.settings.tools
        expected = declared or self._scope.agent or served.web or served.documents or served.mcp
        self.is_on = bool(catalog or (catalog is None and expected))

    def acts(self, call: ToolCall) -> bool:
        spec = (self.catalog or {}).get(call.tool)
        return bool(spec and not spec.read_only)

    def ends_call(self, call: ToolCall) -> bool:
        return call.tool == END_CALL.name and self._config.can_hang_up

    def is_asked_to_wait(self, text: str) -> bool:
        """The predictor would take "hold on" for the start of a correction."""
        words = lower_words(text)
        return self.allows_silence and bool(_WAITS.spans(words)) and not _PLEAS.others(words)

    def stays_silent(self, call: ToolCall) -> bool:
        return call.tool == STAY_SILENT.name and self.allows_silence

    def is_left_to_client(self, call: ToolCall) -> bool:
        """In a stepwise call a turn waits for the client only if a read was started early."""
        if not (self._config.HasField("stepwise") and self._ledger.is_clients(call)):
            return False
        return not self._ledger.find(call, reworded=not call.query)

    def hear_partial(self, text: str, language: str) -> None:
        self._predictor.hear(Heard(text=text, moment=Heard.MOMENT_PARTIAL, language=language))

    async def plan(self, heard: Heard) -> Sequence[Part]:
        return await self._predictor.plan(heard)

    def turn_confirmed(self) -> None:
        self._predictor.next_turn()

    def turn_stopped(self) -> None:
        self._predictor.hush()

    def turn_over(self, turn: Turn, unheard: bool) -> None:
        """A turn cut off unheard becomes part of the next, which will want the same calls."""
        if turn.transcript and (turn.acted or not unheard):
            self._ledger.settle()
            calls = [use.call for use in turn.tools.values()]
            self._predictor.previous = calls[-1] if calls else None
