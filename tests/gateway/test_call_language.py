"""The voice and the agent's own words follow the caller's language."""

import asyncio

from realtime_client import connected
from world import virtual

from antiphon import Audio, Fault, Reconnected, TurnEnded, TurnStarted
from antiphon.runtime.streams import Requests

VOICES = {"engine": "piper", "piper": ["en_US-john-medium"], "kokoro": True}


async def voice_for(world, person, text, language):
    await person.speak(text, language=language)
    assert (await person.next(TurnStarted)).language == language
    await person.next(TurnEnded)
    return world.stages.voices[-1].engine, world.stages.voices[-1].language


@virtual
async def test_the_voice_follows_each_change_and_is_ready_when_the_turn_ends(world):
    world.new_gateway(VOICES)
    world.llm_does("Son las tres.", "It is three.")
    async with world.dial(language="auto") as person:
        assert await voice_for(world, person, "¿Qué hora es?", "es") == ("kokoro", "es")
        assert person.time_of(Audio) - person.time_of(TurnStarted) < 0.01
        assert await voice_for(world, person, "What is the time?", "en") == ("piper", "en")
    assert len(world.stages.asked) == 2


@virtual
async def test_the_predictor_is_told_the_language_of_each_turn(world):
    told = {}
    predict = world.stages._handlers["predictor", ""]

    async def noting(requests, responses):
        async def passed_on():
            async for request in requests:
                told[request.heard.text] = request.heard.language
                yield request

        await predict(Requests(requests.first, passed_on()), responses)

    world.stages._handlers["predictor", ""] = noting
    world.new_gateway(VOICES)
    async with world.dial(language="auto", can_hang_up=True) as person:
        await voice_for(world, person, "¿Qué hora es?", "es")
        await voice_for(world, person, "Quelle heure est-il ?", "fr")
    assert (told["¿Qué hora es?"], told["Quelle heure est-il ?"]) == ("es", "fr")


@virtual
async def test_a_language_with_no_voice_is_told_of_once_and_the_call_goes_on(world):
    world.new_gateway(VOICES)
    async with world.dial(language="auto") as person:
        for language in ("de", "en", "de"):
            assert (await voice_for(world, person, "Wie spät ist es?", language))[0] == "piper"
    (fault,) = person.of(Fault)
    assert "voice.piper" in fault.error


@virtual
async def test_a_language_that_the_application_has_set_is_kept(world):
    world.new_gateway(VOICES)
    async with world.dial(language="fr") as person:
        await person.speak("¿Qué hora es?", language="es")
        await person.next(TurnEnded)
    assert world.stages.voices[-1].language == "fr"


@virtual
async def test_setting_the_language_back_to_english_brings_back_the_english_voice(world):
    world.new_gateway(VOICES)
    async with connected(world) as client:
        for language, engine in (("es", "kokoro"), ("en", "piper")):
            await client.update(audio={"input": {"transcription": {"language": language}}})
            await client.ask("Hola")
            assert world.stages.voices[-1].engine == engine


@virtual
async def test_listening_noises_and_the_apology_are_the_languages_own(world):
    world.new_gateway(VOICES)
    world.llm_does("palabra " * 20, "!FAILS down")
    async with world.dial(language="auto") as person:
        await person.speak("Cuéntame algo.", language="es")
        await person.next(Audio)
        await person.speak("Sí, claro.", language="es")
        assert not (await person.next(TurnEnded)).interrupted
        assert (await person.ask("¿Y luego?")).reply.startswith("Lo siento")


@virtual
async def test_a_resumed_call_keeps_its_language(world):
    world.new_gateway(VOICES)
    world.llm_does("Il est trois heures.", "Je ne sais pas.")
    async with world.dial(language="auto") as person:
        await voice_for(world, person, "Quelle heure est-il ?", "fr")
        await asyncio.sleep(1)
        world.drop_line()
        await person.next(Reconnected)
        await person.ask("Et demain ?")
    assert world.stages.voices[-1].language == world.stages.held_language == "fr"
