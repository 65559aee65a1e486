"""Starts the Pipecat baseline, and stops it."""

import asyncio
import contextlib
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from ...core.errors import UnavailableError
from ...mesh.supervisor import LOOPBACK
from ...net.ports import claim_port

REQUIREMENT = "pipecat-ai[websocket]==1.15.0"
_AGENT = Path(__file__).with_name("pipecat_agent.py")
_START_SECONDS = 90


async def _listening(port: int) -> bool:
    try:
        _, writer = await asyncio.open_connection(LOOPBACK, port)
    except OSError:
        return False
    writer.close()
    return True


@contextlib.asynccontextmanager
async def pipecat(python: Path, speech_url: str, llm_url: str) -> AsyncIterator[str]:
    """Yields its WebSocket's URL."""
    with claim_port(LOOPBACK, 0) as claimed:
        port = claimed.getsockname()[1]
    with tempfile.TemporaryFile("w+") as log:
        arguments = "-P", _AGENT, str(port), speech_url, llm_url
        agent = await asyncio.create_subprocess_exec(python, *arguments, stdout=log, stderr=log)
        try:
            async with asyncio.timeout(_START_SECONDS):
                while not await _listening(port):
                    if agent.returncode is not None:
                        log.seek(0)
                        cause = "".join(log.readlines()[-1:]).strip()
                        raise UnavailableError(f"{python} needs {REQUIREMENT}: {cause}")
                    await asyncio.sleep(0.5)
            yield f"ws://{LOOPBACK}:{port}"
        finally:
            with contextlib.suppress(ProcessLookupError):
                agent.kill()
            await agent.wait()
