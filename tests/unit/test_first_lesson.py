"""What a lesson does before the speech encoder has been downloaded."""

import asyncio
import threading
from unittest.mock import Mock

import numpy as np
import pytest
from huggingface_hub import constants
from support import eventually, noise, silence

from antiphon.audio.pcm import encode
from antiphon.core.errors import InvalidInputError
from antiphon.core.settings import Settings
from antiphon.pronunciation.audible import check_audible
from antiphon.services.pronunciation.learner_thread import LearnerThread
from antiphon.services.pronunciation.servicer import PronunciationService
from antiphon.services.pronunciation.task import Learned, Task
from antiphon.v1.pronunciation_pb2 import Lesson, Perturbation, Teach

HUM = 0.02 * np.sin(np.arange(32_000) * 2 * np.pi * 50 / 16_000)


@pytest.mark.parametrize(
    ("audio", "cause"),
    [
        (silence(2), "silent"),
        (silence(2) + 0.1, "silent"),
        (noise(2, 0.0005), "silent"),
        (noise(0.1, 0.1), "too short"),
        (noise(5, 0.005), "steady noise"),
        (HUM, "steady noise"),
    ],
)
async def test_a_recording_of_nothing_is_refused_before_anything_is_loaded(audio, cause):
    unloaded = PronunciationService(Settings())
    teach = Teach(lesson=Lesson(word="Niamh", recording=encode(audio)))
    with pytest.raises(InvalidInputError, match=cause):
        await unloaded._teach("default", teach, Mock())


def test_quiet_or_noisy_speech_is_let_through(question):
    check_audible(encode(question / 30))
    check_audible(encode(question + noise(len(question) / 16_000, question.std())))


async def test_the_download_is_reported_as_it_grows(tmp_path, monkeypatch):
    blobs = tmp_path / "models--facebook--wav2vec2-base-960h" / "blobs"
    fetched, reports = threading.Event(), []

    def learn():
        return Learned(Perturbation(phonemes="a"))
        yield

    async def report(progress):
        reports.append((progress.stage, round(progress.share, 2)))

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("os.getsid", lambda _: 0)  # so that this process keeps its priority
    learner = LearnerThread(Settings())
    learner.can_learn = True
    monkeypatch.setattr(learner, "_start", lambda *_: fetched.wait(60) and learn())
    tasks = asyncio.all_tasks()
    learning = asyncio.create_task(learner.study(Task(Lesson(), Mock()), report))
    await asyncio.sleep(0)
    blobs.mkdir(parents=True)
    with (blobs / "weights.incomplete").open("wb") as weights:
        weights.truncate(94_500_000)
        await eventually(lambda: reports)
        weights.truncate(378_000_000)
        await eventually(lambda: len(reports) == 2)
    fetched.set()
    assert (await learning).perturbation.phonemes == "a"
    assert reports == [("downloading", 0.25), ("downloading", 1)]
    await eventually(lambda: asyncio.all_tasks() <= tasks)
