"""A caller who answers, dictates and talks over the agent, through the WebSocket."""

import asyncio

import numpy as np
import pytest
from support import join, spoken, words

from antiphon import InvalidInputError, Transcript, TurnEnded, TurnStarted
from antiphon.audio.pcm import encode
from antiphon.bench.calls.dialogues import AgentUnderTest, summary
from antiphon.bench.calls.phone import dial
from antiphon.bench.figures import metric
from antiphon.sdk.recording import Replay
from antiphon.training.rooms import PHONE, as_phone_bytes


@pytest.fixture
def url(mesh):
    return f"{mesh.children['gateway'].facts['page'].rstrip('/')}/v1/converse"


@pytest.mark.parametrize("answer", ["Okay.", "The window seat."])
async def test_an_answer_over_the_end_of_a_question_is_a_turn(url, llm, answer):
    speech = spoken(answer)
    question = "Would you like the aisle or the window seat?"
    async with dial(url, greeting=question, speech={"seed": 0}) as phone:
        assert await phone.until(lambda: len(phone.audible) > 2, 30)
        await asyncio.sleep(0.9)
        await phone.speak(speech)
        assert await phone.until(lambda: phone.of_kind("turn_started")[1:], 30)
    assert words(phone.of_kind("turn_started")[1]["transcript"]) == words(answer)


async def test_a_date_with_a_pause_is_one_turn_and_its_requests_are_counted(mesh, url, llm):
    before = metric(mesh, "gateway", "antiphon_llm_requests_total")
    date = join("The fourth of May.", 0.9, "Nineteen eighty two.")
    report = summary(await AgentUnderTest(url, llm).replies_to([("Your date of birth?", date)]))
    assert (report["cut_in"], report["lost"]) == (0, 0)
    assert words(llm.requests[-1]["messages"][-1]["content"])[-2:] == ["may", "1982"]
    assert len(llm.requests) <= metric(mesh, "gateway", "antiphon_llm_requests_total") - before <= 4


@pytest.mark.parametrize("told_by", ["question", "application"])
async def test_a_spelled_name_on_a_phone_line(client, told_by):
    greeting = "How do you spell that?" if told_by == "question" else "Go ahead."
    events = []
    async with client.converse(
        input_format=PHONE, greeting=greeting, barge_in=False, seed=0
    ) as call:
        if told_by == "application":
            await call.expect("letters", length=4)
        async for event in call:
            events.append(event)
            if isinstance(event, TurnEnded):
                await call.send_audio(as_phone_bytes(join(0.3, "W, E,", 0.9, "B, B.", 0.3)))
                await call.end()
    (final,) = [event for event in events if isinstance(event, Transcript) and event.final]
    turn = [event for event in events if isinstance(event, TurnStarted)][-1]
    assert final.text == turn.transcript == "W-E-B-B"
    assert 0 < final.confidence == turn.confidence <= 1


async def test_a_session_sets_its_own_patience(client):
    speech = join("What time do you close?", 0.9, "Is there parking?")
    assert len(await Replay(speech, fast=True).run(client)) == 2
    assert len(await Replay(speech, fast=True).run(client, patience=4)) == 1
    for patience in (0, np.nan):
        with pytest.raises(InvalidInputError, match="patience must be from"):
            await Replay(speech, fast=True).run(client, patience=patience)


async def test_with_push_to_talk_okay_over_a_reply_is_a_turn(client):
    greeting = "Take the stairs. Turn left and walk to the very end of the hall, and then wait."
    turns = []
    async with (
        asyncio.timeout(30),
        client.converse(push_to_talk=True, greeting=greeting, seed=0) as call,
    ):
        async for event in call:
            if hasattr(event, "hops") and len(turns) == 1:
                await call.send_audio(encode(join(0.2, "Okay.")))
                await call.commit()
            elif isinstance(event, TurnStarted):
                turns.append(words(event.transcript))
            if len(turns) == 2:
                break
    assert turns == [[], ["okay"]]
