"""What a caller is likely to say, going by the values that the call's tools accept."""

import contextlib
import json
import re
from collections.abc import Iterable
from typing import Any

from antiphon.recognition.expectation import MAX_PHRASE_CHARS, MAX_PHRASES
from antiphon.v1.tools_pb2 import ToolSpec

_WORD_BREAK = re.compile(r"_|(?<=[a-z]{2})(?=[A-Z][a-z])")  # in snake_case and camelCase


def _enums(tool: ToolSpec) -> list[list[Any]]:
    """At any depth of its schema. A `const` is an enum of one."""
    found: list[list[Any]] = []

    def note(schema: dict[str, Any]) -> None:
        values = schema.get("enum")
        found.append(values if isinstance(values, list) else [schema.get("const")])

    with contextlib.suppress(ValueError, RecursionError):  # the predictor reports a bad schema
        json.loads(tool.parameters, object_hook=note)
    return found


def _can_be_said(value: Any) -> bool:
    if not isinstance(value, str) or len(value) > MAX_PHRASE_CHARS:
        return False
    return value.isprintable() and any(map(str.isalpha, value))


def enum_phrases(tools: Iterable[ToolSpec]) -> list[str]:
    """An enum that does not fit is left out whole: to favour part of it would harm the rest."""
    phrases: dict[str, None] = {}
    for values in sorted((values for tool in tools for values in _enums(tool)), key=len):
        said = [" ".join(_WORD_BREAK.sub(" ", v).split()) for v in values if _can_be_said(v)]
        new = dict.fromkeys(phrase for phrase in said if phrase not in phrases)
        if len(phrases) + len(new) <= MAX_PHRASES:
            phrases |= new
    return list(phrases)
