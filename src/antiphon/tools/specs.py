"""Checks a tool's declaration, and arguments against it."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import regex
from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from ..core.errors import InvalidInputError, LimitError
from ..v1.tools_pb2 import ToolSpec

SLOT = re.compile(r"\{(\w+)\}")
MAX_TOOLS, MAX_SPEC_BYTES, MAX_EXAMPLES = 64, 16_384, 32
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_MAX_SLOTS = 4
_PATTERN_SECONDS = 0.05


def _pattern(_: Any, pattern: str, value: Any, __: Any) -> Iterator[ValidationError]:
    """A client's pattern may backtrack without end, and every session shares this thread."""
    try:
        if isinstance(value, str) and not regex.search(pattern, value, timeout=_PATTERN_SECONDS):
            yield ValidationError(f"{value!r} does not match {pattern!r}")
    except (TimeoutError, regex.error):
        yield ValidationError(f"the pattern {pattern!r} cannot be checked in time")


_Validator = validators.extend(Draft202012Validator, {"pattern": _pattern})  # type: ignore[no-untyped-call]


class Signature:
    """A tool that is known to be well declared."""

    def __init__(self, spec: ToolSpec) -> None:
        self.spec, name = spec, spec.name
        if not _NAME.fullmatch(name):
            raise InvalidInputError(f"tool {name[:80]!r}: use 1 to 64 letters, digits, _ or -")
        if spec.ByteSize() > MAX_SPEC_BYTES or len(spec.examples) > MAX_EXAMPLES:
            raise LimitError(f"tool {name}: over {MAX_SPEC_BYTES} bytes or {MAX_EXAMPLES} examples")
        if not all(0 <= seconds < math.inf for seconds in (spec.expiry_s, spec.timeout_s)):
            raise InvalidInputError(f"tool {name}: expiry_s and timeout_s must be 0 or more")
        try:
            schema = json.loads(spec.parameters or "{}")
            Draft202012Validator.check_schema(schema)
        except (ValueError, SchemaError, RecursionError) as error:
            reason = str(error).splitlines()[0][:200]
            raise InvalidInputError(f"tool {name}: not a JSON Schema: {reason}") from None
        if not isinstance(schema, dict) or schema.get("type", "object") != "object":
            raise InvalidInputError(f"tool {name}: parameters must describe an object")
        self.properties: dict[str, Any] = schema.get("properties", {})
        self.required: list[str] = schema.get("required", [])
        # An empty registry, so that a "$ref" is never fetched.
        self._validator = _Validator({"additionalProperties": False} | schema, registry=Registry())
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
        try:
            error = best_match(self._validator.iter_errors(arguments))
        except (Unresolvable, RecursionError):
            return "the tool's schema has a $ref that does not resolve"
        return error and ": ".join([*map(str, error.path), error.message[:200]])
