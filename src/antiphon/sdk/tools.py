"""Python functions as tools. They run in the client, where the application's data is."""

import asyncio
import inspect
import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, ParamSpec, TypeVar, get_args, get_type_hints, overload

import pydantic
import pydantic_core

from ..core.errors import InvalidInputError
from ..core.settings import MAX_TEXT_CHARS
from ..v1.tools_pb2 import ToolResult, ToolSpec

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Caller:
    """Who is calling. A tool gets it through an argument of this type, which no model can set."""

    id: str = ""
    context: Mapping[str, str] = field(default_factory=dict)


def _sendable(text: str) -> str:
    return text[:MAX_TEXT_CHARS].encode(errors="replace").decode()


class Tool(Generic[Parameters, Result]):
    """A function with its declaration. Calling it calls the function."""

    def __init__(self, function: Callable[Parameters, Result], spec: ToolSpec) -> None:
        self.spec, self._function = spec, function
        hints = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {}
        self._caller_arguments = [
            name for name, hint in hints.items() if Caller in (hint, *get_args(hint))
        ]
        for name, parameter in inspect.signature(function).parameters.items():
            by_name = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            if name not in hints or not by_name:
                raise InvalidInputError(f"tool {spec.name}: {name} must be a named, typed argument")
            if name not in self._caller_arguments:
                default = ... if parameter.default is parameter.empty else parameter.default
                fields[name] = hints[name], default
        try:
            self._arguments = pydantic.create_model(spec.name, **fields)
            spec.parameters = json.dumps(self._arguments.model_json_schema())
        except pydantic.PydanticUserError as error:
            raise InvalidInputError(f"tool {spec.name}: {error.message.splitlines()[0]}") from None

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        return self._function(*args, **kwargs)

    async def run(self, arguments: str, caller: Caller) -> ToolResult:
        """An exception's text may hold secrets, so the server learns only its type."""
        function: Callable[..., Any] = self._function
        try:
            values = dict(self._arguments.model_validate_json(arguments))
            values |= dict.fromkeys(self._caller_arguments, caller)
            if inspect.iscoroutinefunction(function):
                result = await function(**values)
            else:
                result = await asyncio.to_thread(function, **values)
            if not isinstance(result, str | None):
                result = pydantic_core.to_json(result, fallback=str).decode()
        except Exception as error:
            log.exception("tool %s failed", self.spec.name)
            return ToolResult(error=f"it raised {type(error).__name__}")
        return ToolResult(text=_sendable(result or ""))


@overload
def tool(function: Callable[Parameters, Result], /) -> Tool[Parameters, Result]: ...


@overload
def tool(
    *,
    name: str | None = None,
    examples: Sequence[str] = (),
    read_only: bool = False,
    shared: bool = False,
    expiry_s: float = 0,
    timeout_s: float = 0,
) -> Callable[[Callable[Parameters, Result]], Tool[Parameters, Result]]: ...


def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    examples: Sequence[str] = (),
    read_only: bool = False,
    shared: bool = False,
    expiry_s: float = 0,
    timeout_s: float = 0,
) -> Any:
    """Declare a function, plain or async, for `converse(tools=[...])`.

    `examples` are requests that need it, with `{argument}` where a value goes. Only a `read_only`
    tool runs before the user has finished. Its results are cached for `expiry_s`, per caller
    unless `shared`. A `timeout_s` of 0 is the server's.
    """

    def declare(function: Callable[Parameters, Result]) -> Tool[Parameters, Result]:
        spec = ToolSpec(
            name=name or function.__name__,
            description=inspect.getdoc(function),
            examples=[examples] if isinstance(examples, str) else examples,
            read_only=read_only,
            shared=shared,
            expiry_s=expiry_s,
            timeout_s=timeout_s,
        )
        return Tool(function, spec)

    return declare(function) if function else declare
