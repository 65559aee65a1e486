"""SIP over TCP and TLS: framing, certificates, limits, and connections that are lost."""

import asyncio
import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st
from phone_rig import rigged
from prometheus_client import REGISTRY
from sip_support import certificate, free_port
from support import cut, cut_sizes, eventually

from antiphon import CallEnded, InvalidInputError, UnavailableError
from antiphon.services.gateway.edge.phone.sip import trunk
from antiphon.services.gateway.edge.phone.sip.signalling import (
    connection,
    endpoint,
    leg,
    transports,
)

ANYONE = ["sip:*@127.0.0.1:*"]


@pytest.fixture
async def rig(tmp_path, caplog):
    async with rigged(tmp_path) as rig:
        yield rig
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelno >= logging.ERROR] == []


async def serve_tls(rig, tls=None, **phone):
    """Phones then call its TLS port."""
    tls = {"port": free_port(), **certificate("ours").files, **(tls or {})}
    await rig.serve(tls=tls, **phone)
    rig.plain_address, rig.address = rig.address, ("127.0.0.1", tls["port"])


def placing(rig, destination):
    return asyncio.create_task(rig._stack.enter_async_context(rig.place_call(destination)))


def message(body, header="Content-Length: "):
    return f"INFO sip:a SIP/2.0\r\nX-L: 9\r\n{header}{len(body)}\r\n\r\n".encode() + body


@given(
    st.lists(st.sampled_from([b"", b"\r\n\r\n", b"l: 3\r\n", b"\xff" * 300]), max_size=4),
    st.sampled_from(["Content-Length: ", "l:", "CONTENT-LENGTH :\r\n  "]),
    st.sampled_from([b"", b"\r\n", b"\r\n\r\n"]),
    cut_sizes(40),
)
async def test_messages_cut_anywhere_are_the_same(bodies, header, between, sizes):
    sent, reader = [message(body, header) for body in bodies], asyncio.StreamReader()
    read = []

    async def read_all():
        while len(read) < len(sent):
            if whole := await connection.read_message(reader):
                read.append(whole)

    reading = asyncio.create_task(read_all())
    for piece in cut(between + between.join(sent), sizes):
        reader.feed_data(piece)
        await asyncio.sleep(0)
    reader.feed_eof()
    await reading
    assert read == sent


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (b"INVITE sip:a SIP/2.0\r\nX: " + b"a" * 40_000, "headers are over"),
        (message(b"", "Content-Length: 9999999"), "Content-Length"),
        (message(b"", "Content-Length: -1"), "Content-Length"),
        (message(b"", "l: 7\r\nContent-Length: "), "Content-Length"),
    ],
    ids=["long headers", "long body", "negative", "two lengths"],
)
async def test_what_cannot_be_framed_closes_only_its_connection(rig, caplog, sent, cause):
    await rig.serve()
    good, bad = await rig.phone(), await rig.phone()
    for phone in (good, bad):
        await phone.connect()
        phone.send(b"not SIP\r\n\r\n")
    bad.send(sent)
    await eventually(lambda: bad.connections[0].is_closing() and cause in caplog.text)
    assert (await good.ask("OPTIONS")).status_code == 200


@pytest.mark.parametrize("transport", ["tcp", "tls"])
async def test_a_call_in_stays_on_its_connection(rig, transport):
    await (serve_tls(rig) if transport == "tls" else rig.serve())
    phone = await rig.phone()
    await phone.connect(certificate("ours").trusting() if transport == "tls" else None)
    async with rig.answered(phone.invite()):
        contact = "<sip:agent@{}:{};transport={}>".format(*rig.address, transport)
        assert rig.connected.get_header("Contact") == contact
        await eventually(lambda: phone.packets)
    assert (await phone.expect("BYE")).via[0].transport == transport.upper()


async def test_a_call_outlives_its_connection_and_is_hung_up_on_a_new_one(rig):
    await rig.serve()
    phone = await rig.phone()
    await phone.listen()
    await phone.connect()
    async with rig.answered(phone.invite(headers={"Via": "SIP/2.0/TCP a.invalid:1;branch=z"})):
        await phone.ask("OPTIONS")
        phone.connections[0].close()
        phone.packets.clear()
        await eventually(lambda: len(phone.packets) > 2)
    await phone.expect("BYE")
    assert len(phone.connections) == 2


async def test_calls_out_share_a_connection_and_a_request_survives_its_loss(rig):
    await rig.serve(destinations=ANYONE)
    friend = await rig.phone(number="friend")
    await friend.listen()
    for is_lost in (False, True):
        call = placing(rig, friend.uri)
        invite = await friend.expect("INVITE")
        assert len(friend.connections) == 1
        if is_lost:
            friend.connections[0].close()
            assert bytes(await friend.expect("INVITE")) == bytes(invite)
        friend.respond(invite, 200, friend.sdp())
        call = await call
        await friend.ask("BYE")
        assert [event.reason async for event in call if isinstance(event, CallEnded)] == ["caller"]


@pytest.mark.parametrize(
    ("domain", "tls", "error"),
    [
        ("", {}, "not trusted.*self.signed"),
        ("other.invalid", {"ca": True}, "not trusted.*mismatch"),
        ("", {"ca": True}, None),
        ("other.invalid", {"verify": False}, None),
    ],
)
async def test_the_certificate_of_whom_we_call_is_checked(rig, domain, tls, error):
    theirs = certificate(domain or "theirs", domain)
    await rig.serve(destinations=ANYONE, tls=tls | ({"ca": theirs.cert} if "ca" in tls else {}))
    friend = await rig.phone(number="friend")
    await friend.listen(theirs.serving())
    call = placing(rig, f"sips:friend@127.0.0.1:{friend.port}")
    if error:
        with pytest.raises(UnavailableError, match=error):
            await call
        assert friend.unread == []
    else:
        friend.respond(invite := await friend.expect("INVITE"), 200, friend.sdp())
        assert invite.get_header("Contact").startswith("<sips:")
        await call


async def test_with_mutual_tls_a_caller_must_show_a_certificate(rig, caplog):
    theirs = certificate("theirs")
    await serve_tls(rig, {"mutual": True, "ca": theirs.cert})
    known, unknown = await rig.phone(), await rig.phone()
    await unknown.connect(certificate("ours").trusting())
    await eventually(lambda: "refused a SIP connection from 127.0.0.1: TLS failed" in caplog.text)
    context = certificate("ours").trusting()
    context.load_cert_chain(theirs.cert, theirs.key)
    await known.connect(context)
    assert (await known.ask("OPTIONS")).status_code == 200


@pytest.mark.parametrize("setting", ["ca", "cert"])
async def test_a_bad_certificate_file_is_named(rig, tmp_path, setting):
    (tmp_path / "bad.pem").write_text("no certificate")
    with pytest.raises(InvalidInputError, match=r"phone\.tls.*bad\.pem"):
        await serve_tls(rig, {setting: tmp_path / "bad.pem"})


async def test_a_stranger_gets_no_connection_and_a_user_only_so_many(rig, monkeypatch, caplog):
    monkeypatch.setattr(transports, "_MAX_PER_STRANGER", 2)
    for guard, admitted in (({"allow": ["127.0.0.2"]}, 0), ({"users": {"ana": "secret"}}, 2)):
        await rig.serve(**guard)
        phone = await rig.phone()
        for _ in range(3):
            await phone.connect()
        await eventually(phone.connections[-1].is_closing)
        assert sum(not opened.is_closing() for opened in phone.connections) == admitted
    assert "not in phone.allow" in caplog.text
    assert "too many connections" in caplog.text


async def test_only_a_connection_that_no_call_needs_is_closed_when_idle(rig, monkeypatch):
    monkeypatch.setattr(connection, "_IDLE_SECONDS", 0.4)
    monkeypatch.setattr(connection, "_ACCEPTED_IDLE_SECONDS", 0.4)
    monkeypatch.setattr(leg, "KEEP_ALIVE_SECONDS", 0.02)
    await rig.serve()
    caller = await rig.phone()
    await caller.connect()
    await caller.invite()
    reader, writer = await asyncio.open_connection(*rig.address)
    writer.write(b"\r\n\r\nINVITE sip:half")
    assert await reader.read() == b"\r\n"  # a pong, and then the end
    writer.close()
    assert (await caller.ask("BYE")).status_code == 200


async def test_a_trunk_by_tls_calls_on_our_connection_and_is_found_again(rig, monkeypatch):
    monkeypatch.setattr(trunk, "_RECONNECT_SECONDS", 0)
    theirs, pbx = certificate("theirs"), await rig.phone()
    await pbx.listen(theirs.serving())
    account = {"host": "127.0.0.1", "port": pbx.port, "transport": "TLS"}
    await rig.serve(trunk=account, tls={"ca": theirs.cert})
    contacts = []
    for attempt in range(2):
        pbx.respond(register := await pbx.expect("REGISTER"))
        source = pbx.connections[attempt].get_extra_info("peername")
        contacts.insert(0, "<sip:agent@{}:{};transport=tls>".format(*source))
        expected = [contacts[0], *(f"{old};expires=0" for old in contacts[1:])]
        assert register.get_header_values("Contact") == expected
        await eventually(lambda: REGISTRY.get_sample_value("antiphon_sip_registered"))
        pbx.dialog.remote_tag = ""
        assert (await pbx.ask("OPTIONS")).status_code == 200
        pbx.connections[attempt].close()


async def test_a_trunks_connection_that_has_died_in_silence_is_replaced(rig, monkeypatch):
    monkeypatch.setattr(trunk, "_RECONNECT_SECONDS", 0)
    monkeypatch.setattr(trunk, "KEEP_ALIVE_SECONDS", 0.05)
    pbx = await rig.phone()
    await pbx.listen()
    await rig.serve(trunk={"host": "127.0.0.1", "port": pbx.port, "transport": "tcp"})
    register = await pbx.expect("REGISTER")
    monkeypatch.setattr(endpoint, "TIMER_H", 0.2)
    pbx.respond(register)
    await pbx.expect("OPTIONS")  # and it says nothing
    await pbx.expect("REGISTER")
    assert [opened.is_closing() for opened in pbx.connections[:2]] == [True, False]
