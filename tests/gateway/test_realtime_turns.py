"""/v1/realtime: speech, turn detection and interruptions."""

import asyncio

import numpy as np
import pytest
from fakes import LEVELS, WORD_SECONDS, now
from realtime_client import connected, message, prompt, turn_detection
from realtime_events import audio_in, words_in
from world import virtual

from antiphon.audio.pcm import decode

LONG = "One two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen."
BUFFER = "input_audio_buffer."


async def sounding(world, client):
    world.llm_does(LONG, "Very well.")
    await world.hear("Count for me.")
    return (await client.next("output_audio.delta"))["item_id"]


@virtual
async def test_a_spoken_question_gets_the_protocols_events_in_order(world):
    async with connected(world, audio=turn_detection(type="server_vad")) as client:
        await world.hear("How is Oslo?")
        asked_at = now()
        await client.next("output_audio.delta")
        assert now() - asked_at < 0.01, "the reply was prepared during the silence"
        response = await client.response()
    assert client.kinds(2) == [
        "input_audio_buffer.speech_started",
        "input_audio_buffer.speech_stopped",
        "input_audio_buffer.committed",
        "conversation.item.added",
        "conversation.item.done",
        "conversation.item.input_audio_transcription.completed",
        "response.created",
        "response.output_item.added",
        "conversation.item.added",
        "response.content_part.added",
        "response.output_audio.done",
        "response.output_audio_transcript.done",
        "response.content_part.done",
        "conversation.item.done",
        "response.output_item.done",
        "response.done",
    ]
    assert [e["delta"] for e in client.of("transcription.delta")] == ["How is", " Oslo?"]
    assert {e["item_id"] for e in client.events if e["type"].startswith(BUFFER)} == {
        client.items[0]
    }
    assert (response["status"], words_in(response)) == ("completed", "It is very nice.")
    assert (response["usage"]["input_tokens"], response["usage"]["output_tokens"]) == (10, 4)
    assert len(audio_in(client.events)) == 4 * WORD_SECONDS * 48_000
    assert len(world.stages.asked) == 1


@pytest.mark.parametrize(("kind", "encoding"), [("audio/pcmu", "mulaw"), ("audio/pcma", "alaw")])
@virtual
async def test_replies_come_in_g711(world, kind, encoding):
    async with connected(world, audio={"output": {"format": {"type": kind}}}) as client:
        await client.ask("Hello")
    samples = decode(audio_in(client.events), encoding)
    assert len(samples) == 4 * WORD_SECONDS * 8000
    assert np.median(samples) == pytest.approx(LEVELS[""], abs=0.01)


@pytest.mark.parametrize("kind", ["server_vad", "semantic_vad"])
@virtual
async def test_an_interrupted_reply_is_kept_as_the_client_truncates_it(world, kind):
    async with connected(world, audio=turn_detection(type=kind)) as client:
        reply = await sounding(world, client)
        await asyncio.sleep(1)
        speaking = asyncio.create_task(world.hear("Stop that now."))
        await client.next("speech_started")
        client.send("conversation.item.truncate", item_id=reply, content_index=0, audio_end_ms=2000)
        cancelled = await client.response()
        await client.next("truncated")
        assert cancelled["status_details"] == {"type": "cancelled", "reason": "turn_detected"}
        await speaking
        assert words_in(await client.response()) == "Very well."
        item = await client.retrieve(reply)
    assert item["content"][0]["transcript"] == "One two three four five"
    assert prompt(world) == [
        ("user", "Count for me."),
        ("assistant", "One two three four five"),
        ("user", "Stop that now."),
    ]


@virtual
async def test_semantic_detection_keeps_a_listening_noise_from_the_client(world):
    async with connected(world, audio=turn_detection(type="semantic_vad")) as client:
        await sounding(world, client)
        await world.hear("Mm-hmm.")
        assert (await client.response())["status"] == "completed"
        await asyncio.sleep(3)
    assert len(client.of("speech_started")) == len(client.of("response.created")) == 1


@virtual
async def test_a_reply_that_a_cough_has_stopped_is_taken_up_again(world):
    async with connected(world) as client:
        await sounding(world, client)
        await world.hear("")
        assert (await client.response())["status"] == "cancelled"
        assert (await client.response())["status"] == "completed"
    assert len(client.of("committed")) == 1


@virtual
async def test_speech_before_any_reply_joins_the_request(world):
    world.stages.first_word_seconds = 2
    async with connected(world) as client:
        await world.hear("Book a table.")
        await world.hear("For two.")
        assert (await client.response())["output"] == []
        await client.response()
    assert prompt(world) == [("user", "Book a table. For two.")]
    assert len(client.items) == 3


@virtual
async def test_with_interruptions_off_speech_is_answered_afterwards(world):
    options = turn_detection(type="server_vad", interrupt_response=False)
    async with connected(world, audio=options) as client:
        await sounding(world, client)
        await world.hear("And then?")
        assert [words_in(await client.response()) for _ in range(2)] == [LONG, "Very well."]
    assert prompt(world) == [("user", "Count for me."), ("assistant", LONG), ("user", "And then?")]


@virtual
async def test_manual_turns_wait_for_a_commit_and_then_for_a_request(world):
    async with connected(world, audio=turn_detection()) as client:
        assert (await client.refusal(BUFFER + "commit"))[
            "code"
        ] == "input_audio_buffer_commit_empty"
        world.stages.uncommitted = "Forget this."
        client.append(1)
        client.send(BUFFER + "clear")
        await client.next("cleared")
        world.stages.uncommitted = "First half,"
        client.append(1)
        await asyncio.sleep(5)
        assert client.items == []
        client.send(BUFFER + "commit")
        await client.next("transcription.completed")
        world.stages.uncommitted = "second half."
        client.append(1)
        await asyncio.sleep(5)
        assert world.stages.asked == []
        client.send(BUFFER + "commit")
        await client.respond()
    assert prompt(world) == [("user", "First half, second half.")]
    assert client.of("speech_started") == []
    assert world.stages.listening.push_to_talk


@virtual
async def test_committed_silence_is_an_item_with_no_words(world):
    async with connected(world, audio=turn_detection()) as client:
        client.append(0.5)
        client.send(BUFFER + "commit")
        assert (await client.next("transcription.completed"))["transcript"] == ""
        assert (await client.retrieve(client.items[0]))["role"] == "user"
        assert (await client.respond())["status"] == "completed"


@virtual
async def test_a_commit_is_refused_while_the_recogniser_is_down(world):
    async with connected(world) as client:
        client.append(0.5)
        await asyncio.sleep(1)
        world.stages.kill("asr")
        assert (await client.refusal(BUFFER + "commit"))["type"] == "server_error"
        assert (await client.ask("Still there?"))["status"] == "completed"


@pytest.mark.parametrize(
    "options",
    [
        {"type": "transcription"},
        {"audio": turn_detection(type="server_vad", create_response=False)},
    ],
)
@virtual
async def test_speech_can_be_transcribed_without_a_reply(world, options):
    async with connected(world, **options) as client:
        await world.hear("Just write this.")
        assert (await client.next("transcription.completed"))["transcript"] == "Just write this."
        await asyncio.sleep(5)
    assert world.stages.asked == client.of("response.created") == []


@virtual
async def test_a_response_asked_for_while_the_user_talks_does_not_cut_in(world):
    async with connected(world) as client:
        speaking = asyncio.create_task(world.hear("I have more to say.", seconds=3))
        await client.next("speech_started")
        assert (await client.respond())["output"] == []
        await speaking
        assert (await client.response())["status"] == "completed"


@virtual
async def test_cancelling_stops_the_response_and_a_second_is_refused_meanwhile(world):
    async with connected(world) as client:
        assert (await client.refusal("response.cancel"))["code"] == "response_cancel_not_active"
        await sounding(world, client)
        error = await client.refusal("response.create")
        assert error["code"] == "conversation_already_has_active_response"
        assert error["param"] is None
        client.send("response.cancel")
        assert (await client.response())["status_details"]["reason"] == "client_cancelled"
        assert words_in(await client.ask("Go on")) == "Very well."


@virtual
async def test_an_item_added_during_a_response_comes_after_it(world):
    async with connected(world) as client:
        await sounding(world, client)
        await client.add_item(message("Meanwhile."))
        await client.response()
        await client.respond()
    assert [role for role, _ in prompt(world)] == ["user", "assistant", "user"]


@virtual
async def test_silence_after_the_reply_has_played_triggers_a_response(world):
    options = turn_detection(type="server_vad", idle_timeout_ms=5000)
    async with connected(world, audio=options) as client:
        await world.hear("Hello.")
        began = now()
        await client.response()
        await client.next("timeout_triggered")
        assert now() - began == pytest.approx(4 * WORD_SECONDS + 5, abs=0.05)
        assert (await client.response())["status"] == "completed"


@virtual
async def test_a_refused_response_names_its_field(world):
    async with connected(world) as client:
        response = {"tool_choice": {"type": "function", "name": "missing"}}
        error = await client.refusal("response.create", response=response)
        assert error["param"] == "response.tool_choice"
