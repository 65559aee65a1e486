"""The tts service behind the gateway: Kokoro, taught words, and a remote voice that fails."""

import asyncio
import itertools

import numpy as np
import pytest
from gateways import gateway
from speech_server import LEVEL, RATE, SpeechServer
from support import heard_in

from antiphon import Client, Fault, InvalidInputError, Speech, TurnEnded
from antiphon.audio.pcm import AudioFormat, decode
from antiphon.bench.caller import call
from antiphon.core.settings import SPEECH_STAGES, PronunciationSettings, load_settings
from antiphon.core.voice_settings import RemoteVoiceSettings
from antiphon.mesh.supervisor import Mesh
from antiphon.pronunciation.store import Store
from antiphon.services.gateway.clients.stages import Stages
from antiphon.services.gateway.clients.synthesis import Collector, Synthesizer, with_engine
from antiphon.tts.clauses import ClauseCutter
from antiphon.tts.remote_engine import RemoteEngine
from antiphon.v1.common_pb2 import SpeechOptions, StreamContext
from antiphon.v1.pronunciation_pb2 import Lesson, PronunciationEntry

TENANT = "of-tts"


class Recorder(Collector):
    def __init__(self):
        super().__init__()
        self.words, self.shapes, self.faults = [], [], []

    async def tokens(self, seconds, alignment, text_read=0):
        self.words += alignment.words
        self.shapes += [shape.name for shape in alignment.visemes]

    def fell_back(self, error):
        self.faults.append(str(error))


@pytest.fixture(scope="module")
async def server():
    async with SpeechServer().serving() as running:
        yield running


@pytest.fixture(scope="module")
async def voices(mesh, server):
    lesson = Lesson(word="Niamh", ipa="nˈiːv")
    entry = PronunciationEntry(version=1, lesson=lesson, phonemes=lesson.ipa)
    Store(mesh.children["tts"].settings.redis).put(TENANT, [entry], PronunciationSettings())
    remote = {"url": server.url, "timeout_s": 60}
    voice = {"kokoro": {"preload": ["es"]}, "remote": remote, "others": []}
    async with gateway(mesh, SPEECH_STAGES, own=["tts"], voice=voice) as running:
        yield running


async def speak(mesh, pieces, without="", tenant="", **options):
    """By the gateway's own synthesizer, whose listener hears of a fallback."""
    settings = mesh.children["gateway"].settings
    addresses = {name: at for name, at in settings.addresses.items() if name != without}
    stages = Stages(settings.model_copy(update={"addresses": addresses}))
    chosen = with_engine(SpeechOptions(**options), settings.voice)
    synthesizer = Synthesizer(stages, chosen, AudioFormat(sample_rate=0), voices=settings.voice)

    async def text():
        for piece in pieces:
            yield piece
            await asyncio.sleep(0.01)

    await synthesizer.speak(StreamContext(tenant=tenant), text(), recorder := Recorder())
    return recorder


def test_a_mesh_has_the_service_only_if_it_has_an_engine_for_it():
    assert "tts" not in Mesh(load_settings(), [*SPEECH_STAGES, "tts"])._stages
    kokoro = load_settings(voice={"kokoro": True})
    assert "tts" in Mesh(kokoro, SPEECH_STAGES)._stages
    assert "tts" not in Mesh(kokoro, ["asr"])._stages


async def test_kokoro_is_understood_and_a_language_alone_chooses_it(client, whisper):
    english = await Speech.collect(client.speak("Your table is ready.", voice="am_michael"))
    spanish = await Speech.collect(client.speak(["Son ", "2."], language="es"))
    with pytest.raises(InvalidInputError, match="Kokoro, which has"):
        await Speech.collect(client.speak("Hallo.", engine="kokoro", language="de"))
    assert heard_in(english, whisper) == ["your", "table", "is", "ready"]
    assert (spanish.spoken, spanish.sample_rate) == ("Son dos.", 24_000)


async def test_a_word_is_said_as_its_tenant_taught_it(voices):
    taught = await speak(voices, ["Niamh."], tenant=TENANT, language="es")
    assert taught.shapes == ["nn", "ih", "FF", "sil"]
    assert "FF" not in (await speak(voices, ["Niamh."], language="es")).shapes


async def test_when_the_remote_voice_breaks_off_ours_says_the_rest(voices, whisper):
    text = "First of all. Break the window open. Your table is ready."
    made = await speak(voices, [text[:20], *text[20:]], engine="remote", voice="nova", seed=0)
    (fault,) = made.faults
    assert "broke off" in fault
    assert fault.endswith("the antiphon engine takes over")
    assert {chunk.sample_rate for chunk in made.chunks} == {RATE}
    audio = b"".join(chunk.data for chunk in made.chunks)
    assert np.all(decode(audio[: 3 * RATE]) == LEVEL)  # a clause and a half
    assert {"window", "table"} <= {*heard_in(Speech(bytearray(audio[3 * RATE :]), RATE), whisper)}
    assert [word.text for word in made.words] == text.split()
    assert all(text[word.offset :].startswith(word.text) for word in made.words)
    assert all(a.end <= b.start + 1e-6 for a, b in itertools.pairwise(made.words))
    assert made.words[-1].end == pytest.approx(len(audio) / 2 / RATE, abs=0.6)


async def test_a_call_is_told_and_goes_on_when_the_remote_voice_fails(client, llm):
    async with call(client, engine="remote") as caller:
        await caller.conversation.send_text("Well?")
        _, fault = await caller.first(Fault)
        _, ended = await caller.first(TurnEnded)
    assert "answered 404" in fault.error
    assert (ended.reply, ended.error) == (llm.reply, "")


async def test_a_client_that_leaves_ends_the_remote_request(voices, server):
    async with Client(voices.address) as client:
        await anext(client.speak("Stall.", engine="remote"))
    await server.abandoned.wait()


async def test_with_no_tts_address_an_engine_is_refused(voices):
    with pytest.raises(Exception, match="the tts service"):
        await speak(voices, ["Hola."], without="tts", language="es")


@pytest.mark.parametrize("kind", ["pcm", "wav"])
async def test_another_antiphon_is_a_remote_voice(mesh, whisper, kind):
    url = mesh.children["gateway"].facts["page"] + "v1"
    settings = RemoteVoiceSettings(url=url, format=kind, language_field="language", timeout_s=60)
    speaker = RemoteEngine(settings).speaker(SpeechOptions(voice="john"), 1)
    (clause,) = ClauseCutter("en").push("Your table by the window is ready. Yes")
    audio = np.concatenate([piece.audio async for piece in speaker.say(clause)])
    speech = Speech(bytearray((audio * 32767).astype("<i2").tobytes()), speaker.sample_rate)
    assert {"table", "window"} <= set(heard_in(speech, whisper))
