"""Another engine reads each finished turn, and Whisper stands in when it fails."""

import asyncio
import copy
import io
from importlib.metadata import EntryPoint, EntryPoints

import numpy as np
import pytest
import soundfile
from aiohttp import web
from aiohttp.test_utils import TestServer
from asr_in_process import COMMIT, loaded_service, recognize, recording
from support import RATE, eventually, join, spoken
from test_recognizer import Scene

from antiphon import InvalidInputError, ModelError, UnavailableError
from antiphon.core.asr_settings import AsrSettings
from antiphon.core.settings import load_settings
from antiphon.recognition.engine import Engine, Speech
from antiphon.recognition.whisper.model import Hypothesis
from antiphon.services.asr import engines
from antiphon.services.asr.engines import CircuitBreaker, load_engine
from antiphon.v1.asr_pb2 import RecognizeConfig
from antiphon.v1.common_pb2 import ListenOptions

SPEECH = Speech(np.zeros(RATE // 10, np.float32), "es")


class Transcriptions:
    """A stand-in server. Each of `answers` is text, a response, or None to hang."""

    def __init__(self):
        self.answers = []
        self.forms = []
        self.connections = []
        self.abandoned = 0

    async def handle(self, request):
        self.connections.append(request.transport.get_extra_info("peername"))
        if request.path != "/v1/audio/transcriptions":
            return web.Response(status=404, text="no")
        form = await request.post()
        audio = soundfile.read(io.BytesIO(form["file"].file.read()))
        self.forms.append({**form, "file": audio, "key": request.headers["Authorization"]})
        if (answer := self.answers.pop(0)) is None:
            try:
                await asyncio.Event().wait()
            finally:
                self.abandoned += 1
        return web.json_response({"text": answer}) if isinstance(answer, str) else answer


@pytest.fixture
async def server(monkeypatch):
    monkeypatch.setenv("ANTIPHON_ASR_API_KEY", "sk-secret")
    stand_in = Transcriptions()
    app = web.Application()
    app.router.add_route("*", "/{path:.*}", stand_in.handle)
    async with TestServer(app) as stand_in.http:
        stand_in.settings = AsrSettings(
            remote={"url": str(stand_in.http.make_url("/v1"))},
            engine_timeout_s=60,
            engine_retry_s=0,
        )
        stand_in.engine = load_engine(stand_in.settings)
        yield stand_in
        await stand_in.engine.close()


async def heard_with(server, parts, **options):
    service = copy.copy(await asyncio.to_thread(loaded_service))
    service._models = copy.copy(service._models)
    service._models.engine = CircuitBreaker(server.engine, server.settings)
    return await recognize(service, RecognizeConfig(options=ListenOptions(**options)), parts)


async def test_the_final_has_the_servers_words_in_the_detected_language(server):
    server.answers = [" ¿Qué hora es, Zylo?\n"]
    options = {"language": "auto", "vocabulary": ["Zylo"], "word_times": True}
    *_, pause, final = await heard_with(server, [recording("es-time")], **options)
    assert pause.pause.text == final.transcript.text == "¿Qué hora es, Zylo?"
    assert final.transcript.language == "es"
    assert [word.text for word in final.transcript.words] == pause.pause.text.split()
    (form,) = server.forms
    assert (form["model"], form["language"], form["prompt"]) == ("whisper-1", "es", "Zylo.")
    assert form["key"] == "Bearer sk-secret"
    assert form["file"][1] == RATE
    assert np.abs(form["file"][0]).max() > 0.1


async def test_whisper_stands_in_and_each_outage_is_reported_once(server):
    def failure():
        return web.json_response({"error": {"message": "bad key sk-secret"}}, status=401)

    server.answers = [failure(), failure(), "Remote.", failure()]
    heard = await heard_with(server, 4 * [join(0.5, spoken("Thank you."), 0.2), COMMIT])
    texts = [response.transcript.text for response in heard if response.transcript.final]
    assert texts == ["Thank you.", "Thank you.", "Remote.", "Thank you."]
    faults = [(r.transcript.utterance_id, r.fault) for r in heard if r.fault]
    assert [number for number, _ in faults] == [1, 4]
    assert "401 (set ANTIPHON_ASR_API_KEY): bad key ***" in faults[0][1]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({"text": "<html>", "content_type": "text/html"}, "check asr.remote.url"),
        ({"text": "{", "content_type": "application/json"}, "not valid"),
        ({"text": '{"text": 5}', "content_type": "application/json"}, "no JSON with `text`"),
        ({"status": 503, "text": "busy"}, "answered 503: busy"),
        ("word " * 1000, "over 4000 characters"),
        (None, "did not answer"),
    ],
)
async def test_a_bad_answer_is_named_and_the_server_is_left_alone_for_a_while(
    server, answer, cause
):
    server.answers = [web.Response(**answer) if isinstance(answer, dict) else answer]
    now = 0
    settings = AsrSettings(engine_timeout_s=60 if answer else 0.05)
    engine = CircuitBreaker(server.engine, settings, lambda: now)
    for _ in range(2):
        with pytest.raises(UnavailableError, match=cause):
            await engine.transcribe(SPEECH)
    assert len(server.forms) <= 1
    if answer:
        server.answers = ["Hola."]
        now = settings.engine_retry_s
        assert await engine.transcribe(SPEECH) == "Hola."


async def test_the_log_has_a_refusals_status_and_none_of_its_words(server, caplog):
    server.answers = [web.json_response({"error": {"message": "bad: my PIN is 1234"}}, status=400)]
    with pytest.raises(UnavailableError, match="my PIN"):
        await CircuitBreaker(server.engine, server.settings).transcribe(SPEECH)
    assert "answered 400; using" in caplog.text
    assert "PIN" not in caplog.text


async def test_a_server_that_is_down_is_named(server):
    await server.http.close()
    with pytest.raises(UnavailableError, match=r"cannot reach the transcription server at 127\."):
        await server.engine.transcribe(SPEECH)


async def test_requests_share_the_warm_connection_and_cancelling_closes_it(server):
    server.answers = ["Uno.", None]
    server.engine.keep_warm()
    await eventually(lambda: server.connections and not server.engine._api.warming)
    assert await server.engine.transcribe(SPEECH) == "Uno."
    request = asyncio.create_task(server.engine.transcribe(SPEECH))
    await eventually(lambda: len(server.forms) == 2)
    request.cancel()
    await eventually(lambda: server.abandoned)
    assert len(server.connections) == 3
    assert len({*server.connections}) == 1


def with_an_engine(scene, second_pass):
    scene.has_second_pass = True
    scene.second_pass = second_pass
    return scene


async def test_a_second_pass_is_cancelled_when_the_speaker_goes_on():
    cancelled = []

    async def second_pass(audio, local):
        if local.text.endswith("close?"):
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.append(local.text)
        return Hypothesis(local.text.upper())

    scene = Scene("What time do you close?", 300, "On Sunday I mean?", 2000, conversation=True)
    await with_an_engine(scene, second_pass).play()
    assert cancelled == ["What time do you close?"]
    whole = "WHAT TIME DO YOU CLOSE? ON SUNDAY I MEAN?"
    assert [event.draft.text for event in scene.of_kind("draft")] == scene.texts == [whole]
    assert scene.of_kind("pause")[-1].pause.text == whole


@pytest.mark.parametrize("count", [60, 86, 87, 88, 200])
async def test_no_word_is_lost_or_doubled_wherever_a_long_turn_is_cut(count):
    async def second_pass(audio, local):
        return Hypothesis(local.text.upper())

    text = " ".join(f"w{number}x" for number in range(count))
    scene = await with_an_engine(Scene(text, 2000, conversation=True), second_pass).play()
    assert scene.texts == [text.upper()]


class Shouting(Engine):
    def __init__(self, settings):
        self.words = settings.engine_options["words"]

    async def transcribe(self, speech):
        return self.words.upper()


async def test_a_package_supplies_an_engine(monkeypatch):
    offered = EntryPoints([EntryPoint("shouting", f"{__name__}:Shouting", "antiphon.asr")])
    monkeypatch.setattr(engines, "entry_points", offered.select)
    engine = load_engine(AsrSettings(engine="shouting", engine_options={"words": "hola"}))
    assert await engine.transcribe(SPEECH) == "HOLA"
    with pytest.raises(ModelError, match="'shouting' did not load: KeyError"):
        load_engine(AsrSettings(engine="shouting"))
    with pytest.raises(ModelError, match=r"install its package, or set one of .*shouting"):
        load_engine(AsrSettings(engine="other"))
    with pytest.raises(InvalidInputError, match=r"asr\.remote\.url is not set"):
        load_settings(asr={"engine": "remote"})
