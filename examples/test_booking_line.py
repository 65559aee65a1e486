"""Tests of the booking line, as you would write them for your own agent.

They run on the built-in LLM, so they check what was done, and little of how it was worded. To test
the application alone, give `private_server` a `ScriptedLlm`.
"""

import contextlib
import json
import re

import pytest
import soundfile
from booking_line import NOTICE, Booking, BookingLine, Diary

from antiphon import Audio, CallEnded, Client
from antiphon.testing import ScriptedCaller
from antiphon.testing.server import private_server


@pytest.fixture(scope="module")
def server():
    with private_server() as address:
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
        asked = await caller.say("I would like to book a table for two people at seven.")
        assert ("name" in asked.text, diary.bookings) == (True, {})
        booked = await caller.send_text("It's Ana.")
        assert booked.text.startswith("One moment.")
        assert "booked" in booked.text.lower()
        await caller.send_text("Goodbye.")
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


async def test_a_taken_time_is_not_said_to_be_booked(client):
    diary = Diary({"19:00": Booking("Ben", 4, "+15550199")})
    async with ring(client, diary, barge_in=False) as (_, caller):
        refused = await caller.send_text("A table for two at 7 pm, please. This is Ana.")
    assert re.search("Sorry|not free", refused.text)
    assert [booking.name for booking in diary.bookings.values()] == ["Ben"]


async def test_a_regular_is_known_and_a_large_party_is_handed_over(client):
    diary = Diary({"18:00": Booking("Ana", 2, "+15550100")})
    async with ring(client, diary, barge_in=False) as (call, caller):
        assert "Ana, has a table at 18:00" in (await call.history())[0].content
        assert "20:00" in (await caller.send_text("What times are free?")).text
        handed_over = await caller.send_text("I need the events desk, for a wedding.")
    assert [call.tool for call in handed_over.tools] == ["hand_over_to_events"]


async def test_a_silent_caller_is_asked_once_and_then_hung_up_on(client):
    async with ring(client, Diary(), idle_s=1, speed=2) as (_, caller):
        ended = await caller.wait_for(CallEnded)
    assert [item.content for item in ended.history][2:] == [
        "Are you still there?",
        "I cannot hear you, so I will hang up. Goodbye.",
    ]
