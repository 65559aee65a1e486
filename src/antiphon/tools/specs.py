"""Checks a tool's declaration, and arguments against it."""

import json
import math
import re
from collections.abc import Container
from typing import Any

from ..core.errors import InvalidInputError, LimitError
from ..v1.tools_pb2 import ToolSpec
from .schemas import Budget, Schema

SLOT = re.compile(r"\{(\w+)\}")
MAX_TOOLS, MAX_SPEC_BYTES, MAX_EXAMPLES = 64, 16_384, 32
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_MAX_SLOTS = 4


def without(schema: dict[str, Any], hidden: Container[str]) -> dict[str, Any]:
    """An object's schema, less the arguments that no model is to see."""
    properties = schema.get("properties") or {}
    return schema | {
        "properties": {name: value for name, value in properties.items() if name not in hidden},
        "required": [name for name in schema.get("required") or () if name not in hidden],
    }


class Signature:
    """A tool that is known to be well declared."""

    def __init__(self, spec: ToolSpec, budget: Budget | None = None) -> None:
        self.spec, name = spec, spec.name
        if not _NAME.fullmatch(name):
            raise InvalidInputError(f"tool {name[:80]!r}: use 1 to 64 letters, digits, _ or -")
        if spec.ByteSize() > MAX_SPEC_BYTES or len(spec.examples) > MAX_EXAMPLES:
            raise LimitError(f"tool {name}: over {MAX_SPEC_BYTES} bytes or {MAX_EXAMPLES} examples")
        if not all(0 <= seconds < math.inf for seconds in (spec.expiry_s, spec.timeout_s)):
            raise InvalidInputError(f"tool {name}: expiry_s and timeout_s must be 0 or more")
        try:
            schema = json.loads(spec.parameters or "{}")
            closed = (
                {"additionalProperties": False} | schema if isinstance(schema, dict) else schema
            )
            self._schema = Schema(closed, budget)
        except (ValueError, RecursionError) as error:
            reason = str(error).splitlines()[0][:200]
            raise InvalidInputError(f"tool {name}: not a JSON Schema: {reason}") from None
        if not isinstance(schema, dict) or schema.get("type", "object") != "object":
            raise InvalidInputError(f"tool {name}: parameters must describe an object")
        self.properties: dict[str, Any] = schema.get("properties", {})
        self.required: list[str] = schema.get("required", [])
        for example in spec.examples:
            slots = SLOT.findall(example)
            if unknown := [slot for slot in slots if slot not in self.properties]:
                raise InvalidInputError(f"tool {name} has no argument {unknown[0]}: {example!r}")
            if len(slots) > _MAX_SLOTS or not re.search(r"\w", SLOT.sub("", example)):
                raise InvalidInputError(
                    f"tool {name}: an example needs words, and at most {_MAX_SLOTS} arguments"
                )

    def fault(self, arguments: Any) -> str | None:
        """What is wrong with `arguments`, if anything."""
        if not isinstance(arguments, dict):
            return "the arguments are not a JSON object"
        return self._schema.fault(arguments)
