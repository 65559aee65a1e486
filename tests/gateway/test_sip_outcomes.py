"""What becomes of the calls that we place, and of transfers."""

import asyncio
import contextlib
import logging

import pytest
from phone_rig import rigged
from support import eventually

from antiphon import (
    CallEnded,
    DeclinedError,
    Hold,
    LimitError,
    NoAnswerError,
    NumberBusyError,
    UnavailableError,
    UnknownNumberError,
)
from antiphon.net.rpc import ERRORS_BY_CODE, code_name
from antiphon.services.gateway.edge.phone import call as phone_call
from antiphon.services.gateway.edge.phone.sip.incoming import IncomingSipCall

DESK = "sip:desk@pbx.invalid"
CHALLENGE = 'Digest realm="pbx", nonce="n", qop="auth"'


@pytest.fixture
async def rig(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(phone_call, "_SETTLE_SECONDS", 0)
    async with rigged(tmp_path) as rig:
        yield rig
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelno >= logging.ERROR] == []


async def dialling(rig, **settings):
    """The phone that is called, its INVITE, and a task that gives the call once it is up."""
    await rig.serve(destinations=["sip:*@127.0.0.1:*"], **settings)
    friend = await rig.phone(number="friend")
    placing = asyncio.create_task(rig._stack.enter_async_context(rig.place_call(friend.uri)))
    return friend, await friend.expect("INVITE"), placing


async def next_request(phone, earlier):
    while (request := await phone.expect(earlier.method)).cseq.seq <= earlier.cseq.seq:
        pass
    return request


async def notify(phone, status, state="active", event="refer"):
    headers = {"Event": event, "Subscription-State": state, "Content-Type": "message/sipfrag"}
    await phone.ask("NOTIFY", f"SIP/2.0 {status} Words\r\n" if status else "", headers)


@pytest.mark.parametrize(
    ("status", "kind", "also"),
    [
        (486, NumberBusyError, LimitError),
        (404, UnknownNumberError, UnavailableError),
        (480, NoAnswerError, UnavailableError),
        (603, DeclinedError, UnavailableError),
        (503, UnavailableError, UnavailableError),
    ],
)
async def test_each_way_that_a_call_fails_has_its_error(rig, status, kind, also):
    friend, invite, placing = await dialling(rig)
    friend.respond(invite, status)
    with pytest.raises(also, match=str(status)) as raised:
        await placing
    assert raised.type is ERRORS_BY_CODE[code_name(raised.value)] is kind


@pytest.mark.parametrize(("rings", "kind"), [(True, NoAnswerError), (False, UnavailableError)])
async def test_no_answer_is_not_a_dead_host_and_neither_rings_on(rig, rings, kind):
    ring_s = 2 if rings else 0.3  # the 180 must come in time, on a busy machine too
    friend, invite, placing = await dialling(rig, ring_s=ring_s)
    if rings:
        friend.respond(invite, 180)
    with pytest.raises(UnavailableError) as raised:
        await placing
    assert raised.type is kind
    if not rings:
        assert "CANCEL" not in [request.method for request in friend.unread]
        friend.respond(invite, 180)
    assert (await friend.expect("CANCEL")).cseq.seq == invite.cseq.seq


async def test_an_application_that_gives_up_stops_the_ringing(rig):
    friend, invite, placing = await dialling(rig)
    friend.respond(invite, 180)
    placing.cancel()
    friend.respond(await friend.expect("CANCEL"))
    friend.respond(invite, 487)
    await friend.expect("ACK")
    await rig.is_empty()


async def test_sdp_that_came_only_while_it_rang_is_that_of_the_phone_that_answers(rig):
    friend, invite, placing = await dialling(rig)
    fork = await rig.phone()
    friend.respond(invite, 183, friend.sdp())
    fork.respond(invite, 183, fork.sdp())
    friend.respond(invite, 200)
    await placing
    await eventually(lambda: friend.packets)
    assert fork.packets == []


async def test_an_update_while_it_rings_there(rig):
    friend, invite, placing = await dialling(rig)
    moved = await rig.phone()
    friend.respond(invite, 180)
    assert (await friend.ask("UPDATE")).status_code == 200
    assert (await friend.ask("UPDATE", moved.sdp())).status_code == 491
    friend.respond(invite, 183, friend.sdp("sendonly"))
    assert "m=audio" in (await friend.ask("UPDATE", moved.sdp())).text
    friend.respond(invite, 200)
    call = await placing
    await eventually(lambda: moved.packets)
    await friend.ask("BYE")
    assert not any([isinstance(event, Hold) async for event in call])


@pytest.mark.parametrize("knows_the_number", [True, False])
async def test_the_number_is_asserted_and_a_pbx_still_finds_the_account(rig, knows_the_number):
    pbx = await rig.phone()
    trunk = {"host": "127.0.0.1", "port": pbx.port, "username": "7001", "password": "secret"}
    await rig.serve(trunk=trunk | {"number": "+15550199", "register_s": 0}, destinations=["1*"])
    pbx.server, callers = rig.address, []

    async def serve():
        while True:
            invite = await pbx.expect("INVITE")
            assert invite.get_header("P-Asserted-Identity") == "<sip:+15550199@127.0.0.1>"
            caller = invite.from_addr.uri.user
            if not invite.get_header("Proxy-Authorization"):
                pbx.respond(invite, 407, headers={"Proxy-Authenticate": CHALLENGE})
            elif invite.get_header("Authorization") and (knows_the_number or caller == "7001"):
                pbx.respond(invite, 200, pbx.sdp())
                return caller
            else:
                callers.append(caller)
                pbx.respond(invite, 401, headers={"WWW-Authenticate": CHALLENGE})

    for _ in range(2):
        callers.clear()
        serving = asyncio.create_task(serve())
        async with rig.place_call("100"):
            assert await serving == ("+15550199" if knows_the_number else "7001")
    assert {*callers} == {serving.result()}  # the second call went straight there


async def test_a_calls_own_caller_id_is_shown_and_asserted(rig):
    await rig.serve()
    friend = await rig.phone(number="friend")
    dial = rig.exchange.dialler.dial(friend.uri, "+15550177")
    placing = asyncio.create_task(rig._stack.enter_async_context(dial))
    friend.respond(invite := await friend.expect("INVITE"), 200, friend.sdp())
    await placing
    shown = "<sip:+15550177@{}:{}>".format(*rig.address)
    assert invite.get_header("P-Asserted-Identity") == shown
    assert invite.get_header("From").startswith(shown)


@contextlib.asynccontextmanager
async def transferring(rig, destination=DESK, headers=None):
    await rig.serve(destinations=[destination])
    phone = await rig.phone()
    async with rig.answered(phone.invite(headers=headers)) as app:
        transfer = asyncio.create_task(app.call.transfer(destination))
        yield phone, app, await phone.expect("REFER"), transfer


@pytest.mark.parametrize(
    ("status", "kind", "cause"),
    [
        (100, UnavailableError, "gave up at SIP status 100"),
        (180, UnavailableError, "gave up at SIP status 180"),
        (None, UnavailableError, "gave up with no status"),
        (404, UnknownNumberError, "404"),
    ],
)
async def test_a_transfer_fails_as_soon_as_its_reports_end(rig, status, kind, cause):
    async with transferring(rig) as (phone, app, refer, transfer):
        phone.respond(refer, 202)
        await notify(phone, 200, "terminated", "message-summary")
        await notify(phone, status, "Terminated;reason=timeout")
        with pytest.raises(kind, match=cause):
            await transfer
        await phone.ask("BYE")
        assert (await app.next(CallEnded)).reason == "caller"


@pytest.mark.parametrize("accepted_by", [None, "202", "NOTIFY"])
async def test_a_bye_is_a_transfer_only_once_that_was_accepted(rig, accepted_by):
    async with transferring(rig) as (phone, app, refer, transfer):
        if accepted_by == "202":
            phone.respond(refer, 202)
        elif accepted_by:
            await notify(phone, 100)
        await phone.ask("BYE")
        failing = pytest.raises(UnavailableError, match="hung up before")
        with contextlib.nullcontext() if accepted_by else failing:
            await transfer
        assert (await app.next(CallEnded)).reason == ("transferred" if accepted_by else "caller")


async def test_a_number_is_transferred_to_at_the_contacts_host(rig):
    contact = {"Contact": "<sip:+15550123;tgrp=A;trunk-context=b.invalid@sbc.invalid:5070>"}
    async with transferring(rig, "+15550177", contact) as (phone, _, refer, transfer):
        assert refer.get_header("Refer-To") == "<sip:+15550177@sbc.invalid:5070>"
        await notify(phone, 200, "terminated")
        await transfer


async def test_a_cancelled_transfer_is_still_followed_and_does_not_fail_the_next(rig, monkeypatch):
    lines, pick_up = [], IncomingSipCall.pick_up
    monkeypatch.setattr(
        IncomingSipCall, "pick_up", lambda line: lines.append(line) or pick_up(line)
    )
    await rig.serve()
    phone = await rig.phone()
    async with rig.answered(phone.invite()) as app:
        transfer = asyncio.create_task(lines[0].transfer(DESK))
        phone.respond(first := await phone.expect("REFER"), 202)
        transfer.cancel()
        transfer = asyncio.create_task(lines[0].transfer(DESK))
        phone.respond(second := await next_request(phone, first), 202)
        await notify(phone, 486, "terminated", f"refer;id={first.cseq.seq}")
        assert transfer.cancel()
        await notify(phone, 200, "terminated", f"refer;id={second.cseq.seq}")
        assert (await app.next(CallEnded)).reason == "transferred"
