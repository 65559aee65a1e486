"""Teaching through real services, with a real Redis and the real listener."""

import asyncio
import contextlib
import re
from types import SimpleNamespace

import numpy as np
import pytest
import soxr
from gateways import gateway
from playwright.async_api import async_playwright, expect
from support import (
    RATE,
    chromium,
    heard_in,
    join,
    kill_redis,
    needs_chromium,
    noise,
    silence,
    spoken,
)

from antiphon import (
    Audio,
    AudioFormat,
    AuthenticationError,
    Client,
    InvalidInputError,
    LimitError,
    Speech,
    TurnEnded,
    UnavailableError,
)
from antiphon.audio.files import write_wav
from antiphon.audio.pcm import encode
from antiphon.core.settings import SPEECH_STAGES, PronunciationSettings
from antiphon.pronunciation.export_file import read_export, write_export
from antiphon.pronunciation.store import Store
from antiphon.v1.pronunciation_pb2 import Lesson, PronunciationEntry
from antiphon.voice.folder import VoiceFolder

KEYS = {"ours": "our-key", "theirs": "their-key"}


@pytest.fixture(scope="module")
async def taught(mesh):
    async with gateway(mesh, gateway={"api_keys": KEYS}) as running:
        yield running


@pytest.fixture
async def ours(taught):
    async with Client(taught.address, api_key=KEYS["ours"]) as client:
        yield client
        for word in {entry.word for entry in await client.pronunciations.list()}:
            await client.pronunciations.remove(word)


async def say(client, text, **options):
    return await Speech.collect(client.speak(text, seed=1, **options))


def names_of(stages):
    """Only a machine's first lesson downloads."""
    return [stage for stage in dict(stages) if stage != "downloading"]


async def until(condition, seconds=90):
    async with asyncio.timeout(seconds):
        while True:
            with contextlib.suppress(UnavailableError):
                if await condition():
                    return
            await asyncio.sleep(0.2)


@pytest.mark.slow
async def test_one_recording_teaches_every_voice_and_changes_nothing_else(
    ours, taught, whisper, tmp_path
):
    text, other, stages = "I saw a Tadhg in the forest.", "The rain came down.", []
    untouched = await say(ours, other)
    assert "turtle" not in heard_in(await say(ours, text), whisper)
    write_wav(tmp_path / "word.wav", encode(soxr.resample(spoken("Turtle."), RATE, 44_100)), 44_100)
    result = await ours.pronunciations.add(
        "Tadhg", tmp_path / "word.wav", on_progress=lambda *step: stages.append(step)
    )
    assert names_of(stages) == ["waiting", "listening"]  # it sounds as an English word does
    assert result.before != result.after
    assert len(result.after) > result.sample_rate
    await asyncio.sleep(1)
    for voice in ("ljspeech", "john"):
        speech = await say(ours, text, voice=voice)
        assert "turtle" in heard_in(speech, whisper)
        assert [word.text for word in speech.words] == text.split()
    assert (await say(ours, other)).pcm == untouched.pcm
    async with Client(taught.address, api_key=KEYS["theirs"]) as theirs:
        assert await theirs.pronunciations.list() == []
        assert "turtle" not in heard_in(await say(theirs, text), whisper)


@pytest.mark.slow
async def test_a_name_is_optimised_by_every_voice_and_kept_where_it_is_nearer(ours, tmp_path):
    stages = []
    recording = encode(join(0.3, spoken("Kavoondi.", length_scale=1.5), 0.3))
    await ours.pronunciations.add("Tadhg", recording, on_progress=lambda *step: stages.append(step))
    assert names_of(stages) == ["waiting", "listening", "optimising", "checking"]
    shares = [share for stage, share in stages if stage != "downloading"]
    assert shares == sorted(shares)

    async def both_have_learned():
        await ours.pronunciations.export(tmp_path / "all.json")
        return len(read_export(tmp_path / "all.json")[0].voices) == 2

    await until(both_have_learned, 180)
    (entry,) = read_export(tmp_path / "all.json")
    assert entry.voices[VoiceFolder("john").fingerprint].phonemes == entry.phonemes
    for network in ("lm", "acoustic"):
        rows = b"".join(getattr(learned, network) for learned in entry.voices.values())
        assert np.frombuffer(rows, "<f2").any()


@pytest.mark.slow
async def test_a_recording_of_another_sound_replaces_the_first(ours):
    await ours.pronunciations.add("Tadhg", encode(join(0.3, "Turtle.", 0.3)))
    result = await ours.pronunciations.add("Tadhg", encode(join(0.3, "Jacket.", 0.3)))
    assert result.entry.phonemes.startswith("dʒˈak")


@pytest.mark.slow
async def test_a_word_is_found_in_its_sentence(ours):
    recording = encode(join(0.5, "Please bring the jacket with you tonight.", 0.5))
    result = await ours.pronunciations.add(
        "Zo", recording, sentence="Please bring the Zo with you tonight."
    )
    assert result.entry.phonemes.startswith("dʒˈak")
    assert result.entry.phonemes.endswith("t")


@pytest.mark.parametrize(
    ("parts", "sentence"),
    [
        (("Shivawn.", 0.4, "Shivawn."), ""),
        (("Shivawn.", 0.3, "S, I, O, B, H, eh, N."), ""),
        (
            ("It is Shivawn, S, H, I, V, O, N.", 0.3, "Shivawn."),
            "It is Siobhan, S-H-I-V-O-N. Siobhan.",
        ),
    ],
)
@pytest.mark.slow
async def test_a_name_may_be_repeated_and_spelled(ours, parts, sentence):
    await ours.pronunciations.add("Siobhan", ipa="saɪəbhan")
    recording = encode(join(0.3, *parts, 0.3))
    taught = await ours.pronunciations.add("Siobhan", recording, sentence=sentence)
    assert re.fullmatch("ʃˈ?[ɪə]vˈ?(ɔː|ɒ|ɑː)n", taught.entry.phonemes)


@pytest.mark.parametrize(
    ("recording", "sentence", "cause"),
    [
        (lambda: silence(2), "", "silent"),
        (lambda: noise(2, 0.1), "", "no speech|no clear word"),
        (lambda: spoken("What is the capital of France, and how big is it?"), "", "more than"),
        (lambda: spoken("Please bring your coat."), "Many years ago Cain was lost.", "not in it"),
    ],
)
@pytest.mark.slow
async def test_a_useless_recording_is_refused_and_the_entry_stays(ours, recording, sentence, cause):
    entry = (await ours.pronunciations.add("Cain", respelling="keen")).entry
    with pytest.raises(InvalidInputError, match=cause):
        await ours.pronunciations.add("Cain", encode(recording()), sentence=sentence)
    assert await ours.pronunciations.list() == [entry]


@pytest.mark.slow
async def test_a_choice_is_heard_settled_and_kept_for_every_voice(ours, tmp_path, whisper):
    lesson = Lesson(word="Tadhg", recording=encode(join(0.3, "Table.", 0.3)))
    choices = ["lˈeɪbəl", "tˈeɪbəl"]
    unsure = PronunciationEntry(version=1, lesson=lesson, phonemes=choices[0], choices=choices)
    write_export(tmp_path / "unsure.json", [unsure])
    await ours.pronunciations.import_(tmp_path / "unsure.json")
    with pytest.raises(InvalidInputError, match="offered choices 1 to 2"):
        await ours.pronunciations.choose("Tadhg", 3)
    with pytest.raises(InvalidInputError, match="no such entry"):
        await ours.pronunciations.choose("Niamh", 1)
    result = await ours.pronunciations.choose("tadhg", 2)
    assert [choice.phonemes for choice in result.choices] == choices
    assert result.choices[0].audio != result.choices[1].audio == result.after
    assert await ours.pronunciations.list() == [result.entry]
    await asyncio.sleep(1)
    for voice in ("ljspeech", "john"):
        assert "table" in heard_in(await say(ours, "Sit at the Tadhg now.", voice=voice), whisper)


async def said_in(call, text, whisper):
    await call.say(text)
    pcm, rate = bytearray(), 0
    async for event in call:
        if isinstance(event, Audio):
            pcm, rate = pcm + event.data, event.sample_rate
        if isinstance(event, TurnEnded):
            break
    return heard_in(SimpleNamespace(pcm=pcm, sample_rate=rate), whisper)


async def tell(call, text, rate=RATE, encoding="pcm16"):
    await call.send_audio(encode(soxr.resample(join(0.3, text, 0.3), RATE, rate), encoding))
    await call.commit()
    async for event in call:
        if isinstance(event, TurnEnded):
            return


@pytest.mark.slow
async def test_a_caller_teaches_a_name_for_the_call_or_for_good(ours, whisper):
    text = "I saw a Tadhg in the forest."
    async with ours.converse(barge_in=False, push_to_talk=True) as call:
        with pytest.raises(InvalidInputError, match="said nothing yet"):
            await call.learn_name("Tadhg")
        await tell(call, "No, it is said turtle, thank you.")
        assert (await call.learn_name("Tadhg")).phonemes.startswith("tˈɜːt")
        await call.update(voice="john")
        assert "turtle" in await said_in(call, text, whisper)
        assert await ours.pronunciations.list() == []
        assert "turtle" not in heard_in(await say(ours, text), whisper)
        await call.learn_name("Tadhg", keep=True)
    assert [(e.word, e.source) for e in await ours.pronunciations.list()] == [
        ("Tadhg", "recording")
    ]


@pytest.mark.slow
async def test_a_name_from_a_phone_line_outlasts_a_resume(ours, whisper):
    line = AudioFormat(sample_rate=8000, encoding="mulaw")
    async with ours.converse(input_format=line, barge_in=False, push_to_talk=True) as call:
        await tell(call, "No, it is said turtle, thank you.", line.sample_rate, line.encoding)
        await call.learn_name("Tadhg")
        async with ours.converse(resume_token=call.resume_token) as resumed:
            assert "turtle" in await said_in(resumed, "I saw a Tadhg in the forest.", whisper)


async def test_a_token_cannot_keep_a_name(ours, taught):
    async with (
        Client(taught.address, api_key=await ours.browser_token()) as guest,
        guest.converse() as call,
    ):
        with pytest.raises(AuthenticationError, match="needs an API key"):
            await call.learn_name("Tadhg", keep=True)


async def test_what_the_voice_already_says_is_refused(ours):
    with pytest.raises(InvalidInputError, match="no better"):
        await ours.pronunciations.add("Kane", respelling="cane")
    assert await ours.pronunciations.list() == []


async def test_teaching_again_updates_and_removing_restores(ours):
    memory, plain = ours.pronunciations, await say(ours, "Ask Cain.")
    await memory.add("Cain", respelling="keen")
    await memory.add("CAIN", ipa="/kuːn/")
    assert [(e.word, e.phonemes) for e in await memory.list()] == [("CAIN", "kˈuːn")]
    await asyncio.sleep(1)
    assert (await say(ours, "Ask Cain.")).pcm != plain.pcm
    await memory.remove("cain")
    await asyncio.sleep(1)
    assert (await say(ours, "Ask Cain.")).pcm == plain.pcm
    with pytest.raises(InvalidInputError, match="no such entry"):
        await memory.remove("cain")


async def test_a_full_memory_refuses_and_an_import_is_all_or_nothing(ours, tmp_path):
    memory = ours.pronunciations
    for word in ("Aa", "Bb", "Cc"):
        await memory.add(word, ipa="zuː")
    exported = await memory.list()
    assert await memory.export(tmp_path / "three.json") == 3
    for word in ("Aa", "Bb"):
        await memory.remove(word)
    for word in ("Dd", "Ee"):
        await memory.add(word, ipa="zuː")
    with pytest.raises(LimitError, match="capacity is 4"):
        await memory.import_(tmp_path / "three.json")
    assert [entry.word for entry in await memory.list()] == ["Cc", "Dd", "Ee"]
    await memory.remove("Ee")
    await memory.import_(tmp_path / "three.json")
    assert (await memory.list())[:3] == exported
    with pytest.raises(LimitError, match="capacity is 4"):
        await memory.add("Ff", ipa="zuː")
    await memory.add("Dd", ipa="ziː")


async def test_eviction_takes_the_entry_that_was_said_longest_ago(ours, taught):
    for word in ("Aab", "Bba"):
        await ours.pronunciations.add(word, ipa="zuː")
    await asyncio.sleep(1)
    await say(ours, "Aab is here.")
    await asyncio.sleep(1.5)
    new = PronunciationEntry(version=1, lesson=Lesson(word="Ccd", ipa="a"), phonemes="a")
    Store(taught.settings.redis).put(
        "ours", [new], PronunciationSettings(capacity=2, when_full="evict")
    )
    assert [entry.word for entry in await ours.pronunciations.list()] == ["Aab", "Ccd"]


@pytest.mark.slow
async def test_an_entry_survives_kill_9_and_a_late_redis_switches_the_memory_on(ours, taught):
    plain = await say(ours, "Ask Cain.")
    entry = (await ours.pronunciations.add("Cain", respelling="keen")).entry
    kill_redis(taught.settings.redis)
    await until(ours.pronunciations.list)
    assert await ours.pronunciations.list() == [entry]
    corrected = await say(ours, "Ask Cain.")
    assert corrected.pcm != plain.pcm
    with kill_redis(taught.settings.redis, freeze=True):
        assert (await say(ours, "Ask Cain.")).pcm == corrected.pcm
        stack = contextlib.AsyncExitStack()
        starting = gateway(taught, SPEECH_STAGES, own=["lm"], gateway={"api_keys": KEYS})
        late = await stack.enter_async_context(starting)
    async with stack, Client(late.address, api_key=KEYS["ours"]) as replica:

        async def knows_it():
            return (await say(replica, "Ask Cain.")).pcm == corrected.pcm

        await until(knows_it, 20)


@needs_chromium
@pytest.mark.slow
async def test_on_the_page_a_word_is_clicked_and_said(ours, taught, llm, tmp_path):
    llm.reply = "Tadhg"
    write_wav(tmp_path / "microphone.wav", encode(join(0.7, "Tiger.", 9)), RATE)
    async with (
        async_playwright() as playwright,
        await chromium(playwright, tmp_path / "microphone.wav") as browser,
    ):
        page, errors = await browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        await page.goto(taught.page)
        await page.fill("#key", KEYS["ours"])
        await page.press("#key", "Enter")
        await expect(page.locator("#sign-in")).to_be_hidden()
        await page.fill("#text", "Where?")
        await page.press("#text", "Enter")
        await expect(page.locator("article")).to_have_class("ended", timeout=30_000)
        await page.click(".reply mark")
        await expect(page.locator("#teach-word")).to_have_value("Tadhg")
        await page.click("#teach-record")
        await expect(page.locator("#teach-status")).to_contain_text(
            re.compile("Learned|recording"), timeout=90_000
        )
        await expect(page.locator("#teach-status")).to_contain_text("Learned: /t")
        await page.click("#teach-before")
        await expect(page.locator(".reply")).to_have_text("Tadhg")
        await page.fill("#teach-respelling", "teeg")
        await page.press("#teach-respelling", "Enter")
        await expect(page.locator("#teach-status")).to_contain_text("tˈiːɡ", timeout=30_000)
        await page.click("#teach-undo")
        await expect(page.locator("#teach-status")).to_contain_text("Undone", timeout=30_000)
    assert errors == []
    assert [(e.word, e.source) for e in await ours.pronunciations.list()] == [
        ("Tadhg", "recording")
    ]
