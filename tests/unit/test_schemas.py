"""No schema can hold up the predictor. Without its bound, each slow one here runs for hours."""

import json
import time

import pytest
from jsonschema import Draft202012Validator

from antiphon import InvalidInputError
from antiphon.tools.schemas import Budget
from antiphon.tools.specs import Signature
from antiphon.v1.tools_pb2 import ToolSpec

SLOW, TEXT = "^(a|aa)+$", "a" * 100 + "b"
DRAFT = "http://json-schema.org/draft-07/schema#"


def signature(schema, budget=None):
    return Signature(ToolSpec(name="t", parameters=json.dumps(schema)), budget)


def doubling(twice):
    """Each of 40 definitions applies the next one twice."""
    steps = {f"d{n}": twice(f"#/$defs/d{n + 1}") for n in range(40)}
    return {"$defs": steps | {"d40": {}}, "$ref": "#/$defs/d0"}


ALL_OF = doubling(lambda ref: {"allOf": [{"$ref": ref}] * 2})


@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        ({"patternProperties": {SLOW: {}}}, {TEXT: 1}),
        ({"additionalProperties": True, "patternProperties": {SLOW: {}}}, {TEXT: 1}),
        ({"additionalProperties": True, "propertyNames": {"pattern": SLOW}}, {TEXT: 1}),
        ({"properties": {"a": {"$schema": DRAFT, "pattern": SLOW}}}, {"a": TEXT}),
        ({"properties": {"a": {"not": {"pattern": SLOW}}}}, {"a": TEXT}),
        (ALL_OF, {}),
        ({"unevaluatedProperties": False} | doubling(lambda r: {"$ref": r, "$dynamicRef": r}), {}),
        ({"properties": {"a": {"contains": True, "unevaluatedItems": False}}}, {"a": [0] * 10**6}),
    ],
)
def test_a_slow_check_is_given_up(schema, arguments):
    declared = signature(schema)
    started = time.thread_time()
    assert "in time" in declared.fault(arguments)
    assert time.thread_time() - started < 2


def test_a_sessions_tools_share_their_time():
    budget = Budget()
    tools = [signature(ALL_OF, budget) for _ in range(2)]
    started = time.thread_time()
    assert all("in time" in tool.fault({}) for tool in tools * 100)
    assert time.thread_time() - started < 2
    assert signature({}).fault({}) is None


def test_many_items_are_told_apart():
    declared = signature({"properties": {"a": {"uniqueItems": True}}})
    items = [{"n": n} for n in range(10_000)]
    assert declared.fault({"a": items}) is None
    assert "twice" in declared.fault({"a": [*items, {"n": 7}]})


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"pattern": "((a{999}){999}|b){999}"}, "written out"),
        ({"pattern": "(" * 30 + "a" + ")+" * 30}, "written out"),
        ({"patternProperties": {"a{999999999}": {}}}, "written out"),
        ({"pattern": "(?x)(a{999}#)(\n){999}"}, "syntax"),
        ({"pattern": "("}, "missing"),
        ({"patternProperties": {SLOW: {}}, "unevaluatedProperties": False}, "cannot be used"),
    ],
)
def test_what_cannot_be_bounded_is_refused(schema, cause):
    with pytest.raises(InvalidInputError, match=f"tool t: .*{cause}"):
        signature(schema)


@pytest.mark.parametrize("target", [{"type": "nothing"}, {"required": 1}, {"pattern": "("}, 7])
def test_a_ref_to_what_is_no_schema_is_a_fault(target):
    assert "schema" in signature({"properties": {"a": {"$ref": "#/x"}}, "x": target}).fault(
        {"a": {} if target != {"pattern": "("} else ""}
    )


def test_ordinary_schemas_mean_what_they_do_to_jsonschema():
    node = {"properties": {"next": {"$ref": "#/$defs/node"}, "id": {"type": "integer"}}}
    uuid = {"pattern": "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"}
    schema = {
        "$defs": {"node": node},
        "properties": {"list": {"$ref": "#/$defs/node"}, "key": uuid},
        "patternProperties": {"^x-": {"type": "string"}},
        "additionalProperties": False,
    }
    cases = [
        {"list": {"next": {"next": {"id": 1}}}},
        {"list": {"next": {"next": {"id": "one"}}}},
        {"key": "01234567-0123-0123-0123-0123456789ab"},
        {"key": "0"},
        {"x-note": "hello"},
        {"x-note": 1},
        {"note": "hello"},
    ]
    valid = [signature(schema).fault(case) is None for case in cases]
    assert valid == [Draft202012Validator(schema).is_valid(case) for case in cases]
    assert sum(valid) == 3
