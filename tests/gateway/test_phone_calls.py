"""What an application, and the server's own agent, can do with a phone call."""

import asyncio

import pytest
from phone_rig import heard_by, rigged
from support import eventually
from world import said

from antiphon import (
    Audio,
    AuthenticationError,
    CallEnded,
    IncomingCall,
    InvalidInputError,
    LimitError,
    NumberBusyError,
    TurnEnded,
    UnavailableError,
    tool,
)
from antiphon.v1.gateway_pb2 import ConverseRequest, TokenConfig

SALES = "sip:sales@pbx.invalid"


@pytest.fixture
async def rig(tmp_path):
    async with rigged(tmp_path) as rig:
        yield rig


async def follow_refer(phone, status):
    """Returns where the phone was sent, and how much it had heard by then."""
    refer = await phone.expect("REFER")
    heard = heard_by(phone)
    phone.respond(refer, 202)
    for progress in (100, status):
        headers = {"Event": "refer", "Content-Type": "message/sipfrag"}
        await phone.ask("NOTIFY", f"SIP/2.0 {progress} Words\r\n", headers)

    return refer.get_header("Refer-To"), heard


async def test_a_waiting_application_gets_the_number_and_the_end_of_the_call(rig):
    await rig.serve()
    phone = await rig.phone(number="+15550142")
    async with rig.answered(phone.invite(headers={"X-Queue": "7"}), greeting="Hello.") as app:
        expected = IncomingCall(rig.incoming.id, "+15550142", "", "agent", "sip", {"x-queue": "7"})
        assert rig.incoming == expected
        await app.next(TurnEnded)
        with pytest.raises(InvalidInputError, match="takes no audio"):
            await app.call.send_audio(bytes(320))
        await phone.ask("BYE")
        ended = await app.next(CallEnded)
    assert (ended.reason, said(ended.history)) == ("caller", [("assistant", "Hello.")])
    assert (app.of(Audio), app.call.resume_token) == ([], "")


@pytest.mark.parametrize("barge_in", [True, False])
async def test_the_goodbye_plays_before_the_line_is_hung_up(rig, barge_in):
    await rig.serve()
    phone = await rig.phone()
    async with rig.answered(phone.invite(), barge_in=barge_in) as app:
        await app.call.hang_up("Goodbye.")
        assert (await app.next(CallEnded)).reason == "application"
    await phone.expect("BYE")
    assert heard_by(phone) == 0.4


async def test_an_action_finishes_after_the_caller_has_hung_up(rig):
    done = []

    @tool
    async def book() -> str:
        """Book."""
        await phone.ask("BYE")
        await app.call.say("Nobody hears these many words. " * 20)
        done.append(True)
        return "booked"

    await rig.serve()
    rig.llm_does(("", "book", {}), "Done.")
    phone = await rig.phone()
    async with rig.answered(phone.invite(), tools=[book]) as app:
        phone.press("#")
        ended = await app.next(CallEnded)
    assert (done, ended.reason) == ([True], "caller")


@pytest.mark.parametrize(("agent", "status"), [(True, 200), (False, 503)])
async def test_a_call_that_no_application_picks_up(rig, agent, status):
    await rig.serve(answer_s=0.1, agent=agent)
    calls = await rig.ringing()
    assert (await (await rig.phone()).invite()).status_code == status
    with pytest.raises(UnavailableError, match="no longer ringing"):
        async with rig.answer(await calls.get()):
            pass


async def test_applications_take_turns_and_may_decline(rig):
    await rig.serve()
    for calls in (await rig.ringing(), await rig.ringing()):
        calling = asyncio.create_task((await rig.phone()).invite())
        await rig.decline(await calls.get())
        assert (await calling).status_code == 486


async def test_a_waiting_application_does_not_hold_up_a_shutdown(rig):
    await rig.serve()
    waiting = asyncio.Event()
    calls = rig.incoming_calls(reconnect_s=0, on_waiting=waiting.set)
    first = asyncio.ensure_future(anext(calls))
    await waiting.wait()
    await rig.streams.drain()
    with pytest.raises(UnavailableError, match="shutting down"):
        await first
    phone = await rig.phone()
    assert [(await phone.ask("OPTIONS")).status_code, (await phone.invite()).status_code] == [
        503
    ] * 2


async def test_the_phone_is_one_tenants_and_needs_a_key(rig):
    keys = {"api_keys": {"shop": "shop-key", "bank": "bank-key"}}
    with pytest.raises(InvalidInputError, match=r"phone\.tenant to one of: shop, bank"):
        await rig.serve(keys)
    await rig.serve(keys, tenant="shop")
    rig.tenants.admit("Bearer shop-key")
    for key, cause in (
        ("bank-key", "another"),
        (rig.tenants.issue_token(TokenConfig()).token, "token"),
    ):
        rig.key = key
        with pytest.raises(AuthenticationError, match=cause):
            await anext(rig.incoming_calls())
    assert (await (await rig.phone()).invite()).status_code == 200
    assert +rig.switchboard._seats._by_tenant == {"shop": 1}


async def test_a_call_with_no_line_refuses_phone_requests_and_goes_on(rig):
    await rig.serve()
    async with rig.converse() as call:
        with pytest.raises(InvalidInputError, match="not a phone call"):
            await call.send_digits("1")
        assert await call.history() == []


async def test_a_transfer_follows_the_last_words_and_a_failed_one_leaves_the_call_up(rig):
    await rig.serve(destinations=["sip:*@pbx.invalid"])
    phone = await rig.phone()
    async with rig.answered(phone.invite()) as app:
        with pytest.raises(InvalidInputError, match=r"not in phone\.destinations"):
            await app.call.transfer("+19005550100")
        with pytest.raises(InvalidInputError, match="digits are"):
            await app.call.send_digits("1x")
        following = asyncio.create_task(follow_refer(phone, 486))
        with pytest.raises(NumberBusyError, match="486"):
            await app.call.transfer(SALES)
        await following

        following = asyncio.create_task(follow_refer(phone, 200))
        await app.call.say("One moment.")
        await app.call.transfer(SALES)
        assert await following == (f"<{SALES}>", 0.8)
        assert (await app.next(CallEnded)).reason == "transferred"
    await phone.expect("BYE")


async def test_the_servers_agent_transfers_only_to_the_names_it_was_given(rig):
    await rig.serve(transfers={"sales": SALES})
    rig.llm_does(
        ("", "transfer_call", {"destination": "+19005550100"}),
        ("Transferring.", "transfer_call", {"destination": "sales"}),
        "Too late.",
    )
    phone = await rig.phone()
    await phone.invite()
    phone.press("#")
    assert await follow_refer(phone, 200) == (f"<{SALES}>", 0.4)
    await phone.expect("BYE")
    await rig.is_empty()


async def test_an_outgoing_call_that_is_refused_busy_or_unanswered(rig):
    await rig.serve(destinations=["sip:friend@127.0.0.1:*"], ring_s=1)
    friend = await rig.phone(number="friend")

    async def fails(destination, kind, cause):
        with pytest.raises(kind, match=cause):
            async with rig.place_call(destination):
                pass

    await fails(friend.uri.replace("friend", "foe"), InvalidInputError, "not allowed")
    assert friend.unread == []

    calling = asyncio.create_task(fails(friend.uri, LimitError, "486"))
    friend.respond(await friend.expect("INVITE"), 486)
    await asyncio.gather(calling, friend.expect("ACK"))

    friend.unread.clear()
    calling = asyncio.create_task(fails(friend.uri, UnavailableError, "nobody picked up"))
    friend.respond(invite := await friend.expect("INVITE"), 180)
    await asyncio.gather(calling, friend.expect("CANCEL"))
    friend.respond(invite, 200, friend.sdp())  # just too late
    await asyncio.gather(friend.expect("ACK"), friend.expect("BYE"))
    await rig.is_empty()


async def test_audio_from_the_application_ends_its_stream_and_the_call(rig):
    await rig.serve()
    phone = await rig.phone()
    async with rig.answered(phone.invite()) as app:
        app.call._link.post(ConverseRequest(audio=bytes(320)))
        await eventually(lambda: not app.call.connected)
        with pytest.raises(InvalidInputError, match="takes no audio"):
            await app.call.history()
    await phone.expect("BYE")
