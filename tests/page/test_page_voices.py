import io
import json

import numpy as np
import pytest
import soundfile
from playwright.async_api import expect
from stand_in import type_turn
from support import eventually, needs_chromium

from antiphon.audio.files import decode_audio
from antiphon.audio.pcm import ASR_RATE

pytestmark = needs_chromium


class Questions(list):
    """What the page has asked with `confirm`."""

    agree = True

    async def answer(self, dialog):
        self.append(dialog.message)
        await (dialog.accept() if self.agree else dialog.dismiss())


@pytest.fixture
def questions(page):
    asked = Questions()

    async def answer(dialog):
        await asked.answer(dialog)

    page.on("dialog", answer)
    yield asked
    page.remove_listener("dialog", answer)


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


async def test_a_choice_outlasts_a_reload_but_not_its_voice(page, server):
    await choose(page, "Ana")
    await page.reload()
    await type_turn(page, "Hello?")
    assert (await server.line(turns=1)).config.speech.voice == "Ana"
    await expect(page.locator("header")).to_contain_text("Voice: Ana")
    await page.click("#end")
    server.voices.clear()
    await type_turn(page, "Hello?")
    assert (await server.line(1, turns=1)).config.speech.voice == ""
    await expect(page.locator("#notices")).to_contain_text("“Ana” is gone")
    await expect(page.locator("#voice-in-use")).to_be_hidden()


async def test_a_double_click_removes_one_voice_after_asking(page, server, questions):
    server.voices = ["Ana", "Ben", "Cy"]
    await page.click("#voices-open")
    questions.agree = False
    await page.get_by_label("Remove Ben").click()
    questions.agree = True
    await page.get_by_label("Remove Ana").dblclick(delay=100)
    await expect(page.get_by_role("radio")).to_have_count(3)
    assert server.voices == ["Ben", "Cy"]
    assert len(questions) == 2


async def fill_in(page, name):
    await page.click("#voices-open")
    await page.fill("#voices-name", name)
    await page.check("#voices-consent")


async def upload(page, field, content):
    await page.set_input_files(field, {"name": "a", "mimeType": "", "buffer": content})


def wav(seconds, gains):
    """Silent but for its last second, in which each channel has its gain."""
    samples = np.zeros(seconds * ASR_RATE)
    samples[-ASR_RATE:] = 0.5 * np.sin(np.arange(ASR_RATE) / 9)
    file = io.BytesIO()
    soundfile.write(file, np.outer(samples, gains), ASR_RATE, "FLOAT", format="WAV")
    return file.getvalue()


@pytest.mark.parametrize(
    ("seconds", "gains"), [(2, [0, 1]), (2, [1, -1]), (2, [0, 0, 0, 0, 0, 1]), (60, [1])]
)
async def test_an_upload_is_what_the_command_line_would_send(page, server, seconds, gains):
    await fill_in(page, "Ben")
    await upload(page, "#voices-audio", clip := wav(seconds, gains))
    sent = np.frombuffer((await server.clone()).of("clone")[0].recording, "<i2") / 32768
    np.testing.assert_allclose(sent, decode_audio(clip, "clip"), atol=1e-3)


@pytest.mark.parametrize(
    ("field", "content", "cause"),
    [("audio", wav(61, [1]), "over 60 s"), ("audio", b"x", "not audio"), ("json", b"{,}", "JSON")],
    ids=["long", "unreadable", "malformed"],
)
async def test_a_bad_file_is_refused_with_its_cause(page, server, field, content, cause):
    await fill_in(page, "Ben")
    await upload(page, f"#voices-{field}", content)
    await expect(page.locator("#voices-status")).to_contain_text(cause)
    assert server.clones == []


async def test_a_name_is_checked_before_anything_is_recorded(page, server, questions):
    status = page.locator("#voices-status")
    await fill_in(page, "alloy")
    await page.click("#voices-record")
    await expect(status).to_contain_text("the name of another voice")
    questions.agree = False
    await page.fill("#voices-name", "ANA")
    await page.click("#voices-record")
    await expect(status).to_contain_text("“Ana” was kept")
    assert await page.evaluate("tracks.length") == 0


async def test_an_import_replaces_a_voice_only_after_asking(page, server, questions):
    export = json.dumps({"format": "antiphon-voice", "name": "ana"}).encode()
    await page.click("#voices-open")
    questions.agree = False
    await upload(page, "#voices-json", export)
    await expect(page.locator("#voices-status")).to_contain_text("“Ana” was kept")
    questions.agree = True
    await upload(page, "#voices-json", export)
    assert (await server.clone()).requests[-1].replace
    assert len(questions) == 2


async def record(page):
    await page.click("#voices-record")
    await expect(page.locator("#voices-record")).to_have_text("Stop")


async def test_a_clone_goes_on_when_the_dialog_is_closed_and_keeps_its_recording(page, server):
    await fill_in(page, "Ben")
    await record(page)
    await page.wait_for_timeout(300)  # of sound
    await page.click("#voices-record")
    first = await server.clone()
    assert not first.requests[-1].replace
    await page.click("#voices-close")
    await first.fail("UNAVAILABLE", "the vocoder is down")
    await expect(page.locator("#notices")).to_contain_text("“Ben”: the vocoder is down")
    await page.click("#voices-open")
    await page.click("#voices-retry")
    second = await server.clone(1)
    assert second.of("clone") == first.of("clone")
    await page.click("#voices-close")
    await server.store(second, "Ben")
    await expect(page.locator("#notices")).to_contain_text("now speaks as “Ben”")


async def test_a_recording_is_dropped_with_its_consent_or_its_dialog(page, server):
    await fill_in(page, "Ben")
    await record(page)
    await page.uncheck("#voices-consent")
    await expect(page.locator("#voices-status")).to_contain_text("no voice was cloned")
    await page.check("#voices-consent")
    await record(page)
    await page.keyboard.press("Escape")
    await expect(page.locator("#notices")).to_contain_text("no voice was cloned")
    assert await page.evaluate("tracks.map((track) => track.readyState)") == ["ended"] * 2
    assert server.clones == []
