"""Runs learning a step at a time on a thread that takes a small share of busy cores."""

import asyncio
import contextlib
import importlib.util
import os
import sys
from collections.abc import Generator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from antiphon.core.errors import ModelError
from antiphon.core.settings import Settings
from antiphon.runtime.worker import SPARE_TIME_NICENESS, Worker
from antiphon.v1.pronunciation_pb2 import LearningProgress

from .download import Report, reporting_download
from .task import Learned, Task

if TYPE_CHECKING:
    from .learner import Learner


_SESSION_NICENESS = 5  # a quarter of a busy core


def _advance(steps: Generator[LearningProgress, None, Learned]) -> LearningProgress | Learned:
    try:
        return next(steps)
    except StopIteration as finished:
        learned: Learned = finished.value
        return learned


class LearnerThread:
    """One lesson at a time. torch and the models load with the first: most servers get none."""

    def __init__(self, settings: Settings) -> None:
        self.can_learn = importlib.util.find_spec("torch") is not None
        self._settings = settings
        self._worker = Worker(SPARE_TIME_NICENESS)
        self._learner: Learner | None = None
        self._turn = asyncio.Lock()
        if sys.platform == "linux" and os.getsid(0) == os.getpid():
            with contextlib.suppress(OSError):  # Linux shares out the CPU by session first
                Path("/proc/self/autogroup").write_text(str(_SESSION_NICENESS))

    def _start(self, task: Task) -> Generator[LearningProgress, None, Learned]:
        from .learner import Learner

        self._learner = self._learner or Learner(self._settings)
        return self._learner.study(task)

    async def study(self, task: Task, report: Report | None = None) -> Learned:
        if not self.can_learn:
            raise ModelError(
                "learning from a recording needs torch: run `make setup`, or install the [train] "
                "extra; a respelling or IPA works without"
            )
        async with contextlib.AsyncExitStack() as stack:
            if report and not self._learner:
                stack.enter_context(reporting_download(report))
            await stack.enter_async_context(self._turn)
            steps = await self._worker.run(partial(self._start, task))
            while isinstance(
                made := await self._worker.run(partial(_advance, steps)), LearningProgress
            ):
                if report:
                    await report(made)
            return made
