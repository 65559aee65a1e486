import subprocess
import sys

import pytest

PROGRAM = """
import asyncio, time
from antiphon.runtime.watchdog import start_watchdog
from antiphon.runtime.worker import Worker

async def main():
    start_watchdog(asyncio.get_running_loop(), 1)
    {}

asyncio.run(main())
"""


@pytest.mark.parametrize(
    ("step", "code"),
    [
        ("time.sleep(60)", 1),
        ("await Worker().run(lambda: time.sleep(60))", 1),
        ("await Worker(19).run(lambda: time.sleep(4))", 0),
    ],
)
def test_a_stuck_loop_or_model_ends_the_process_but_spare_time_work_does_not(step, code):
    ended = subprocess.run(
        [sys.executable, "-c", PROGRAM.format(step)], capture_output=True, timeout=40
    )
    assert (ended.returncode, b"stuck_s" in ended.stderr) == (code, bool(code))
