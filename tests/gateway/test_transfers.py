"""A transfer can be taken back and can take long, and a caller who is there is not silent."""

import asyncio

import pytest
from phone_rig import heard_by, rigged
from support import eventually

from antiphon import AntiphonError, Digit, Hold, Idle, ToolEvent, TurnEnded, TurnStarted, tool

SALES = "sip:sales@pbx.invalid"
ANNOUNCEMENT = "I will put you through to sales now, one moment please."


@pytest.fixture
async def rig(tmp_path):
    async with rigged(tmp_path) as rig:
        yield rig


def was_referred(phone):
    return any(getattr(message, "method", "") == "REFER" for message in phone.unread)


async def test_the_servers_agent_greets_and_an_interruption_takes_its_transfer_back(rig):
    await rig.serve({"greeting": ""}, transfers={"sales": SALES})
    rig.llm_does((ANNOUNCEMENT, "transfer_call", {"destination": "sales"}), "Staying.")
    phone = await rig.phone()
    await phone.invite()
    await eventually(lambda: heard_by(phone) > 0.1)
    phone.send_audio(bytes(160))
    phone.press("#")
    await eventually(lambda: rig.stages.asked)
    greeted = heard_by(phone)
    await eventually(lambda: heard_by(phone) > greeted + 0.5)
    await rig.say("No, wait, don't transfer me")
    await eventually(lambda: len(rig.stages.asked) == 2)
    await asyncio.sleep(1.5)
    assert not was_referred(phone)
    phone.press("#")
    await eventually(lambda: len(rig.stages.asked) == 3)
    results = [use.result.error for item in rig.stages.asked[-1].messages for use in item.tools]
    assert results == ["the caller interrupted, so they were not transferred"]


async def test_with_no_application_and_no_llm_a_call_is_turned_away(rig, monkeypatch):
    await rig.serve()
    monkeypatch.setattr(type(rig.stages), "__contains__", lambda _, name: name != "llm")
    assert (await (await rig.phone()).invite()).status_code == 503


async def test_an_interruption_takes_back_the_applications_transfer_but_a_murmur_does_not(rig):
    await rig.serve(destinations=[SALES])
    phone = await rig.phone()
    async with rig.answered(phone.invite()) as app:
        phone.send_audio(bytes(160))
        await app.call.say(ANNOUNCEMENT)
        transfer = asyncio.create_task(app.call.transfer(SALES))
        await eventually(lambda: heard_by(phone))
        await rig.say("No, wait")
        with pytest.raises(AntiphonError, match="interrupted"):
            await transfer
        await app.next(TurnEnded)
        await app.call.interrupt()
        assert not was_referred(phone)

        heard = heard_by(phone)
        await app.call.say("Putting you through.")
        transfer = asyncio.create_task(app.call.transfer(SALES))
        await eventually(lambda: heard_by(phone) > heard + 0.2)
        await rig.say("Mhm")
        phone.respond(await phone.expect("REFER"), 403)
        with pytest.raises(AntiphonError, match="403"):
            await transfer


async def test_a_tool_gets_the_result_of_a_transfer_that_outlasts_its_time(rig):
    @tool(timeout_s=0.2)
    async def to_sales() -> str:
        """Transfer."""
        try:
            await app.call.transfer(SALES)
        except AntiphonError as error:
            return str(error)
        return "Through."

    await rig.serve(destinations=[SALES])
    rig.llm_does(("", "to_sales", {}), "Sorry.")
    phone = await rig.phone()
    async with rig.answered(phone.invite(), tools=[to_sales]) as app:
        phone.press("#")
        phone.respond(await phone.expect("REFER"), 202)
        await asyncio.sleep(0.3)
        headers = {"Event": "refer", "Content-Type": "message/sipfrag"}
        await phone.ask("NOTIFY", "SIP/2.0 480 Away\r\n", headers)
        await app.next(TurnEnded)
    (result,) = [use.result for use in rig.stages.asked[-1].messages[-1].tools]
    assert ("480" in result.text, result.error) == (True, "")
    assert not any(event.error for event in app.of(ToolEvent))


async def test_keys_and_hold_are_not_silence(rig):
    await rig.serve()
    phone = await rig.phone()
    async with rig.answered(phone.invite(), idle_s=1, keypad_turns=False) as app:
        for key in "1234":
            phone.press(key)
            await app.next(Digit)
            await asyncio.sleep(0.4)
        await phone.invite(phone.sdp("sendonly"))
        await app.next(Hold)
        await asyncio.sleep(1.3)
        assert (app.of(Idle), app.of(TurnStarted)) == ([], [])
        await phone.invite()
        await app.next(Idle)
