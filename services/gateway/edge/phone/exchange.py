"""Decides who takes each phone call. Every Converse stream passes here to the switchboard."""

import asyncio
import contextlib
import secrets
from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from antiphon.agents.agent import Agent
from antiphon.core.errors import (
    AntiphonError,
    AuthenticationError,
    BusyError,
    InternalError,
    InvalidInputError,
    UnavailableError,
    UnknownNumberError,
)
from antiphon.core.settings import DEFAULT_TENANT, Settings
from antiphon.net.rpc import Outbox
from antiphon.runtime.streams import EDGE, TENANT, Handler, Requests, Streams
from antiphon.v1.gateway_pb2 import CallRecord, ConverseRequest, ConverseResponse, Placement
from antiphon.v1.phone_pb2 import PhoneEvent, Waiting

from ...admission import GRANT, Seats, Tenants
from ...clock import wait_at_most
from ...options import check_config
from ...switchboard import Switchboard
from .agent import PhoneAgent, answering, placing
from .call import PhoneCall
from .destinations import allowed_caller_id, allowed_destination
from .dialler import Dialler
from .line import PhoneLine
from .warm_transfer import WarmTransfers

Responses = Outbox[ConverseResponse]

_WAITING_SECONDS = 30  # between signs of life to an application that waits


@dataclass
class _Offer:
    """A call that rings at an application."""

    line: PhoneLine
    seat: ExitStack  # kept for it meanwhile
    outcome: asyncio.Future[AntiphonError | None] = field(default_factory=asyncio.Future)


def _phone_tenant(settings: Settings) -> str | None:
    """None if only agents take calls, each for its own tenant."""
    phone = settings.phone
    tenants = list(settings.gateway.api_keys) or [DEFAULT_TENANT]
    tenant = phone.tenant or (tenants[0] if len(tenants) == 1 else DEFAULT_TENANT)
    is_needed = phone.tenant or not settings.gateway.agents
    if tenant not in tenants and is_needed and (phone.sip_port is not None or phone.twilio):
        raise InvalidInputError(f"set phone.tenant to one of: {', '.join(tenants)}")
    return tenant if tenant in tenants else None


class Exchange:
    def __init__(
        self, switchboard: Switchboard, streams: Streams, tenants: Tenants, settings: Settings
    ) -> None:
        self.dialler = Dialler(streams)
        self._switchboard = switchboard
        self._streams = streams
        self._tenants = tenants
        self._settings = settings
        self._tenant = _phone_tenant(settings)
        self._waiting_seats = Seats("waiting", settings.gateway.max_requests, None, "max_requests")
        self._waiting: deque[Responses] = deque()  # applications, the next to be offered first
        self._offers: dict[str, _Offer] = {}  # by the call's id

    @property
    def draining(self) -> bool:
        return self._streams.draining.is_set()

    async def require_room(self, edge: str, dialed: str) -> None:
        _, agent = await self._switchboard.agents.with_number(dialed)
        with self._seat(edge, agent):
            pass

    async def receive(self, line: PhoneLine) -> None:
        """Returns when an incoming call is over. If it raises first, that is the answer to give."""
        try:
            await self._route(line)
        except AntiphonError:
            if not line.is_joined:
                raise
        if line.is_joined:
            await line.ended.wait()

    async def place(self, wanted: Placement) -> CallRecord:
        """Returns once they have picked up. The agent then has the call to itself."""
        self._require_the_phone()
        agent = await self._switchboard.agents.named(TENANT.get(), wanted.agent)
        if not self._switchboard.writes_replies:
            raise UnavailableError("an agent cannot make a call: the server has no LLM")
        ours = PhoneAgent(placing(wanted, agent), agent)
        call = self.dialler.start(self._serve(ours, agent.tenant, self.converse))
        try:
            outcomes: list[asyncio.Future[Any]] = [call, ours.session_id]
            await asyncio.wait(outcomes, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            call.cancel()
            raise
        if not ours.session_id.done():
            raise call.exception() or UnavailableError("the call ended before it began")
        session_id = ours.session_id.result()
        return CallRecord(
            session_id=session_id, agent=wanted.agent, number=wanted.to, outgoing=True
        )

    async def _route(self, line: PhoneLine) -> None:
        line.details.id = secrets.token_urlsafe(12)
        name, agent = await self._switchboard.agents.with_number(line.details.dialed)
        if not agent and self._waiting and await self._offer(line):
            return
        if not (tenant := agent.tenant if agent else self._tenant):
            raise UnknownNumberError(f"no agent has the number {line.details.dialed!r}")
        if not (agent or self._settings.phone.agent):
            raise UnavailableError("no application took the call, and phone.agent is false")
        if not self._switchboard.writes_replies:
            raise UnavailableError("no application took the call, and the server has no LLM")
        ours = PhoneAgent(answering(line.details, self._settings, name, agent), agent)
        await self._serve(ours, tenant, partial(self._join, line))

    async def _serve(self, ours: PhoneAgent, tenant: str, handler: Handler) -> None:
        authorization = self._tenants.authorization_of(tenant)
        await self._streams.serve(
            "Converse", handler, aiter(ours.requests), ours.hear, authorization
        )

    async def converse(self, requests: Requests[ConverseRequest], responses: Responses) -> None:
        config = requests.first.config
        if config.HasField("outgoing") and GRANT.get():
            raise AuthenticationError("outgoing needs an API key, and this call has a token")
        if not config.HasField("phone"):
            await self._switchboard.converse(requests, responses)
            return
        self._require_the_phone()
        if config.resume_token:
            raise InvalidInputError("a phone call takes no resume_token: give it a history")
        match config.phone.WhichOneof("kind"):
            case "wait":
                await self._wait(responses)
            case "answer":
                await self._answer(self._claim(config.phone.answer), requests, responses)
            case "decline":
                self._claim(config.phone.decline).outcome.set_result(BusyError("declined"))
            case "dial":
                await self._dial(requests, responses)
            case _:
                raise InvalidInputError("config.phone needs one of wait, answer, decline and dial")

    def _require_the_phone(self) -> None:
        self._tenants.require_key()
        if not (self.dialler.dial or self._settings.phone.twilio):
            raise InvalidInputError("this server has no phone: set phone.sip_port or phone.twilio")
        if TENANT.get() != self._tenant:
            raise AuthenticationError("the phone is another tenant's: see phone.tenant")

    def _seat(
        self, edge: str, agent: Agent | None = None
    ) -> contextlib.AbstractContextManager[None]:
        TENANT.set(agent.tenant if agent else self._tenant or DEFAULT_TENANT)
        EDGE.set(edge)
        return self._switchboard.reserve()

    async def _join(
        self, line: PhoneLine, requests: Requests[ConverseRequest], responses: Responses
    ) -> None:
        """An agent has its own transfers in place of the server's."""
        phone = self._settings.phone
        if name := requests.first.config.agent:
            agent = await self._switchboard.agents.named(TENANT.get(), name)
            phone = phone.model_copy(update={"transfers": agent.transfers})
        reserved = requests.first.config.HasField("phone")  # it had a seat while it rang
        transfers = WarmTransfers(self._switchboard, self.dialler, phone)
        call = PhoneCall(line, requests, responses, phone, transfers.run)
        await call.run(partial(self._switchboard.converse, reserved=reserved, line=line))

    async def _wait(self, responses: Responses) -> None:
        pause = min(_WAITING_SECONDS, self._settings.gateway.idle_s / 2)
        with self._waiting_seats.hold():
            self._waiting.append(responses)
            try:
                while not self.draining:
                    responses.post(ConverseResponse(phone=PhoneEvent(waiting=Waiting())))
                    await wait_at_most(self._streams.draining, pause)
            finally:
                self._waiting.remove(responses)
        raise UnavailableError("the server is shutting down")

    async def _offer(self, line: PhoneLine) -> bool:
        """Returns whether that settled the call."""
        with ExitStack() as seat:
            seat.enter_context(self._seat(line.details.edge))
            offer = self._offers[line.details.id] = _Offer(line, seat)
            self._waiting[0].post(ConverseResponse(phone=PhoneEvent(ringing=line.details)))
            self._waiting.rotate(-1)
            line.ring()
            hung_up: asyncio.Future[Any] = asyncio.ensure_future(line.ended.wait())
            try:
                await asyncio.wait(
                    [hung_up, offer.outcome],
                    timeout=self._settings.phone.answer_s,
                    return_when=asyncio.FIRST_COMPLETED,
                )
            finally:
                hung_up.cancel()
                unclaimed = self._offers.pop(line.details.id, None)
        if unclaimed:
            return line.ended.is_set()
        if error := await asyncio.shield(offer.outcome):
            raise error
        return True

    def _claim(self, call_id: str) -> _Offer:
        if not (offer := self._offers.pop(call_id, None)):
            raise UnavailableError("that call is no longer ringing on this gateway")
        offer.seat.close()
        return offer

    async def _answer(
        self, offer: _Offer, requests: Requests[ConverseRequest], responses: Responses
    ) -> None:
        error: AntiphonError | None = None
        try:
            await self._join(offer.line, requests, responses)
        except Exception as failure:
            error = InternalError(f"the application's call failed: {failure}")
            raise
        finally:
            offer.outcome.set_result(error)

    async def _dial(self, requests: Requests[ConverseRequest], responses: Responses) -> None:
        config, phone = requests.first.config, self._settings.phone
        destination = allowed_destination(config.phone.dial, phone)
        config.outgoing.SetInParent()
        whole = config  # as it will be, which is checked before anyone is rung
        if config.agent:
            whole = (await self._switchboard.agents.named(TENANT.get(), config.agent)).opening(
                config
            )
        check_config(whole)
        caller_id = allowed_caller_id(whole.phone.caller_id, phone)
        with ExitStack() as seat:
            seat.enter_context(self._seat("sip"))
            async with self.dialler.line_to(destination, caller_id) as line:
                seat.close()
                line.details.number = destination
                line.details.dialed = caller_id
                await self._join(line, requests, responses)
