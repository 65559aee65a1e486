"""The default stack, with its own LLM and with SIP, from its first start on."""

import json
import math
import re
from functools import partial

import aiohttp
import pytest
import yaml
from integration.softphone import baresip
from stack import ROOT, client, fetch, get, prometheus, until, values
from support import join, words

from antiphon import AuthenticationError, Client, TurnStarted, tool
from antiphon.audio.levels import speech_end
from antiphon.audio.pcm import encode
from antiphon.bench.caller import call
from antiphon.core.settings import SERVICES, STAGES
from antiphon.testing.twilio import signed

SETTINGS = """
[phone]
allow = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"]  # the engine's bridge
twilio.public_url = "https://voice.example.com"
"""
VARIABLES = {"ANTIPHON_PHONE_ADDRESS": "127.0.0.1", "ANTIPHON_PHONE__TWILIO__AUTH_TOKEN": "token"}
AGENT = """
version = 1
prompt = "You are a guide. Answer in one short sentence."
keep = "transcript"
"""


@tool(read_only=True, examples=["what is the weather in {city}"], timeout_s=20)
def weather(city: str) -> str:
    return f"Drizzle in {city}."


@pytest.fixture(scope="module", autouse=True)
def running(stack):
    stack.configure("compose.phone.yaml", settings=SETTINGS, **VARIABLES)
    (stack.folder / "agents/guide.toml").write_text(AGENT)

    def all_are_scraped():  # or a turn would have no earlier sample to rise from
        assert values("count(up == 1)") == [len(SERVICES)]
        assert values("antiphon_seats")

    with stack.running():
        until(all_are_scraped)
        yield


@pytest.fixture(scope="module")
async def turn():
    """Its call's id, its start and its answer."""
    question = join(6, "What is the weather in Boston because I want to go for a long walk.")
    async with client() as sdk, call(sdk, agent="guide", tools=[weather]) as caller:
        answer = await caller.ask(question[: speech_end(question)])  # where TTFA starts
    started = [event for _, event in caller.events if isinstance(event, TurnStarted)][-1]
    return caller.conversation.session_id, started, answer


@pytest.fixture(scope="module")
def spans(turn):
    def whole_trace():
        (trace,) = fetch(16686, f"/api/traces/{turn[1].trace_id}")["data"]
        services = {process["serviceName"] for process in trace["processes"].values()}
        assert services == {f"antiphon-{name}" for name in ("gateway", *STAGES)}
        names = {span["operationName"] for span in trace["spans"]}
        assert {"turn", "asr.transcribe", "tool", *STAGES[2:]} <= names
        return trace["spans"]

    return until(whole_trace)


def test_the_sdk_holds_a_conversation(turn):
    _, started, answer = turn
    assert "Boston" in started.transcript
    assert "drizzle" in answer.ended.reply.lower()
    assert answer.speech.seconds > 0.5


async def test_a_softphone_holds_a_conversation(whisper, tmp_path):
    async with baresip(tmp_path, 7, "What is the capital of France?", 10, "Goodbye.") as phone:
        phone.command("dial", "sip:agent@127.0.0.1:5060")
        await phone.next("CALL_CLOSED")
        phone.command("about")  # so that it has closed its recording
        await phone.next(None)
    assert "paris" in words(whisper.transcribe(phone.heard()).text)


async def test_twilios_token_reaches_the_gateway():
    form = {"CallSid": "CA1", "From": "+15550100", "To": "+15550101"}
    headers = signed("token", "https://voice.example.com/twilio/voice", form)
    url = "http://127.0.0.1:7711/twilio/voice"
    async with aiohttp.request("POST", url, data=form, headers=headers) as response:
        assert "<Stream" in await response.text()


async def test_a_new_agent_and_its_documents_need_no_restart(stack):
    (stack.folder / "agents/notes").mkdir()
    (stack.folder / "agents/notes/hours.md").write_text("The library opens at nine.")
    (stack.folder / "agents/librarian.toml").write_text('documents = "notes"')
    async with client() as sdk, sdk.converse(agent="librarian") as conversation:
        assert conversation.session_id  # a folder that the predictor cannot read is refused


async def test_the_gateway_wants_its_key():
    async with Client("127.0.0.1:7710") as stranger:
        with pytest.raises(AuthenticationError):
            await stranger.pronunciations.list()


def test_a_turn_is_one_trace_whose_hops_sum_to_the_clients_ttfa(turn, spans):
    assert [span["operationName"] for span in spans if not span["references"]] == ["turn"]
    hops = [span["duration"] for span in spans if span["operationName"].startswith("hop.")]
    assert sum(hops) / 1000 == pytest.approx(turn[2].ttfa_ms, rel=0.05)


def test_the_tool_ran_early(spans):
    tools = [span for span in spans if span["operationName"] == "tool"]
    tags = [{tag["key"]: str(tag["value"]) for tag in span["tags"]} for span in tools]
    assert ("weather", "True") in {(tag["tool.name"], tag["tool.early"]) for tag in tags}


def test_nothing_that_was_said_is_exported_or_logged(stack, spans):
    written = json.dumps(spans) + stack.compose("logs")
    assert not re.findall(r"(?i)\b(boston|walk|drizzle)\b", written)


def targets():
    """Of every panel, with the variables as Grafana first sets them."""
    for file in (ROOT / "deploy/grafana/dashboards").glob("*.json"):
        text = re.sub(r"\$(agent|edge)", ".*", file.read_text().replace("$__rate_interval", "5m"))
        for panel in json.loads(text)["panels"]:
            yield from panel.get("targets", ())


@pytest.mark.parametrize("query", [target["expr"] for target in targets()])
def test_a_panel_has_data(turn, query):
    def has_data():
        assert (found := values(query))
        assert all(map(math.isfinite, found))

    until(has_data, 20)


def test_a_turns_dot_links_to_its_trace_and_its_call(turn, spans):
    session_id, started, _ = turn
    labels = {"session_id": session_id, "trace_id": started.trace_id}

    def has_the_dot(query):
        assert labels in [
            dot["labels"]
            for series in prometheus("query_exemplars", query=query)
            if series["seriesLabels"].items() >= {"agent": "guide", "edge": "grpc"}.items()
            for dot in series["exemplars"]
        ]

    queries = [target["expr"] for target in targets() if target.get("exemplar")]
    assert queries
    for query in queries:
        until(partial(has_the_dot, query))

    sources = (ROOT / "deploy/grafana/provisioning/datasources/antiphon.yml").read_text()
    links = yaml.safe_load(sources)["datasources"][0]["jsonData"]["exemplarTraceIdDestinations"]
    assert {link["name"] for link in links} == set(labels)
    for link in links:
        assert b"<html" in get(link["url"].replace("$${__value.raw}", labels[link["name"]]))
    assert fetch(7711, f"/v1/calls/{session_id}")["turns"]


def test_every_series_that_an_alert_reads_exists(turn):
    names = set(prometheus("label/__name__/values"))
    (group,) = prometheus("rules")["groups"]
    for rule in group["rules"]:
        read = set(re.findall(r"\b(?:antiphon_\w+|process_\w+|up)\b", rule["query"]))
        assert read, rule["name"]
        assert read <= names, rule["name"]
    assert not values('ALERTS{alertname="AntiphonServiceDown"}')


async def test_a_taught_word_and_a_logged_call_outlive_down_and_up(stack, turn):
    async with client() as sdk:
        taught = await sdk.pronunciations.add("Tadhg", encode(join(0.3, "Turtle.", 0.3)))
    stack.down()
    stack.up()
    assert "fetching" not in stack.compose("logs", "models")
    async with client() as sdk:
        assert await sdk.pronunciations.list() == [taught.entry]
        logged = await sdk.calls.get(turn[0])
    assert logged["agent"] == "guide"
    assert "Boston" in logged["transcript"][0]["text"]
