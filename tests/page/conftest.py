"""The page in Chromium, against a stand-in for the gateway. No model is loaded."""

import pytest
from aiohttp.test_utils import TestServer
from playwright.async_api import async_playwright, expect
from stand_in import StandIn
from support import launch_chromium

expect.set_options(timeout=20_000)

# Keeps every track that the page is given. `window.asking`, if set, delays the answer.
WATCH_MICROPHONES = """
window.tracks = [];
const devices = navigator.mediaDevices;
const ask = devices.getUserMedia.bind(devices);
devices.getUserMedia = async (wanted) => {
  const stream = await ask(wanted);
  tracks.push(...stream.getTracks());
  await window.asking;
  return stream;
};"""


@pytest.fixture(scope="session")
async def browser():
    flags = ["--use-fake-device-for-media-stream", "--deny-permission-prompts"]
    async with (
        async_playwright() as playwright,
        await launch_chromium(playwright, flags) as launched,
    ):
        yield launched


@pytest.fixture
async def server():
    stand_in = StandIn()
    async with TestServer(stand_in.application()) as running:
        stand_in.url = str(running.make_url("/"))
        yield stand_in


@pytest.fixture(scope="session")
async def tab(browser):
    """Shared, since opening one takes longer than most tests."""
    opened = await browser.new_page()
    await opened.add_init_script(WATCH_MICROPHONES)
    return opened


@pytest.fixture
async def page(tab, server):
    errors = []
    tab.on("pageerror", note := lambda error: errors.append(error))
    await tab.context.grant_permissions(["microphone"])
    await tab.set_viewport_size({"width": 800, "height": 600})
    await tab.goto(server.url)
    yield tab
    await tab.evaluate("localStorage.clear(), sessionStorage.clear()")  # a port may come again
    await tab.goto(server.url + "page/icon.svg")  # another site would take a new process
    tab.remove_listener("pageerror", note)
    assert errors == []
