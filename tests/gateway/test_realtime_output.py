"""A Realtime session with tracks, whose replies the server plays, stops and truncates."""

import asyncio

import pytest
from fakes import WORD_SECONDS
from realtime_client import connected, prompt, turn_detection
from realtime_events import words_in
from world import virtual

LONG = "One two three four five six seven eight nine ten eleven twelve."


def words_played(client):
    """Those that are at least half played."""
    return LONG.split()[: int(client.played_seconds / WORD_SECONDS + 0.5)]


async def playing(world, client, seconds):
    world.llm_does(LONG, "Very well.")
    await world.hear("Count for me.")
    await client.next("output_audio_buffer.started")
    await asyncio.sleep(seconds)


@virtual
async def test_a_reply_plays_on_the_track_and_is_told_of_in_order(world):
    async with connected(world, has_tracks=True) as client:
        response = await client.ask("Hello")
        assert client.played_seconds < 4 * WORD_SECONDS
        assert (await client.next("buffer.stopped"))["response_id"] == response["id"]
        assert client.played_seconds == pytest.approx(4 * WORD_SECONDS)
        client.send("output_audio_buffer.clear")
        assert (await client.retrieve(client.items[-1]))["status"] == "completed"
    kinds = client.kinds()
    assert kinds.index("response.content_part.added") < kinds.index("output_audio_buffer.started")
    assert words_in(response) == "It is very nice."
    assert not client.of("output_audio.delta") + client.of("cleared")


# The last is after `response.done`, when only the buffer still has the reply.
@pytest.mark.parametrize("seconds", [0.05, 0.9, 2.5, 4.1])
@pytest.mark.parametrize("how", ["server_vad", "semantic_vad", "clear", "cancel and clear"])
@virtual
async def test_the_history_keeps_what_had_played_when_a_reply_was_stopped(world, how, seconds):
    detection = turn_detection(type=how if how.endswith("vad") else "server_vad")
    async with connected(world, has_tracks=True, audio=detection) as client:
        await playing(world, client, seconds)
        if how.startswith("cancel") and not client.of("response.done"):
            client.send("response.cancel")
        if how.endswith("clear"):
            client.send("output_audio_buffer.clear")
            await asyncio.sleep(1)
        speaking = asyncio.create_task(world.hear("No wait, stop that."))
        truncated = await client.next("conversation.item.truncated")
        played = words_played(client)
        assert truncated["audio_end_ms"] == pytest.approx(1000 * client.played_seconds, abs=1)
        assert client.played_seconds < seconds + 0.6
        await speaking
        await client.next("output_audio_buffer.stopped")
    assert client.played_seconds == pytest.approx(
        truncated["audio_end_ms"] / 1000 + 2 * WORD_SECONDS, abs=0.002
    )
    replies = [words for role, words in prompt(world) if role == "assistant"]
    assert " ".join(replies).split() == played
    assert len(client.of("output_audio_buffer.cleared")) == 1


@virtual
async def test_speech_that_may_not_interrupt_leaves_replies_to_play_in_turn(world):
    detection = turn_detection(type="server_vad", interrupt_response=False)
    async with connected(world, has_tracks=True, audio=detection) as client:
        await playing(world, client, 1)
        await world.hear("And then?")
        for _ in range(2):
            await client.next("output_audio_buffer.stopped")
    assert client.played_seconds == pytest.approx(14 * WORD_SECONDS)
    steps = [kind.partition(".")[2] for kind in client.kinds() if "output_audio_buffer" in kind]
    assert steps == ["started", "stopped"] * 2


@virtual
async def test_a_client_that_truncates_for_itself_has_the_last_word(world):
    async with connected(world, has_tracks=True) as client:
        await playing(world, client, 2)
        where = {"item_id": client.items[-1], "content_index": 0}
        client.send("conversation.item.truncate", **where, audio_end_ms=800)
        await client.next("output_audio_buffer.cleared")
        await asyncio.sleep(5)
        assert (await client.retrieve(client.items[-1]))["content"][0]["transcript"] == "One two"
    assert client.played_seconds < 2.1


@virtual
async def test_clearing_stops_a_reply_outside_the_conversation(world):
    world.llm_does(LONG)
    async with connected(world, has_tracks=True) as client:
        client.send("response.create", response={"conversation": "none"})
        await client.next("output_audio_buffer.started")
        client.send("output_audio_buffer.clear")
        assert (await client.response())["status"] == "cancelled"
    assert not client.of("truncated")


@virtual
async def test_a_socket_has_no_output_buffer(world):
    async with connected(world) as client:
        assert (await client.refusal("output_audio_buffer.clear"))["param"] == "type"
