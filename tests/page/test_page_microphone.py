import pytest
from playwright.async_api import expect
from stand_in import type_turn
from support import eventually, needs_chromium

pytestmark = needs_chromium

ALL_RELEASED = "tracks.length > 0 && tracks.every((track) => track.readyState === 'ended')"
SLOW_PROMPT = "() => { window.asking = new Promise((resolve) => (window.allow = resolve)); }"


async def released(page):
    await page.wait_for_function(f"() => {ALL_RELEASED}")


async def test_a_denied_microphone_stays_explained_and_typing_works(page, server):
    await page.context.clear_permissions()
    await page.click("#start")
    await expect(page.locator("#notices")).to_contain_text("permission was denied")
    await type_turn(page, "Hello.")
    await (await server.line(turns=1)).end("Hi.")
    await expect(page.locator(".reply")).to_have_text("Hi.")
    await expect(page.locator("#notices")).to_contain_text("permission was denied")
    await page.context.grant_permissions(["microphone"])
    await page.click("#start")
    await expect(page.locator("#status")).to_have_text("Listening")
    await expect(page.locator("#notices")).to_be_empty()


async def test_a_microphone_that_opens_late_does_not_interrupt_typing(page, server):
    await page.evaluate(SLOW_PROMPT)
    await page.check("#push-to-talk")
    await page.click("#start")
    await page.fill("#text", "Hello.")
    await page.evaluate("allow()")
    await expect(page.locator("#hold")).to_be_visible()
    await expect(page.locator("#text")).to_be_focused(timeout=1000)
    await page.keyboard.press("Enter")
    await server.line(turns=1)


async def test_a_revoked_microphone_is_reported_and_the_call_goes_on(page, server):
    await page.click("#start")
    await expect(page.locator("#status")).to_have_text("Listening")
    await page.context.clear_permissions()
    await expect(page.locator("#notices")).to_contain_text("taken back")
    await expect(page.locator("#status")).to_have_text("Microphone off")
    await type_turn(page, "Still there?")
    assert (await server.line(turns=1)).of("text") == ["Still there?"]


async def test_pressing_start_twice_opens_one_microphone_and_ending_releases_it(page):
    await page.evaluate(SLOW_PROMPT)
    await page.dblclick("#start")
    await page.click("#start")
    await page.evaluate("allow()")
    await expect(page.locator("#status")).to_have_text("Listening")
    await page.click("#end")
    await released(page)
    await page.dblclick("#start", delay=150)  # the second click lands on Mute
    await expect(page.locator("#status")).to_have_text("Listening")
    await page.click("#end")
    await released(page)
    assert await page.evaluate("tracks.length") == 2


async def test_pressing_record_twice_opens_one_microphone_and_stopping_releases_it(page, server):
    await page.click("#teach-open")
    await page.fill("#teach-word", "Niamh")
    await page.dblclick("#teach-record")
    await expect(page.locator("#teach-status")).to_have_text("Recording")
    await page.wait_for_timeout(300)  # of sound
    await page.click("#teach-record")
    await released(page)
    await server.learn(await server.lesson(), "niːv")
    await page.click("#teach-record")
    await expect(page.locator("#teach-status")).to_have_text("Recording")
    await page.click("#teach-close")
    await released(page)
    await page.evaluate(SLOW_PROMPT)
    await page.click("#teach-open")
    await page.fill("#teach-word", "Niamh")
    await page.click("#teach-record")
    await page.click("#teach-record")
    await page.wait_for_function("() => tracks.length > 2")
    await page.click("#teach-close")
    await page.evaluate("allow()")
    await released(page)
    assert await page.evaluate("tracks.length") == 3
    assert len(server.lessons) == 1


async def test_mute_sends_silence_and_keeps_the_call(page, server):
    await page.click("#start")
    line = await server.line()
    await page.click("#mute")
    await expect(page.locator("#status")).to_have_text("Muted")
    await line.settle()
    line.requests[1:] = []
    await eventually(lambda: line.seconds > 0.7)  # the fake microphone beeps twice a second
    assert not any(map(any, line.of("audio")))
    await page.click("#mute")
    await eventually(lambda: any(map(any, line.of("audio"))))
    assert len(server.lines) == 1


async def test_push_to_talk_can_be_ticked_after_typing(page, server):
    await type_turn(page, "I am Ana.")
    first = await server.line(turns=1)
    used = {"call": {"tool": "look_up"}, "result": {"text": "A member."}}
    await first.send(tool={"id": "1", "state": "STATE_USED", **used})
    await first.end("<think>Greet her.</think>Hello, Ana.")
    await expect(page.locator(".reply")).to_have_text("Hello, Ana.")
    await page.click("#start")
    await expect(page.locator("#status")).to_have_text("Listening")
    await page.check("#push-to-talk")
    line = await server.line(1)
    assert line.config.listen.push_to_talk
    assert line.config.HasField("greeting")
    assert [item.content for item in line.config.history] == ["I am Ana.", "Hello, Ana."]
    assert line.config.history[0].tools[0].result.text == "A member."
    await expect(page.locator("#status")).to_have_text("Hold to talk")
    await page.keyboard.press("Space")
    await eventually(lambda: line.of("commit"))
    await expect(page.locator(".divider")).to_have_count(0)


@pytest.fixture
async def line(page, server):
    """With push to talk."""
    await page.check("#push-to-talk")
    await page.click("#start")
    await expect(page.locator("#status")).to_have_text("Hold to talk")
    return await server.line()


async def test_only_letting_go_ends_a_held_turn(page, line):
    async def still_held_until(let_go):
        await page.keyboard.press("Shift")
        await page.mouse.move(5, 5)
        before, commits = line.seconds, len(line.of("commit"))
        await eventually(lambda: line.seconds > before + 0.05)
        await line.settle()
        assert len(line.of("commit")) == commits
        await let_go
        await eventually(lambda: len(line.of("commit")) == commits + 1)

    await page.hover("#hold")
    await page.mouse.down()
    await page.keyboard.press("Space")
    await still_held_until(page.mouse.up())
    for key, focus in (("Space", "#hold"), ("Enter", "#hold"), ("Space", "#end")):
        await page.focus(focus)
        await page.keyboard.down(key)
        await page.keyboard.down(key)  # it repeats
        await still_held_until(page.keyboard.up(key))
    await page.type("#text", "a b")
    await expect(page.locator("#text")).to_have_value("a b")
    await expect(page.locator("#status")).to_have_text("Hold to talk")
    assert len(line.of("commit")) == 4


@pytest.mark.parametrize("speech_end", [0.1, 0.25])
async def test_held_silence_is_not_shown_as_delay(page, line, speech_end):
    await page.keyboard.down("Space")
    await eventually(lambda: line.seconds > 0.4)
    await page.keyboard.up("Space")
    await eventually(lambda: line.of("commit"))
    hops = {"asr": 100, "endpointing": 1000 * (line.seconds - 0.3), "vocoder": 40}
    rows = [{"name": name, "milliseconds": length} for name, length in hops.items()]
    await line.start("Hello.", speech_end=speech_end)
    await line.event(latency={"input_position": 0.2, "hops": rows})
    await expect(page.locator("figcaption")).to_have_text("First audio sent after 40 ms")
    await expect(page.locator(".waterfall span")).to_have_text(["vocoder"])
