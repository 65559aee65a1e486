"""Runs one call: checks it, tries the cache, and bounds its time and the size of its result."""

import asyncio
import json
import time

from prometheus_client import Counter

from antiphon.core.settings import DEFAULT_TENANT, ToolSettings
from antiphon.runtime.telemetry import latency_histogram
from antiphon.tools.identity import SEARCHES, exact_key
from antiphon.tools.results import bounded
from antiphon.v1.predictor_pb2 import RunConfig
from antiphon.v1.tools_pb2 import ToolResult

from .cache import ResultCache, cache_key
from .tool import RunnableTool, ToolError

_RUNS = Counter("antiphon_tool_runs", "Tool calls, by how they ended", ["outcome"])
_SECONDS = latency_histogram("antiphon_tool_seconds", "Time to a tool's result", "cached")
for _outcome in ("ran", "cached", "failed", "timed_out"):
    _RUNS.labels(_outcome)  # a rate needs a zero to rise from
for _cached in ("true", "false"):
    _SECONDS.labels(_cached)


class Runner:
    def __init__(self, settings: ToolSettings, cache: ResultCache) -> None:
        self._settings, self._cache = settings, cache

    async def run(self, tool: RunnableTool | None, config: RunConfig) -> ToolResult:
        started, limit = time.monotonic(), self._settings.result_chars
        timeout = (tool and tool.signature.spec.timeout_s) or self._settings.timeout_s
        try:
            async with asyncio.timeout(timeout):
                text, cached = await self._fetch(tool, config)
        except TimeoutError:
            _RUNS.labels("timed_out").inc()
            return ToolResult(error=f"no answer within {timeout:g} s", timed_out=True)
        except ToolError as error:
            _RUNS.labels("failed").inc()
            return ToolResult(error=bounded(str(error), limit))
        _RUNS.labels("cached" if cached else "ran").inc()
        _SECONDS.labels(str(cached).lower()).observe(time.monotonic() - started)
        return ToolResult(text=text, cached=cached)

    async def _fetch(self, tool: RunnableTool | None, config: RunConfig) -> tuple[str, bool]:
        if tool is None:
            raise ToolError(f"there is no tool {config.call.tool}")
        spec, caller = tool.signature.spec, config.caller
        if config.early and not spec.read_only:
            raise ToolError("only a read-only tool may run before its turn is confirmed")
        try:
            arguments = json.loads(config.call.arguments or "{}")
        except (ValueError, RecursionError):
            raise ToolError("the arguments are not valid JSON") from None
        if fault := tool.signature.fault(arguments):
            raise ToolError(f"invalid arguments: {fault}")
        expiry = tool.expiry(arguments) if tool.expiry else spec.expiry_s
        arguments = tool.complete(arguments, caller)

        async def run() -> str:
            return bounded(await tool.run(arguments), self._settings.result_chars)

        tenant = config.context.tenant or DEFAULT_TENANT
        if not spec.read_only:
            await self._cache.outdate(tenant)  # in case this process does not live to see its end
            try:
                return await run(), False
            finally:
                await self._cache.outdate(tenant)
        if not expiry:
            return await run(), False
        owner = ["caller", caller.id] if caller.id else ["session", config.context.session_id]
        scope = [] if spec.shared else [owner, sorted(caller.context.items())]
        identity = tool.source, exact_key(spec.name, arguments), self._settings.result_chars, scope
        epoch = "" if spec.name in SEARCHES else await self._cache.epoch(tenant)
        key = cache_key(tenant, *identity, *filter(None, [epoch, config.context.agent]))
        return await self._cache.fetch(key, expiry, run, config.fresh)
