"""The Calls page and the talk button, against the real gateway."""

import asyncio

import pytest
from aiohttp import web
from in_process import KEYS, serving
from playwright.async_api import expect
from support import eventually, needs_chromium

from antiphon import Caller, TurnEnded

pytestmark = needs_chromium

MARKUP = '<img src=x onerror="document.title=1">'
BOOK = '[tools.book]\ndescription = "Book."\nurl = "BACKEND/book"\nparameters.properties.name = {}'


@pytest.fixture
async def server(tmp_path):
    async with serving(tmp_path) as running:
        running.write("desk", 'greeting = "Hello there."\nsites = "BACKEND"\nkeep = "audio"')
        running.write("staff", f'keep = "audio"\n{BOOK}')
        await running.start()
        yield running


async def sign_in(page, server, fragment=""):
    await page.goto(f"{server.url}calls{fragment}")
    await page.get_by_label("API key").fill(KEYS["harbour"])
    await page.keyboard.press("Enter")


async def test_calls_are_filtered_opened_and_deleted(page, server):
    server.llm_calls("book", '{"name": "Ana"}')
    await server.call("staff", MARKUP, caller=Caller(MARKUP))
    for words in ("Toothache.", "Parking."):
        await server.call("staff", words, caller=Caller("+15550177"))
    await server.call("", tenant="hillside")
    await sign_in(page, server)
    rows = page.locator("tbody tr")
    await expect(rows).to_have_count(3)
    await page.locator("[name=agent]").select_option("desk")
    await expect(page.get_by_text("No calls were found.")).to_be_visible()
    await page.locator("[name=agent]").select_option("staff")
    today = await page.evaluate("new Date().toLocaleDateString('sv')")
    for name in ("since", "until"):
        await page.locator(f"[name={name}]").fill(today)
    await rows.last.click()
    await expect(page.locator("li.user p")).to_have_text(MARKUP)
    await expect(page.locator("li.tool")).to_contain_text('{"name": "Ana"}')
    await page.get_by_text("The reply took").click()
    await expect(page.locator(".waterfall")).to_contain_text("tool")
    assert await page.locator("img").count() == 0

    await page.go_back()
    await page.get_by_label("Words").fill("toothache")
    await page.keyboard.press("Enter")
    await expect(rows).to_have_count(1)
    await rows.click()
    page.once("dialog", lambda dialog: dialog.dismiss())
    await page.get_by_text("Delete this call").click()
    page.once("dialog", lambda dialog: dialog.accept())
    await page.get_by_text("Delete all of this caller's").click()
    await expect(page.get_by_text("Deleted 2 calls.")).to_be_visible()
    assert [call["caller"] async for call in server.client().calls.list()] == [MARKUP]


async def test_a_link_opens_one_call_whose_transcript_follows_its_audio(page, server):
    server.stages.script = lambda _: ("Yes.", ())
    async with server.client().converse(agent="staff") as call:
        for words in ("First.", "Second."):
            await asyncio.sleep(0.2)
            await call.send_text(words)
            await anext(event async for event in call if isinstance(event, TurnEnded))
    await sign_in(page, server, f"#{call.session_id}")
    await page.locator("li.user button").first.click()
    await expect(page.locator("li.assistant").first).to_have_attribute("aria-current", "true")
    await expect(page.locator("li").last).to_have_attribute("aria-current", "true")
    page.once("dialog", lambda dialog: dialog.accept())
    await page.get_by_text("Delete this call").click()
    await expect(page.get_by_text("No calls were found.")).to_be_visible()
    await page.goto(f"{server.url}calls#{call.session_id}")
    await expect(page.get_by_text("there is no call")).to_be_visible()


async def visit(page, server, attributes):
    """A page of another site, whose own storage has a key that is none of ours."""
    html = f'<p>Our site</p><script src="{server.url}page/embed.js" {attributes} async></script>'
    html += '<script>sessionStorage.key = "theirs"</script><link rel="icon" href="data:,">'
    server.answers.append(web.Response(text=html, content_type="text/html"))
    await page.goto(server.backend)
    await page.get_by_role("button", name="Talk to us").click()


@pytest.mark.parametrize("has_token", [False, True])
async def test_one_script_tag_talks_to_its_agent_from_another_site(page, server, has_token):
    token = await server.client().browser_token(agent="desk", caller=Caller("ada"))
    await visit(page, server, f'data-token="{token}"' if has_token else 'data-agent="desk"')
    await expect(page.get_by_text("Hello there.")).to_be_visible()
    await page.get_by_role("button", name="End call").click()
    await expect(page.get_by_role("button", name="Talk to us")).to_be_visible()
    assert await page.evaluate("tracks.map((track) => track.readyState)") == ["ended"]
    assert await page.evaluate("({ ...sessionStorage })") == {"key": "theirs"}
    await eventually(lambda: not server.gateway.streams._open)
    (call,) = [call async for call in server.client().calls.list()]
    assert (call["agent"], call["caller"]) == ("desk", "ada" if has_token else "")


async def test_a_site_reaches_only_the_agents_that_list_it_and_only_to_talk(page, server):
    await visit(page, server, 'data-agent="staff"')
    await expect(page.get_by_role("status")).to_contain_text("has this site in its `sites`")
    token = await server.client().browser_token(agent="staff")
    await visit(page, server, f'data-token="{token}"')
    await expect(page.get_by_role("status")).to_contain_text("the token was refused")
    _, answer = await server.http("POST", "button/desk", headers={"Origin": server.backend})
    for origin in ({}, {"Origin": server.backend}):
        headers = {"Authorization": f"Bearer {answer['token']}", **origin}
        assert (await server.http("GET", "v1/calls", headers=headers))[0] in (401, 403)
    assert [call async for call in server.client().calls.list()] == []
