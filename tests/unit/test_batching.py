import asyncio
import threading
import time
from functools import partial

import numpy as np
import pytest

from antiphon.models.store import converted
from antiphon.recognition.whisper.model import Whisper
from antiphon.runtime.batching import BatchWorker, take_step
from antiphon.runtime.shared_graph import SharedGraph
from antiphon.services.acoustic.engine import AcousticModel, LatentStream, PromptedAcousticModel
from antiphon.services.lm.chunks import Chunker
from antiphon.services.lm.engine import TokenStream
from antiphon.services.lm.model import PromptedSpeechModel, SpeechModel
from antiphon.voice.cloning.clones import packed
from antiphon.voice.cloning.recording import measure
from antiphon.voice.folder import CloningFolder, VoiceFolder
from antiphon.voice.vocoding import AudioStream, VocoderModel

TEXTS = "Yes.", "Your table is ready now.", "Shall I keep you a seat?", "It opens at nine, I think."


class Doubler:
    def __init__(self, *sizes):
        self.sizes = sizes
        self.runs = []

    def run_together(self, steps):
        self.runs.append(list(steps))
        return [2 * int(step) for step in steps]

    def job(self, *steps):
        return lambda: [take_step(self, step) for step in steps]


async def all_at_once(*jobs, after=None):
    """The thread is held until all are queued. `after` has their deadlines, from now."""
    worker, gate, now = BatchWorker(), threading.Event(), time.monotonic()
    waits = zip((gate.wait, *jobs), (-9, *(after or [0] * len(jobs))), strict=True)
    tasks = [asyncio.create_task(worker.run(job, now + wait)) for job, wait in waits]
    await asyncio.sleep(0)
    gate.set()
    return (await asyncio.gather(*tasks, return_exceptions=True))[1:]


async def test_steps_that_are_due_share_a_run_and_the_last_goes_on_alone():
    graph = Doubler(1, 2, 4)
    results = await all_at_once(graph.job(1, 2, 3), graph.job(10, 20), graph.job(100))
    assert results == [[2, 4, 6], [20, 40], [200]]
    assert graph.runs == [[1, 10], [2, 20], [3, 100]]
    assert await BatchWorker().run(graph.job(7)) == graph.job(7)() == [14]


async def test_an_urgent_step_does_not_carry_one_that_can_wait():
    graph = Doubler(1, 2)
    await all_at_once(graph.job(1), graph.job(2, 3), graph.job(4), after=(5, 0, 5.1))
    assert graph.runs == [[2], [3], [1, 4]]


async def test_a_bad_step_fails_only_its_own_stream():
    graph = Doubler(1, 2)
    bad, good = await all_at_once(graph.job("x"), graph.job(1, 2))
    assert isinstance(bad, ValueError)
    assert good == [2, 4]


@pytest.mark.parametrize("cancels", [False, True])
async def test_between_its_steps_a_job_gives_way_or_is_stopped(cancels):
    worker, graph, started, gate = BatchWorker(), Doubler(1), threading.Event(), threading.Event()

    def long_job():
        take_step(graph, 1)
        started.set()
        gate.wait()
        take_step(graph, 2)

    long = asyncio.create_task(worker.run(long_job, time.monotonic() + 5))
    await asyncio.to_thread(started.wait)
    urgent = asyncio.create_task(worker.run(graph.job(9)))
    if cancels:
        long.cancel()
    await asyncio.sleep(0.01)
    gate.set()
    await asyncio.wait([long, urgent])
    await worker.run(list, time.monotonic() + 9)
    assert graph.runs == ([[1], [9]] if cancels else [[1], [9], [2]])


@pytest.fixture
def batches(monkeypatch):
    """By graph, the most steps that it has run together without an error."""
    most, run_together = {}, SharedGraph.run_together

    def counted(graph, steps):
        results = run_together(graph, steps)
        most[graph] = max(len(steps), most.get(graph, 0))
        return results

    monkeypatch.setattr(SharedGraph, "run_together", counted)
    return most


def chunks(model, text):
    chunker = Chunker(TokenStream(model, 1, 0.7, 3, 0), model.voice, 0.1)
    return [chunker.next([text, None]), *iter(lambda: chunker.next([]), None)]


def latents(model, chunks):
    stream = LatentStream(model, 1, 0.7, 0)
    return [*(stream.push(chunk.speech.tokens) for chunk in chunks), stream.finish()]


def audio(model, latents):
    stream = AudioStream(model)
    return [stream.push(part, last=part is latents[-1]) for part in latents]


async def same_together_as_alone(stage, models, inputs):
    jobs = [partial(stage, *pair) for pair in zip(models, inputs, strict=True)]
    alone = [job() for job in jobs]
    for together, apart in zip(await all_at_once(*jobs), alone, strict=True):
        if stage is chunks:
            assert together == apart
        else:
            np.testing.assert_allclose(np.concatenate(together), np.concatenate(apart), atol=1e-5)
    return alone


async def test_speech_is_the_same_among_neighbours(batches):
    voice = VoiceFolder("ljspeech", batch=4)
    tokens = await same_together_as_alone(chunks, [SpeechModel(voice)] * 4, TEXTS)
    frames = await same_together_as_alone(latents, [AcousticModel(voice)] * 4, tokens)
    for light in (True, False):
        await same_together_as_alone(audio, [VocoderModel(voice, light=light)] * 4, frames)
    assert list(batches.values()) == [4] * 5


async def test_so_are_clones_with_prompts_of_different_lengths(batches, question):
    voice = CloningFolder(batch=2)
    prompts = [packed(measure(np.tile(question, times))[0]) for times in (2, 3)]
    inputs = TEXTS[:2]
    for stage, model in (chunks, PromptedSpeechModel), (latents, PromptedAcousticModel):
        shared = model(voice)
        speakers = [shared.speaking_as(prompt, "en") for prompt in prompts]
        inputs = await same_together_as_alone(stage, speakers, inputs)
    assert list(batches.values()) == [2] * 3


async def test_whisper_hears_the_same_words_among_neighbours(batches, question):
    whisper = Whisper(converted("whisper", "openai/whisper-base"), question, "en", 1, batch=2)
    jobs = [partial(whisper.transcribe, clip) for clip in (question, np.tile(question, 2))]
    assert await all_at_once(*jobs) == [job() for job in jobs]
    assert list(batches.values()) == [2, 2]
