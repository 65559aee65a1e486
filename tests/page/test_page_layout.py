import pytest
from playwright.async_api import expect
from stand_in import type_turn
from support import needs_chromium

pytestmark = needs_chromium

STICKING_OUT = """() => [...document.querySelectorAll("body *:not(svg *)")]
  .filter((element) => element.getBoundingClientRect().right > innerWidth)
  .map((element) => element.id || element.tagName)"""
# WCAG's ratio for each element with words of its own, and for each placeholder.
CONTRASTS = """() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  const luminance = (layers) => {
    for (const colour of layers) {
      pen.fillStyle = colour;
      pen.fillRect(0, 0, 1, 1);
    }
    const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((c) => linear(c / 255));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) =>
    (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);
  const hasWords = (e) => [...e.childNodes].some((node) => node.data?.trim());
  return [...document.querySelectorAll("body *")]
    .filter((e) => e.checkVisibility() && (e.placeholder || hasWords(e)))
    .map((e) => {
      const { color } = getComputedStyle(e, e.placeholder ? "::placeholder" : null);
      const ratio = luminance([...behind(e), color]) / luminance(behind(e));
      return [e.placeholder || e.textContent, Math.max(ratio, 1 / ratio)];
    });
}"""


@pytest.fixture
async def busy_page(page, server):
    """With every control showing, and the longest status."""
    await page.evaluate("sessionStorage.setItem('key', 'any')")
    await page.reload()
    await page.check("#push-to-talk")
    await page.click("#start")
    await type_turn(page, "What is at https://example.test/" + "long" * 20)
    line = await server.line(turns=1)
    await line.send(tool={"id": "1", "state": "STATE_DISCARDED", "call": {"tool": "search"}})
    await line.event(latency={"hops": [{"name": "endpointing", "milliseconds": 1200}]})
    await line.say("It is", " a page.")
    await line.send(fault={"error": "the asr service is restarting"})
    await line.event(paused={})
    await expect(page.locator("#status")).to_have_text("Paused: listening")
    return page


async def test_it_fits_a_phone(busy_page):
    async def height(selector):
        return (await busy_page.locator(selector).bounding_box())["height"]

    for width in (360, 390, 430):
        await busy_page.set_viewport_size({"width": width, "height": 640})
        assert await busy_page.evaluate(STICKING_OUT) == []
        assert await height("#status") < 30
        assert await height("header") < 110
        assert await height("#turns") > 280
        await expect(busy_page.locator(".reply")).to_be_in_viewport(ratio=1)
        await busy_page.click("#teach-open")
        assert await busy_page.evaluate(STICKING_OUT) == []
        await busy_page.click("#teach-close")
    await busy_page.context.clear_permissions()  # which shows the widest pair of buttons
    await busy_page.set_viewport_size({"width": 360, "height": 640})
    await expect(busy_page.locator("#start")).to_be_visible()
    assert await height("header") < 110


async def test_all_text_has_contrast_in_both_schemes(busy_page):
    await busy_page.click("#teach-open")
    for scheme in ("dark", "light"):
        await busy_page.emulate_media(color_scheme=scheme)
        contrasts = dict(await busy_page.evaluate(CONTRASTS))
        assert "Or type here" in contrasts
        assert {text: ratio for text, ratio in contrasts.items() if ratio < 4.5} == {}
