"""The call log, on SQLite and on PostgreSQL."""

import asyncio
import contextlib
import json
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from aiohttp import web
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from postgres import needs_postgres, running_postgres
from redis import Redis
from standardwebhooks import Webhook
from support import eventually

from antiphon import Caller, InvalidInputError, TurnEnded, UnavailableError
from antiphon.call_log.database import Database, Update
from antiphon.call_log.tables import CALLS, METADATA, WORDS
from antiphon.core.settings import Settings, validated
from antiphon.mesh.data_dir import hold
from antiphon.mesh.redis_server import redis_url
from antiphon.services.gateway import webhooks
from antiphon.services.gateway.storage import call_log
from antiphon.v1.gateway_pb2 import CallFilter, CallRecord, ConverseRequest

BOOK = '[tools.book]\ndescription = "Book."\nurl = "BACKEND/book"\nparameters.properties.name = {}'
SECRET = "whsec_" + "A" * 32


@pytest.fixture(scope="module")
def postgres():
    with running_postgres() as running:
        yield running


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=needs_postgres)])
def gateway(request):
    """Its settings."""
    is_postgres = request.param == "postgres"
    return {"database": request.getfixturevalue("postgres").new_database() if is_postgres else ""}


@pytest.fixture
def settings(gateway, tmp_path):
    return validated(Settings, {"data_dir": tmp_path / "data", "gateway": gateway})


@pytest.fixture
def database(settings):
    with contextlib.closing(Database(settings)) as opened:
        yield opened


@pytest.fixture(autouse=True)
def _quick_webhooks(monkeypatch):
    monkeypatch.setattr(webhooks, "_LOOK_SECONDS", 0.02)
    monkeypatch.setattr(webhooks, "_RETRY_SECONDS", (0.3, 0.02))


def update(session_id, words="", began=0.0, is_first=True, **facts):
    record = CallRecord(session_id=session_id, transcript=[{"text": words, "at": began}], **facts)
    record.expires_at.FromSeconds(int(time.time()) + 60)
    return Update("harbour", record, began, is_first)


def rows_in(database):
    with database.transaction() as db:
        return [len(db.execute(table.select()).all()) for table in (CALLS, WORDS)]


async def listed(server, tenant="harbour", **wanted):
    return [call["session_id"] async for call in server.client(tenant).calls.list(**wanted)]


def test_gateways_that_start_together_migrate_to_the_tables(settings, database):
    others = [Database(settings) for _ in range(3)]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(rows_in, others)) == [[0, 0]] * 3
    for other in others:
        other.close()
    with database.transaction() as db:
        context = MigrationContext.configure(db, opts={"version_table": "call_log_version"})
        assert compare_metadata(context, METADATA) == []
        db.exec_driver_sql("UPDATE call_log_version SET version_num = 'later'")
    with contextlib.closing(Database(settings)) as older, pytest.raises(UnavailableError) as error:
        rows_in(older)
    assert "later release" in str(error.value)


def test_updates_add_up_once_and_a_stream_that_was_taken_over_cannot_end_the_call(database):
    first = update("a", "One", caller="x\0" * 9000, fields={"name": "Ana", "day": None})
    resumed = update("a", "Three", began=2, fields={"name": None, "day": "Monday"})
    for each in (first, first, resumed, update("a", "Two", 1, False, ended="caller")):
        assert database.write(each)
    call = database.get("harbour", "a")
    assert [line.text for line in call.transcript] == ["One", "Two", "Three"]
    assert (call.ended, dict(call.fields)) == ("", {"name": "Ana", "day": "Monday"})
    assert database.page("harbour", CallFilter(search="two MONDAY ana")).calls
    database.mark_lost(time.time() + 1)
    assert database.get("harbour", "a").ended == "lost"
    database.delete(database.with_session("harbour", "a"))
    assert not database.write(update("a", "Four", 2, is_first=False))
    assert rows_in(database) == [0, 0]


@pytest.mark.parametrize("rare", [1, 100])
def test_pages_hold_each_match_once(database, monkeypatch, rare):
    monkeypatch.setattr("antiphon.call_log.database._RARE", rare)
    for number in range(7):
        database.write(update(str(number), "Élan 预约 100%" if number % 2 else "other"))
    for search, expected in (("", "6543210"), ("elan", "531"), ("约 100", "531"), ("ela", "")):
        wanted, found = CallFilter(search=search, limit=2), ""
        while not found or wanted.cursor:
            page = database.page("harbour", wanted)
            found += "".join(call.session_id for call in page.calls) or "-"
            wanted.cursor = page.next
        assert found == (expected or "-")
    assert not database.page("hillside", CallFilter(search="elan")).calls


async def test_only_the_facts_are_kept_unless_the_agent_says_so(server, gateway):
    for keep in ("facts", "transcript", "audio"):
        server.write(keep, f'keep = "{keep}"\n{BOOK}')
    await server.start(gateway=gateway | {"record": "always"})
    calls = {}
    for keep in ("facts", "transcript", "audio"):
        server.llm_calls("book", json.dumps({"name": f"Ana{keep}"}))
        session_id = await server.call(keep, f"I am Ana{keep}.", caller=Caller("ada"))
        status, calls[keep] = await server.http("GET", f"v1/calls/{session_id}")
        assert (status, await server.client().calls.get(session_id)) == (200, calls[keep])
        status, _ = await server.http("GET", f"v1/recordings/{session_id}.wav")
        assert status == (200 if keep == "audio" else 404)
    facts, transcript = calls["facts"], calls["transcript"]
    assert (facts["agent"], facts["caller"], facts["ended"]) == ("facts", "ada", "caller")
    assert ([use["tool"] for use in facts["tools"]], facts["usage"]["tool_calls"]) == (["book"], 1)
    assert "llm" in [hop["name"] for hop in facts["turns"][0]["hops"]]
    assert ("Ana" in json.dumps(facts), server.files_with("Anafacts")) == (False, [])
    assert [line["text"] for line in transcript["transcript"]] == ["I am Anatranscript.", "Done."]
    assert transcript["tools"][0]["arguments"] == '{"name": "Anatranscript"}'

    ids = {keep: [call["session_id"]] for keep, call in calls.items()}
    assert await listed(server, search="anaAUDIO") == ids["audio"]
    assert await listed(server, agent="facts", caller="ada", ended="caller") == ids["facts"]
    assert await listed(server, since=calls["audio"]["started_at"]) == ids["audio"]
    assert await listed(server, until=transcript["started_at"]) == ids["facts"]
    assert await listed(server, "hillside") == await listed(server, "hillside", caller="ada") == []
    for method in ("GET", "DELETE"):
        assert (await server.http(method, f"v1/calls/{ids['audio'][0]}", "hillside"))[0] == 404
    assert await server.http("DELETE", "v1/calls?caller=ada", "hillside") == (200, {"deleted": 0})
    assert len((await server.http("GET", "v1/calls"))[1]["calls"]) == 3


async def test_bad_queries_are_refused_and_delete_nothing(server):
    await server.start()
    await server.call("")
    for query in ("", "?caller=", "?caller=+", "?caller=ada&agent=x", "?caller=a&caller=b"):
        assert (await server.http("DELETE", f"v1/calls{query}"))[0] == 400
    for query in ("serch=x", "limit=many", "limit=-1", "since=1/2/2027", "cursor=x", "search=%25"):
        assert (await server.http("GET", f"v1/calls?{query}"))[0] == 400
    assert (await server.http("GET", "v1/calls", headers={"X": "no key"}))[0] == 401
    assert len(await listed(server)) == 1


async def test_with_no_keys_the_log_is_read_only_by_a_loopback_name(server):
    await server.start(keys={})
    for host, status in (("localhost", 200), ("another.example", 403)):
        assert (await server.http("GET", "v1/calls", headers={"Host": host}))[0] == status


async def test_a_resumed_call_is_one_call_and_a_stepwise_one_has_its_typed_items(server):
    server.write("desk", 'keep = "transcript"\nwebhook = "BACKEND"')
    with hold(server.data) as lock, redis_url(Settings(data_dir=server.data), lock) as url:
        await server.start(redis=url)
        async with server.client().converse(agent="desk", barge_in=False) as call:
            await call.send_text("One.")
            await anext(event async for event in call if isinstance(event, TurnEnded))
        await server.call("", "Two.", resume_token=call.resume_token)
        await eventually(lambda: server.requests)
        config = ConverseRequest(config={"agent": "desk", "stepwise": {}})
        with server.client()._call("Converse", config) as stream:
            items = {"items": [{"role": "user", "content": "Three."}]}
            await stream.finish(ConverseRequest(add_items=items))
            assert [response async for response in stream]
        assert len(await listed(server, search="three")) == 1
        await server.stop()
    sent = json.loads(server.requests[0][1])["data"]
    assert [line["text"] for line in sent["transcript"][::2]] == ["One.", "Two."]
    assert (sent["session_id"], sent["usage"]["llm_requests"]) == (call.session_id, 2)


async def test_deleting_a_caller_leaves_nothing_of_them(server, gateway, database):
    cached = "read_only = true\nexpiry_s = 600"
    server.write("desk", f'keep = "audio"\n{BOOK}\n{cached}')
    with hold(server.data) as lock, redis_url(Settings(data_dir=server.data), lock) as url:
        await server.start(gateway=gateway, redis=url)
        server.llm_calls("book", '{"name": "Zebedee"}')
        gone = [await server.call("desk", "I am Zebedee.", caller=Caller("+15550177"))]
        async with server.client().converse(agent="desk", caller=Caller("+15550177")) as live:
            gone.append(live.session_id)
            assert server.files_with("Zebedee")
            assert Redis.from_url(url).keys("*:tool:*")
            assert await server.client().calls.delete_caller("+1 555-0177") == 2
            await live.send_text("I am still Zebedee.")
            await asyncio.sleep(0.5)
        await eventually(lambda: not Redis.from_url(url).keys())
        assert await listed(server) == []
        assert server.files_with(":call:") == []
        with pytest.raises(InvalidInputError, match="resume_token"):
            await server.call("", resume_token=live.resume_token)
        await server.stop()
    assert rows_in(database) == [0, 0]
    assert list(server.data.glob("recordings/*/*")) == []
    assert [
        name for text in ("Zebedee", "5550177", *gone) for name in server.files_with(text)
    ] == []


@needs_postgres
def test_compacting_takes_a_deleted_call_out_of_postgres_tables(postgres):
    def files_with_it():
        with database.transaction() as db:
            db.exec_driver_sql("CHECKPOINT")
            folder = db.exec_driver_sql("SELECT pg_relation_filepath('calls')").scalar()
        files = (postgres.folder / "data" / folder).parent.iterdir()
        return [path for path in files if b"Zebedee" in path.read_bytes()]

    settings = validated(Settings, {"gateway": {"database": postgres.new_database()}})
    with contextlib.closing(Database(settings)) as database:
        for each in (update("a", "Hello"), update("b", "Zebedee", caller="Zebedee")):
            database.write(each)
        database.delete(database.with_caller("harbour", "Zebedee"))
        assert files_with_it()
        database.compact()
        assert (files_with_it(), rows_in(database)[0]) == ([], 1)


async def test_calls_expire_and_a_recording_from_before_the_log_does_not(server, gateway):
    server.write("brief", 'keep = "audio"\nkeep_days = 1e-7')
    server.write("usual", 'keep = "audio"')
    old = server.data / "recordings/harbour" / ("0" * 16)
    old.mkdir(parents=True)
    (old / "1.jsonl").write_text('{"version": 1}\n')
    await server.start(gateway=gateway)
    brief, usual = [await server.call(name, "Hello.") for name in ("brief", "usual")]
    await asyncio.sleep(0.05)
    assert await listed(server) == [usual]
    await server.start(gateway=gateway)  # which tidies at once
    await eventually(lambda: not (old.parent / brief).exists())
    assert {path.name for path in old.parent.iterdir()} == {old.name, usual}
    call = await server.client().calls.get(usual)
    started, expires = (datetime.fromisoformat(call[key]) for key in ("started_at", "expires_at"))
    assert (expires - started).days == 30
    assert (await server.http("GET", f"v1/recordings/{old.name}.jsonl"))[0] == 200
    assert await server.http("DELETE", f"v1/calls/{old.name}") == (200, {"deleted": 1})
    assert not old.exists()


@needs_postgres
async def test_a_database_that_is_down_holds_up_no_call(server, postgres, caplog):
    server.write("desk", 'keep = "transcript"')
    gateway = {"database": postgres.new_database()}
    await asyncio.to_thread(postgres.stop)
    try:
        await server.start(gateway=gateway)
        session_id = await server.call("desk", "Hello.")
        assert (await server.http("GET", "v1/calls"))[0] == 503
    finally:
        await asyncio.to_thread(postgres.start)
    call = await server.client().calls.get(session_id)
    assert (len(call["transcript"]), call["ended"]) == (2, "caller")
    assert caplog.text.count("calls go on") == 1


async def test_a_locked_database_holds_up_no_call_and_its_retries_add_nothing(server, monkeypatch):
    server.write("desk", 'keep = "transcript"')
    await server.start()
    assert await listed(server) == []
    with (
        monkeypatch.context() as patch,
        contextlib.closing(sqlite3.connect(server.data / "calls.db")) as other,
    ):
        patch.setattr(call_log, "_ANSWER_SECONDS", 0.05)
        other.execute("BEGIN EXCLUSIVE")
        session_id = await server.call("desk", "Hello.")
        for _ in range(3):
            assert (await server.http("GET", "v1/calls"))[0] == 503
    await listed(server)
    await asyncio.sleep(0.2)
    call = await server.client().calls.get(session_id)
    assert (len(call["transcript"]), call["ended"]) == (2, "caller")


async def test_the_webhook_is_signed_retried_after_a_restart_and_has_the_fields(server, gateway):
    extract = '[extract]\nname = "Who."\ncard = "Paid by."\nage = { type = "integer" }'
    server.write("desk", f'webhook = "BACKEND/calls"\nwebhook_secret = "{SECRET}"\n{extract}')
    await server.start(gateway=gateway)
    found = json.dumps({"name": "Ana", "card": "4111111111111111", "age": "old", "other": 1})
    saving = [("save_details", found)]
    server.stages.script = lambda asked: ("Hi.", saving if asked.tool_choice.tool else ())
    server.answers.append(web.Response(status=500))
    session_id = await server.call("desk", "I am Ana, 4111 1111 1111 1111.")
    await eventually(lambda: server.requests)
    assert server.stages.asked[-1].messages[0].content == "I am Ana, [card number]."
    await asyncio.sleep(0.1)
    await server.start(gateway=gateway)
    await eventually(lambda: len(server.requests) == 2)
    first, second = (Webhook(SECRET).verify(body, dict(r.headers)) for r, body in server.requests)
    assert len({request.headers["webhook-id"] for request, _ in server.requests}) == 1
    assert (first, first["type"], first["data"]["session_id"]) == (second, "call.ended", session_id)
    assert first["data"]["fields"] == {"name": "Ana", "card": "[card number]", "age": None}
    assert first["data"]["transcript"] == []
    await asyncio.sleep(0.2)
    assert (await server.client().calls.get(session_id))["webhook"] == "delivered"
    assert len(server.requests) == 2


async def test_a_webhook_is_given_up_on_and_the_server_makes_its_own_secret(server):
    server.write("desk", 'webhook = "BACKEND/calls"\n[extract]\nname = "Who."')
    server.answers += [web.Response(status=503) for _ in range(3)]
    await server.start()
    async with server.client().converse(agent="desk", barge_in=False) as call:
        await call.send_text("Hello.")
        await anext(event async for event in call if isinstance(event, TurnEnded))
    await eventually(lambda: len(server.requests) == 3)
    request, body = server.requests[0]
    secret = (server.data / "webhook-secret").read_text().strip()
    sent = Webhook(secret).verify(body, dict(request.headers))["data"]
    assert (sent["fields"], "did not call" in sent["fields_error"]) == ({"name": None}, True)
    await asyncio.sleep(0.2)
    assert (await server.client().calls.get(call.session_id))["webhook"] == "failed"
