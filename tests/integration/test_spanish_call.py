"""A call in another language, with nothing set but `auto` and Kokoro."""

from support import silence, words

from antiphon import Audio, AudioFormat, TurnStarted
from antiphon.audio.pcm import encode

QUESTION = "Buenos días, ¿cuál es la capital de España?"
REPLY = "La capital es Madrid, y está a 600 kilómetros de aquí."


async def test_a_spoken_spanish_question_gets_a_spoken_spanish_answer(client, llm):
    llm.reply = REPLY
    asking = client.speak(QUESTION, voice="em_alex", output_format=AudioFormat())
    question = b"".join([event.data async for event in asking if isinstance(event, Audio)])
    async with client.converse(language="auto", output_format=AudioFormat()) as call:
        await call.send_audio(encode(silence(0.3)) + question)
        await call.end()
        events = [event async for event in call]
    turn = [event for event in events if isinstance(event, TurnStarted)][-1]
    assert turn.language == "es"
    assert "capital de España" in llm.requests[-1]["messages"][-1]["content"]
    answer = b"".join(e.data for e in events if isinstance(e, Audio) and e.turn_id == turn.turn_id)
    heard = [said async for said in client.transcribe(answer, language="auto") if said.final]
    assert {said.language for said in heard} == {"es"}
    assert {"capital", "madrid", "600"} <= {*words(" ".join(said.text for said in heard))}
