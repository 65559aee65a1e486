"""Session timers (RFC 4028), for an end that asks for them.

We refresh only when we are told to. A call whose refresh is overdue is not hung up on for that:
its audio and OPTIONS show whether it is alive.
"""

import asyncio
import math

from aiosipua import SipMessage, SipRequest

from ....clock import wait_at_most
from .signalling.headers import option_tags, seconds, value_and_params

_RETRY_SECONDS = 2.0  # at least, after a refresh that was refused


class SessionTimer:
    def __init__(self) -> None:
        self.method = "INVITE"  # of a refresh
        self._clock = asyncio.get_running_loop().time
        self._interval = 0  # seconds; 0 unless we are the refresher
        self._due_at = math.inf
        self._changed = asyncio.Event()

    def answer(self, request: SipRequest) -> dict[str, str]:
        """Returns the headers for our 200 to an INVITE or UPDATE."""
        if "update" in option_tags(request, "Allow"):
            self.method = "UPDATE"
        interval, refresher = self._read(request)
        if not (interval and "timer" in option_tags(request, "Supported", "Require")):
            self._restart(0)
            return {}
        refresher = "uas" if refresher == "uas" else "uac"
        self._restart(interval if refresher == "uas" else 0)
        return {"Session-Expires": f"{interval};refresher={refresher}", "Require": "timer"}

    async def due(self) -> dict[str, str]:
        """Waits until we must refresh, and returns the headers for that."""
        while (left := self._due_at - self._clock()) > 0:
            self._changed.clear()
            await wait_at_most(self._changed, left)
        self._due_at = self._clock() + max(_RETRY_SECONDS, self._interval / 16)
        return {"Session-Expires": f"{self._interval};refresher=uac", "Supported": "timer"}

    def refreshed(self, accepted: SipMessage) -> None:
        interval, refresher = self._read(accepted)
        self._restart(0 if refresher == "uas" else interval or self._interval)

    def _read(self, message: SipMessage) -> tuple[int, str]:
        interval, params = value_and_params(message, "Session-Expires")
        return seconds(interval) or 0, params.get("refresher", "").lower()

    def _restart(self, interval: int) -> None:
        self._interval = interval
        self._due_at = self._clock() + (interval / 2 or math.inf)
        self._changed.set()
