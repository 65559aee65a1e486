"""The page's audio moves onto WebRTC, and back without loss. The gateway is the real one."""

import asyncio

import pytest
from in_process import KEYS, serving
from playwright.async_api import expect
from stand_in import give_key, type_turn
from support import eventually, needs_chromium

from antiphon.services.gateway.edge.webrtc.port import SharedPort
from antiphon.services.gateway.input.input import Input

pytestmark = needs_chromium

REPLY = "One two three four five."  # 2 s
# Notes the seconds of each reply that come by the socket.
WATCH_SOCKET = """async () => {
  const { Duplex } = await import("/page/duplex.js");
  const { follow } = Duplex.prototype;
  window.bySocket = 0;
  Duplex.prototype.follow = function (message) {
    if (message.audio) bySocket += atob(message.audio.data).length / 2 / message.audio.sample_rate;
    follow.call(this, message);
  };
}"""


@pytest.fixture
async def server(tmp_path, monkeypatch):
    """It notes the microphone's audio, and drops all UDP while it is `blocked`."""
    async with serving(tmp_path) as running:
        decode, recipient, send = Input.decode, SharedPort._recipient, SharedPort.send
        running.blocked, running.heard = False, []

        def noted(self, audio):
            running.heard.append(decode(self, audio))
            return running.heard[-1]

        monkeypatch.setattr(Input, "decode", noted)
        monkeypatch.setattr(
            SharedPort, "_recipient", lambda *a: not running.blocked and recipient(*a)
        )
        monkeypatch.setattr(SharedPort, "send", lambda *a: running.blocked or send(*a))
        await running.start()
        running.stages.script = lambda _: (REPLY, ())
        yield running


async def start(page):
    await give_key(page, KEYS["harbour"])
    await expect(page.locator("#sign-in")).to_be_hidden()
    await page.evaluate(WATCH_SOCKET)
    await page.click("#start")


def goes_by(page, transport):
    return expect(page.locator("#status")).to_have_attribute("title", f"Audio goes by {transport}")


def seconds_heard(server):
    return sum(map(len, server.heard)) / 16_000


async def test_when_webrtc_dies_the_socket_carries_what_either_side_missed(page, server):
    await start(page)
    await goes_by(page, "WebRTC")
    await type_turn(page, "Count.")
    await expect(page.locator(".reply mark")).to_contain_text("One two")
    assert await page.evaluate("bySocket") == 0
    clock = asyncio.get_running_loop().time
    server.blocked, behind = True, clock() - seconds_heard(server)
    await goes_by(page, "WebSocket")
    await expect(page.locator("article.ended .reply mark")).to_have_text(REPLY)
    await expect(page.locator(".note")).to_be_empty()
    assert 0.4 < await page.evaluate("bySocket") < 1.7
    await eventually(lambda: clock() - seconds_heard(server) < behind + 0.2, 2)


@pytest.mark.parametrize("why", ["blocked", pytest.param("missing", marks=pytest.mark.slow)])
async def test_without_webrtc_nothing_waits(page, server, why):
    server.blocked = why == "blocked"
    server.stages.script = lambda _: ("Yes.", ())
    if why == "missing":
        await page.evaluate("delete window.RTCPeerConnection")
    await start(page)
    await type_turn(page, "Hello?")
    await expect(page.locator("article.ended .reply mark")).to_have_text("Yes.", timeout=5000)
    await goes_by(page, "WebSocket")
    assert seconds_heard(server) > 0.2


@pytest.mark.slow
async def test_muting_silences_the_track(page, server):
    async def is_audible():  # Chromium's own microphone beeps twice a second
        await asyncio.sleep(0.3)
        server.heard.clear()
        await eventually(lambda: seconds_heard(server) > 1.2)
        return max(abs(samples).max(initial=0) for samples in server.heard) > 0.01

    await start(page)
    await goes_by(page, "WebRTC")
    assert await is_audible()
    await page.click("#mute")
    assert not await is_audible()
