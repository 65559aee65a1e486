import asyncio
from contextlib import AsyncExitStack

import numpy as np
import pytest
from support import cut, eventually, heard_in, join, noise, silence, spoken, words

from antiphon import (
    Audio,
    AudioEnded,
    AudioFormat,
    Ducked,
    InvalidInputError,
    LimitError,
    Resumed,
    Speech,
    TurnEnded,
    TurnStarted,
)
from antiphon.audio.levels import speech_end
from antiphon.audio.pcm import decode, encode
from antiphon.bench.caller import call
from antiphon.bench.figures import metric
from antiphon.sdk.recording import Replay

DIRECTIONS = (
    "Take the stairs. Turn left and walk to the very end of the hall. The door code is 5082."
)


async def first(caller, kind):
    return (await caller.first(kind))[1]


async def until(conversation, kind):
    events = []
    async with asyncio.timeout(30):
        async for event in conversation:
            events.append(event)
            if isinstance(event, kind):
                break
    return events


def kinds(caller):
    return [type(event) for _, event in caller.events]


def history(llm):
    return [(m["role"], m["content"]) for m in llm.requests[-1]["messages"]]


async def test_a_spoken_question_gets_a_spoken_answer(client, llm, question, whisper):
    replay = Replay(question)
    (answer,) = await replay.run(client, system_prompt="Be brief.", seed=0)
    assert history(llm) == [("system", "Be brief."), ("user", "What is the capital of France?")]
    assert heard_in(answer.speech, whisper) == words(llm.reply)
    assert set(answer.hops) >= {
        "endpointing",
        "asr",
        "llm",
        "lm",
        "acoustic",
        "vocoder",
        "transport",
    }
    assert min(answer.hops.values()) >= 0
    from_the_end = answer.speech.audible_at - replay.sent_at(speech_end(question))
    assert answer.ttfa_ms == pytest.approx(from_the_end * 1000, abs=1)


async def test_a_fast_recording_gets_each_answer_in_order_with_history(client, llm):
    answers = await Replay(join("What time is it?", 2, "No."), fast=True).run(
        client, system_prompt=""
    )
    assert [words(answer.transcript) for answer in answers] == [words("what time is it"), ["no"]]
    assert [role for role, _ in history(llm)] == ["user", "assistant", "user"]


async def test_noise_gives_no_turn(client, llm):
    assert await Replay(join(noise(2, 0.05), 1), fast=True).run(client) == []
    assert llm.requests == []


async def test_a_turn_closes_when_the_audio_just_stops(client):
    async with client.converse() as conversation:
        await conversation.send_audio(encode(spoken("Turn the heating down.")))
        started = (await until(conversation, TurnStarted))[-1]
    assert words(started.transcript) == words("turn the heating down")


async def test_long_packets_are_not_taken_for_a_stall(client):
    text = "Please turn the heating down in the kitchen"
    async with client.converse() as conversation:
        for second in cut(encode(spoken(text)), [32_000]):
            await conversation.send_audio(second)
            await asyncio.sleep(1)
        started = (await until(conversation, TurnStarted))[-1]
    assert words(started.transcript) == words(text)


async def test_ending_in_mid_speech_still_delivers_the_reply(client, llm):
    async with client.converse() as conversation:
        await conversation.send_audio(encode(spoken("Turn the heating down.")))
        await conversation.end()
        events = [event async for event in conversation]
    assert events[-1] == TurnEnded(events[-1].turn_id, llm.reply, interrupted=False, error="")


async def test_push_to_talk(client):
    async with client.converse(push_to_talk=True) as conversation:
        await conversation.send_audio(encode(join("Is it open?", 2.5, "Or is it closed?")))
        await conversation.commit()
        started = (await until(conversation, TurnStarted))[-1]
    assert words(started.transcript) == words("is it open or is it closed")


async def test_real_words_end_the_reply_and_history_keeps_what_was_played(client, llm):
    llm.reply = DIRECTIONS
    async with call(client) as caller:
        await caller.conversation.send_text("Where is it?")
        turn = (await first(caller, Audio)).turn_id

        def timed():
            return [w for _, event in caller.events for w in getattr(event, "words", ())]

        await eventually(lambda: len(timed()) > 3)
        await asyncio.sleep(0.5)
        await caller.conversation.played(turn, timed()[2].end)
        llm.reply = "All right."
        exchange = await caller.ask(spoken("Wait, stop."))
    ended = await first(caller, TurnEnded)
    assert ended == TurnEnded(turn, "Take the stairs.", interrupted=True, error="")
    assert history(llm)[2] == ("assistant", "Take the stairs.")
    later = [event for _, event in caller.events[kinds(caller).index(TurnEnded) :]]
    assert {event.turn_id for event in later if isinstance(event, Audio)} == {
        exchange.ended.turn_id
    }
    assert kinds(caller).index(Ducked) < kinds(caller).index(TurnEnded)


async def test_a_listening_noise_ducks_the_reply_and_it_goes_on(client, llm):
    llm.reply = DIRECTIONS
    async with call(client) as caller:
        await caller.conversation.send_text("Where is it?")
        await first(caller, Audio)
        await caller.speak(spoken("Okay."))
        ended = await first(caller, TurnEnded)
    assert (ended.reply, ended.interrupted) == (DIRECTIONS, False)
    assert (
        kinds(caller).index(Ducked) < kinds(caller).index(Resumed) < kinds(caller).index(AudioEnded)
    )
    assert len(llm.requests) == 1


@pytest.mark.parametrize("voice_over", [False, True])
async def test_the_agents_own_echo_does_not_interrupt_it(client, llm, voice_over):
    llm.reply, room, events = DIRECTIONS, silence(30), []
    sent, written = 0, None
    async with client.converse(output_format=AudioFormat()) as conversation:

        async def microphone():
            nonlocal sent
            for packet in cut(room, [320]):
                await conversation.send_audio(encode(packet))
                sent += 320
                await asyncio.sleep(0.02)

        if voice_over:
            room[32_000 : 32_000 + len(spoken("Wait, stop."))] = spoken("Wait, stop.")
        sending = asyncio.create_task(microphone())
        await conversation.send_text("Where is it?")
        async for event in conversation:
            events.append(type(event))
            if isinstance(event, Audio):
                echo = decode(event.data) * 10 ** (-15 / 20)
                written = max(written or 0, sent + 2240 * (written is None))  # 140 ms late
                room[written : written + len(echo)] += echo
                written += len(echo)
            if isinstance(event, TurnEnded):
                break
        sending.cancel()
    assert (Ducked in events, event.interrupted) == (voice_over, voice_over)


@pytest.mark.parametrize("gap", [0.5, 0.9, 1.2])
async def test_going_on_before_the_reply_is_heard_gives_one_answer(client, llm, gap):
    llm.first_word_seconds = 2
    (answer,) = await Replay(join("Make it next Friday.", gap, "Morning.")).run(client)
    assert words(answer.transcript) == words("make it next friday morning")
    assert history(llm)[1:] == [("user", answer.transcript)]
    assert answer.speech.seconds > 1


async def test_no_old_audio_follows_an_interruption(client, llm):
    llm.reply, events = DIRECTIONS, []
    async with client.converse() as conversation:
        for _ in range(20):
            await conversation.send_text("Again.")
            events += await until(conversation, TurnStarted)
            events += await until(conversation, Audio)
    current, audible = None, set()
    for event in events:
        if isinstance(event, TurnStarted | TurnEnded):
            current = event.turn_id if isinstance(event, TurnStarted) else None
        elif isinstance(event, Audio):
            assert event.turn_id == current
            audible.add(current)
    assert len(audible) == 20


async def test_the_applications_own_words(client, llm, whisper):
    async def answer():
        for word in ("We ", "close ", "at ", "midnight."):
            yield word

    said, speech = [], {}
    async with client.converse(
        greeting="Good morning.", client_llm=True, barge_in=False, seed=0
    ) as conversation:
        await conversation.send_text("When do you close?")
        await conversation.say("Goodbye.")
        async for event in conversation:
            if isinstance(event, TurnStarted) and event.transcript:
                await conversation.reply(event.turn_id, answer())
                await conversation.end()
            elif isinstance(event, Audio):
                speech.setdefault(event.turn_id, Speech()).add(event)
            elif isinstance(event, TurnEnded):
                said.append(event.reply)
    assert said == ["Good morning.", "We close at midnight.", "Goodbye."]
    assert [heard_in(one, whisper) for one in speech.values()] == list(map(words, said))
    assert llm.requests == []


async def test_callers_do_not_change_each_others_results(client):
    texts = ["Is the shop open today?", "How far is the station?", "Can I bring my dog?"]

    async def run(text):
        (answer,) = await Replay(spoken(text), fast=True).run(client, seed=0)
        return answer.transcript, decode(bytes(answer.speech.pcm))

    alone = [await run(text) for text in texts]
    for (text, audio), (expected, expected_audio) in zip(
        await asyncio.gather(*map(run, texts)), alone, strict=True
    ):
        assert text == expected
        np.testing.assert_allclose(audio, expected_audio, atol=1e-3)
    assert [words(text) for text, _ in alone] == list(map(words, texts))


async def test_past_capacity_a_caller_is_refused_and_the_others_go_on(client, mesh, llm):
    await eventually(lambda: metric(mesh, "gateway", "antiphon_open_streams") == 0)
    async with AsyncExitStack() as stack:
        admitted = [await stack.enter_async_context(client.converse()) for _ in range(4)]
        with pytest.raises(LimitError, match="max_conversations"):
            await stack.enter_async_context(client.converse())
        await admitted[0].send_text("Hello.")
        assert (await until(admitted[0], TurnEnded))[-1].reply == llm.reply


async def test_bad_options_are_refused_on_connecting(client):
    for options in ({"voice": "nobody"}, {"speed": 0.1}, {"input_format": AudioFormat(0)}):
        with pytest.raises(InvalidInputError):
            async with client.converse(**options):
                pass
