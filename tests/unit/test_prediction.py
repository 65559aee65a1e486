"""From words to calls: clauses, corrections, follow-ups, examples and triggers."""

import json
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from antiphon import Caller, InvalidInputError, LimitError, tool
from antiphon.core.settings import SpeculationSettings
from antiphon.services.predictor.routing.router import Router
from antiphon.services.predictor.routing.triggers import Triggers
from antiphon.services.predictor.running import web
from antiphon.tools.classifier import SentenceEncoder, load_classifier
from antiphon.tools.corrections import load_tagger
from antiphon.tools.identity import call_key, reworded_key
from antiphon.tools.specs import Signature
from antiphon.tools.topics import TOPICS, by_rules
from antiphon.v1.tools_pb2 import ToolCall, ToolSpec

SETTINGS = SpeculationSettings()


@tool(read_only=True, examples=["where is my order", "track order {number}"])
def order_status(caller: Caller | None, number: int | None = None): ...


@tool(read_only=True, examples=["is the {room} light on"])
def light(room: Literal["living_room", "hall"]): ...


@tool(examples=["add {item} to my list"])
def add(item: str): ...


@tool(examples=["delete my {what}"])
def delete(what: str): ...


OWN = [Signature(t.spec) for t in (order_status, light, add, delete)]


@pytest.fixture(scope="module")
def router():
    encoder = SentenceEncoder()
    return Router(SETTINGS, OWN, load_classifier(encoder), None, load_tagger(encoder))


def calls(router, text, previous=None):
    return [part.call for part in router.read(text, previous).parts]


def queries(router, text, previous=None):
    return [call.query for call in calls(router, text, previous)]


def search(query):
    return ToolCall(tool="search_web", arguments=json.dumps({"query": query}))


REQUESTS = {
    "weather": "Will it rain in Oslo tomorrow?",
    "places": "Where is the nearest pharmacy?",
    "exchange": "How many yen are in a euro?",
    "markets": "How is Nvidia stock doing?",
    "news": "What are the headlines?",
    "sport": "Who won the Chelsea match?",
    "traffic": "How is the traffic on the bridge?",
    "transit": "When is the next train to York?",
    "events": "Are there any concerts on Friday?",
    "shopping": "What is the cheapest laptop on sale?",
    "recipes": "Give me a recipe for flatbread.",
    "facts": "Who invented the telescope?",
}


@pytest.mark.parametrize("topic", TOPICS)
def test_both_models_know_each_topic(router, topic):
    assert [call.topic for call in calls(router, REQUESTS[topic])] == [topic]
    assert by_rules(REQUESTS[topic]) == (topic, 1, 1)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Check the weather in Boston, then find nearby restaurants, and tell me the yen rate.",
            ["the weather in Boston", "nearby restaurants", "the yen rate"],
        ),
        (
            "what's the weather in oslo what's the news",
            ["what's the weather in oslo", "what's the news"],
        ),
        ("Find a recipe for salt and pepper squid.", ["a recipe for salt and pepper squid"]),
        ("Could you tell me what is in a mojito, please?", ["what is in a mojito"]),
        ("What's the weather in St. Louis right now?", ["What's the weather in St Louis"]),
        ("Weather in Boston, no, Denver", ["Weather in Denver"]),
        ("weather in boston no denver", ["weather in denver"]),
        ("How do I bake a cake with no eggs?", ["How do I bake a cake with no eggs"]),
        ("Find flights to Paris on Monday, sorry, Rome.", ["flights to Rome on Monday"]),
        ("Find flights to Berlin, not Berlin, Munich.", ["flights to Munich"]),
        ("Convert ten dollars to yen, I mean six dollars.", ["Convert six dollars to yen"]),
        ("Find a lasagna recipe, but on second thought, risotto.", ["a risotto recipe"]),
        ("When did the Beatles actually split?", ["When did the Beatles actually split"]),
        ("Get the weather and the news. Never mind the weather.", ["the news"]),
        ("Find flights to Rome. I beg your pardon, it's Venice we go to.", ["flights to Venice"]),
        ("Find a salmon recipe. Hang on, we have none. Let's do cod.", ["a cod recipe"]),
        ("Sorry to bother you, what's the news?", ["what's the news"]),
        ("Has the flight landed? She has just texted, so no need.", []),
        ("Find a bread recipe. Wait. No need, I have one.", []),
        ("Find cheap headphones. On second thought, leave it for now.", []),
        ("What's the Tesla stock price? Never mind.", []),
        ("When is the next train? Oh, forget it, I'll drive.", []),
        ("I'm feeling under the weather.", []),
        ("Thanks, that is all.", []),
        ("", []),
    ],
)
def test_what_is_searched_for(router, text, expected):
    assert queries(router, text) == expected


def test_follow_ups_change_one_detail(router):
    (call,) = calls(router, "What's the weather in Boston?")
    (call,) = calls(router, "And tomorrow?", call)
    assert (call.topic, call.query) == ("weather", "What's the weather in Boston tomorrow")
    assert queries(router, "What about Denver?", call) == ["What's the weather in Denver tomorrow"]
    assert queries(router, "No, Austin.", call) == ["What's the weather in Austin tomorrow"]
    assert queries(router, "And you?", call) == queries(router, "And thanks.", call) == []
    assert queries(router, "And tomorrow?") == []


@pytest.mark.parametrize("preamble", ["", "That was a long day. " * 500])
def test_every_word_reaches_some_part(router, preamble):
    text = (
        preamble
        + "I am off to Oslo, so what is the weather there, and what is the news? Keep it short."
    )
    assert " ".join(part.text for part in router.read(text).parts) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Where's my order?", [("order_status", {})]),
        ("Could you track order 4127, please?", [("order_status", {"number": 4127})]),
        ("Track order four one two seven.", [("order_status", {"number": 4127})]),
        ("Track my order, two hundred and twelve", [("order_status", {"number": 212})]),
        ("Is the living room light on?", [("light", {"room": "living_room"})]),
        ("Is the attic light on?", []),
        ("Cancel my order.", []),
        ("Please add salt and pepper to my list.", [("add", {"item": "salt and pepper"})]),
        ("Add oats, no, rice to my list.", [("add", {"item": "rice"})]),
        ("Don't add oats to my list.", []),
        ("Did you add oats to my list?", []),
        ("Delete my notes, no, keep them.", []),
        ("Delete my notes. Never mind.", []),
    ],
)
def test_examples_give_typed_arguments(text, expected):
    found = calls(Router(SETTINGS, OWN, None, None), text)
    assert [(call.tool, json.loads(call.arguments)) for call in found] == expected


def test_only_the_same_words_are_the_same_search():
    def key(query):
        return call_key(search(query))

    assert key("What's the weather in Bath?") == key("what is weather in bath")
    different = ["weather in Bath", "weather in Bathurst", "weather in Bath tomorrow", "vitamin"]
    different += ["vitamin A", "yen to euros", "euros to yen", "C", "C++", "5", "-5", "$5", "東京"]
    assert len({key(query) for query in different}) == len(different)
    assert len({reworded_key(search(query)) for query in different}) == len(different)
    assert reworded_key(search("Bath weather")) == reworded_key(search("the weather in Bath"))


def guessed(router, text, pause=True, **overrides):
    """The calls started as `text` arrives a word at a time."""
    triggers = Triggers(SpeculationSettings(**overrides), {"search_web", "order_status"})
    words, started = text.split(), []
    for count in range(1, len(words) + 1):
        if triggers.fires(count):
            started += triggers.guesses(router.read(" ".join(words[:count])), paused=False)
    return [c.query for c in started + (triggers.guesses(router.read(text), True) if pause else [])]


def test_a_clause_that_is_plainly_unfinished_is_not_guessed(router):
    assert guessed(router, "how long does it take to boil an egg", pause=False)[-1].endswith("egg")
    assert "how long does it take" not in guessed(router, "how long does it take to boil an egg")


def test_the_triggers_and_the_budget_bound_the_guesses():
    router = Router(SETTINGS, [], by_rules, None)
    text = "find a recipe for spicy green lentil coconut spinach tomato ginger curry"
    paper = guessed(router, text, pause=False, first_words=6, every_words=5)
    assert [len(query.split()) for query in paper] == [5, 10]
    frugal = guessed(router, text, budget=4)
    assert len(frugal) == 3
    assert frugal[-1] == text.removeprefix("find ")
    assert guessed(router, text, budget=0) == []


def test_nothing_is_guessed_from_an_action_on(router):
    assert guessed(router, "delete my notes and where is my order") == []
    assert guessed(router, "where is my order and delete my notes") == ["where is my order"]


PIECES = (
    "what's the weather in Boston no wait sorry I mean never mind forget and but , . ? … not "
    "instead tomorrow this for to add my list delete track order 12 - ' \" {item} 東京 the a about"
).split()


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=14), st.booleans())
def test_any_text_gives_valid_calls(pieces, follows):
    router = Router(SETTINGS, OWN, by_rules, None)
    previous = calls(router, "add oats to my list" if follows else "weather in Oslo")[0]
    signatures = {signature.spec.name: signature for signature in [*OWN, web.SIGNATURE]}
    for call in calls(router, " ".join(pieces), previous):
        arguments = json.loads(call.arguments)
        assert signatures[call.tool].fault(arguments) is None


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"name": "two words"}, "letters"),
        ({"parameters": "{"}, "not a JSON Schema"),
        ({"parameters": '{"type": "array"}'}, "an object"),
        ({"examples": ["add {thing}"]}, "no argument thing"),
        ({"expiry_s": float("nan")}, "0 or more"),
        ({"description": "x" * 20_000}, "bytes"),
    ],
)
def test_a_bad_declaration_names_its_fault(fields, cause):
    with pytest.raises((InvalidInputError, LimitError), match=cause):
        Signature(ToolSpec(**{"name": "t"} | fields))


def test_the_caller_is_no_argument_and_every_argument_is_typed():
    assert list(Signature(order_status.spec).properties) == ["number"]
    assert "caller" in Signature(order_status.spec).fault({"caller": {"id": "someone else"}})
    with pytest.raises(InvalidInputError, match="item must be a named, typed argument"):
        tool(lambda item: item)


@pytest.mark.parametrize(
    ("text", "queries"),
    [
        ("Find flights to Madrid, um, Barcelona, I should say.", ["flights to Barcelona"]),
        ("What's the weather in Oslo? Oh, I've just seen it.", []),
        ("What's the weather in Paris, Texas?", ["What's the weather in Paris Texas"]),
        ("What's the weather in Oslo? Sorry to keep asking.", ["What's the weather in Oslo"]),
    ],
)
def test_the_tagger_reads_corrections_that_no_rule_knows(router, text, queries):
    assert [call.query for call in calls(router, text)] == queries


def test_a_pattern_is_checked_but_cannot_hold_up_the_service():
    schema = {"properties": {"code": {"type": "string", "pattern": "^(a|aa)+$"}}}
    signature = Signature(ToolSpec(name="find", parameters=json.dumps(schema)))
    assert signature.fault({"code": "aaa"}) is None
    assert "does not match" in signature.fault({"code": "b"})
    assert "in time" in signature.fault({"code": "a" * 100 + "b"})
