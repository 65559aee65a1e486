"""Keys, tenants, TLS and limits, on gRPC, HTTP and the WebSocket."""

import asyncio
import base64
import datetime
import functools
import ipaddress
import secrets
import ssl

import aiohttp
import grpc
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from gateways import gateway
from openai.types.realtime import ClientSecretCreateResponse
from support import join, serving

from antiphon import (
    AuthenticationError,
    Client,
    InvalidInputError,
    LimitError,
    UnavailableError,
)
from antiphon.audio.pcm import encode
from antiphon.core.settings import SPEECH_STAGES, load_settings
from antiphon.net.ports import claim_port
from antiphon.net.tls import client_credentials, mesh_credentials
from antiphon.runtime.exposure import check_exposure
from antiphon.v1 import gateway_pb2, gateway_pb2_grpc, lm_pb2, lm_pb2_grpc

KEYS = {"acme": ["old-key", "new/key+"], "rival": "rival-key", "hasty": "hasty-key"}
RATE = 30


def self_signed(folder, name):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    day, hosts = (
        datetime.timedelta(1),
        [x509.DNSName(name), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))],
    )
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(x509.SubjectAlternativeName(hosts), False).sign(
        key, hashes.SHA256()
    )
    pem, files = (
        serialization.Encoding.PEM,
        {"cert": folder / f"{name}.crt", "key": folder / f"{name}.key"},
    )
    files["cert"].write_bytes(certificate.public_bytes(pem))
    files["key"].write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return files


@pytest.fixture(scope="module")
async def guarded(mesh, tmp_path_factory):
    public = self_signed(tmp_path_factory.mktemp("tls"), "public")
    with claim_port("127.0.0.1", 0) as probe:
        health_port = probe.getsockname()[1]
    limits = {"max_conversations_per_tenant": 1, "streams_per_minute": RATE, "max_utterance_s": 1}
    guards = {"api_keys": KEYS, "tls": public, **limits}
    stages = "asr", *SPEECH_STAGES
    async with gateway(mesh, stages, health_port=health_port, gateway=guards) as running:
        running.ca = public["cert"]
        yield running


@pytest.fixture
def mesh_tls(tmp_path):
    files = self_signed(tmp_path, "antiphon")
    return {**files, "ca": files["cert"]}


def connect(mesh, key):
    return Client(mesh.address, api_key=key, ca=mesh.ca)


async def speaks(client):
    return bool([event async for event in client.speak("Hi.")])


async def test_grpc_needs_tls_and_a_known_key(guarded):
    for key in KEYS["acme"]:
        async with connect(guarded, key) as client:
            assert await speaks(client)
    for key, cause in ((None, "needs an API key"), ("guess", "not known")):
        async with connect(guarded, key) as client:
            with pytest.raises(AuthenticationError, match=cause):
                await speaks(client)
    for address, cause in (
        (guarded.address, "not trusted"),
        (guarded.children["gateway"].address, "not answer"),
    ):
        async with Client(address, api_key="old-key") as client:
            with pytest.raises(UnavailableError, match=cause):
                await speaks(client)
    assert serving(f"127.0.0.1:{guarded.settings.health_port}")


async def test_a_browser_token_opens_conversations_and_nothing_else_until_it_expires(guarded):
    url = guarded.page
    connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=guarded.ca))
    async with connect(guarded, "rival-key") as backend:
        brief = await backend.browser_token(1)
        with pytest.raises(InvalidInputError, match="at most 3600"):
            await backend.browser_token(3601)
    async with aiohttp.ClientSession(url, connector=connector) as http:
        issued = await http.post(
            "/v1/tokens", headers={"Authorization": "Bearer rival-key"}, json={"allow": ["say"]}
        )
        token = (await issued.json())["token"]
        headers = {"Authorization": f"Bearer {token}"}
        assert await (await http.get("/v1/tenant", headers=headers)).json() == {"tenant": "rival"}
        for path in ("/v1/tokens", "/v1/audio/transcriptions"):
            assert (await http.post(path, headers=headers)).status == 401
        offer = "bearer." + base64.urlsafe_b64encode(token.encode()).decode().rstrip("=")
        async with http.ws_connect("/v1/converse", protocols=["antiphon", offer]) as socket:
            await socket.send_json({"config": {"client_llm": True}})
            assert "ready" in await socket.receive_json()
    async with connect(guarded, token) as browser:
        for attempt in (browser.browser_token(), speaks(browser), browser.pronunciations.list()):
            with pytest.raises(AuthenticationError, match="only opens conversations"):
                await attempt
    await asyncio.sleep(1.5)
    prolonged = brief[:40] + token[40:]
    for refused, cause in ((brief, "has expired"), (prolonged, "not known")):
        async with connect(guarded, refused) as browser:
            with pytest.raises(AuthenticationError, match=cause):
                await browser.converse(client_llm=True).__aenter__()


async def test_realtime_takes_a_key_or_a_client_secret_that_carries_its_session(guarded):
    url = guarded.page
    connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=guarded.ca))
    key = {"Authorization": "Bearer old-key"}
    session = {"type": "realtime", "instructions": secrets.token_hex(9000)}
    async with aiohttp.ClientSession(url, connector=connector) as http:
        mint = functools.partial(http.post, "/v1/realtime/client_secrets")
        assert (await mint()).status == 401
        refused = await mint(headers=key, json={"session": {"voice": "alloy"}})
        assert (await refused.json())["error"]["param"] == "session.voice"
        minted = await mint(headers=key, json={"session": session})
        secret = ClientSecretCreateResponse.model_validate(await minted.json()).value
        assert (await mint(headers={"Authorization": f"Bearer {secret}"})).status == 401
        for wrong in ("guess", secret.replace(".", ".x", 1)):
            with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
                await http.ws_connect(
                    "/v1/realtime", protocols=[f"openai-insecure-api-key.{wrong}"]
                )
        offers = ["realtime", f"openai-insecure-api-key.{secret}"]
        async with http.ws_connect("/v1/realtime", protocols=offers) as socket:
            created = await socket.receive_json()
            assert socket.protocol == "realtime"
            assert created["session"]["instructions"] == session["instructions"]
            async with http.ws_connect("/v1/realtime", headers=key) as second:
                assert "tenant is full" in (await second.receive_json())["error"]["message"]
                assert (await second.receive()).type is aiohttp.WSMsgType.CLOSE


async def test_http_and_the_socket_take_the_same_keys(guarded):
    url, trust = (
        guarded.page,
        ssl.create_default_context(cafile=guarded.ca),
    )
    async with aiohttp.ClientSession(url, connector=aiohttp.TCPConnector(ssl=trust)) as http:
        assert (await http.get("/")).status == 200
        for key, status in (("rival-key", 200), ("guess", 401)):
            headers = {"Authorization": f"Bearer {key}"}
            answer = await http.post("/v1/audio/speech", json={"input": "Hi."}, headers=headers)
            assert answer.status == status
            await answer.read()
        assert (await http.post("/v1/audio/transcriptions")).status == 401
        for path in ("/v1/converse", "/v1/pronounce"):
            with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
                await http.ws_connect(path)
        offer = "bearer." + base64.urlsafe_b64encode(b"new/key+").decode().rstrip("=")
        async with http.ws_connect("/v1/converse", protocols=["antiphon", offer]) as socket:
            await socket.send_json({"config": {"client_llm": True}})
            assert "ready" in await socket.receive_json()
            async with connect(guarded, "old-key") as same, connect(guarded, "rival-key") as other:
                with pytest.raises(LimitError, match="max_conversations_per_tenant"):
                    await same.converse(client_llm=True).__aenter__()
                async with other.converse(client_llm=True) as conversation:
                    assert conversation.session_id


async def test_a_stage_answers_only_to_the_meshs_certificate(mesh, mesh_tls):
    def generate(credentials):
        with grpc.secure_channel(secured.children["lm"].address, credentials) as channel:
            requests = [lm_pb2.GenerateRequest(config={}), lm_pb2.GenerateRequest(text="Hi.")]
            return list(lm_pb2_grpc.LmServiceStub(channel).Generate(iter(requests), timeout=20))

    # The gateway is ready only once the stage has answered it.
    async with gateway(mesh, (), own=["lm"], mesh_tls=mesh_tls, voice={"others": []}) as secured:
        assert generate(mesh_credentials(secured.settings.mesh_tls))
        with pytest.raises(grpc.RpcError):
            generate(client_credentials(mesh_tls["ca"]))


async def test_one_tenants_rate_is_not_anothers(guarded):
    async with connect(guarded, "hasty-key") as hasty, connect(guarded, "rival-key") as rival:

        async def hurry():
            for _ in range(3 * RATE):
                assert [heard async for heard in hasty.transcribe(b"")] == []

        with pytest.raises(LimitError, match="streams_per_minute"):
            await hurry()
        assert await speaks(rival)


async def test_a_long_utterance_and_a_large_message_are_refused(guarded):
    async with (
        connect(guarded, "rival-key") as client,
        client.converse(client_llm=True) as conversation,
    ):
        await conversation.send_audio(
            encode(join("This is rather more than a second of speech.", 2))
        )
        with pytest.raises(LimitError, match="max_utterance_s"):
            _ = [event async for event in conversation]
    with grpc.secure_channel(
        guarded.children["gateway"].address, client_credentials(guarded.ca)
    ) as channel:
        large = gateway_pb2.TranscribeRequest(audio=bytes(5 << 20))
        stub, key = (
            gateway_pb2_grpc.GatewayServiceStub(channel),
            [("authorization", "Bearer old-key")],
        )
        with pytest.raises(grpc.RpcError, match="larger than max"):
            list(stub.Transcribe(iter([large]), metadata=key, timeout=20))


@pytest.mark.parametrize(("service", "setting"), [("gateway", "api_keys"), ("lm", "mesh_tls")])
def test_listening_beyond_loopback_needs_a_guard_or_the_flag(mesh_tls, service, setting):
    with pytest.raises(InvalidInputError, match=f"{setting}, or pass --insecure"):
        check_exposure(service, load_settings(host="0.0.0.0"))
    check_exposure(service, load_settings(host="0.0.0.0", insecure=True))
    guards = {"gateway": {"api_keys": KEYS}, "mesh_tls": mesh_tls}
    check_exposure(service, load_settings(host="0.0.0.0", **guards))


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"api_keys": {"a": "secret", "b": "secret"}}, "gateway.api_keys: two tenants"),
        ({"api_keys": {"a": "a secret"}}, r"gateway.api_keys.a"),
        ({"api_keys": {"a:b": "secret"}}, r"gateway.api_keys.a:b"),
        ({"tls": {"cert": "x"}}, "gateway.tls.key"),
    ],
)
def test_a_mistake_names_its_key_and_shows_no_secret(section, cause):
    with pytest.raises(InvalidInputError, match=cause) as raised:
        load_settings(gateway=section)
    assert "secret" not in str(raised.value)
