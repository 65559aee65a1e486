"""A tool's JSON Schema, as the parameters that the built-in LLM fills one by one."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

JsonSchema = dict[str, Any]
ValueKind = Literal["text", "choice", "number", "date", "time", "date-time", "email", "json"]

_YES_OR_NO = {"yes": True, "no": False}
_MOST_RESOLVED = 2000  # subschemas: references can be circular, or double at each level
_DEEPEST = 12
_CLOCK = re.compile(r"\d\d:\d\d")
# What a description, or a pattern, says of a string that has no `format`.
_WANTS_DATE = re.compile(
    r"yyyy-mm-dd|\d{4}-\d\d-\d\d|iso.?8601|iso date|\{4\}\)?-.{2,24}?(?<!4\})-"
)
_WANTS_TIME = re.compile(r"hh:mm|\b\d\d:\d\d\b(?! ?[ap]m)|24.hour|[\]})]:[\[(\\]|date and time")


@dataclass(frozen=True)
class ToolParameter:
    name: str
    kind: ValueKind
    schema: JsonSchema  # with no references
    required: bool
    nullable: bool
    options: dict[str, Any]  # of a choice: each value, by how the model writes it

    @property
    def needed(self) -> bool:
        """Whether the caller is asked for it."""
        return self.required and not self.nullable


@dataclass(frozen=True)
class ToolSignature:
    name: str
    description: str
    parameters: tuple[ToolParameter, ...]  # the needed ones first
    schema: JsonSchema


def written(value: Any) -> str:
    """As the model writes a value, on one line."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return " ".join(text.split())


class _Resolver:
    """Writes references out, and takes the one real alternative of an optional value."""

    def __init__(self, root: JsonSchema) -> None:
        self._root = root
        self._left = _MOST_RESOLVED

    def _target(self, reference: str) -> Any:
        target: Any = self._root
        for key in reference.split("/")[1:]:
            target = target.get(key, {}) if isinstance(target, dict) else {}
        return target

    def resolved(self, schema: Any, depth: int = 0) -> JsonSchema:
        self._left -= 1
        if not isinstance(schema, dict) or depth > _DEEPEST or self._left < 0:
            return {}
        plain = dict(schema)
        listed = plain.pop("anyOf", None) or plain.pop("oneOf", None) or []
        alternatives = [self.resolved(one, depth + 1) for one in listed if not _is_null(one)]
        parts = plain.pop("allOf", [])
        if reference := plain.pop("$ref", None):
            parts = [*parts, self._target(reference)]
        for part in parts:
            plain = self.resolved(part, depth + 1) | plain
        if alternatives and all("enum" in one for one in alternatives):
            plain["enum"] = [value for one in alternatives for value in one["enum"]]
        elif alternatives:
            plain = alternatives[0] | plain
        if "const" in plain:
            plain["enum"] = [plain.pop("const")]
        if isinstance(types := plain.get("type"), list):
            plain["type"] = next((name for name in types if name != "null"), "null")
        if "items" in plain:
            plain["items"] = self.resolved(plain["items"], depth + 1)
        if isinstance(members := plain.get("properties"), dict):
            plain["properties"] = {k: self.resolved(v, depth + 1) for k, v in members.items()}
        return plain


def _is_null(schema: Any) -> bool:
    return isinstance(schema, dict) and schema.get("type") == "null"


def _is_nullable(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return False
    alternatives = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
    return "null" in schema.get("type", ()) or any(map(_is_null, alternatives))


def _string_kind(name: str, schema: JsonSchema, tool_description: str) -> ValueKind:
    """The tool's description counts for a parameter that is named as a date or a time."""
    name = name.lower()
    if schema.get("format") == "email" or re.search(r"e.?mail(.?address)?$", name):
        return "email"
    about = tool_description.lower()
    own = f"{schema.get('description', '')} {schema.get('pattern', '')}".lower()
    date = _WANTS_DATE.search(f"{own} {about}" if re.search("date|day", name) else own)
    time = _WANTS_TIME.search(f"{own} {about}" if "time" in name else own)
    if schema.get("format") == "date-time" or (date and (time or "time" in name)):
        return "date-time"
    if schema.get("format") == "date" or date:
        return "date"
    return "time" if schema.get("format") == "time" or time else "text"


def _kind(name: str, schema: JsonSchema, tool_description: str) -> ValueKind:
    if values := schema.get("enum"):
        return "time" if all(_CLOCK.fullmatch(str(value)) for value in values) else "choice"
    match schema.get("type"):
        case "boolean":
            return "choice"
        case "integer" | "number":
            return "number"
        case "array" | "object":
            return "json"
    return _string_kind(name, schema, tool_description)


def signature_of(function: dict[str, Any]) -> ToolSignature:
    """`function` is as in OpenAI's chat API."""
    declared = function["parameters"]
    description = written(function["description"])
    whole = _Resolver(declared).resolved(declared)
    parameters = []
    for name, schema in whole.get("properties", {}).items():
        values = [value for value in schema.get("enum", ()) if value not in (None, "")]
        options = {written(value): value for value in values}
        parameter = ToolParameter(
            name=name,
            kind=_kind(name, schema, description),
            schema=schema,
            required=name in whole.get("required", ()),
            nullable=_is_nullable(declared.get("properties", {}).get(name)),
            options=options or (_YES_OR_NO if schema.get("type") == "boolean" else {}),
        )
        parameters.append(parameter)
    parameters.sort(key=lambda parameter: not parameter.needed)
    return ToolSignature(function["name"], description, tuple(parameters), declared)
