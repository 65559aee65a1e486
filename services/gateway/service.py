"""Builds the gateway: its connections, its switchboard and each of its edges."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any

from antiphon.net.rpc import Outbox
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Handler, Requests
from antiphon.v1 import gateway_pb2

from .admission import Tenants
from .clients.stages import Stages
from .edge.grpc import GrpcMethods
from .edge.phone.exchange import Exchange
from .storage.call_log import CallLog
from .storage.store import RedisCalls
from .switchboard import Switchboard
from .webhooks import Webhooks

log = logging.getLogger(__name__)


class GatewayService(Service):
    name = "gateway"
    contract = gateway_pb2.DESCRIPTOR.services_by_name["GatewayService"]

    async def load(self) -> None:
        settings = self.settings
        limits = settings.gateway
        tenants = Tenants(limits)
        self.streams.admit = tenants.admit
        self.streams.idle_s = limits.idle_s
        self.streams.slow_reader_s = limits.slow_reader_s
        stages = Stages(settings)
        store = None
        if settings.redis:
            store = RedisCalls(settings.redis, limits.resume_s)
            self.cleanup.push_async_callback(store.close)
        call_log = CallLog(settings, store)
        self.cleanup.push_async_callback(call_log.close)
        self._start(call_log.keep_up())
        switchboard = Switchboard(
            stages, store if limits.resume_s else None, settings, log=call_log
        )
        self.cleanup.push_async_callback(switchboard.close)
        exchange = Exchange(switchboard, self.streams, tenants, settings)
        self._methods = GrpcMethods(settings, stages, tenants, switchboard, exchange, call_log)
        await stages.wait_until_serving()
        await switchboard.warm_up()
        if "asr" in stages:
            switchboard.size_for((await stages.load("asr")).capacity)
        if limits.agents:
            self._start(switchboard.agents.watch())
            self._start(Webhooks(call_log, switchboard.agents, settings).keep_sending())
        if limits.max_load:
            self._start(switchboard.loads.follow(stages.answering, stages.load))
        if limits.page:
            from .edge.http import serve_page
            from .edge.phone.twilio.routes import twilio_routes

            twilio = twilio_routes(exchange, settings.phone)
            self.links["page"] = await serve_page(self, tenants, switchboard, twilio)
        if settings.phone.sip_port is not None:
            from .edge.phone.sip.server import serving_sip

            sip = serving_sip(exchange, settings)
            self.links["sip"] = await self.cleanup.enter_async_context(sip)

    def _start(self, job: Coroutine[Any, Any, None]) -> None:
        """It runs until the gateway stops."""

        def report(task: asyncio.Task[None]) -> None:
            if not task.cancelled():
                log.error("%s has stopped", job, exc_info=task.exception())

        task = asyncio.create_task(job)
        task.add_done_callback(report)
        self.cleanup.callback(task.cancel)

    def handler(self, method: str) -> Handler:
        """No stream is admitted before `load` has made the methods."""

        async def handle(requests: Requests[Any], responses: Outbox[Any]) -> None:
            await getattr(self._methods, method.lower())(requests, responses)

        return handle
