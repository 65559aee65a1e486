"""Registration over hours, on a virtual clock. No packet leaves the test."""

import asyncio
import contextlib
import functools
import hashlib
import itertools
from types import SimpleNamespace

import async_solipsism
import pytest
from aiosipua import Dialog, SipMessage, SipResponse, generate_call_id, parse_auth
from prometheus_client import REGISTRY

from antiphon.core.phone_settings import PhoneSettings
from antiphon.services.gateway.edge.phone.sip.server import SipServer
from antiphon.services.gateway.edge.phone.sip.signalling import locate
from antiphon.services.gateway.edge.phone.sip.signalling.endpoint import response_to
from antiphon.services.gateway.edge.phone.sip.signalling.transports import Transports

FIRST, SECOND = "127.0.0.2", "127.0.0.3"
OURS = "sip:7001@127.0.0.1:5060"
HASHES = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}


def on_a_virtual_clock(test):
    @functools.wraps(test)
    def run(*arguments, **options):
        with asyncio.Runner(loop_factory=async_solipsism.EventLoop) as runner:
            runner.run(test(*arguments, **options))

    return run


class Pbx:
    """It stands in for DNS and for the SIP socket. `answer` gives a status and header lines."""

    def __init__(self):
        self.addresses = [FIRST]
        self.answer = lambda request, host: (200, [])
        self.registers = []
        self.responses = []

    @contextlib.asynccontextmanager
    async def serving(self, **trunk):
        trunk = {"host": "pbx.invalid", "username": "7001", "password": "secret", **trunk}
        exchange = SimpleNamespace(draining=False)
        server = SipServer(exchange, PhoneSettings(trunk=trunk | {"port": 5060}))
        await server.start("127.0.0.1")
        await asyncio.sleep(1)
        yield
        await server.stop()

    async def resolve(self, *_):
        return self.addresses

    def sendto(self, data, peer):
        loop, message = asyncio.get_running_loop(), SipMessage.parse(data)
        if isinstance(message, SipResponse):
            self.responses.append(message)
        elif message.method == "REGISTER":
            self.registers.append(SimpleNamespace(at=loop.time(), host=peer[0], request=message))
            if answer := self.answer(message, peer[0]):
                response = response_to(message, answer[0])
                for line in answer[1]:
                    response.add_header(*line.split(": ", 1))
                loop.call_soon(self.endpoint.datagram_received, bytes(response), peer)

    def close(self):
        pass

    def status_for(self, host, method="OPTIONS"):
        dialog = Dialog(generate_call_id("pbx"), "tag", "", "sip:pbx@pbx.invalid", OURS)
        self.endpoint.datagram_received(bytes(dialog.create_request(method)), (host, 5060))
        return self.responses.pop().status_code

    def gaps(self):
        times = sorted({register.at for register in self.registers})
        return [round(later - earlier) for earlier, later in itertools.pairwise(times)]


@pytest.fixture
def pbx(monkeypatch):
    pbx = Pbx()

    async def start(transports, host, receive):
        transports.host, transports.ports = host, {"udp": 5060}
        pbx.endpoint, transports._udp, transports._receive = transports, pbx, receive

    monkeypatch.setattr(Transports, "start", start)
    monkeypatch.setattr(locate, "_addresses", pbx.resolve)
    return pbx


def registered():
    return REGISTRY.get_sample_value("antiphon_sip_registered")


def proves(request, header, login, realm, algorithm="MD5"):
    def digest(*parts):
        return hashlib.new(HASHES[algorithm], ":".join(parts).encode()).hexdigest()

    for given in (parse_auth(line).params for line in request.get_header_values(header)):
        secret, target = digest(login, realm, "secret"), digest(request.method, request.uri)
        if given["response"] == digest(secret, "n", given["nc"], given["cnonce"], "auth", target):
            return given["username"] == login
    return False


def challenge(header, realm, more=""):
    return f'{header}: Digest realm="{realm}", nonce="n", qop="auth"{more}'


@pytest.mark.parametrize(
    "lines",
    [
        ["Contact: <sip:7001@10.0.0.9>;expires=3580", f"Contact: <{OURS}>;expires=120"],
        ["Contact: <sip:7001@10.0.0.9>;expires=2, <sip:7001@127.0.0.1;transport=udp>;expires=120"],
        [f'Contact: "A \\" b, <c>" <sip:7001@10.0.0.9>;expires=9, {OURS};expires=120'],
        [f'Contact: <{OURS}>;+sip.instance="<urn:a;expires=9,b>";EXPIRES="120"'],
        ["Contact: <sip:7001@10.0.0.9>;expires=3580", f"Contact: <{OURS}>", "Expires: 120"],
        ["Contact: <sip:7001@10.0.0.9>;expires=3580, <sip:7001@10.9.9.9:7>;expires=120"],  # NAT
        ["Expires: 120"],
    ],
)
@on_a_virtual_clock
async def test_it_renews_by_its_own_contacts_expiry(pbx, lines):
    pbx.answer = lambda *_: (200, lines)
    async with pbx.serving():
        await asyncio.sleep(200)
        assert (pbx.gaps(), registered()) == ([60, 60, 60], 1)
    assert registered() == 0


@on_a_virtual_clock
async def test_the_gauge_falls_when_the_registration_lapses(pbx):
    async with pbx.serving(register_s=20):
        assert registered() == 1
        pbx.answer = lambda *_: None
        await asyncio.sleep(20)
        assert registered() == 0


@on_a_virtual_clock
async def test_it_asks_for_as_long_as_the_registrar_needs(pbx):
    def answer(request, _):
        return (200, []) if request.get_header("Expires") == "900" else (423, ["Min-Expires: 900"])

    pbx.answer = answer
    async with pbx.serving():
        await asyncio.sleep(1000)
        assert (pbx.gaps(), registered()) == ([830], 1)


@pytest.mark.parametrize("algorithm", HASHES)
@on_a_virtual_clock
async def test_its_login_answers_a_proxy_and_then_the_challenge_that_it_can(pbx, algorithm):
    def answer(request, _):
        assert request.get_header("To") == "<sip:7001@pbx.invalid>"
        if not proves(request, "Proxy-Authorization", "ana@shop", "proxy"):
            return 407, [challenge("Proxy-Authenticate", "proxy")]
        if not proves(request, "Authorization", "ana@shop", "pbx", algorithm):
            offered = "AKAv1-MD5", algorithm, "MD5"
            return 401, [challenge("WWW-Authenticate", "pbx", f", algorithm={a}") for a in offered]
        return 200, []

    pbx.answer = answer
    async with pbx.serving(auth_username="ana@shop"):
        assert (len(pbx.registers), registered()) == (3, 1)


@pytest.mark.parametrize(("more", "tries"), [("", 2), (", stale=TRUE", 5)])
@on_a_virtual_clock
async def test_only_a_stale_nonce_is_answered_again_and_not_for_ever(pbx, more, tries):
    pbx.answer = lambda *_: (401, [challenge("WWW-Authenticate", "pbx", more)])
    async with pbx.serving():
        assert (len(pbx.registers), registered()) == (tries, 0)


@pytest.mark.parametrize(
    ("status", "lines", "gaps"),
    [
        (401, [challenge("WWW-Authenticate", "pbx")], [120, 240, 480, 960, 1920, 3600, 3600]),
        (403, ["Retry-After: 1"], [120, 240, 480]),
        (403, ["Retry-After: 600 (banned);duration=5"], [600, 600, 600, 960]),
        (503, ["Retry-After: 900"], [900, 900]),
        (503, ["Retry-After: soon"], [25, 50, 100, 100]),
    ],
)
@on_a_virtual_clock
async def test_a_refusal_is_tried_again_less_and_less_often(pbx, caplog, status, lines, gaps):
    pbx.answer = lambda *_: (status, lines)
    async with pbx.serving():
        await asyncio.sleep(sum(gaps))
        assert pbx.gaps() == gaps
    assert f"SIP status {status}. The next try is in {gaps[0]} s" in caplog.text


@on_a_virtual_clock
async def test_a_registrar_may_call_until_our_binding_there_lapses(pbx, caplog):
    async with pbx.serving():
        pbx.addresses = [SECOND]
        await asyncio.sleep(290)
        assert [pbx.status_for(host) for host in (FIRST, SECOND)] == [200, 200]
        pbx.addresses = []  # DNS is down
        await asyncio.sleep(600)
        assert [pbx.status_for(FIRST, "INVITE") for _ in range(3)] == [403] * 3
        assert (pbx.status_for(SECOND), registered()) == (200, 1)
    assert caplog.text.count(f"refused a SIP INVITE from {FIRST} with 403: that address") == 1


@on_a_virtual_clock
async def test_it_moves_on_from_a_dead_address_and_stays_with_a_live_one(pbx):
    pbx.addresses = [FIRST, SECOND]
    pbx.answer = lambda _, host: (200, []) if host == SECOND else None
    async with pbx.serving():
        await asyncio.sleep(1000)
        assert {register.host for register in pbx.registers if register.at > 40} == {SECOND}
        assert registered() == 1


@on_a_virtual_clock
async def test_scanners_do_not_fill_the_log(pbx, caplog):
    async with pbx.serving():
        assert {pbx.status_for(f"127.0.1.{n}", "INVITE") for n in range(200)} == {403}
    assert len(caplog.records) == 10
