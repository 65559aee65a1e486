import asyncio
import contextlib
import threading

from antiphon.core.settings import Settings
from antiphon.runtime.load import LoadMeter
from antiphon.services.asr.models import Models


async def test_a_call_does_not_wait_behind_a_file_which_has_every_thread_when_alone():
    models, gate = Models(Settings(), None), threading.Event()
    models.whisper, models.partial_whisper = "every thread", "one thread"

    def at_once(whisper):
        return lambda: whisper

    def slowly(whisper):
        return lambda: gate.wait(20) and whisper

    with models.serving(is_call=True), models.serving(is_call=False):
        file = asyncio.create_task(models.read(slowly, is_call=False))
        await asyncio.sleep(0)
        assert models.has_time()
        assert await models.read(at_once, is_call=True) == "every thread"
        gate.set()
        assert await file == "one thread"
    with models.serving(is_call=False):
        assert await models.read(at_once, is_call=False) == "every thread"


async def test_many_busy_calls_are_read_side_by_side_on_a_thread_each(monkeypatch):
    load = LoadMeter(clock=lambda: 0)
    monkeypatch.setattr("antiphon.services.asr.models.LOAD", load)
    models, both = Models(Settings(), None), threading.Barrier(2)
    models.whisper, models.partial_whisper = "every thread", "one thread"

    def with_another(whisper):
        return lambda: (both.wait(20), whisper)[1]

    with contextlib.ExitStack() as calls:
        for _ in range(3):
            calls.enter_context(models.serving(is_call=True))
        assert not models.is_crowded()
        load.worked(10)
        readings = [models.read(with_another, is_call=True) for _ in range(2)]
        assert await asyncio.gather(*readings) == ["one thread"] * 2
    assert not models.is_crowded()
