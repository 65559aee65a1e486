import aiohttp
import pytest
from playwright.async_api import async_playwright, expect
from support import RATE, chromium, join, needs_chromium

from antiphon.audio.files import write_wav
from antiphon.audio.pcm import encode


@pytest.fixture
def page_url(mesh):
    return mesh.children["gateway"].facts["page"]


@needs_chromium
async def test_the_page_holds_a_conversation(page_url, llm, question, tmp_path):
    llm.reply = "It is <b>Paris</b>, which lies on a wide river in the north."
    write_wav(tmp_path / "microphone.wav", encode(join(1.5, question)), RATE)
    async with async_playwright() as playwright:
        browser = await chromium(playwright, tmp_path / "microphone.wav")
        page, errors = await browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        await page.goto(page_url)
        await page.click("#start")
        await expect(page.locator("#live")).to_contain_text("What", timeout=30_000)
        turn = page.locator("article").last
        await expect(turn.locator(".user")).to_have_text(
            "What is the capital of France?", timeout=30_000
        )
        await expect(turn.locator(".reply mark")).to_contain_text("It is", timeout=30_000)
        await expect(page.locator("#mouth")).not_to_have_attribute("data-viseme", "sil")
        await expect(turn.locator(".reply span")).to_contain_text("north.")
        await expect(turn.locator(".waterfall")).to_contain_text("vocoder")
        await expect(turn.locator(".reply mark")).to_have_text(llm.reply, timeout=30_000)
        await expect(turn).to_have_class("ended", timeout=30_000)
        await expect(page.locator("#mouth")).to_have_attribute("data-viseme", "sil")
        await page.fill("#text", "And Spain?")
        await page.press("#text", "Enter")
        await expect(turn.locator(".user")).to_have_text("And Spain?")
        await expect(turn.locator(".reply mark")).to_contain_text("It is", timeout=30_000)
        await page.fill("#text", "Never mind.")
        await page.press("#text", "Enter")
        await expect(page.locator(".note").nth(1)).to_have_text("Interrupted")
        await browser.close()
    assert errors == []


@needs_chromium
async def test_two_quick_turns_are_both_answered_and_push_to_talk_keeps_them(page_url, llm):
    llm.reply, llm.first_word_seconds = "Yes.", 0.5
    async with async_playwright() as playwright, await chromium(playwright) as browser:
        page = await browser.new_page()
        await page.goto(page_url)
        await page.evaluate(
            """() => ["One?", "Two?"].forEach((words) => {
              text.value = words;
              typed.requestSubmit();
            })"""
        )
        await expect(page.locator(".ended .reply")).to_have_text(["Yes."] * 2, timeout=30_000)
        await page.check("#push-to-talk")
        await page.fill("#text", "Three?")
        await page.press("#text", "Enter")
        await expect(page.locator(".reply").nth(2)).to_have_text("Yes.", timeout=30_000)
    said = [message["content"] for message in llm.requests[-1]["messages"]]
    assert said[-5:] == ["One?", "Yes.", "Two?", "Yes.", "Three?"]


@needs_chromium
async def test_the_page_lists_tool_calls_as_text(page_url, llm):
    pending = [[("search_documents", {"query": "<b>hours</b>"})]]
    llm.script = lambda _: ("", pending.pop()) if pending else (llm.reply, ())
    async with async_playwright() as playwright:
        browser = await chromium(playwright)
        page = await browser.new_page()
        await page.add_init_script(  # the shared mesh has no tools, so the session brings one
            """const send = WebSocket.prototype.send;
            WebSocket.prototype.send = function (text) {
              send.call(this, text.replace('{"config":{', '{"config":{"tools":[{"name":"t"}],'));
            };"""
        )
        await page.goto(page_url)
        await page.fill("#text", "Hello.")
        await page.press("#text", "Enter")
        used = page.locator("article .tools .used")
        await expect(used).to_contain_text("<b>hours</b>", timeout=30_000)
        await expect(used).to_contain_text("there is no tool search_documents")
        await browser.close()


async def test_the_socket_refuses_other_sites_and_names_a_bad_message(page_url):
    async with aiohttp.ClientSession() as http:
        url = page_url + "v1/converse"
        for headers in (
            {"Origin": "http://other.test"},
            {"Origin": "http://other.test", "Host": "other.test"},
        ):
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await http.ws_connect(url, headers=headers)
        async with http.ws_connect(url) as socket:
            await socket.send_json({"config": {"colour": "red"}})
            error = (await socket.receive_json())["error"]
    assert error["code"] == "INVALID_ARGUMENT"
    assert "colour" in error["message"]
