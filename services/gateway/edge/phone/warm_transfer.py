"""Puts a caller on hold, consults a desk, and joins the two if it accepts."""

import asyncio
import contextlib
from functools import partial

from antiphon.core.errors import DeclinedError, NoAnswerError, UnavailableError
from antiphon.core.phone_settings import PhoneSettings
from antiphon.net.rpc import Outbox, meanwhile
from antiphon.runtime.streams import Requests, respond
from antiphon.v1.gateway_pb2 import ConverseRequest, ConverseResponse

from ...switchboard import Switchboard
from .call import Consultation, PhoneCall
from .desk import Desk
from .dialler import Dialler
from .hold import hold
from .line import PhoneLine

_LONGEST_CONSULTATION_SECONDS = 180


class WarmTransfers:
    def __init__(self, switchboard: Switchboard, dialler: Dialler, settings: PhoneSettings) -> None:
        self._switchboard = switchboard
        self._dialler = dialler
        self._settings = settings

    async def run(self, caller: PhoneLine, wanted: Consultation) -> None:
        """Returns once they are joined. If it raises, the hold is over and the desk is gone."""
        ringing = self._dialler.line_to(wanted.destination, given_up=wanted.given_up)
        async with contextlib.AsyncExitStack() as lines:
            async with meanwhile(hold(caller, wanted.music)):
                line = await lines.enter_async_context(ringing)
                await self._consult(line, wanted)
            if wanted.given_up.is_set() or caller.ended.is_set():
                raise UnavailableError("the transfer was given up")
            if line.ended.is_set():
                raise DeclinedError("the desk hung up")
            self._dialler.join(caller, line)

    async def _consult(self, line: PhoneLine, wanted: Consultation) -> None:
        """Raises if the desk does not take the call."""
        desk = Desk(wanted.briefing, wanted.language, self._settings.ring_s)

        async def converse(
            requests: Requests[ConverseRequest], responses: Outbox[ConverseResponse]
        ) -> None:
            call = PhoneCall(line, requests, responses, self._settings, self.run)
            await call.run(partial(self._switchboard.consult, wanted.session_id))

        async def watch_caller() -> None:
            await wanted.given_up.wait()
            desk.caller_left()

        try:
            async with asyncio.timeout(_LONGEST_CONSULTATION_SECONDS), meanwhile(watch_caller()):
                await respond(converse, aiter(desk.requests), desk.hear)
        except TimeoutError:
            raise NoAnswerError("the desk did not say whether it would take the call") from None
        if desk.refusal and not wanted.given_up.is_set():
            raise desk.refusal
