"""`@openai/agents-realtime` in Chromium, by WebRTC. with_browser.js is the page's script."""

import base64
import os
import sys
from pathlib import Path

from playwright.async_api import async_playwright
from scenario import ADDRESS, FOLDER, INSTRUCTIONS, LAST_WORDS, RATE, Caller

sys.path.append(str(Path(__file__).parents[1]))
from support import chromium

BUNDLE = "@openai/agents-realtime/dist/bundle/openai-realtime-agents.umd.js"


async def main(caller):
    questions = [(FOLDER / f"{name}.pcm").read_bytes() for name in ("first", "second")]
    given = {"instructions": INSTRUCTIONS, "lastWords": LAST_WORDS, "rate": RATE}
    given["questions"] = [base64.b64encode(pcm).decode() for pcm in questions]
    async with async_playwright() as playwright, await chromium(playwright) as browser:
        page = await browser.new_page()
        await page.goto(f"http://{ADDRESS}/page/index.html")  # which has no policy there
        await page.add_script_tag(path=Path(os.environ["BROWSER_NODE_MODULES"], BUNDLE))
        await page.add_script_tag(path=Path(__file__).with_suffix(".js"))
        report = await page.evaluate("(given) => converse(given)", given)
    reply = base64.b64decode(report.pop("reply"))
    caller.report = report
    caller.hear(reply)


Caller().run(main)
