import asyncio
import contextlib
import threading
import time

import pytest
from support import eventually

from antiphon.core.settings import Settings
from antiphon.runtime.load import LoadMeter
from antiphon.services.asr.models import Models


def whisper(language, one_thread=False):
    return "one thread" if one_thread else "every thread"


async def test_a_call_does_not_wait_behind_a_file_which_has_every_thread_when_alone():
    models, gate = Models(Settings(), None), threading.Event()
    models.whisper = whisper

    def at_once(whisper):
        return lambda: whisper

    def slowly(whisper):
        return lambda: gate.wait(20) and whisper

    with models.serving(is_call=True), models.serving(is_call=False):
        file = asyncio.create_task(models.run("en", slowly, is_call=False))
        await asyncio.sleep(0)
        assert models.has_time()
        assert await models.run("en", at_once, is_call=True) == "every thread"
        gate.set()
        assert await file == "one thread"
    with models.serving(is_call=False):
        assert await models.run("en", at_once, is_call=False) == "every thread"


async def test_many_busy_calls_are_read_side_by_side_on_a_thread_each(monkeypatch):
    load = LoadMeter(clock=lambda: 0)
    monkeypatch.setattr("antiphon.services.asr.models.LOAD", load)
    models, both = Models(Settings(), None), threading.Barrier(2)
    models.whisper = whisper

    def with_another(whisper):
        return lambda: (both.wait(20), whisper)[1]

    with contextlib.ExitStack() as calls:
        for _ in range(3):
            calls.enter_context(models.serving(is_call=True))
        assert not models.is_crowded()
        load.worked(10)
        passes = [models.run("en", with_another, is_call=True) for _ in range(2)]
        assert await asyncio.gather(*passes) == ["one thread"] * 2
    assert not models.is_crowded()


@pytest.mark.parametrize(
    ("is_call", "early", "counted"),
    [(True, False, True), (True, True, False), (False, False, False)],
)
async def test_only_work_that_a_crowd_would_need_is_load(monkeypatch, is_call, early, counted):
    meters = {"LOAD": LoadMeter(), "SHEDDABLE_LOAD": LoadMeter()}
    for name, meter in meters.items():
        monkeypatch.setattr(f"antiphon.runtime.worker.{name}", meter)
    models = Models(Settings(), None)
    models.whisper = whisper
    await models.run("en", lambda _: lambda: time.sleep(0.01), is_call, early)
    await eventually(lambda: any(meter.read() for meter in meters.values()))
    assert [meter.read() > 0 for meter in meters.values()] == [counted, not counted]


async def test_early_passes_count_towards_the_crowd_that_sheds_them(monkeypatch):
    monkeypatch.setattr("antiphon.services.asr.models.SHEDDABLE_LOAD", early := LoadMeter())
    models = Models(Settings(), None)
    early.worked(10)
    with models.serving(True), models.serving(True), models.serving(True):
        assert models.is_crowded()


async def test_two_calls_are_a_crowd_only_if_the_work_that_they_need_is_slow(monkeypatch):
    monkeypatch.setattr("antiphon.services.asr.models.LOAD", needed := LoadMeter())
    monkeypatch.setattr("antiphon.services.asr.models.SHEDDABLE_LOAD", early := LoadMeter())
    models = Models(Settings(), None)
    early.worked(10)
    with models.serving(True), models.serving(True):
        assert not models.is_crowded()
        needed.worked(10)
        assert models.is_crowded()
