import asyncio
from contextlib import aclosing

import numpy as np
import pytest
import soxr
from support import RATE, cut, eventually, heard_in, join, noise, silence, spoken, words

import antiphon
from antiphon import Audio, AudioFormat, InvalidInputError, LimitError, Speech, samples
from antiphon.audio.pcm import decode, encode
from antiphon.bench.figures import metric

SENTENCE = "Please leave the small box behind the kitchen door."


async def finals(client, audio, **options):
    return [t.text async for t in client.transcribe(audio, **options) if t.final and t.text]


@pytest.mark.parametrize("rate", [0, 8000, 48000])
async def test_streamed_speech_reads_back(client, whisper, rate):
    stream = client.speak(cut(SENTENCE, [3]), seed=0, output_format=AudioFormat(rate))
    speech = await Speech.collect(stream)
    assert speech.sample_rate == (rate or 22050)
    assert heard_in(speech, whisper) == words(SENTENCE)
    assert [word.text for word in speech.words] == SENTENCE.split()
    assert speech.visemes[-1].end == pytest.approx(speech.seconds, abs=0.001)


async def test_audio_starts_before_the_sentence_is_written(client):
    sounding = asyncio.Event()

    async def text():
        yield "Please leave the small "
        await asyncio.wait_for(sounding.wait(), 10)
        yield "box."

    async for event in client.speak(text()):
        if isinstance(event, Audio):
            sounding.set()
    assert sounding.is_set()


async def test_a_seed_gives_the_same_audio_alone_and_beside_others(client):
    alone = await Speech.collect(client.speak(SENTENCE, seed=1))
    together = await asyncio.gather(
        *(Speech.collect(client.speak(SENTENCE, seed=n)) for n in range(4))
    )
    assert [speech.pcm == alone.pcm for speech in together] == [False, True, False, False]


@pytest.mark.parametrize("text", ["", "…", "👍"])
async def test_text_with_nothing_to_say_ends_cleanly(client, text):
    assert (await Speech.collect(client.speak(text))).seconds == 0


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"voice": "../other"}, InvalidInputError, "not loaded"),
        ({"speed": 9}, InvalidInputError, "speed"),
        ({"speed": float("nan")}, InvalidInputError, "speed"),
        ({"seed": -1}, InvalidInputError, "seed"),
        ({"text": ["word " * 1000] * 9}, LimitError, "20000 characters"),
    ],
)
async def test_bad_requests_name_their_cause(client, options, error, cause):
    with pytest.raises(error, match=cause):
        await Speech.collect(client.speak(**{"text": SENTENCE} | options))


async def test_an_error_survives_a_race_with_the_clients_writes(client):
    for _ in range(20):
        with pytest.raises(InvalidInputError, match="speed"):
            await Speech.collect(client.speak(["hi "] * 3000, speed=9))


async def test_an_error_in_the_callers_text_is_raised(client):
    def text():
        yield "Hello there "
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        await Speech.collect(client.speak(text()))


async def test_cancelling_stops_every_stage(client, mesh):
    stages = "lm", "acoustic", "vocoder"

    def jobs():
        return [metric(mesh, stage, "antiphon_model_jobs_total") for stage in stages]

    start = jobs()
    async with aclosing(client.speak(f"{SENTENCE} " * 200)) as stream:
        async for event in stream:
            if isinstance(event, Audio):
                break
    await eventually(lambda: not any(metric(mesh, s, "antiphon_open_streams") for s in stages))
    stopped = jobs()
    await asyncio.sleep(0.5)
    assert all(later - then <= 1 for later, then in zip(jobs(), stopped, strict=True))
    assert stopped[-1] - start[-1] < 100  # the whole text is about a thousand
    assert (await Speech.collect(client.speak("Ready."))).seconds > 0.3


@pytest.mark.parametrize(
    "audio_format",
    [
        AudioFormat(8000, "mulaw"),
        AudioFormat(8000, "alaw"),
        AudioFormat(22050),
        AudioFormat(44100, channels=2),
    ],
)
async def test_every_stream_format_gives_the_same_words(client, audio_format):
    mono = soxr.resample(join("What time do you close?", 2), RATE, audio_format.sample_rate)
    right_only = np.outer(mono, [0, 1][-audio_format.channels :]).ravel().astype(np.float32)
    packets = cut(encode(right_only, audio_format.encoding), [1, 0, 639, 641, 3])
    (text,) = await finals(client, packets, input_format=audio_format)
    assert words(text) == words("what time do you close")


@pytest.mark.parametrize(
    "sound", [silence(0), silence(4), noise(4, 0.1), join(1, noise(0.03, 0.5), 1)]
)
async def test_silence_noise_and_clicks_give_no_words(client, sound):
    assert await finals(client, encode(sound)) == []


@pytest.mark.parametrize("lead", [0, 0.013, 7.0])
async def test_the_first_word_is_never_clipped(client, lead):
    (text,) = await finals(client, encode(join(lead, "Fifty people are coming tonight.")))
    assert words(text)[1:] == words("people are coming tonight")
    assert words(text)[0] in ("fifty", "50")


async def test_an_utterance_longer_than_whispers_window(client):
    things = "apples bananas carrots lemons peaches onions potatoes cherries tomatoes".split()
    things += ["melons", "olives", "mushrooms"]
    lines = [
        f"Then we went back to the market to buy some more {thing} for dinner," for thing in things
    ]
    speech = join(*(part for line in lines for part in (line, 0.15)))
    assert len(speech) > 35 * RATE
    heard = words(" ".join(await finals(client, encode(speech))))
    assert [word for word in heard if word in things] == things
    assert abs(len(heard) - len(words(" ".join(lines)))) <= 2


async def test_partials_come_while_the_user_talks(client):
    async def microphone():
        for packet in cut(encode(spoken(SENTENCE, 1.3)), [1280]):
            yield packet
            await asyncio.sleep(0.04)

    *partials, final = [t async for t in client.transcribe(microphone())]
    assert words(final.text) == words(SENTENCE)
    assert any(partial.stable.startswith("Please") for partial in partials)


async def test_phone_audio_comes_out(client, whisper):
    stream = client.speak(SENTENCE, seed=0, output_format=AudioFormat(8000, "mulaw"))
    data = b"".join([event.data async for event in stream if isinstance(event, Audio)])
    assert heard_in(Speech(bytearray(encode(decode(data, "mulaw"))), 8000), whisper) == words(
        SENTENCE
    )


def test_blocking_helpers(mesh, llm, tmp_path):
    antiphon.say(SENTENCE, server=mesh.address, seed=0).save(tmp_path / "a.wav")
    assert words(antiphon.transcribe(tmp_path / "a.wav", server=mesh.address)) == words(SENTENCE)
    (answer,) = antiphon.ask(samples.QUESTION, server=mesh.address, fast=True)
    assert (answer.transcript, answer.reply) == ("What is the capital of France?", llm.reply)
