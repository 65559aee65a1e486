"""The tutorial's two clinics on the built-in LLM: by softphone, the button and `check`."""

import asyncio
import contextlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
from playwright.async_api import async_playwright, expect
from softphone import baresip, needs_baresip
from support import RATE, chromium, eventually, join, needs_chromium

from antiphon.core.settings import STAGES, load_settings
from antiphon.mesh.data_dir import hold, publish
from antiphon.mesh.supervisor import Mesh
from antiphon.net.ports import claim_port

pytestmark = pytest.mark.slow

CLINICS = Path(__file__).parents[2] / "examples/clinics"
BOOKING = "My name is David. Please book an appointment on Monday at ten in the morning."


def antiphon(*arguments):
    command = [Path(sys.executable).with_name("antiphon"), *arguments, "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=200)
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


def free_port():
    with claim_port("127.0.0.1", 0) as free:
        return free.getsockname()[1]


@contextlib.contextmanager
def backend(folder, port):
    with (folder / "printed").open("w") as printed:
        process = subprocess.Popen([sys.executable, folder / "backend.py", port], stdout=printed)
    try:
        yield (folder / "printed").read_text
    finally:
        process.kill()
        process.wait()


@needs_baresip
@needs_chromium
async def test_each_clinic_books_through_the_backend(tmp_path):
    folder = shutil.copytree(CLINICS, tmp_path / "clinics")
    site, page_port = str(free_port()), free_port()
    for path in [*folder.glob("agents/*.toml"), folder / "website.html"]:
        path.write_text(path.read_text().replace("8000", site).replace("7711", str(page_port)))
    gateway = {"agents": folder / "agents", "http_port": page_port, "max_load": 0}
    settings = load_settings(port=0, data_dir=tmp_path, gateway=gateway, phone={"sip_port": 0})
    soundfile.write(tmp_path / "microphone.wav", join(5, BOOKING, 30), RATE, "PCM_16")
    with backend(folder, site) as printed, hold(tmp_path), Mesh(settings, STAGES) as mesh:
        publish(tmp_path, {"address": mesh.address})
        number = mesh.children["gateway"].facts["sip"].replace("agent", "+15550101")
        async with (
            baresip(tmp_path, 5, BOOKING) as phone,
            async_playwright() as playwright,
            await chromium(playwright, tmp_path / "microphone.wav") as browser,
        ):
            page = await browser.new_page()
            await page.goto(f"http://127.0.0.1:{site}")
            phone.command("dial", number)
            await page.get_by_text("Talk to Hillside").click()
            await expect(page.locator("[part=caption]").last).to_contain_text(
                "ooked", timeout=60_000
            )
            await eventually(lambda: printed().count("Booked for David on Monday at 10:00.") == 2)
            phone.command("hangup")
            await page.get_by_text("End call").click()
            await eventually(lambda: printed().count("ended, with {'name': 'David'}") == 2, 40)
        run = ("--data-dir", tmp_path)
        _, calls = await asyncio.to_thread(antiphon, "calls", "list", "--search", "david", *run)
    kept = {call["agent"]: (call["edge"], call["kept"]) for call in calls}
    assert kept == {"harbour": ("sip", "audio"), "hillside": ("websocket", "transcript")}
    assert antiphon("calls", "delete", "--caller", "+15550100", *run) == (0, [{"deleted": 1}])
    assert list(tmp_path.glob("recordings/*/*")) == []


def test_check_passes_the_examples_scenarios_and_fails_a_wrong_one(tmp_path):
    checks = shutil.copytree(CLINICS / "checks", tmp_path / "checks")
    wrong = (checks / "parking.toml").read_text().replace("hillside", "harbour")
    (checks / "wrong.toml").write_text(wrong)
    status, outcomes = antiphon("check", checks, "--agents", CLINICS / "agents")
    assert (status, [outcome["passed"] for outcome in outcomes]) == (1, [True, True, True, False])
    assert 'the words "3"' in outcomes[-1]["turns"][0]["expected"]
