"""Says whom we have turned away, without letting scanners fill the log."""

import asyncio
import logging

STRANGER = "that address is not in phone.allow, nor the trunk's"
_SECONDS, _MAX_LINES = 60, 10

log = logging.getLogger(__name__)


class RefusalLog:
    def __init__(self) -> None:
        self._logged: dict[tuple[str, int], float] = {}  # when, by the host and the status

    def add(self, what: str, host: str, cause: str, status: int = 0) -> None:
        now = asyncio.get_running_loop().time()
        self._logged = {key: at for key, at in self._logged.items() if now < at + _SECONDS}
        if (host, status) not in self._logged and len(self._logged) < _MAX_LINES:
            self._logged[host, status] = now
            how = f" with {status}" if status else ""
            log.warning("refused a SIP %s from %s%s: %s", what, host, how, cause)
