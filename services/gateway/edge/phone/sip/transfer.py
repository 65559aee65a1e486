"""A transfer by REFER: the other end, or its PBX, makes the new call and says how that went."""

import asyncio
import re

from aiosipua import SipRequest

from antiphon.core.errors import AntiphonError, NoAnswerError, UnavailableError

from ..line import plain_text
from .failures import failure
from .signalling.headers import value_and_params
from .signalling.leg import Leg

_STATUS_LINE = re.compile(r"\s*SIP/2\.0 +([1-6][0-9][0-9])(.*)", re.IGNORECASE)


class Transfer:
    """SIP cannot take back a REFER that has arrived, so this is followed even if nobody waits."""

    def __init__(self, leg: Leg, uri: str, ring_s: float) -> None:
        self.succeeded = False
        self._leg = leg
        self._uri = uri
        self._clock = asyncio.get_running_loop().time
        self._deadline = self._clock() + ring_s
        self._earlier = leg.dialog.local_cseq  # the last number before this REFER's
        self._accepted = False
        self._error: AntiphonError | None = None
        self._over = asyncio.Event()

    async def run(self) -> None:
        asking = asyncio.create_task(self._refer())
        try:
            async with asyncio.timeout_at(self._deadline):
                await self._over.wait()
        except TimeoutError:
            if self._accepted:
                self.fail(NoAnswerError("the transfer failed: nobody picked up"))
            else:
                self.fail(UnavailableError("the transfer failed: the other end does not answer"))
        finally:
            asking.cancel()
        if self._error:
            raise self._error

    def notified(self, notify: SipRequest) -> None:
        """The body is the new call's latest status (RFC 3515, section 2.4.5)."""
        event, params = value_and_params(notify, "Event")
        if event not in ("refer", ""):
            return
        line = _STATUS_LINE.match(notify.text)
        status = int(line[1]) if line else 0
        if 200 <= status < 300:  # whichever REFER it is for, the caller has gone
            self._succeed()
        elif params.get("id", "").isdecimal() and int(params["id"]) <= self._earlier:
            return
        elif line and status >= 300:
            self.fail(failure("transfer", status, plain_text(line[2])))
        elif value_and_params(notify, "Subscription-State")[0] == "terminated":
            known = f"at SIP status {status}" if status else "with no status"
            self.fail(UnavailableError(f"the transfer failed: the other end gave up {known}"))
        else:
            self._accepted = True

    def hung_up(self) -> None:
        """Many phones and trunks hang up as soon as they have taken a transfer on."""
        if self._accepted and not self._over.is_set() and self._clock() < self._deadline:
            self._succeed()
        self.fail(UnavailableError("the caller hung up before the transfer was accepted"))

    def fail(self, error: AntiphonError) -> None:
        """Unless it is over."""
        if not self._over.is_set():
            self._error = error
            self._over.set()

    def _succeed(self) -> None:
        self.succeeded = True
        self._over.set()

    async def _refer(self) -> None:
        headers = {"Refer-To": f"<{self._uri}>", "Referred-By": f"<{self._leg.dialog.local_uri}>"}
        status = (await self._leg.ask("REFER", headers)).status_code
        if status < 300:
            self._accepted = True
        else:
            self.fail(UnavailableError(f"the transfer was not accepted: SIP status {status}"))
