"""The voice follows the language that a reply is written in, and no text is dropped in silence."""

import pytest
from world import virtual

from antiphon import Alignment, Audio, Fault, TurnStarted

VOICES = {"engine": "piper", "piper": ["en_US-john-medium"], "kokoro": True}


def voices(world):
    return [(options.engine, options.language) for options in world.stages.voices]


@pytest.mark.parametrize(
    ("reply", "language"), [("Su cita es el 15 de mayo.", "es"), ("您的预约是5月15日。", "zh")]
)
@virtual
async def test_a_reply_in_another_language_gets_its_voice_and_is_no_later(world, reply, language):
    world.new_gateway(VOICES)
    world.llm_does("It is on the 15th of May.", reply, "You are welcome.")
    waits = []
    async with world.dial(language="auto") as person:
        for spoken_by in ("piper", ""), ("kokoro", language), ("piper", ""):
            before = len(person.of(Audio))
            ended = await person.ask("Say that again.")
            assert voices(world)[-1] == spoken_by
            assert not ended.error
            waits.append(person.time_of(Audio, before) - person.time_of(TurnStarted, -1))
    assert waits[1] <= waits[0] + 1e-6


@virtual
async def test_two_languages_in_a_reply_share_one_clock_and_one_rate(world):
    world.new_gateway(VOICES)
    reply = "Sure! Su cita es el 15 de mayo. Is that all?"
    world.llm_does(reply)
    async with world.dial(language="auto") as person:
        assert (await person.ask("Say that in Spanish.")).reply == reply
    assert voices(world)[-3:] == [("piper", ""), ("kokoro", "es"), ("piper", "")]
    assert len({audio.sample_rate for audio in person.of(Audio)}) == 1
    words = [word for event in person.of(Alignment) for word in event.words]
    assert [reply[word.offset :].split()[0] for word in words] == reply.split()
    assert [word.start for word in words] == sorted({word.start for word in words})


@virtual
async def test_a_call_in_a_fixed_language_follows_only_a_script_that_its_voice_lacks(world):
    world.new_gateway(VOICES)
    world.llm_does("Su cita es el 15 de mayo.", "こんにちは。")
    async with world.dial() as person:
        for spoken_by in ("piper", ""), ("kokoro", "ja"):
            await person.ask("Hello.")
            assert voices(world)[-1] == spoken_by


@virtual
async def test_text_that_no_voice_can_say_is_reported(world):
    world.new_gateway(VOICES)
    world.llm_does("They say Привет there.")
    async with world.dial() as person:
        assert not (await person.ask("Hello.")).error
    (fault,) = person.of(Fault)
    assert "cannot speak language 'ru'" in fault.error
