import asyncio
import contextlib
import logging
import os
import secrets
from collections.abc import Callable, Iterator
from functools import partial

from antiphon.core.errors import AntiphonError, InvalidInputError, UnavailableError
from antiphon.core.settings import DEFAULT_LLM, FallbackSettings
from antiphon.models.store import converted
from antiphon.net.rpc import Outbox, meanwhile, task_group
from antiphon.runtime.serving import NotReadyError, Service
from antiphon.runtime.streams import Requests
from antiphon.runtime.telemetry import span
from antiphon.runtime.worker import Worker
from antiphon.text.languages import primary_language
from antiphon.v1 import llm_pb2
from antiphon.v1.llm_pb2 import Abilities, ChatRequest, ChatResponse
from antiphon.v1.tools_pb2 import ToolCall, ToolUse

from .engine import Chat, Message, Offer
from .failures import may_be_starting
from .prompts import llm_data, openai_choice, rendered, tool_definition, with_cue, with_prompt

_MAX_EMBEDDED_CONTEXT = 8192
_NICENESS = 5  # it writes far faster than speech, so the other stages get the cores first

log = logging.getLogger(__name__)


def _key_of(fallback: FallbackSettings) -> str:
    from antiphon.runtime.openai_server import key_for

    if not fallback.api_key_env:
        return key_for(fallback.url)
    if not os.environ.get(fallback.api_key_env, "").strip():
        raise InvalidInputError(f"llm.fallbacks: the variable {fallback.api_key_env} is not set")
    return key_for(fallback.url, fallback.api_key_env)


def _offer_in(history: llm_pb2.History) -> Offer:
    return Offer(
        [tool_definition(tool) for tool in history.tools],
        choice=openai_choice(history.tool_choice),
        max_tokens=history.max_tokens,
        language=primary_language(history.language or "en"),
        may_be_empty=history.may_be_empty,
    )


def _calls_made(offer: Offer) -> Iterator[ToolUse]:
    reply_id = secrets.token_hex(4)
    for index, made in enumerate(offer.calls):
        call = ToolCall(tool=made["name"], topic=made["name"], arguments=made["arguments"])
        yield ToolUse(id=made["id"], call=call, llm_data=llm_data(offer, index, reply_id))


class LlmService(Service):
    name = "llm"
    contract = llm_pb2.DESCRIPTOR.services_by_name["LlmService"]
    _new_chat: Callable[[str], Chat]  # for a tenant
    _calls_tools = False

    async def load(self) -> None:
        llm = self.settings.llm
        is_limited = not llm.url or "context_tokens" in llm.model_fields_set
        if is_limited and llm.max_tokens >= llm.context_tokens:
            raise InvalidInputError("llm.max_tokens must be less than llm.context_tokens")
        await (self._load_remote() if llm.url else self._load_embedded())

    async def _load_remote(self) -> None:
        """With fallbacks, it is enough that one server answers."""
        from .remote import RemoteModel
        from .remote_chat import RemoteChat

        llm = self.settings.llm
        servers = [RemoteModel(llm)]
        for fallback in llm.fallbacks:
            own = fallback.model_dump(exclude={"api_key_env"})
            servers.append(RemoteModel(llm.model_copy(update=own), _key_of(fallback)))

        async def check() -> None:
            failures = {}
            for server in servers:
                try:
                    await server.check()
                except UnavailableError as error:
                    failures[server] = error
            if len(failures) == len(servers):
                starting = any(map(may_be_starting, failures.values()))
                kind = NotReadyError if starting else UnavailableError
                raise kind("; ".join(map(str, failures.values())))
            for server, failure in failures.items():
                log.warning("%s", failure)
                server.cool_down.start()

        await self.once_ready(check)
        self._new_chat = lambda _: RemoteChat(servers[0], servers[1:])
        self._calls_tools = servers[0].calls_tools

    async def _load_embedded(self) -> None:
        from .embedded import EmbeddedChat, EmbeddedModel
        from .llama import Llama

        llm = self.settings.llm
        worker = Worker(_NICENESS)
        for key in ("extra", "fallbacks"):
            if getattr(llm, key):
                raise InvalidInputError(f"llm.{key} is for a remote LLM, but llm.url is not set")
        if llm.context_tokens > _MAX_EMBEDDED_CONTEXT:
            raise InvalidInputError(f"llm.context_tokens is at most {_MAX_EMBEDDED_CONTEXT} here")

        def load() -> EmbeddedModel:
            folder = converted("llama", llm.model or DEFAULT_LLM)
            return EmbeddedModel(Llama(folder, llm.threads, self.settings.device), worker, llm)

        model = await worker.run(load)
        self._calls_tools = model.grammar_tokenizer is not None
        if llm.calls_tools and not self._calls_tools:
            raise InvalidInputError(f"llm.calls_tools: in the mesh, only {DEFAULT_LLM} does")
        self._new_chat = partial(EmbeddedChat, model)
        await self._new_chat("").prefill([{"role": "user", "content": "Warm up."}])

    async def chat(self, requests: Requests[ChatRequest], responses: Outbox[ChatResponse]) -> None:
        config = requests.first.config
        chat = self._new_chat(config.context.tenant)
        given = config.HasField("system_prompt")
        usual_prompt = config.system_prompt if given else self.settings.llm.system_prompt
        is_small = not (self._calls_tools and self.settings.llm.url)
        abilities = Abilities(calls_tools=self._calls_tools, small=is_small)
        responses.post(ChatResponse(abilities=abilities))

        def messages(history: llm_pb2.History) -> list[Message]:
            if not history.messages:
                raise InvalidInputError("a history needs at least one message")
            prompt = history.system_prompt if history.HasField("system_prompt") else usual_prompt
            search_chars = self.settings.llm.search_chars if is_small else None
            return with_cue(with_prompt(prompt, rendered(history.messages, search_chars)))

        async def prefill(history: list[Message], offer: Offer) -> None:
            with contextlib.suppress(AntiphonError):  # the reply will report it
                await chat.prefill(history, offer)

        async def generate(request: ChatRequest, history: list[Message]) -> None:
            response = partial(ChatResponse, turn_id=request.turn_id)
            offer = _offer_in(request.generate)

            async def send(text: str) -> None:
                await responses.send(response(text=text))

            try:
                with span("llm", request.traceparent):
                    try:
                        reason = await chat.generate(history, send, offer)
                    finally:
                        responses.post(response(tokens=offer.tokens))
                        if offer.trimmed:
                            responses.post(response(trimmed=offer.trimmed))
                for use in _calls_made(offer):
                    await responses.send(response(tool_call=use))
                await responses.send(response(finished=reason))
            except AntiphonError as error:
                await responses.send(response(failure=str(error)))

        running: asyncio.Task[None] | None = None
        running_turn = 0

        async def leave_between_replies() -> None:
            """A call outlasts the drain, whose end could cut a reply. Any replica can go on."""
            await self.streams.draining.wait()
            while running and not running.done():
                await asyncio.wait([running])
            raise UnavailableError("the llm service is shutting down")

        async with task_group() as group, meanwhile(leave_between_replies()):
            async for request in requests:
                kind = request.WhichOneof("kind")
                if running and (kind != "cancel" or request.turn_id == running_turn):
                    running.cancel()
                if kind == "generate":
                    running = group.create_task(generate(request, messages(request.generate)))
                    running_turn = request.turn_id
                elif kind == "prefill":
                    history = request.prefill
                    running = group.create_task(prefill(messages(history), _offer_in(history)))
                    running_turn = -1
