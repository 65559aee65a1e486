import asyncio
import contextlib
import json
import time
from collections.abc import Sequence

from antiphon.core.errors import InvalidInputError, LimitError
from antiphon.core.settings import MAX_TEXT_CHARS
from antiphon.core.spacing import word_count
from antiphon.net.rpc import Outbox
from antiphon.runtime.serving import Service
from antiphon.runtime.streams import Requests
from antiphon.runtime.telemetry import latency_histogram, span
from antiphon.tools.classifier import SentenceEncoder, load_classifier
from antiphon.tools.corrections import Tagger, load_tagger
from antiphon.tools.identity import DOCUMENT_SEARCH, WEB_SEARCH
from antiphon.tools.schemas import Budget
from antiphon.tools.specs import MAX_TOOLS, Signature
from antiphon.tools.topics import Classifier, by_rules
from antiphon.v1 import predictor_pb2 as pb
from antiphon.v1.tools_pb2 import AgentTools, ToolCall

from .routing.router import Routing
from .routing.routers import Routers
from .routing.triggers import Triggers
from .running import documents, web
from .running.cache import ResultCache
from .running.documents import AgentDocuments, Documents
from .running.http import HttpTools
from .running.runner import Runner
from .running.tool import Arguments, RunnableTool, ToolError

_PREDICT_SECONDS = latency_histogram("antiphon_predict_seconds", "Time to read one transcript")


def _check_names(tools: Sequence[Signature]) -> None:
    names = [tool.spec.name for tool in tools]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InvalidInputError(f"there are two tools called {repeated[0]}")


class PredictorService(Service):
    name = "predictor"
    contract = pb.DESCRIPTOR.services_by_name["PredictorService"]

    async def load(self) -> None:
        settings, tools = self.settings.tools, []
        self._loading: asyncio.Task[Classifier] | None = None
        self._tagger: Tagger | None = None
        self._documents = None
        if settings.web:
            hedge = self.settings.speculation.enabled and self.settings.speculation.hedge
            classify = await self._classifier()
            search = web.WebSearch(settings.web, settings.result_chars, classify, hedge)
            self.cleanup.push_async_callback(search.http.close)
            tools.append(search.tool())
        if settings.documents:
            self._documents = await asyncio.to_thread(Documents, settings.documents)
            tools.append(self._documents.tool())
        for name, server_settings in settings.mcp.items():
            from .running.mcp_server import McpServer

            server = McpServer(name, server_settings)
            self.cleanup.push_async_callback(server.close)
            tools += await self.once_ready(server.tools)
        _check_names([tool.signature for tool in tools])
        self._tools = {tool.signature.spec.name: tool for tool in tools}
        self._agent_documents = AgentDocuments()
        self._http = HttpTools()
        self.cleanup.push_async_callback(self._http.close)
        self._runner = Runner(settings, ResultCache(self.settings.redis))

    def _load_models(self) -> Classifier:
        encoder = SentenceEncoder()
        self._tagger = load_tagger(encoder)
        return load_classifier(encoder)

    async def _classifier(self) -> Classifier:
        """Loaded when first needed, since only web search uses it."""
        if self.settings.speculation.model == "rules":
            return by_rules
        if self._loading is None or (self._loading.done() and self._loading.exception()):
            self._loading = asyncio.create_task(asyncio.to_thread(self._load_models))
        return await asyncio.shield(self._loading)

    async def _documents_for(self, config: pb.PredictConfig) -> Documents | None:
        """An agent never searches the server's."""
        if not config.HasField("agent"):
            return self._documents
        folder = config.agent.documents
        return await self._agent_documents.of(folder, refresh=True) if folder else None

    def _served(self, config: pb.PredictConfig) -> list[Signature]:
        names = config.agent.server_tools if config.HasField("agent") else list(self._tools)
        if unknown := [name for name in names if name not in self._tools]:
            raise InvalidInputError(f"the server has no tool {unknown[0]}")
        return [self._tools[name].signature for name in names]

    async def _catalog(self, config: pb.PredictConfig) -> list[Signature]:
        if len(config.tools) > MAX_TOOLS:
            raise LimitError(f"a session has at most {MAX_TOOLS} tools of its own")
        catalog = self._served(config)
        if config.agent.documents:
            catalog.append(documents.SIGNATURE)
        if config.assume_search and WEB_SEARCH not in self._tools:
            catalog.append(web.SIGNATURE)
        budget = Budget()
        for spec in (*(tool.spec for tool in config.agent.http), *config.tools):
            # A large schema takes a fifth of a second, which other sessions should not wait.
            catalog.append(await asyncio.to_thread(Signature, spec, budget))
        _check_names(catalog)
        return catalog

    async def predict(
        self, requests: Requests[pb.PredictRequest], responses: Outbox[pb.PredictResponse]
    ) -> None:
        settings = self.settings.speculation
        catalog = await self._catalog(requests.first.config)
        classify = await self._classifier() if web.SIGNATURE in catalog else None
        searched = await self._documents_for(requests.first.config)
        covered = searched.coverage if searched else None
        tagger = self._tagger if classify else None
        routers = Routers(settings, catalog, classify, covered, tagger, self.settings.asr.language)
        read_only = {tool.spec.name for tool in catalog if tool.spec.read_only}
        responses.post(pb.PredictResponse(catalog=pb.Catalog(tools=[t.spec for t in catalog])))
        turn, triggers = 0, Triggers(settings, read_only)
        timer: asyncio.TimerHandle | None = None

        def guess(routing: Routing, paused: bool) -> None:
            if settings.enabled and (calls := triggers.guesses(routing, paused)):
                responses.post(pb.PredictResponse(guesses=pb.Guesses(turn=turn, calls=calls)))

        async for request in requests:
            heard, started = request.heard, time.perf_counter()
            if len(heard.text) > 2 * MAX_TEXT_CHARS:
                raise LimitError(f"text is longer than {2 * MAX_TEXT_CHARS} characters")
            if timer:
                timer.cancel()
            if heard.turn != turn:
                turn, triggers = heard.turn, Triggers(settings, read_only)
            settled, parent = heard.moment != pb.Heard.MOMENT_PARTIAL, heard.traceparent
            with span("predict", parent) if parent else contextlib.nullcontext():
                routing = routers.of(heard.language, heard.text).read(
                    heard.text, heard.previous, settled
                )
            if heard.moment == pb.Heard.MOMENT_PAUSE:
                if (wait_ms := settings.pause_ms - heard.silence_ms) > 0:
                    timer = asyncio.get_running_loop().call_later(
                        wait_ms / 1000, guess, routing, True
                    )
                else:
                    guess(routing, paused=True)
            elif heard.moment == pb.Heard.MOMENT_PARTIAL and triggers.fires(word_count(heard.text)):
                guess(routing, paused=False)
            _PREDICT_SECONDS.observe(time.perf_counter() - started)
            await responses.send(pb.PredictResponse(plan=pb.Plan(id=heard.id, parts=routing.parts)))

    @staticmethod
    def _client_tool(
        signature: Signature, requests: Requests[pb.RunRequest], responses: Outbox[pb.RunResponse]
    ) -> RunnableTool:
        spec = signature.spec

        async def run(arguments: Arguments) -> str:
            call = ToolCall(tool=spec.name, arguments=json.dumps(arguments))
            responses.post(pb.RunResponse(run_on_client=call))
            async for request in requests:
                if request.client_result.error:
                    raise ToolError(request.client_result.error)
                return request.client_result.text
            raise ToolError("the client left without answering")

        return RunnableTool(signature, run, f"client {spec.description} {spec.parameters}")

    async def _agent_tool(self, agent: AgentTools, config: pb.RunConfig) -> RunnableTool | None:
        name = config.call.tool
        if name == DOCUMENT_SEARCH and agent.documents:
            return (await self._agent_documents.of(agent.documents, refresh=False)).tool()
        for declared in agent.http:
            if declared.spec.name == name:
                return await asyncio.to_thread(self._http.tool, declared, config.idempotency_key)
        return self._tools.get(name) if name in agent.server_tools else None

    async def run(
        self, requests: Requests[pb.RunRequest], responses: Outbox[pb.RunResponse]
    ) -> None:
        config = requests.first.config
        tool = self._tools.get(config.call.tool)
        if config.HasField("client_tool"):
            signature = await asyncio.to_thread(Signature, config.client_tool)
            tool = self._client_tool(signature, requests, responses)
        elif config.HasField("agent"):
            tool = await self._agent_tool(config.agent, config)
        with span("tool", config.context.traceparent) as running:
            running.set_attributes({"tool.name": config.call.tool[:64], "tool.early": config.early})
            result = await self._runner.run(tool, config)
            running.set_attributes(
                {"tool.cached": result.cached, "tool.failed": bool(result.error)}
            )
        responses.post(pb.RunResponse(result=result))
