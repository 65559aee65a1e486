"""Cloning through real services and a real Redis: by the SDK, the command line and the page."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from gateways import gateway
from openai import AsyncOpenAI
from playwright.async_api import async_playwright, expect
from support import RATE, chromium, heard_in, kill_redis, needs_chromium, pitch_of, six_seconds

from antiphon import (
    AudioFormat,
    Client,
    InvalidInputError,
    LimitError,
    ModelError,
    Speech,
    TurnEnded,
    UnavailableError,
)
from antiphon.audio.files import write_wav
from antiphon.audio.pcm import decode, encode
from antiphon.core.settings import load_settings
from antiphon.services.gateway.clients.cloning import Cloning
from antiphon.services.gateway.clients.stages import Stages
from antiphon.services.lm.prompts import Prompts
from antiphon.v1.acoustic_pb2 import DecodeConfig, DecodeRequest
from antiphon.v1.common_pb2 import SpeechOptions, StreamContext
from antiphon.v1.lm_pb2 import GenerateConfig, SpeechTokens
from antiphon.v1.vocoder_pb2 import VocodeConfig, VocodeRequest
from antiphon.v1.voices_pb2 import Clone, VoicesRequest

KEYS = {"ours": "our-key", "theirs": "their-key"}
TEXT = "Please bring the yellow folder."
AT_16K = AudioFormat(RATE)


@pytest.fixture(scope="module")
async def cloning(mesh):
    voice = {"max_clones": 2, "seed": 0}
    async with gateway(mesh, gateway={"api_keys": KEYS}, voice=voice) as running:
        yield running


@pytest.fixture
async def ours(cloning):
    async with Client(cloning.address, api_key=KEYS["ours"]) as client:
        await client.voices.clone("Ben", encode(six_seconds()))
        yield client
        for voice in await client.voices.list():
            await client.voices.remove(voice.name)


def speak(client, text=TEXT, voice="Ben", **options):
    return Speech.collect(client.speak(text, voice=voice, output_format=AT_16K, **options))


def sounds_like_ben(pcm):
    return pitch_of(decode(bytes(pcm))) == pytest.approx(pitch_of(six_seconds()), rel=0.2)


async def test_a_clone_speaks_with_word_times_and_visemes_at_any_speed(ours, whisper):
    normal, fast = await speak(ours), await speak(ours, voice="BEN", speed=2)
    assert {"yellow", "folder"} <= set(heard_in(normal, whisper))
    assert fast.seconds == pytest.approx(normal.seconds / 2, abs=0.01)
    for speed, speech in enumerate((normal, fast), 1):
        takes = [await speak(ours, speed=speed, seed=seed) for seed in range(5)]
        assert sounds_like_ben(b"".join(take.pcm for take in takes))  # one take's pitch may stray
        assert [word.text for word in speech.words] == TEXT.split()
        assert speech.visemes[0].name in ("sil", "PP")
        assert speech.visemes[-1].end == pytest.approx(speech.seconds, abs=0.06)


async def test_a_clone_says_taught_words_in_any_language(ours):
    await ours.pronunciations.add("Niamh", ipa="nˈiːv")
    for language in ("en", "es"):
        speech = await speak(ours, "Niamh.", language=language)
        assert [v.name for v in speech.visemes if v.name != "sil"] == ["nn", "ih", "FF"]
    await ours.pronunciations.remove("Niamh")


async def test_the_small_voices_speak_other_languages_as_themselves(ours):
    text = "Su mesa está lista, y el camarero vendrá en un momento."
    john = await speak(ours, text, "john", language="es", seed=0)
    default = await speak(ours, text, None, language="es", seed=0)
    assert sounds_like_ben(john.pcm)
    assert pitch_of(decode(bytes(default.pcm))) > 170
    with pytest.raises(InvalidInputError, match="cannot speak language 'de'"):
        await speak(ours, "Hallo.", language="de")


async def test_a_clone_answers_a_call_and_an_openai_client(cloning, ours, llm):
    async with ours.converse(voice="Ben", output_format=AT_16K) as call:
        await call.send_text("Hello?")
        pcm = bytearray()
        async for event in call:
            pcm += getattr(event, "data", b"")
            if isinstance(event, TurnEnded):
                break
    assert sounds_like_ben(pcm)
    url = cloning.page + "v1"
    async with AsyncOpenAI(base_url=url, api_key=KEYS["ours"]) as api:
        made = await api.audio.speech.create(model="tts-1", voice="Ben", input=TEXT)
    assert len(made.content) > 2000


async def test_voices_are_the_tenants_own_and_move_by_export(cloning, ours, tmp_path):
    async with Client(cloning.address, api_key=KEYS["theirs"]) as theirs:
        assert await theirs.voices.list() == []
        with pytest.raises(InvalidInputError, match="not a cloned voice"):
            await speak(theirs)
        await ours.voices.export("ben", tmp_path / "ben.json")
        await theirs.voices.import_(tmp_path / "ben.json", "copy")
        assert (await speak(theirs, voice="copy")).pcm == (await speak(ours)).pcm
        await theirs.voices.remove("copy")
        with pytest.raises(InvalidInputError, match="not a cloned voice"):
            await speak(theirs, voice="copy")
    assert [voice.name for voice in await ours.voices.list()] == ["Ben"]


async def test_a_refused_clone_leaves_the_old_one(ours):
    before = await ours.voices.list()
    recording = encode(six_seconds())
    for name, audio, cause in [
        ("Ben", bytes(200_000), "is silent"),
        ("Ben", b"odd", "whole samples"),
        ("BEN", recording, "already a cloned voice"),
        ("John", recording, "name of another voice"),
        ("af_heart", recording, "name of another voice"),
        ("alloy", recording, "name of another voice"),
        ("../ben", recording, "cannot name a voice"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            await ours.voices.clone(name, audio)
    assert await ours.voices.list() == before
    await ours.voices.clone("second", recording)
    await ours.voices.clone("second", recording, replace=True)
    with pytest.raises(LimitError, match="max_clones"):
        await ours.voices.clone("third", recording)
    with pytest.raises(InvalidInputError, match="no cloned voice 'third'"):
        await ours.voices.remove("third")


async def test_with_cloning_off_no_voice_is_added_and_no_clone_speaks(cloning, ours):
    settings = load_settings(redis=cloning.settings.redis, voice={"cloning": False})
    context = StreamContext(tenant="ours")
    commands = Cloning(Stages(settings), settings)
    with pytest.raises(InvalidInputError, match="cloning is false"):
        await commands.run(context, VoicesRequest(clone=Clone(name="new")))
    with pytest.raises(InvalidInputError, match="cloning is off"):
        await Prompts(settings).of(
            GenerateConfig(context=context, options=SpeechOptions(voice="Ben"))
        )
    assert len(await commands.run(context, VoicesRequest(list={}))) == 1


async def test_a_voice_in_use_outlasts_redis(cloning, ours):
    before = await speak(ours)
    with kill_redis(cloning.settings.redis, freeze=True):
        assert (await speak(ours)).pcm == before.pcm
        with pytest.raises(UnavailableError, match="Redis does not answer"):
            await speak(ours, voice="other")


@pytest.mark.parametrize(
    ("stage", "opening", "request_"),
    [
        (
            "acoustic",
            DecodeRequest(config=DecodeConfig()),
            DecodeRequest(speech=SpeechTokens(weights="0a")),
        ),
        ("vocoder", VocodeRequest(config=VocodeConfig()), VocodeRequest(latents=b"", weights="0a")),
    ],
)
async def test_a_stage_refuses_what_other_weights_made(cloning, stage, opening, request_):
    stages = Stages(load_settings(addresses={stage: cloning.children[stage].address}))
    with stages.call(stage, opening) as call:
        await call.finish(request_)
        with pytest.raises(ModelError, match="other weights"):
            await anext(aiter(call))


@pytest.mark.slow
def test_the_command_line_keeps_a_clone_with_no_mesh_running(tmp_path):
    def run(*arguments):
        program = Path(sys.executable).with_name("antiphon")
        command = [program, *arguments, "--json", "--data-dir", "data"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    (tmp_path / "ben").mkdir()  # not a voice folder, though it has the name
    write_wav(tmp_path / "ben" / "a.wav", encode(six_seconds()), RATE)
    assert run("voice", "clone", "ben", "ben/a.wav")["name"] == "ben"
    assert run("say", "Hi there.", "-o", "hi.wav", "--voice", "ben")["seconds"] > 0.4


@needs_chromium
async def test_the_page_clones_chooses_exports_and_removes(cloning, ours, llm, tmp_path):
    write_wav(tmp_path / "ana.wav", bytes(2 * 45 * RATE) + encode(six_seconds()), RATE)
    async with async_playwright() as playwright, await chromium(playwright) as browser:
        page = await browser.new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        await page.goto(cloning.page)
        await page.fill("#key", KEYS["ours"])
        await page.press("#key", "Enter")
        await page.click("#voices-open")
        await page.fill("#voices-name", "Ana")
        assert not await page.evaluate("document.getElementById('voices-new').checkValidity()")
        await page.check("#voices-consent")
        await page.fill("#voices-name", "alloy")
        await page.click("#voices-record")
        await expect(page.locator("#voices-status")).to_contain_text("name of another voice")
        await page.fill("#voices-name", "Ana")
        async with page.expect_file_chooser() as chooser:
            await page.click("#voices-upload")
        await (await chooser.value).set_files(tmp_path / "ana.wav")
        await expect(page.locator("#voices-status")).to_contain_text("as “Ana”", timeout=20_000)
        await expect(page.get_by_role("radio", name="Ana")).to_be_checked()
        async with page.expect_download() as download:
            await page.get_by_label("Export Ana").click()
        await (await download.value).save_as(tmp_path / "ana.json")
        await page.fill("#voices-name", "third")
        await page.check("#voices-consent")
        await page.click("#voices-record")
        await expect(page.locator("#voices-status")).to_contain_text("max_clones")
        await page.get_by_label("Remove Ana").click()
        await expect(page.get_by_role("radio", name="own")).to_be_checked()
        await page.set_input_files("#voices-json", tmp_path / "ana.json")
        await expect(page.get_by_role("radio", name="Ana")).to_be_checked()
    assert (await ours.voices.import_(tmp_path / "ana.json", replace=True)).name == "Ana"
