import asyncio
import contextlib
import io
import itertools
import json
import logging
import resource

import numpy as np
import pytest
import soundfile
from fakes import now
from hypothesis import given
from hypothesis import strategies as st
from world import virtual

from antiphon import Audio, InvalidInputError, TurnEnded, tool
from antiphon.audio.pcm import encode
from antiphon.runtime.streams import TENANT
from antiphon.services.gateway.edge.responses import error_response
from antiphon.services.gateway.storage.tracks import Tracks
from antiphon.v1.asr_pb2 import RecognizeResponse, SpeechStarted
from antiphon.v1.common_pb2 import Transcript

RATE = 16_000


async def fetch(world, session_id, transcript=False):
    pieces = world.gateways[-1].recording(session_id, transcript)
    data = b"".join([piece async for piece in pieces])
    if transcript:
        return [json.loads(line) for line in data.splitlines()]
    return soundfile.read(io.BytesIO(data))[0].T


@virtual
async def test_a_recording_has_each_side_as_it_was_heard(world):
    @tool
    async def book() -> str:
        return "Booked."

    world.llm_does(("", "book", {}), "One two three four five six seven eight.")
    async with world.dial(record=True, tools=[book]) as person:
        await asyncio.sleep(2)
        await person.call.send_audio(encode(np.full(RATE, -0.5, np.float32)))
        await person.call.send_text("Book it.")
        await person.next(Audio)
        await asyncio.sleep(1.2)
        await person.call.interrupt()
        await asyncio.sleep(6 - now())
        world.drop_line()
        await person.call.say("Back.")
        await asyncio.sleep(2)
    caller, agent = await fetch(world, person.call.session_id)
    assert len(caller) / RATE == pytest.approx(8, abs=0.1)
    assert np.flatnonzero(caller)[[0, -1]] / RATE == pytest.approx([1, 2], abs=0.05)
    sounding = np.flatnonzero(agent[: 6 * RATE] > 0.1)[[0, -1]] / RATE
    assert sounding == pytest.approx([2.4, 3.6], abs=0.05)
    lines = await fetch(world, person.call.session_id, transcript=True)
    assert [line.get("text") or line["result"] for line in lines if "role" in line] == [
        "Book it.",
        "Booked.",
        "One two three",
        "Back.",
    ]
    assert [line["at"] for line in lines if "role" in line] == pytest.approx(
        [2, 2.2, 2.4, 6], abs=0.1
    )
    assert (lines[0]["version"], lines[-1]["usage"]["tool_calls"]) == (1, 1)
    TENANT.set("other")
    for session_id in (person.call.session_id, f"../default/{person.call.session_id}"):
        with pytest.raises(InvalidInputError, match="no recording"):
            await fetch(world, session_id)


@virtual
async def test_a_recording_that_is_missing_or_was_emptied_is_not_found(world):
    async with world.dial(greeting="Hello.", record=True) as person:
        await person.next(TurnEnded)
    await asyncio.sleep(1)
    for remove in (lambda path: path.write_bytes(b""), lambda path: path.unlink()):
        for path in world.folder.rglob("1.*"):
            remove(path)
        for session_id, transcript in itertools.product([person.call.session_id, "0" * 16], [0, 1]):
            with pytest.raises(InvalidInputError) as refused:
                await fetch(world, session_id, transcript)
            assert error_response(refused.value).status == 404


@virtual
async def test_the_operator_decides_who_records(world):
    async with world.dial(greeting="Hello.") as person:
        await person.next(TurnEnded)
    assert not (world.folder / "recordings").exists()
    world.new_gateway(record="always")
    async with world.dial(greeting="Hello.") as person:
        await person.next(TurnEnded)
    assert (await fetch(world, person.call.session_id))[1].any()
    world.new_gateway(record="never")
    with pytest.raises(InvalidInputError, match="never"):
        async with world.converse(record=True):
            pass


@contextlib.contextmanager
def full_disk(room):
    """No file of this process can grow past `room` bytes."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    logging.disable()  # pytest's own capture is a file too
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.mark.parametrize("room_comes_back", [True, False])
@virtual
async def test_a_full_disk_leaves_valid_lines_and_a_marked_gap(world, room_comes_back):
    async with world.dial(record=True) as person:
        await person.ask("One.")
        await asyncio.sleep(5)
        (transcript,) = world.folder.rglob("*.jsonl")
        with full_disk(transcript.stat().st_size + 10):
            await person.ask("Two.")
            await asyncio.sleep(5)
            if not room_comes_back:
                await person.call.hang_up()
                await asyncio.sleep(1)
        if room_comes_back:
            await person.ask("Three.")
        seconds = now()
    lines = await fetch(world, person.call.session_id, transcript=True)
    asked = [line["text"] for line in lines if line.get("role") == "user"]
    (gap,) = [line for line in lines if line.get("role") == "gap"]
    audio = await fetch(world, person.call.session_id)
    if room_comes_back:
        assert asked == ["One.", "Two.", "Three."]
        assert (gap["at"], gap["seconds"]) == pytest.approx((3.3, 6.8), abs=0.7)
        assert audio.shape[1] / RATE == pytest.approx(seconds, abs=0.2)
    else:
        assert (asked, lines[-1]) == (["One."], gap)
        assert audio[1].any()


@given(st.lists(st.tuples(st.sampled_from("cat"), st.floats(0, 3), st.floats(0, 3)), max_size=12))
def test_however_audio_arrives_none_of_it_is_lost(steps):
    tracks, at, taken, given_samples = Tracks(), 0, b"", {"c": 0, "a": 0}
    for kind, wait, seconds in steps:
        at += wait
        if kind == "t":
            taken += tracks.take(at)
        else:
            samples = np.full(round(seconds * RATE), 0.5, np.float32)
            (tracks.add_caller if kind == "c" else tracks.add_agent)(samples, at)
            given_samples[kind] += len(samples)
    stereo = np.frombuffer(taken + tracks.take(at, last=True), "<i2").reshape(-1, 2)
    assert np.count_nonzero(stereo, axis=0).tolist() == [*given_samples.values()]
    assert len(stereo) >= int(at * RATE)


async def say_into(person, text, seconds=2.0):
    """Loudly, and in step with the input's audio clock, which `person.seconds` keeps."""
    start = getattr(person, "seconds", 0)
    person.seconds = start + seconds
    for _ in range(round(seconds * 10)):
        await asyncio.sleep(0.1)
        await person.call.send_audio(encode(np.full(RATE // 10, -0.5, np.float32)))
    words = Transcript(utterance_id=round(person.seconds), text=text, start=start + 0.3)
    words.end, words.final = person.seconds - 0.3, text.endswith(".")
    started = SpeechStarted(utterance_id=words.utterance_id)
    person.world.stages.heard.post(RecognizeResponse(speech_started=started))
    person.world.stages.heard.post(RecognizeResponse(transcript=words))
    if words.final:
        await person.next(TurnEnded)


def seconds_of_sound(track):
    return np.count_nonzero(np.abs(track) > 0.1) / RATE


async def words_in(world, session_id):
    lines = await fetch(world, session_id, transcript=True)
    return [line.get("text", line.get("arguments")) for line in lines if "role" in line]


@virtual
async def test_a_card_is_silenced_on_both_sides_even_if_the_caller_hangs_up_in_it(world):
    world.llm_does("Okay.", "Okay.", "That is 4111111111111111 then.", "Okay.")
    async with world.dial(record=True) as person:
        for text in ("Hello.", "It is 4111 1111.", "1111 1111.", "Thanks.", "Or 5555 5555 55"):
            await say_into(person, text)
        await asyncio.sleep(0.1)
    caller, agent = await fetch(world, person.call.session_id)
    assert seconds_of_sound(caller) == pytest.approx(2 * 2 - 0.3, abs=0.05)  # less an echo's margin
    assert seconds_of_sound(agent) == pytest.approx(3 * 0.4, abs=0.1)
    assert await words_in(world, person.call.session_id) == [
        *("Hello.", "Okay.", "It is [card number].", "Okay.", "[card number]."),
        *("That is [card number] then.", "Thanks.", "Okay."),
    ]


@virtual
async def test_nothing_is_kept_while_keeping_is_paused_even_across_a_resume(world):
    @tool
    async def unlock(word: str) -> str:
        return "Open."

    world.llm_does("Okay.", ("", "unlock", {"word": "sesame"}), "Sesame it is.", "Okay.")
    async with world.dial(record=True, tools=[unlock]) as person:
        await say_into(person, "Hello.")
        await asyncio.sleep(0.5)
        await person.call.pause_keeping()
        await say_into(person, "Open sesame.")
        world.drop_line()
        await person.ask("Sesame again.")
        await person.call.resume_keeping()
        await asyncio.sleep(0.5)
        await person.ask("Thanks.")
    caller, agent = await fetch(world, person.call.session_id)
    assert seconds_of_sound(caller) == pytest.approx(2, abs=0.05)
    assert seconds_of_sound(agent) == pytest.approx(2 * 0.4, abs=0.1)
    kept = await words_in(world, person.call.session_id)
    assert [text for text in kept if text] == ["Hello.", "Okay.", "Thanks.", "Okay."]
