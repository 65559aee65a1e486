"""WebRTC on the real mesh: through packet loss, a forwarded port that dies, and coturn."""

import asyncio
import os
import shutil
import socket
import subprocess

import jiwer
import pytest
import soxr
from gateways import gateway
from playwright.async_api import async_playwright, expect
from realtime_events import EventLog
from support import RATE, chromium, eventually, join, needs_chromium, words

from antiphon.audio.files import write_wav
from antiphon.audio.pcm import AudioFormat, encode
from antiphon.net.rpc import meanwhile
from antiphon.testing import webrtc
from antiphon.testing.caller import PacedMicrophone

QUESTION = "Could you tell me when the library opens on Saturday morning?"
RESTRICTED = """
window.RTCPeerConnection = class extends RTCPeerConnection {
  constructor(config) {
    super({ ...config, iceTransportPolicy: "POLICY" });
    window.peer = this;
  }
  setRemoteDescription({ type, sdp }) {
    window.answer = sdp;
    const others = /a=candidate:(?!.*KEPT).*\\r\\n/g;
    return super.setRemoteDescription({ type, sdp: sdp.replace(others, "") });
  }
};"""
ROUTE = """async () => {
  const stats = await peer.getStats();
  const of = (type) => [...stats.values()].find((each) => each.type === type);
  const pair = stats.get(of("transport").selectedCandidatePairId);
  const ends = [pair.localCandidateId, pair.remoteCandidateId].map((id) => stats.get(id));
  return [...ends.map((end) => end.candidateType), of("inbound-rtp").totalAudioEnergy > 0.01];
}"""


def restricted(policy, kept):
    """The browser is told only of the gateway's candidates that hold `kept`."""
    return RESTRICTED.replace("POLICY", policy).replace("KEPT", kept)


def words_wrong(said, heard):
    edits = jiwer.process_words(" ".join(words(said)), " ".join(words(heard)))
    return edits.substitutions + edits.deletions + edits.insertions


@pytest.mark.slow
async def test_the_words_arrive_both_ways_with_a_twentieth_of_the_packets_lost(mesh, llm, client):
    """Timing decides which packets go, and one can hold a whole consonant: "supper", "summer"."""
    llm.reply = "The library opens after breakfast, and closes just before supper."
    speech = encode(soxr.resample(join(0.3, QUESTION), RATE, webrtc.RATE))
    packets = [speech[at : at + 960].ljust(960, b"\0") for at in range(0, len(speech), 960)]
    log, reply = EventLog(), bytearray()
    url = mesh.children["gateway"].facts["page"] + "v1/realtime/calls"
    async with webrtc.webrtc_call(url, on_event=log.add) as caller:
        caller.loss, caller.on_audio = 0.05, reply.extend
        microphone = PacedMicrophone(caller.send_audio, bytes(960))
        async with meanwhile(microphone.run()):
            await microphone.speak(packets)
            await log.next("output_audio_buffer.stopped")
        stats = (await caller.connection.getStats()).values()
    lost = {each.type: each.packetsLost for each in stats if hasattr(each, "packetsLost")}
    assert min(lost["inbound-rtp"], lost["remote-inbound-rtp"]) > 5
    assert words_wrong(QUESTION, llm.requests[-1]["messages"][-1]["content"]) <= 2
    heard = client.transcribe(bytes(reply), input_format=AudioFormat(webrtc.RATE))
    assert words_wrong(llm.reply, " ".join([said.text async for said in heard if said.final])) <= 2


class Nat(asyncio.DatagramProtocol):
    """Forwards a port of 127.0.0.2 to the same one of 127.0.0.1, for one outside address."""

    outside = None

    def connection_made(self, transport):
        self.transport = transport
        self.inside = "127.0.0.1", transport.get_extra_info("sockname")[1]

    def datagram_received(self, data, source):
        self.outside = self.outside or source
        if to := {self.inside: self.outside, self.outside: self.inside}.get(source):
            self.transport.sendto(data, to)


@needs_chromium
@pytest.mark.slow
async def test_a_question_is_heard_whole_though_its_forwarded_port_dies(mesh, llm, tmp_path):
    write_wav(tmp_path / "microphone.wav", encode(join(4, QUESTION)), RATE)
    loop = asyncio.get_running_loop()
    nat, forwarder = await loop.create_datagram_endpoint(Nat, ("127.0.0.2", 0))
    public = {"public_host": "127.0.0.2", "port": forwarder.inside[1]}
    async with (
        gateway(mesh, webrtc=public) as own,
        async_playwright() as playwright,
        await chromium(playwright, tmp_path / "microphone.wav") as browser,
    ):
        page = await browser.new_page()
        await page.add_init_script(restricted("all", " 127.0.0.2 "))
        await page.goto(own.page)
        await page.click("#start")
        await page.wait_for_function("() => live.textContent.trim()")
        assert await page.get_attribute("#status", "title") == "Audio goes by WebRTC"
        nat.close()
        await expect(page.locator("article.ended .reply")).to_have_text(llm.reply, timeout=60_000)
        assert words(await page.text_content(".user")) == words(QUESTION)
        assert await page.get_attribute("#status", "title") == "Audio goes by WebSocket"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
async def coturn(tmp_path):
    if not shutil.which("turnserver") and not os.environ.get("CI"):
        pytest.skip("needs coturn")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"""-n --listening-ip=127.0.0.1 --relay-ip=127.0.0.1 --listening-port={port}
        --use-auth-secret --static-auth-secret=secret --realm=test --allow-loopback-peers
        --no-cli --no-tls --no-dtls --log-file=stdout --pidfile=pid --userdb=users""".split()
    with subprocess.Popen(["turnserver", *flags], cwd=tmp_path) as server:
        try:
            await eventually(lambda: is_listening(port))
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


@needs_chromium
@pytest.mark.slow
@pytest.mark.parametrize(("transport", "kind"), [("udp", "host"), ("tcp", "relay")])
async def test_the_page_calls_through_coturn(mesh, llm, coturn, tmp_path, transport, kind):
    """With `relay`, neither end can be reached but through it."""
    servers = {"stun": f"stun:{coturn}", "turn": f"turn:{coturn}?transport={transport}"}
    write_wav(tmp_path / "microphone.wav", encode(join(4, QUESTION)), RATE)
    async with (
        gateway(mesh, webrtc=servers | {"turn_secret": "secret"}) as own,
        async_playwright() as playwright,
        await chromium(playwright, tmp_path / "microphone.wav") as browser,
    ):
        page = await browser.new_page()
        await page.add_init_script(restricted("relay", f"typ {kind}"))
        await page.goto(own.page)
        await page.click("#start")
        await expect(page.locator("article.ended .reply")).to_have_text(llm.reply, timeout=60_000)
        assert words(await page.text_content(".user")) == words(QUESTION)
        assert await page.get_attribute("#status", "title") == "Audio goes by WebRTC"
        assert await page.evaluate(ROUTE) == ["relay", kind, True]
        assert "typ srflx" in await page.evaluate("answer")
