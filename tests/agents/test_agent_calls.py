"""Which agent a call gets, and what it can reach."""

import asyncio
import json

import pytest
import soundfile
from aiohttp import web
from support import eventually

from antiphon import AuthenticationError, Caller, InvalidInputError
from antiphon.testing.sip_phone import SipPhone
from antiphon.v1.predictor_pb2 import PredictConfig, PredictRequest
from antiphon.v1.tools_pb2 import AgentTools

BOOK = """
[tools.book]
description = "Book."
url = "BACKEND/days/{day}/book?note={note}"
headers = { Authorization = "Bearer ${CLINIC_TOKEN}" }
timeout_s = 0.3
parameters = { properties = { day = {}, note = {}, people = {} }, required = ["day", "note"] }
"""
LOOK = """
[tools.look]
description = "Look."
method = "get"
url = "BACKEND/free"
read_only = true
context = { patient = "id" }
parameters.properties.days = { type = "array" }
"""


@pytest.fixture(autouse=True)
def _token(monkeypatch):
    monkeypatch.setenv("CLINIC_TOKEN", "secret\n")


async def prompt_of(server, agent, **options):
    await server.call(agent, "Hello.", **options)
    return server.stages.asked[-1].system_prompt


async def test_the_file_gives_what_the_call_leaves_unset_and_only_to_its_tenant(server):
    server.write("desk", 'prompt = "Desk."\nvoice = "deep"\nlanguages = ["en", "es"]')
    await server.start()
    assert await prompt_of(server, "desk") == "Desk."
    assert server.stages.voices[-1].voice == "deep"
    assert list(server.stages.listening.languages) == ["en", "es"]
    assert await prompt_of(server, "desk", system_prompt="Mine.") == "Mine."
    for name, tenant in (("desk", "hillside"), ("other", "harbour"), ("../desk", "harbour")):
        with pytest.raises(InvalidInputError, match=f"^there is no agent '{name}'$"):
            await server.call(name, tenant=tenant)
    assert await server.http("GET", "v1/agents", "hillside") == (200, {"agents": []})
    with pytest.raises(InvalidInputError, match='only with keep = "audio"'):
        await server.call("desk", record=True)


async def test_a_token_is_fixed_to_its_agent(server):
    server.write("desk", 'prompt = "Desk."')
    server.write("staff", 'prompt = "Staff."')
    await server.start()
    page = server.client(key=await server.client().browser_token(agent="desk"))
    async with page.converse(barge_in=False) as call:
        await call.send_text("Hello.")
        await eventually(lambda: server.stages.asked)
        with pytest.raises(AuthenticationError, match="record"):
            await call.pause_keeping()
    assert server.stages.asked[-1].system_prompt == "Desk."
    for holder in (page, server.client(key=await server.client().browser_token())):
        with pytest.raises(AuthenticationError, match="does not allow agent"):
            async with holder.converse(agent="staff"):
                pass
    with pytest.raises(AuthenticationError):
        await page.calls.get(call.session_id)
    with pytest.raises(InvalidInputError, match="no agent"):
        await server.client("hillside").browser_token(agent="desk")


async def test_an_edit_takes_effect_and_a_mistake_leaves_the_last_good_version(server, caplog):
    server.write("desk", 'prompt = "One."')
    await server.start()
    server.write("desk", 'prompt = "Two."')
    assert await prompt_of(server, "desk") == "Two."
    for mistake, key in (("keep = 3", "keep"), ('voice = "nobody"', "voice")):
        server.write("desk", f'prompt = "Three."\n{mistake}')
        assert await prompt_of(server, "desk") == "Two."
        assert await prompt_of(server, "desk") == "Two."
        assert caplog.text.count(f"desk.toml, line 3: {key}: ") == 1
    (server.agents / "desk.toml").write_text("")
    assert await prompt_of(server, "desk") == "Two."
    (server.agents / "desk.toml").unlink()
    with pytest.raises(InvalidInputError, match="no agent"):
        await server.call("desk")


async def test_an_agent_has_only_the_servers_tools_that_it_names(server, caplog):
    server.write("bare")
    server.write("searching", 'server_tools = "search_web"')
    server.write("wrong", 'server_tools = "order_status"')
    await server.start(tools={"web": {"provider": "searxng", "url": server.backend}})
    for agent, tools in (("bare", ["end_call"]), ("searching", ["search_web", "end_call"])):
        await server.call(agent, "Hello.")
        assert [tool.name for tool in server.stages.asked[-1].tools] == tools
    assert "wrong.toml, line 2: server_tools: the server has no tool order_status" in caplog.text


async def test_an_agent_has_its_own_documents_and_no_others(server):
    for name in ("harbour", "hillside", "server"):
        (server.agents / name).mkdir()
        (server.agents / name / "parking.md").write_text(f"Parking is at the {name}.")
    server.write("harbour", 'documents = "harbour"')
    server.write("hillside", 'documents = "hillside"')
    server.write("bare")
    await server.start(tools={"documents": server.agents / "server"})
    server.llm_calls("search_documents", '{"query": "parking"}')

    async def found(agent):
        await server.call(agent, "Hello.")
        return server.last_result().text or server.last_result().error

    for agent, place in (("harbour", "harbour"), ("hillside", "hillside"), ("", "server")):
        assert await found(agent) == f"parking: Parking is at the {place}."
    assert await found("bare") == "there is no tool search_documents"
    (server.agents / "harbour/parking.md").write_text("Parking is free.")
    assert await found("harbour") == "parking: Parking is free."
    (server.agents / "harbour/parking.md").write_bytes(b"Parking \xff.")
    assert await found("harbour") == "parking: Parking is free."

    anothers = PredictConfig(agent=AgentTools(documents="/no/such/folder"))
    await server.client()._call("Predict", PredictRequest(config=anothers)).try_config()


async def test_arguments_stay_data_in_the_path_the_query_and_the_body(server):
    server.write("desk", BOOK + LOOK)
    await server.start()
    odd = "../a b/é?x=1&y=#{note}%2F"
    server.llm_calls("book", json.dumps({"day": odd, "note": odd, "people": 2}))
    await server.call("desk", "Hello.")
    ((request, body),) = server.requests
    assert (request.method, request.url.parts) == ("POST", ("/", "days", odd, "book"))
    assert (dict(request.query), json.loads(body)) == ({"note": odd}, {"people": 2})
    assert request.headers["Authorization"] == "Bearer secret"
    server.llm_calls("book", '{"day": "..", "note": ""}')
    await server.call("desk", "Hello.")
    assert (len(server.requests), "only dots" in server.last_result().error) == (1, True)

    server.llm_calls("look", '{"days": ["Mon", 2]}')
    server.answers.append(web.json_response({"free": "é"}))
    await server.call("desk", "Hello.", caller=Caller("ada"))
    request, _ = server.requests[-1]
    assert request.path_qs == "/free?days=Mon&days=2&patient=ada"
    assert "Idempotency-Key" not in request.headers
    assert server.last_result().text == '{"free": "é"}'
    server.llm_calls("look", '{"patient": "ben"}')
    await server.call("desk", "Hello.", caller=Caller("ada"))
    assert "invalid arguments" in server.last_result().error


async def test_failures_and_the_idempotency_key_of_an_action_that_timed_out(server):
    async def late():
        await asyncio.sleep(0.4)
        return web.Response()

    server.write("desk", BOOK)
    await server.start()
    server.llm_calls("book", '{"day": "Mon", "note": ""}')
    moved = web.Response(status=307, headers={"Location": f"{server.backend}/elsewhere"})
    server.answers += [late, web.Response(status=409, text="Taken."), moved]
    server.answers.append(web.Response(status=500, text="Traceback: a secret"))
    await server.call("desk", *["Book."] * 4)
    uses = [item.tools[0] for item in server.stages.asked[-1].messages if item.role == "tool"]
    assert [use.result.error for use in uses] == [
        "no answer within 0.3 s",
        "its server answered 409: Taken.",
        "its server answered 307",
        "its server answered 500",
    ]
    keys = [request.headers["Idempotency-Key"] for request, _ in server.requests]
    assert [keys.index(key) for key in keys] == [0, 0, 2, 3]


async def test_the_number_dialled_chooses_the_agent_its_tenant_and_its_transfers(server, caplog):
    async def status_of(number):
        async with SipPhone(address, dialed=number) as phone:
            status = (await phone.invite()).status_code
            if status == 200:
                await phone.ask("BYE")
            return status

    server.write("harbour", 'numbers = ["+1 555 0101"]\ntransfers = { nurse = "+15550142" }')
    server.write("hillside", 'numbers = ["102"]', tenant="hillside")
    await server.start(phone={"sip_port": 0, "transfers": {"owner": "+15550199"}})
    address = "127.0.0.1", int(server.gateway.links["sip"].rpartition(":")[2])
    assert [await status_of(number) for number in ("+15550101", "102", "103")] == [200, 200, 404]
    (call,) = [call async for call in server.client("hillside").calls.list()]
    assert (call["agent"], call["edge"], call["dialed"]) == ("hillside", "sip", "102")

    server.write("a_thief", 'numbers = ["102"]')
    await status_of("102")
    assert "a_thief.toml, line 2: numbers: the agent hillside has 102 too" in caplog.text
    assert len([call async for call in server.client("hillside").calls.list()]) == 2

    server.llm_calls("transfer_call", '{"destination": "nurse"}')
    async with SipPhone(address, dialed="15550101") as phone:
        await phone.invite()
        await phone.ask("INFO", "Signal=#\r\n", {"Content-Type": "application/dtmf-relay"})
        refer = await phone.expect("REFER")
        assert "+15550142" in refer.get_header("Refer-To")
        phone.respond(refer, 202)
        await phone.ask("BYE")
    offered = {tool.name: tool.parameters for tool in server.stages.asked[0].tools}
    assert "owner" not in offered["transfer_call"]
    await asyncio.sleep(0.2)
    call = await anext(server.client().calls.list(caller="+1 555 0100"))
    assert call["ended"] == "transferred"


async def test_a_keyed_card_reaches_the_agent_and_is_kept_nowhere(server):
    server.write("desk", 'numbers = "100"\nkeep = "audio"')
    await server.start(phone={"sip_port": 0})
    address = "127.0.0.1", int(server.gateway.links["sip"].rpartition(":")[2])
    async with SipPhone(address, dialed="100") as phone:
        await phone.invite()
        for key in "4111111111111111#":
            phone.send_audio(bytes(160))  # as loud as mu-law gets, in place of its tone
            await phone.ask("INFO", f"Signal={key}\r\n", {"Content-Type": "application/dtmf-relay"})
            await asyncio.sleep(0.02)
        await eventually(lambda: server.stages.asked)
        await phone.ask("BYE")
    await server.stop()
    assert "4111111111111111" in server.stages.asked[-1].messages[-1].content
    assert server.files_with("1111111") == []
    assert sorted(server.files_with("I pressed [card number]#")) == ["1.jsonl", "calls.db"]
    caller, agent = soundfile.read(next(server.data.rglob("1.wav")))[0].T
    assert (caller.any(), agent.any()) == (False, True)
