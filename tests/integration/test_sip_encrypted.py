"""baresip calls by TLS, with SRTP and wideband audio: through Kamailio, and on a bad network."""

import asyncio
import contextlib

import numpy as np
import pytest
from gateways import gateway
from kamailio import PASSWORD, kamailio, needs_kamailio
from sip_support import certificate, free_port
from softphone import bad_network, baresip, needs_baresip
from support import RATE, words

from antiphon import Client
from antiphon.bench.figures import metric_of
from antiphon.testing.llm import ScriptedLlm

pytestmark = [pytest.mark.slow, needs_baresip]

QUESTION = "What is the capital of France?"
ANSWER = "The capital of France is Paris, as the atlas says."


@pytest.fixture(autouse=True)
def _script(llm):
    rules = ScriptedLlm("Sorry?")
    rules.on("capital of France", ANSWER, calls=[("end_call", {})], then="")
    llm.script = rules.script


@contextlib.asynccontextmanager
async def phone_gateway(mesh, **phone):
    async with gateway(mesh, phone={"sip_port": 0, **phone}, voice={"seed": 0}) as running:
        yield running


async def check_the_call(phone, llm, whisper):
    """Each end understood the other, and the agent's voice had what 8 kHz cannot carry."""
    await phone.next("CALL_CLOSED")
    phone.command("about")  # so that it has closed its recording
    await phone.next(None)
    asked = [m["content"] for m in llm.requests[-1]["messages"] if m["role"] == "user"]
    assert words(asked[-1]) == words(QUESTION)
    heard = phone.heard()
    assert {"capital", "france", "paris"} <= {*words(whisper.transcribe(heard).text)}
    power = np.abs(np.fft.rfft(heard)) ** 2
    assert power[len(heard) * 4500 // RATE :].sum() > 0.001 * power.sum()
    assert "SRTP is Enabled" in phone.log.read_text()


def calls_of(running, **labels):
    return metric_of(running.children["gateway"], "antiphon_sip_calls_total", **labels)


@needs_kamailio
@pytest.mark.parametrize(("codec", "calls_out"), [("G722", False), ("opus", False), ("opus", True)])
async def test_a_call_through_kamailio(mesh, llm, whisper, tmp_path, codec, calls_out):
    proxys = certificate("kamailio")
    async with kamailio(tmp_path, proxys) as proxy, contextlib.AsyncExitStack() as stack:
        trunk = {"host": "127.0.0.1", "port": proxy.port, "username": "7001", "password": PASSWORD}
        settings = {"trunk": trunk, "tls": {"ca": proxys.cert}, "destinations": ["+1555*"]}
        running = await stack.enter_async_context(
            phone_gateway(mesh, require_encryption=True, **settings)
        )
        account = f'outbound="sip:127.0.0.1:{proxy.port};transport=tls";auth_pass={PASSWORD}'
        account += ";regint=600;mediaenc=srtp-mand;answermode=auto"
        softphone = baresip(tmp_path, 0.4, QUESTION, codec=codec, account=account, ca=proxys.cert)
        phone = await stack.enter_async_context(softphone)
        await asyncio.gather(proxy.has_registered("7001"), proxy.has_registered("+15550100"))
        if calls_out:
            client = await stack.enter_async_context(Client(running.address))
            await stack.enter_async_context(client.dial("+15550100", greeting="", can_hang_up=True))
        else:
            phone.command("dial", "sip:7001@127.0.0.1")
        await check_the_call(phone, llm, whisper)
        assert calls_of(running, transport="tls", audio="srtp", codec=codec.lower()) == 1


async def test_a_call_straight_to_our_tls_port(mesh, llm, whisper, tmp_path):
    ours, port = certificate("ours"), free_port()
    softphone = baresip(
        tmp_path, 0.4, QUESTION, codec="G722", account="mediaenc=srtp", ca=ours.cert
    )
    async with phone_gateway(mesh, tls=ours.files | {"port": port}) as running, softphone as phone:
        phone.command("dial", f"sip:agent@127.0.0.1:{port};transport=tls")
        await check_the_call(phone, llm, whisper)
        assert calls_of(running, transport="tls", audio="srtp", codec="g722") == 1


@pytest.mark.parametrize("codec", ["G722", "opus"])
async def test_the_words_arrive_with_loss_and_jitter(mesh, llm, whisper, tmp_path, codec):
    async with phone_gateway(mesh) as running:
        port = int(running.children["gateway"].facts["sip"].rpartition(":")[2])
        async with (
            bad_network(("127.0.0.1", port), loss=0.05, jitter_s=0.06) as (uri, lost),
            baresip(tmp_path, 0.4, QUESTION, codec=codec, account="mediaenc=srtp-mand") as phone,
        ):
            phone.command("dial", uri)
            await check_the_call(phone, llm, whisper)
    assert lost
