"""Text in a language that the request did not name, through the real voices."""

import openai
import pytest
from test_http_and_engines import openai_client

from antiphon import InvalidInputError, Speech
from antiphon.text.languages import has_japanese


@pytest.mark.parametrize("text", ["您的预约是5月15日。", "ご予約は5月15日です。"])
async def test_chinese_and_japanese_need_no_language(mesh, text):
    if "です" in text and not has_japanese():
        pytest.skip("needs the kokoro-ja extra")
    async with openai_client(mesh) as api:
        made = await api.audio.speech.create(
            model="tts-1", voice="alloy", input=text, response_format="pcm"
        )
    assert len(made.content) > 48_000


async def test_each_script_is_read_by_its_own_rules(client):
    speech = await Speech.collect(client.speak("It is 15. 是15个。"))
    assert "".join(word.spoken for word in speech.words) == "Itisfifteen.是十五个。"


async def test_a_script_that_no_voice_has_is_an_error(mesh, client):
    with pytest.raises(InvalidInputError, match="cannot speak language 'ru'"):
        await Speech.collect(client.speak("Привет, мир."))
    async with openai_client(mesh) as api:
        with pytest.raises(openai.BadRequestError, match="'ru'"):
            await api.audio.speech.create(model="tts-1", voice="alloy", input="Say Привет.")
