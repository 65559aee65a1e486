"""SRV records, from a DNS server on loopback."""

import asyncio
from collections import Counter

import dns.asyncresolver
import dns.message
import dns.rcode
import dns.rrset
import pytest
from phone_rig import rigged
from sip_support import certificate, free_port
from support import eventually

from antiphon import UnavailableError
from antiphon.services.gateway.edge.phone.sip import outgoing
from antiphon.services.gateway.edge.phone.sip.signalling import locate

HOSTS = {"pbx.test": "127.0.0.1", "a.test": "127.0.0.1", "b.test": "127.0.0.2"}


class Dns(asyncio.DatagramProtocol):
    def __init__(self):
        self.records = {}  # by the service, such as "_sip._udp"
        self.missing = dns.rcode.NXDOMAIN

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, data, source):
        response = dns.message.make_response(dns.message.from_wire(data))
        name = response.question[0].name
        if records := self.records.get(name.to_text().removesuffix(".pbx.test.")):
            response.answer.append(dns.rrset.from_text(name, 60, "IN", "SRV", *records))
        else:
            response.set_rcode(self.missing)
        self.transport.sendto(response.to_wire(), source)


@pytest.fixture
async def zone(monkeypatch):
    async def addresses(name, _):
        return [HOSTS[name]] if name in HOSTS else []

    loop = asyncio.get_running_loop()
    transport, server = await loop.create_datagram_endpoint(Dns, ("127.0.0.1", 0))
    resolver = dns.asyncresolver.Resolver(configure=False)
    resolver.port = transport.get_extra_info("sockname")[1]
    resolver.nameservers = ["127.0.0.1"]
    monkeypatch.setattr(dns.asyncresolver, "default_resolver", resolver)
    monkeypatch.setattr(locate, "_addresses", addresses)
    yield server
    transport.close()


@pytest.fixture
async def rig(tmp_path, zone):
    async with rigged(tmp_path) as rig:
        yield rig


async def found(port=None, transport=None, strict=False):
    return [*map(str, await locate.locate("pbx.test", port, transport, "127.0.0.1", strict))]


async def test_tls_comes_first_and_a_port_or_a_transport_overrides_dns(zone):
    assert await found() == ["UDP 127.0.0.1:5060"]
    assert await found(transport="tls") == ["TLS 127.0.0.1:5061"]
    zone.records = {"_sip._tcp": ["20 0 2 a.test.", "10 0 1 b.test.", "5 0 9 gone.test."]}
    zone.records["_sip._udp"] = ["0 0 0 ."]  # which says that there is none
    assert await found() == ["TCP 127.0.0.2:1", "TCP 127.0.0.1:2"]
    zone.records["_sips._tcp"] = ["0 0 3 a.test."]
    assert await found() == ["TLS 127.0.0.1:3"]
    assert await found(transport="udp") == ["UDP 127.0.0.1:5060"]
    assert await found(port=7) == ["UDP 127.0.0.1:7"]


async def test_servers_of_one_priority_share_the_calls_by_weight(zone):
    zone.records = {"_sip._udp": ["1 90 1 a.test.", "1 10 2 b.test."]}
    firsts = Counter([(await found(transport="udp"))[0] for _ in range(60)])
    assert firsts["UDP 127.0.0.1:1"] > 38


async def test_failing_dns_is_no_answer_to_one_who_knows_better(zone):
    zone.missing = dns.rcode.SERVFAIL
    assert await found() == ["UDP 127.0.0.1:5060"]
    with pytest.raises(UnavailableError, match="DNS does not answer"):
        await found(strict=True)


async def test_a_call_passes_over_a_silent_server_and_one_out_of_service(rig, zone, monkeypatch):
    monkeypatch.setattr(outgoing, "_FAILOVER_SECONDS", 0.2)
    await rig.serve(destinations=["sip:*@pbx.test"])
    _, closed, live = phones = [await rig.phone() for _ in range(3)]
    zone.records = {"_sip._udp": [f"{n} 0 {p.port} a.test." for n, p in enumerate(phones)]}
    placing = asyncio.create_task(rig._stack.enter_async_context(rig.place_call("sip:a@pbx.test")))
    closed.respond(await closed.expect("INVITE"), 503)
    live.respond(await live.expect("INVITE"), 200, live.sdp())
    await placing
    await eventually(lambda: live.packets)


async def test_a_trunk_registers_at_the_first_server_with_the_domains_certificate(
    rig, zone, caplog
):
    right, wrong = certificate("pbx", "pbx.test"), certificate("a", "a.test")
    (rig.folder / "ca.pem").write_bytes(right.cert.read_bytes() + wrong.cert.read_bytes())
    impostor, pbx = await rig.phone(), await rig.phone()
    await impostor.listen(wrong.serving())
    await pbx.listen(right.serving())
    ports = free_port(), impostor.port, pbx.port
    zone.records = {"_sips._tcp": [f"{n} 0 {port} a.test." for n, port in enumerate(ports)]}
    await rig.serve(trunk={"host": "pbx.test"}, tls={"ca": rig.folder / "ca.pem"})
    assert (await pbx.expect("REGISTER")).uri == "sip:pbx.test"
    assert impostor.unread == []
    assert "Connection refused" in caplog.text
    assert "not valid for 'pbx.test'" in caplog.text
