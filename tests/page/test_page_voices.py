from stand_in import type_turn
from support import eventually, needs_chromium

pytestmark = needs_chromium


async def choose(page, name):
    await page.click("#voices-open")
    await page.get_by_role("radio", name=name).check()
    await page.click("#voices-close")


async def test_the_chosen_voice_opens_a_call_and_changes_in_it(page, server):
    await choose(page, "Ana")
    await type_turn(page, "Hello?")
    line = await server.line(turns=1)
    assert line.config.speech.voice == "Ana"
    await choose(page, "own")
    await eventually(lambda: line.of("update"))
    assert [(u.HasField("voice"), u.voice) for u in line.of("update")] == [(True, "")]
