"""JSON Schema in bounded time: a client writes the schema, and all sessions share one thread."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import attrs
from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from jsonschema.exceptions import UnknownType, best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from .patterns import compiled

Errors = Iterator[ValidationError]
Keyword = Callable[[Any, Any, Any, Any], Errors]  # validator, its value, instance, schema

_CHECK_SECONDS, _DECLARATION_SECONDS = 0.2, 1.0  # of processor time
_SHARE = 0.1  # of the thread's time that a budget earns back
_MAX_UNEVALUATED = 1000  # members; jsonschema takes quadratic time over them
_STOCK: dict[str, Keyword] = dict(Draft202012Validator.VALIDATORS)
_DEADLINE: ContextVar[float] = ContextVar("deadline")  # by `time.thread_time`


class Budget:
    """Processor time for checks. A session's tools share one, however often they are checked."""

    def __init__(self, seconds: float = _CHECK_SECONDS) -> None:
        self._most = seconds
        self._left = seconds
        self._counted_at = time.monotonic()

    @contextmanager
    def spending(self) -> Iterator[None]:
        earned = (time.monotonic() - self._counted_at) * _SHARE
        deadline = time.thread_time() + min(self._most, self._left + earned)
        token = _DEADLINE.set(deadline)
        try:
            _seconds_left()
            yield
        finally:
            _DEADLINE.reset(token)
            self._left = deadline - time.thread_time()
            self._counted_at = time.monotonic()


def _seconds_left() -> float:
    if (left := _DEADLINE.get() - time.thread_time()) <= 0:
        raise TimeoutError
    return left


def _matches(pattern: str, text: str) -> bool:
    return bool(compiled(pattern).search(text, timeout=_seconds_left()))


def _pattern(_: Any, pattern: str, value: Any, __: Any) -> Errors:
    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: Any, value: Any, _: Any) -> Errors:
    if isinstance(value, dict):
        for pattern, schema in patterns.items():
            for key in value:
                if _matches(pattern, key):
                    yield from validator.descend(value[key], schema, path=key, schema_path=pattern)


def _additional_properties(validator: Any, additional: Any, value: Any, schema: Any) -> Errors:
    if isinstance(value, dict):
        patterns = schema.get("patternProperties", ())
        matched = [key for key in value if any(_matches(pattern, key) for pattern in patterns)]
        known = {"properties": {*schema.get("properties", ()), *matched}}
        yield from _STOCK["additionalProperties"](validator, additional, value, known)


def _unique_items(_: Any, unique: bool, value: Any, __: Any) -> Errors:
    """jsonschema compares every pair of objects."""
    if unique and isinstance(value, list):
        distinct = {json.dumps(item, sort_keys=True) for item in value}
        if len(distinct) < len(value):
            yield ValidationError("it has the same item twice")


def _for_few_members(keyword: Keyword) -> Keyword:
    def check(validator: Any, setting: Any, value: Any, schema: Any) -> Errors:
        if isinstance(value, list | dict) and len(value) > _MAX_UNEVALUATED:
            raise TimeoutError
        return keyword(validator, setting, value, schema)

    return check


def _timed(keyword: Keyword) -> Keyword:
    def check(validator: Any, setting: Any, value: Any, schema: Any) -> Errors:
        _seconds_left()
        return keyword(validator, setting, value, schema)

    return check


def _evolve(validator: Any, **changes: Any) -> Any:
    """Every step into a subschema. jsonschema's own would change class at a "$schema"."""
    _seconds_left()
    return attrs.evolve(validator, **changes)


_KEYWORDS = _STOCK | {
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "uniqueItems": _unique_items,
    "unevaluatedItems": _for_few_members(_STOCK["unevaluatedItems"]),
    "unevaluatedProperties": _for_few_members(_STOCK["unevaluatedProperties"]),
}
_Validator = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, {name: _timed(keyword) for name, keyword in _KEYWORDS.items()}
)
_Validator.evolve = _evolve
_FORMATS = FormatChecker(())


@_FORMATS.checks("regex", ValueError)
def _is_pattern(pattern: object) -> bool:
    return not isinstance(pattern, str) or bool(compiled(pattern))


_META = _Validator(Draft202012Validator.META_SCHEMA, format_checker=_FORMATS)


class Schema:
    def __init__(self, schema: Any, budget: Budget | None = None) -> None:
        """Raises ValueError for what is not a schema, or cannot be bounded."""
        self._budget = budget
        text = json.dumps(schema)
        if '"unevaluatedProperties":' in text and '"patternProperties":' in text:
            raise ValueError("unevaluatedProperties cannot be used with patternProperties")
        try:
            with Budget(_DECLARATION_SECONDS).spending():
                error = best_match(_META.iter_errors(schema))
        except TimeoutError:
            raise ValueError("it cannot be checked in time") from None
        if error:
            raise ValueError(
                f"{error.message[:120]}: {error.cause}" if error.cause else error.message
            )
        # An empty registry, so that a "$ref" is never fetched.
        self._validator = _Validator(schema, registry=Registry())

    def fault(self, value: Any) -> str | None:
        try:
            with (self._budget or Budget()).spending():
                error = best_match(self._validator.iter_errors(value))
        except TimeoutError:
            return "the tool's schema cannot be checked in time"
        except (Unresolvable, RecursionError):
            return "the tool's schema has a $ref that does not resolve"
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, UnknownType):
            return "the tool's schema cannot be applied to them"  # as at a $ref to no schema
        return error and ": ".join([*map(str, error.path), error.message[:200]])
