"""The enums of a call's tools reach the asr service."""

import asyncio
import json
from typing import Literal

import pytest
from world import virtual

from antiphon import tool
from antiphon.services.gateway.input.phrases import enum_phrases
from antiphon.v1.tools_pb2 import ToolSpec


@tool
def seat(place: Literal["aisle", "window"]) -> str:
    return place


def spec(**schema):
    return ToolSpec(parameters=json.dumps(schema))


def test_enums_are_found_at_any_depth():
    properties = {
        "enum": {"type": "array", "items": {"enum": ["olives", "feta"]}},
        "size": {"anyOf": [{"enum": ["small"]}, {"const": "family size"}, {"type": "null"}]},
        "base": {"$ref": "#/$defs/Base"},
    }
    defs = {"$defs": {"Base": {"properties": {"crust": {"enum": ["thin", "small"]}}}}}
    found = enum_phrases([spec(properties=properties, **defs)])
    assert sorted(found) == ["family size", "feta", "olives", "small", "thin"]


def test_only_what_can_be_said_is_kept():
    odd = [1, True, None, ["a"], {"b": 1}, "", " ", "42", "_", "\ud800a", "x" * 81]
    named = ["thin_crust", "deepDish", "iPhone", "McQueen", "crème brûlée"]
    found = enum_phrases([spec(enum=odd + named)])
    assert found == ["thin crust", "deep Dish", "iPhone", "McQueen", "crème brûlée"]


@pytest.mark.parametrize("parameters", ["", "{", "[1]", '{"enum": 3}', "[" * 9000], ids=len)
def test_a_bad_schema_gives_none(parameters):
    assert enum_phrases([ToolSpec(parameters=parameters)]) == []


def test_an_enum_that_does_not_fit_leaves_the_others():
    huge = spec(enum=[f"item {number}" for number in range(10_000)])
    assert enum_phrases([huge, spec(enum=["red", "green"])]) == ["red", "green"]


@virtual
async def test_they_follow_the_tools_and_outlast_a_replica(world):
    world.serve_tool("paint", None, parameters='{"properties": {"as": {"enum": ["teal"]}}}')
    async with world.dial(tools=[seat]) as person:
        await asyncio.sleep(1)
        assert sorted(world.stages.phrases) == ["aisle", "teal", "window"]
        await person.call.update(tools=[])
        await asyncio.sleep(1)
        assert world.stages.phrases == ["teal"]
        world.stages.kill("asr")
        world.stages.phrases = []
        world.stages.down.clear()
        await asyncio.sleep(1)
        assert world.stages.phrases == ["teal"]


@virtual
async def test_the_servers_are_added_once_the_predictor_answers(world):
    world.serve_tool("paint", None, parameters='{"properties": {"as": {"enum": ["teal"]}}}')
    world.stages.down.add("predictor")
    async with world.dial(tools=[seat]) as person:
        await asyncio.sleep(1)
        assert world.stages.phrases == ["aisle", "window"]
        world.stages.down.clear()
        await person.ask("Hello.")
        await person.speak("Again.")
        assert "teal" in world.stages.phrases
