"""Tests of the booking line, as you would write them for your own agent.

The LLM is scripted, so they test the application. Leave it out of `private_server` to test a
prompt against a real one.
"""

import contextlib
import json

import pytest
import soundfile
from booking_line import EVENTS_DESK, NOTICE, Booking, BookingLine, Diary

from antiphon import Audio, CallEnded, Client
from antiphon.testing import ScriptedCaller
from antiphon.testing.llm import ScriptedLlm
from antiphon.testing.server import private_server

llm = ScriptedLlm(reply="Sorry?", first_word_seconds=0)
llm.on("book", calls=[("book_table", {"name": "Ana", "time": "19:00", "people": 2})])
llm.on("free", calls=[("free_times", {})], then="We have {result}.")
llm.on("wedding", calls=[("hand_over_to_events", {})], then="Events here.")
llm.on("that is all", "Goodbye.", calls=[("end_call", {})])


@pytest.fixture(scope="module")
def server():
    with private_server(llm) as address:
        yield address


@pytest.fixture
async def client(server):
    async with Client(server) as connected:
        yield connected


@contextlib.asynccontextmanager
async def ring(client, diary, **options):
    line = BookingLine(diary, caller_id="+15550100")
    async with (
        client.converse(**line.options() | options) as call,
        ScriptedCaller(client, call, line.answer, voice="john") as caller,
    ):
        yield call, caller


async def test_a_table_is_booked_and_the_call_is_recorded(client, tmp_path):
    diary = Diary()
    async with ring(client, diary) as (call, caller):
        await caller.listen()
        await caller.listen()
        booked = await caller.say("Please book a table for two.")
        assert booked.text == "One moment. Booked for 19:00."
        await caller.send_text("That is all.")
        assert (await caller.wait_for(CallEnded)).reason == "agent"
    assert diary.bookings == {"19:00": Booking("Ana", 2, "+15550100")}
    for name in ("call.wav", "call.jsonl"):
        await client.save_recording(call.session_id, tmp_path / name)
    assert soundfile.read(tmp_path / "call.wav")[0].any(axis=0).tolist() == [True, True]
    lines = map(json.loads, (tmp_path / "call.jsonl").read_text().splitlines())
    assert [line["tool"] for line in lines if "tool" in line] == ["book_table", "end_call"]


async def test_the_notice_cannot_be_talked_over(client):
    async with ring(client, Diary()) as (_, caller):
        await caller.wait_for(Audio)
        await caller.start_saying("Hello, hello?")
        notice = await caller.listen()
    assert (notice.text, notice.interrupted) == (NOTICE, False)


async def test_a_regular_is_known_and_a_large_party_is_handed_over(client):
    diary = Diary({"18:00": Booking("Ana", 2, "+15550100")})
    async with ring(client, diary, barge_in=False) as (_, caller):
        assert (await caller.send_text("What times are free?")).text == "We have 19:00, 20:00."
        assert (await caller.send_text("It is for a wedding.")).text == "Events here."
    messages = llm.requests[-1]["messages"]
    assert messages[0]["content"].startswith(EVENTS_DESK)
    assert "Ana, has a table at 18:00" in str(messages)


async def test_a_silent_caller_is_asked_once_and_then_hung_up_on(client):
    async with ring(client, Diary(), idle_s=1, speed=2) as (_, caller):
        ended = await caller.wait_for(CallEnded)
    assert [item.content for item in ended.history][2:] == [
        "Are you still there?",
        "I cannot hear you, so I will hang up. Goodbye.",
    ]
