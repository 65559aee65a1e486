import pytest
from playwright.async_api import expect
from stand_in import give_key, type_turn
from support import eventually, needs_chromium

pytestmark = needs_chromium


@pytest.mark.parametrize(
    ("given", "known"), [("t", "t"), ("t", "other"), ("", "")], ids=["resumed", "refused", "none"]
)
async def test_a_call_outlasts_its_server(page, server, given, known):
    server.token = given
    await type_turn(page, "Where is it?")
    first = await server.line(turns=1)
    await first.say("It is", " in Paris.")
    await page.fill("#text", "And Sp")
    server.up = False
    await first.socket.close()
    await expect(page.locator("#notices")).to_contain_text("The connection was lost")
    await expect(page.locator("#status")).to_have_text("Reconnecting")
    await expect(page.locator(".reply")).to_have_text("It is")
    await expect(page.locator(".note")).to_contain_text("Cut off")
    await expect(page.locator("#text")).to_have_value("And Sp")
    await type_turn(page, "And Spain?")
    await expect(page.locator("#waiting")).to_have_text("And Spain?")
    server.token, server.up = known, True
    line = await server.line(1)
    if known == "t":
        assert line.config.resume_token == "t"
    else:
        history = [(item.content, item.interrupted) for item in line.config.history]
        assert history == [("Where is it?", False), ("It is", True)]
    await expect(page.locator(".user")).to_have_text(["Where is it?", "And Spain?"])
    await line.say("In Madrid.")  # on a new clock, though its turn id may be the old one
    await expect(page.locator(".reply mark").last).to_have_text("In Madrid.")
    await expect(page.locator("#notices")).to_be_empty()
    await expect(page.locator(".divider")).to_have_count(0)


@pytest.mark.parametrize("kept", [True, False])
async def test_a_turn_that_had_no_answer_yet_is_asked_once_more(page, server, kept):
    server.token = "t"
    server.saved = {"unanswered": "One?", "last_request_id": 2} if kept else {}
    await type_turn(page, "One?")
    await type_turn(page, "Two?")
    await (await server.line(turns=1)).fail("UNAVAILABLE", "the server has shut down")
    line = await server.line(1, turns=101)
    await line.settle()
    assert line.of("text") == ([] if kept else ["One?"])
    await line.end("First.")
    await expect(page.locator(".user")).to_have_text(["One?", "Two?"])


async def test_a_turn_that_the_server_finished_unheard_is_shown_and_not_repeated(page, server):
    said = ("user", "Book it."), ("assistant", "Booked.")
    server.token = "t"
    server.saved = {"history": [{"role": r, "content": c, "turn_id": 1} for r, c in said]}
    await type_turn(page, "Book it.")
    await (await server.line(turns=1)).socket.close()
    line = await server.line(1)
    await expect(page.locator(".reply")).to_have_text("Booked.")
    await expect(page.locator(".note")).to_contain_text("Not heard")
    await line.settle()
    assert line.of("text") == []


async def test_a_refusal_ends_the_call_with_its_reason_and_gives_the_text_back(page, server):
    await type_turn(page, "One?")
    await type_turn(page, "Two?")
    await (await server.line(turns=1)).fail("RESOURCE_EXHAUSTED", "a limit was passed")
    await expect(page.locator("#notices")).to_contain_text("The call ended: a limit was passed")
    await expect(page.locator("#text")).to_have_value("Two?")
    await expect(page.locator(".divider")).to_be_visible()


async def test_a_server_that_goes_silent_is_noticed(browser, server):
    async with await browser.new_context() as context:  # its clock cannot be put back
        page = await context.new_page()
        await page.clock.install()
        await page.goto(server.url)
        await page.click("#push-to-talk")
        await type_turn(page, "Hello?")
        line = await server.line(turns=1)
        await line.say("Well", ", hello.")
        server.stalled = True
        await type_turn(page, "Are you there?")
        await expect(page.locator("#waiting")).to_have_text("Are you there?")
        await page.clock.run_for(7_500)
        await expect(page.locator("#status")).to_have_text("No answer")
        await eventually(lambda: line.of("get_usage")[1:])
        server.stalled = False
        await page.clock.run_for(8_000)
        await expect(page.locator(".user")).to_have_text(["Hello?", "Are you there?"])
        await expect(page.locator(".note").first).to_contain_text("Cut off")


async def test_a_wrong_key_a_changed_key_and_signing_out(page, server):
    form = page.locator("#sign-in")
    server.key = "first"
    await page.reload()
    await expect(form).to_contain_text("needs an API key")
    await give_key(page, "wrong")
    await expect(form).to_contain_text("That key was not accepted")
    await give_key(page, "first")
    await expect(form).to_be_hidden()
    await type_turn(page, "Hello.")
    line = await server.line(turns=1)
    await line.end("Hi.")
    server.key = "second"
    await line.socket.close()
    await expect(form).to_contain_text("no longer accepts")
    await expect(page.locator("#notices")).to_be_empty()
    await give_key(page, "second")
    line = await server.line(1)
    assert len(line.config.history) == 2
    await page.click("#sign-out")
    await expect(form).to_be_visible()
    await expect(page.locator("article")).to_have_count(0)
    await eventually(lambda: line.socket.closed)
    await page.reload()
    await expect(form).to_contain_text("needs an API key")


async def test_a_restart_leaves_no_notice_of_the_shutdown(page, server):
    await type_turn(page, "Hello.")
    line = await server.line(turns=1)
    await line.end("Hi.")
    await line.send(fault={"error": "the server has shut down"})
    await expect(page.locator("#notices")).to_contain_text("shut down")
    await line.fail("UNAVAILABLE", "the server has shut down")
    await server.line(1)
    await expect(page.locator("#notices")).to_be_empty()


@pytest.mark.parametrize(("heard", "notice"), [("I would", "“I would”"), ("", "was not heard")])
async def test_speech_that_is_lost_with_the_line_is_reported(page, server, heard, notice):
    await page.click("#start")
    first = await server.line()
    await first.send(transcript={"text": heard})
    await first.socket.close()
    line = await server.line(1)
    await expect(page.locator("#status")).to_have_text("Listening")
    await expect(page.locator("#notices")).to_contain_text(notice)
    await line.send(transcript={"text": "I would like"})
    await expect(page.locator("#notices")).to_be_empty()


async def test_a_call_goes_on_without_a_history_that_is_refused(page, server):
    server.takes_history = False
    await type_turn(page, "One?")
    await (await server.line(turns=1)).end("First.")
    await expect(page.locator(".reply")).to_have_text("First.")
    await page.check("#push-to-talk")
    await type_turn(page, "Two?")
    await expect(page.locator(".divider + article .user")).to_have_text("Two?")
    await expect(page.locator("#notices")).to_contain_text("earlier turns: this token allows no")


@pytest.mark.parametrize("how", ["signed out", "key lost", "key moved"])
async def test_nothing_carries_over_to_another_tenant(page, server, how):
    server.key = "first"
    await page.reload()
    await give_key(page, "first")
    await page.click("#voices-open")
    await page.get_by_role("radio", name="Ana").check()
    await page.click("#voices-close")
    await type_turn(page, "My secret.")
    line = await server.line(turns=1)
    await type_turn(page, "A waiting secret.")
    await page.click("#teach-open")
    await page.fill("#teach-word", "Secret")
    await page.fill("#teach-respelling", "neev")
    await page.press("#teach-respelling", "Enter")
    lesson = await server.lesson()
    await page.click("#teach-close")

    server.tenant = "other"
    server.key = "first" if how == "key moved" else "second"
    async with page.expect_event("load"):
        await (page.click("#sign-out") if how == "signed out" else line.socket.close())
        if how != "key moved":
            await give_key(page, "second")
    await expect(page.locator("#sign-out")).to_be_visible()
    await eventually(lambda: lesson.socket.closed)
    fields = await page.locator("input").evaluate_all("(all) => all.map((input) => input.value)")
    held = " ".join([await page.text_content("body"), *fields]).lower()
    assert "secret" not in held
    assert "ana" not in held
    assert await page.evaluate("localStorage.length") == 0
    await type_turn(page, "Hello.")
    fresh = await server.line(1, turns=1)
    assert fresh.of("text") == ["Hello."]
    assert not fresh.config.history
    assert not fresh.config.speech.voice
