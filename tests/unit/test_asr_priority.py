import asyncio
import threading

from antiphon.core.settings import Settings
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
