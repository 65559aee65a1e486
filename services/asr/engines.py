"""Finds the engine that the settings name, and keeps its failures from ending a stream."""

import asyncio
import logging
import time
from collections.abc import Callable
from importlib.metadata import entry_points

from prometheus_client import Counter

from antiphon.core.asr_settings import AsrSettings
from antiphon.core.errors import AntiphonError, ModelError, UnavailableError
from antiphon.recognition.engine import ENTRY_POINTS, Engine, Speech
from antiphon.recognition.features import RATE
from antiphon.runtime.cool_down import CoolDown

_FAILURES = Counter("antiphon_asr_engine_failures", "Transcripts that asr.engine failed to give")
_TIME_PER_SECOND = 0.2  # of audio, added to the timeout
_MOST_CHARS = 4000  # of a segment's text, many times what can be said in one

log = logging.getLogger(__name__)


def load_engine(settings: AsrSettings) -> Engine | None:
    """None for the built-in Whisper."""
    name = settings.engine or ("remote" if settings.remote else "whisper")
    if name == "whisper":
        return None
    if name == "remote" and settings.remote:
        from .remote import RemoteRecognizer  # the openai package takes a second to import

        return RemoteRecognizer(settings.remote)
    installed = entry_points(group=ENTRY_POINTS)
    if name not in installed.names:
        known = ", ".join(["whisper", "remote", *sorted(installed.names)])
        raise ModelError(
            f"asr.engine: no engine {name!r}; install its package, or set one of {known}"
        )
    try:
        return installed[name].load()(settings)
    except Exception as error:  # another package's code
        raise ModelError(f"asr.engine: {name!r} did not load: {error!r}") from error


class CircuitBreaker:
    """After a failure the engine is left alone for a while, so that no caller waits for it."""

    def __init__(
        self, engine: Engine, settings: AsrSettings, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._engine = engine
        self._settings = settings
        self._failure = ""
        self._cool_down = CoolDown(settings.engine_retry_s, clock)

    def keep_warm(self) -> None:
        try:
            self._engine.keep_warm()
        except Exception:
            log.exception("asr.engine failed to warm up")

    async def transcribe(self, speech: Speech) -> str:
        """Raises only UnavailableError."""
        if self._cool_down.is_active:
            raise UnavailableError(self._failure)
        seconds = self._settings.engine_timeout_s + _TIME_PER_SECOND * len(speech.samples) / RATE
        is_refusal = False
        try:
            async with asyncio.timeout(seconds):
                text = await self._engine.transcribe(speech)
            if len(text) > _MOST_CHARS:
                raise UnavailableError(f"asr.engine wrote over {_MOST_CHARS} characters")
            return " ".join(text.encode(errors="replace").decode().split())
        except TimeoutError:
            self._failure = f"asr.engine did not answer in {seconds:.1f} s"
        except AntiphonError as error:
            self._failure = str(error)
            is_refusal = error.__cause__ is not None
        except Exception as error:  # its text may hold a key, so only the log has it
            log.exception("asr.engine raised")
            self._failure = f"asr.engine raised {type(error).__name__}"
        _FAILURES.inc()
        # A server's own words follow the first colon, and may quote what the caller said.
        logged = self._failure.partition(": ")[0] if is_refusal else self._failure
        log.warning("%s; using %s", logged, self._settings.model)
        self._cool_down.start()
        raise UnavailableError(self._failure)
