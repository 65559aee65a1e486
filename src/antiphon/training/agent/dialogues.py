"""Reads the model-written calls in `calls/`. docs/training.md describes their format."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.errors import InvalidInputError
from ...text.files import read_text

_TOOL = re.compile(r"(?:read|action) (\w+): *(.*)")
_PARAMETER = re.compile(r"  (\w+)(\*?) +(\w*)(?:\[(.*?)\])?(?:: *(.*))?")
_ROW = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "quantity": {"type": "integer"}},
    "required": ["name", "quantity"],
}
_TYPES: dict[str, dict[str, Any]] = {
    "text": {"type": "string"},
    "date": {"type": "string", "format": "date"},
    "time": {"type": "string", "format": "time"},
    "integer": {"type": "integer"},
    "number": {"type": "number"},
    "boolean": {"type": "boolean"},
    "list": {"type": "array", "items": {"type": "string"}},
    "rows": {"type": "array", "items": _ROW},
}


@dataclass(frozen=True)
class DialogueLine:
    kind: str  # U, C, R, A, H or N
    text: str
    place: str  # file:line

    @property
    def call(self) -> tuple[str, dict[str, str]]:
        """Of a C line: the tool, and each value as it is written."""
        name, *pairs = self.text.split(" | ")
        return name.strip(), dict(pair.strip().partition("=")[::2] for pair in pairs)


@dataclass
class Business:
    prompt: str = ""
    tools: dict[str, dict[str, Any]] = field(default_factory=dict)  # as OpenAI's functions
    dialogues: list[list[DialogueLine]] = field(default_factory=list)

    @property
    def is_multilingual(self) -> bool:
        lines = (line for dialogue in self.dialogues for line in dialogue)
        return any(line.place.startswith("languages") for line in lines)


def _schema(kind: str, options: str | None, description: str | None) -> dict[str, Any]:
    schema = json.loads(json.dumps(_TYPES[kind or "text"]))
    if options:
        schema.get("items", schema)["enum"] = options.split("|")
    return dict(schema, description=description) if description else dict(schema)


def read_businesses(path: Path) -> Iterator[Business]:
    for block in re.split(r"^(?=== )", _numbered(path), flags=re.MULTILINE)[1:]:
        business = Business()
        parameters: dict[str, Any] = {}
        lines: list[DialogueLine] = []
        for numbered in [*block.splitlines()[1:], "\t"]:
            line, _, place = numbered.rpartition("\t")
            if line.startswith("prompt:"):
                business.prompt = line.removeprefix("prompt:").strip()
            elif tool := _TOOL.fullmatch(line):
                parameters = {"type": "object", "properties": {}, "required": []}
                declared = {"name": tool[1], "description": tool[2], "parameters": parameters}
                business.tools[tool[1]] = declared
            elif (found := _PARAMETER.fullmatch(line)) and (found[3] or "text") in _TYPES:
                parameters["properties"][found[1]] = _schema(found[3], found[4], found[5])
                parameters["required"] += [found[1]] if found[2] else []
            elif re.match("[UCRAHN] ", line):
                lines.append(DialogueLine(line[0], line[2:].strip(), place))
            elif line:
                raise InvalidInputError(f"{place}: not a tool, a parameter or a line of a dialogue")
            elif lines:
                business.dialogues.append(lines)
                lines = []
        yield business


def _numbered(path: Path) -> str:
    lines = enumerate(read_text(path).splitlines(), 1)
    return "\n".join(f"{line.rstrip()}\t{path.name}:{number}" for number, line in lines)
