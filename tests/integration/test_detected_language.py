"""`language = "auto"` through the gateway: the command, the SDK's partials and OpenAI's route."""

import asyncio
import itertools
from pathlib import Path

import openai
from test_cli import assert_one_line, lines, run

from antiphon import samples
from antiphon.audio.files import read_pcm

SPEECH = Path(__file__).parents[1] / "data" / "speech"


def test_the_command_names_each_files_language(mesh):
    command = "transcribe", "--server", mesh.address, SPEECH / "es-capital.ogg"
    spanish, english = lines(run(*command, samples.QUESTION, "--language", "auto", "--json"))
    assert (spanish["language"], spanish["transcript"]) == ("es", "¿Cuál es la capital de Francia?")
    assert english["language"] == "en"
    assert_one_line(run(*command, "--languages", "es,xx"), "does not know 'xx'")


async def test_partials_with_no_spaces_keep_their_stable_text(client):
    audio = read_pcm(SPEECH / "zh-booking.ogg")

    async def microphone():
        for start in range(0, len(audio), 3200):
            yield audio[start : start + 3200]
            await asyncio.sleep(0.03)

    *partials, final = [heard async for heard in client.transcribe(microphone(), language="auto")]
    assert final.language == "zh"
    assert " " not in final.text
    for earlier, later in itertools.pairwise(partials):
        assert later.language
        assert later.text.startswith(earlier.stable) or later.language != earlier.language


async def test_verbose_json_has_the_detected_language(mesh):
    url = mesh.children["gateway"].facts["page"] + "v1"
    async with openai.AsyncOpenAI(base_url=url, api_key="any", max_retries=0) as api:
        heard = await api.audio.transcriptions.create(
            model="w", file=SPEECH / "es-time.ogg", language="auto", response_format="verbose_json"
        )
    assert (heard.language, heard.text) == ("es", "¿Qué hora es?")
