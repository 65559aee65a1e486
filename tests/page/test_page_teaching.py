from playwright.async_api import expect
from support import needs_chromium

pytestmark = needs_chromium


async def respell(page, word):
    await page.fill("#teach-word", word)
    await page.fill("#teach-respelling", "neev")
    await page.press("#teach-respelling", "Enter")


async def test_a_lesson_shows_its_download_and_goes_on_when_the_dialog_is_closed(page, server):
    await page.click("#teach-open")
    await respell(page, "Niamh")
    lesson = await server.lesson()
    await lesson.send(progress={"stage": "downloading", "share": 0.25})
    await expect(page.locator("#teach-status")).to_contain_text("380 MB, only this once): 25%")
    await expect(page.locator("#teach-progress")).to_have_js_property("value", 0.25)
    await page.keyboard.press("Escape")
    await expect(page.locator("#notices")).to_contain_text("25%")
    await server.learn(lesson, "niːv")
    await expect(page.locator("#notices")).to_contain_text("Learned: /niːv/ for “Niamh”")
    await page.click("#teach-open")
    await page.click("#teach-undo")
    await expect(page.locator("#teach-status")).to_contain_text("Undone")
    assert server.entries == {}

    await respell(page, "Niamh")
    await page.click("#teach-close")
    await (await server.lesson(1)).fail("INVALID_ARGUMENT", "that is no better")
    await expect(page.locator("#notices")).to_contain_text("not learned: that is no better")


async def test_an_unsure_lesson_offers_its_readings_and_undo_still_removes_it(page, server):
    async def answer(socket, phonemes):
        entry = {"lesson": {"word": "Niamh"}, "phonemes": phonemes, "choices": ["miːv", "niːv"]}
        server.entries["niamh"] = entry
        await socket.send(
            taught={"entry": entry, "sample_rate": 16000, "choices": ["AAAAAA=="] * 2}
        )
        await socket.send(done={})

    await page.set_viewport_size({"width": 360, "height": 640})
    await page.click("#teach-open")
    await respell(page, "Niamh")
    await answer(await server.lesson(), "miːv")
    await expect(page.locator("#teach-status")).to_contain_text("choose, or record it again")
    await expect(page.locator("#teach-choices span")).to_have_text(["/miːv/", "/niːv/"])
    await expect(page.get_by_label("In use: reading 1")).to_be_disabled()
    await page.get_by_label("Hear reading 2").click()
    await page.get_by_label("Use: reading 2").click()
    choice = await server.lesson(1)
    assert (choice.of("choose")[0].word, choice.of("choose")[0].number) == ("Niamh", 2)
    await answer(choice, "niːv")
    await expect(page.get_by_label("In use: reading 2")).to_be_disabled()
    await page.click("#teach-undo")
    await expect(page.locator("#teach-choices li")).to_have_count(0)
    assert server.entries == {}


async def test_undo_puts_back_the_earlier_lesson_and_the_list_removes_words(page, server):
    earlier = {"word": "Jean-Luc", "recording": "AAABAA=="}
    server.entries["jean-luc"] = {"version": 1, "lesson": earlier, "phonemes": "ʒɑn"}
    words = page.locator("#teach-words span")
    await page.click("#teach-open")
    await page.click("#teach summary")
    await expect(words).to_have_text(["Jean-Luc /ʒɑn/"])
    await respell(page, "JEAN-LUC")
    await server.learn(await server.lesson(), "dʒiːn")
    await expect(words).to_have_text(["JEAN-LUC /dʒiːn/"])
    await page.click("#teach-undo")
    await expect(words).to_have_text(["Jean-Luc /ʒɑn/"])
    assert server.entries["jean-luc"]["lesson"]["recording"] == earlier["recording"]
    await page.get_by_label("Remove Jean-Luc").click()
    await expect(page.locator("#teach summary")).to_have_text("Taught words (0)")
    assert server.entries == {}
    await page.click("#teach-undo")
    await expect(words).to_have_text(["Jean-Luc /ʒɑn/"])
    assert server.entries["jean-luc"]["lesson"]["recording"] == earlier["recording"]
