import pytest
from playwright.async_api import expect
from stand_in import type_turn
from support import eventually, needs_chromium

pytestmark = needs_chromium

FROM_THE_END = "(log) => Math.round(log.scrollHeight - log.scrollTop - log.clientHeight)"
SPOKEN_IN_VIEW = """(log) => {
  const line = [...log.querySelector("mark").getClientRects()].at(-1);
  const view = log.getBoundingClientRect();
  return view.top <= line.top && line.bottom <= view.bottom;
}"""


async def test_quick_turns_wait_for_each_others_answers(page, server):
    for text in ("One?", "Two?", "Three?"):
        await type_turn(page, text)
    line = await server.line(turns=1)
    await line.say("First answer.")
    await line.settle()
    assert line.of("text") == ["One?"]
    await expect(page.locator("#waiting")).to_have_text("Two? Three?")
    await line.end("First answer.")
    await server.line(turns=2)
    await line.end("", error="the LLM failed")
    await server.line(turns=3)
    await expect(page.locator(".user")).to_have_text(["One?", "Two?", "Three?"])
    await expect(page.locator("#waiting")).to_be_hidden()


async def test_a_waiting_turn_is_not_joined_to_speech_that_comes_between(page, server):
    await type_turn(page, "One?")
    await type_turn(page, "Two?")
    line = await server.line(turns=1)
    await line.event(paused={})
    await line.end("", interrupted=True)
    await line.settle()
    assert line.of("text") == ["One?"]
    await line.send(transcript={"text": "Please.", "final": True})
    await line.start("One? Please.", continues_turn_id=1)
    await line.end("Here.")
    await expect(page.locator(".user")).to_have_text(["One? Please.", "Two?"])


async def test_stopping_a_reply_keeps_the_call_and_ending_it_draws_a_divider(page, server):
    await type_turn(page, "Tell me a story.")
    line = await server.line(turns=1)
    await line.say("Once upon", " a time.")
    await page.click("#interrupt")
    await eventually(lambda: line.of("interrupt"))
    await line.end("Once upon", interrupted=True)
    await expect(page.locator("#interrupt")).to_be_disabled()
    await type_turn(page, "Shorter.")
    await server.line(turns=2)
    await line.say("There was", " a king.")
    await expect(page.locator(".divider")).to_have_count(0)
    await page.click("#end")
    await expect(page.locator(".reply")).to_have_text(["Once upon", "There was"])
    await type_turn(page, "Hello.")
    fresh = await server.line(1, turns=1)
    assert not fresh.config.history
    await expect(page.locator(".divider + article .user")).to_have_text("Hello.")
    await fresh.send(call_ended={"reason": "agent"})
    await expect(page.locator(".divider")).to_have_count(2)


async def test_the_log_follows_a_reply_unless_it_is_scrolled_up(page, server):
    log = page.locator("#turns")
    await type_turn(page, "Go on.")
    line = await server.line(turns=1)

    async def more():
        await line.event(reply_text="A line.\n" * 40)
        await line.settle()

    await more()
    assert await log.evaluate(FROM_THE_END) == 0
    top = await log.evaluate("(log) => (log.scrollTop -= 20)")
    await more()
    assert await log.evaluate("(log) => log.scrollTop") == top
    await log.evaluate("(log) => (log.scrollTop = log.scrollHeight)")
    await more()
    assert await log.evaluate(FROM_THE_END) == 0


async def test_words_can_be_selected_in_a_reply_under_way_and_only_a_click_teaches(page, server):
    await type_turn(page, "Who?")
    line = await server.line(turns=1)
    await line.event(reply_text="Niamh Byrne")
    await expect(page.locator(".reply")).to_have_text("Niamh Byrne")
    box = await page.locator(".reply span").bounding_box()
    left, middle = box["x"] + 1, box["y"] + box["height"] / 2
    await page.mouse.move(left, middle)
    await page.mouse.down()
    await page.mouse.move(left + box["width"] / 2, middle)
    await line.event(alignment={"words": [{"text": "Niamh", "end": 0.1}]})
    await line.play(0.1)
    await page.mouse.move(left + box["width"], middle)
    await page.mouse.up()
    await line.end("Niamh Byrne is here.")
    await page.wait_for_timeout(400)  # a click waits to see if it is a double one
    await expect(page.locator("#teach")).to_be_hidden()
    await page.click("#teach-open")
    await expect(page.locator("#teach-word")).to_have_value("Niamh Byrne")
    await page.click("#teach-close")
    await page.click("h1")
    await page.mouse.dblclick(left + 9, middle)
    await page.wait_for_timeout(400)
    await expect(page.locator("#teach")).to_be_hidden()
    await page.click("h1")
    await page.mouse.click(left + 9, middle)
    await expect(page.locator("#teach-word")).to_have_value("Niamh")


async def test_reasoning_is_hidden_wherever_it_is_cut(page, server):
    reply = page.locator(".reply")
    await type_turn(page, "Is it less?")
    line = await server.line(turns=1)
    for piece in ("<th", "ink>Hm 🤔, a", "\nsecret.</thi", "nk>\n\n"):
        await line.event(reply_text=piece)
        await line.settle()
        assert await reply.text_content() == ""
    text = "<think>Hm 🤔, a\nsecret.</think>\n\nYes, 1 < 2."
    await line.event(reply_text="Yes, 1 < 2.")
    await line.event(alignment={"words": [{"text": "Yes,", "offset": text.index("Yes")}]})
    await line.play(0.05)
    await expect(reply.locator("mark")).to_have_text("Yes,")
    await line.end(text)
    await expect(reply.locator("mark")).to_have_text("Yes, 1 < 2.")
    await expect(page.locator(".note")).to_be_hidden()


async def test_an_empty_or_failed_reply_gets_a_note(page, server):
    endings = ("", ""), (" \n", ""), ("<Reasoning>On and on", ""), ("Sorry.", "the LLM gave 500")
    for number, (reply, error) in enumerate(endings, 1):
        await type_turn(page, "Well?")
        await (await server.line(turns=number)).end(reply, error=error)
    notes = ["The reply was empty"] * 3 + ["the LLM gave 500"]
    await expect(page.locator(".note")).to_have_text(notes)
    await expect(page.locator(".reply")).to_have_text(["", "", "", "Sorry."])


async def test_typing_over_a_reply_stops_it_though_another_turn_waits(page, server):
    await type_turn(page, "One?")
    await type_turn(page, "Two?")
    line = await server.line(turns=1)
    await line.say("First", " answer.")
    await type_turn(page, "Three?")
    await server.line(turns=2)
    await line.settle()
    assert line.of("text") == ["One?", "Two?"]
    await line.end("Second answer.")
    await expect(page.locator(".user")).to_have_text(["One?", "Two?", "Three?"])


@pytest.mark.parametrize("answered", [True, False])
async def test_a_question_that_was_stopped_is_not_asked_on_the_next_line(page, server, answered):
    await type_turn(page, "One?")
    first = await server.line(turns=1)
    await page.click("#interrupt")
    if answered:
        await first.end("", interrupted=True)
    await first.socket.close()
    line = await server.line(1)
    await type_turn(page, "Two?")
    await server.line(1, turns=1)
    assert not line.config.history
    assert line.of("text") == ["Two?"]


async def test_a_turn_that_is_too_long_stays_in_the_field(page, server):
    await type_turn(page, "a" * 20_001)
    await expect(page.locator("#notices")).to_contain_text("the most is 20,000")
    await expect(page.locator("#text")).to_have_value("a" * 20_001)
    await type_turn(page, "é" * 19_999 + "🙂")
    line = await server.line(turns=1)
    assert [len(text) for text in line.of("text")] == [20_000]
    await expect(page.locator("#notices")).to_be_empty()


async def test_a_turn_that_the_server_refuses_is_given_back_and_the_next_goes_on(page, server):
    await page.click("#start")
    line = await server.line()
    await line.settle()
    await eventually(lambda: line.of("get_usage"))
    server.stalled = True
    await type_turn(page, "One?")
    await type_turn(page, "Two?")
    await eventually(lambda: line.of("text"))
    server.stalled = False
    (refused,) = [request for request in line.requests if request.HasField("text")]
    await line.send(fault={"error": "text is too long"}, request_id=refused.request_id)
    await expect(page.locator(".user")).to_have_text(["Two?"])
    await expect(page.locator("#text")).to_have_value("One?")
    await expect(page.locator("#notices")).to_contain_text("text is too long")


async def test_the_spoken_word_stays_in_view_unless_the_reader_scrolls_away(page, server):
    log = page.locator("#turns")
    await page.set_viewport_size({"width": 360, "height": 640})
    await type_turn(page, "Go on.")
    line = await server.line(turns=1)
    await line.event(reply_text="Word " * 2000)
    played = 0

    async def speak(word):
        nonlocal played
        timing = {"text": "Word", "offset": 5 * word, "start": played}
        await line.event(alignment={"words": [timing]})
        played += 0.05
        await line.play(0.05, until=played)
        await line.settle()

    for word in (0, 400, 800):
        await speak(word)
        assert await log.evaluate(SPOKEN_IN_VIEW)
    await page.set_viewport_size({"width": 640, "height": 360})
    await speak(801)
    assert await log.evaluate(SPOKEN_IN_VIEW)
    for away in ("0", "log.scrollHeight"):
        top = await log.evaluate(f"(log) => ((log.scrollTop = {away}), log.scrollTop)")
        await speak(900 + len(away) * 20)
        assert await log.evaluate("(log) => log.scrollTop") == top
    await log.evaluate("(log) => (log.scrollTop = 0)")
    await speak(1300)
    await log.locator("mark").evaluate("(mark) => mark.scrollIntoView({ block: 'end' })")
    await log.evaluate("(log) => (log.scrollTop += 30)")
    await speak(1700)
    assert await log.evaluate(SPOKEN_IN_VIEW)
