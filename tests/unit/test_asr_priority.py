import asyncio
import threading

import pytest

from antiphon.core.settings import Settings
from antiphon.runtime.load import LoadMeter
from antiphon.services.asr.allowance import Allowance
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


async def test_passes_that_meet_run_side_by_side_and_the_second_on_one_thread():
    models, both = Models(Settings(), None), threading.Barrier(2)
    models.whisper = whisper

    def with_another(whisper):
        return lambda: (both.wait(20), whisper)[1]

    passes = [models.run("en", with_another, is_call=True) for _ in range(2)]
    assert await asyncio.gather(*passes) == ["every thread", "one thread"]


@pytest.mark.parametrize("kind", ["call", "file", "early"])
async def test_only_a_calls_own_pass_is_load_and_only_an_early_one_is_charged(monkeypatch, kind):
    monkeypatch.setattr("antiphon.runtime.worker.LOAD", load := LoadMeter())
    models = Models(Settings(), None)
    models.whisper, models.allowance = whisper, Allowance(1, clock=lambda: 0)
    full = models.allowance.spend(0)

    def job_for(_):
        return lambda: sum(range(200_000))

    await (
        models.run_early("en", job_for)
        if kind == "early"
        else models.run("en", job_for, kind == "call")
    )
    await models.run("en", lambda _: list, is_call=False)  # the first is counted by then
    assert (load.read() > 0, models.allowance.spend(0) < full) == (kind == "call", kind == "early")


def test_the_allowance_runs_out_and_comes_back():
    now = 0
    allowance = Allowance(0.25, clock=lambda: now)
    allowance.spend(1.5)
    assert allowance.has_some
    allowance.spend(1)
    now = 1.9
    assert not allowance.has_some
    now = 2.1
    assert allowance.has_some
