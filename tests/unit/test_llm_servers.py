"""The llm service against local servers that behave as real providers do."""

import asyncio
import contextlib
import itertools
import json
import re

import pytest
from aiohttp import web
from hypothesis import given
from support import cut, cut_sizes, eventually

from antiphon import InvalidInputError, UnavailableError
from antiphon.core.settings import Settings, validated
from antiphon.net.rpc import Outbox
from antiphon.runtime.openai_server import key_for
from antiphon.runtime.streams import Requests
from antiphon.services.llm.reasoning import InlineReasoning
from antiphon.services.llm.servicer import LlmService
from antiphon.testing.loopback import serving
from antiphon.v1.llm_pb2 import ChatMessage, ChatRequest, History
from antiphon.v1.tools_pb2 import ToolSpec, ToolUse

HELLO = [{"content": "Hello"}, {"content": " there."}]
KEEP_ALIVE = b": still here\n\n"


def refusal(status, message, **headers):
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


class Provider:
    """`answer` gives a response, or deltas. A string among those is the finish reason."""

    def __init__(self, answer=lambda body: HELLO):
        self.answer, self.requests, self.peers, self.last = answer, [], set(), None

    async def handle(self, request):
        self.requests.append(body := await request.json())
        self.peers.add(request.transport.get_extra_info("peername"))
        self.last = request
        if isinstance(answer := self.answer(body), web.Response):
            return answer
        response, finish = web.StreamResponse(headers={"Content-Type": "text/event-stream"}), "stop"
        await response.prepare(request)

        def event(**choice):
            return response.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

        with contextlib.suppress(ConnectionError):
            for delta in answer:
                if isinstance(delta, str):
                    finish = delta
                else:
                    await (response.write(delta) if delta is KEEP_ALIVE else event(delta=delta))
                    await asyncio.sleep(0.02 * (delta is KEEP_ALIVE))
            await event(delta={}, finish_reason=finish)
            await response.write(b"data: [DONE]\n\n")
        return response


class Session:
    def __init__(self, service):
        self.service, self._requests, self._responses = service, Outbox(), Outbox()
        opened = Requests(ChatRequest(config={}), aiter(self._requests))
        self.task = asyncio.create_task(service.chat(opened, self._responses))

    def post(self, **request):
        self._requests.post(ChatRequest(**request))

    async def ask(self, *messages, **history):
        """Strings are the user's. Sets `calls`, `trimmed` and `end`, and returns the words."""
        items = [ChatMessage(role="user", content=m) if isinstance(m, str) else m for m in messages]
        self.post(generate=History(messages=items, **history))
        words, self.calls, self.trimmed = "", [], 0
        async for response in self._responses:
            words += response.text
            self.trimmed += response.trimmed
            self.calls += [response.tool_call] if response.HasField("tool_call") else []
            if end := response.finished or response.failure:
                self.end = end
                return words
        raise AssertionError


@pytest.fixture
async def connect():
    async def open_session(provider, *fallbacks, query="", **llm):
        urls = [
            await stack.enter_async_context(serving("/chat/completions", server.handle))
            for server in (provider, *fallbacks)
        ]
        llm = {"url": urls[0] + query, "model": "m", "system_prompt": "Be kind."} | llm
        llm["fallbacks"] = [{"url": url, "model": "spare"} for url in urls[1:]]
        sent = validated(Settings, {"llm": llm}).model_dump_json()  # as a service gets them
        service = LlmService(Settings.model_validate_json(sent))
        await service.load()
        for server in (provider, *fallbacks):
            server.requests.clear()
        session = Session(service)
        stack.callback(session.task.cancel)
        return session

    async with contextlib.AsyncExitStack() as stack:
        yield open_session


def said(role, content):
    return ChatMessage(role=role, content=content)


def gemma(body):
    roles = [message["role"] for message in body["messages"]]
    if "system" in roles:
        return refusal(500, "System role not supported")
    if roles != ["user", "assistant"] * (len(roles) // 2) + ["user"]:
        return refusal(500, "Conversation roles must alternate user/assistant/user/assistant/...")
    return refusal(500, "tools param requires --jinja flag") if "tools" in body else HELLO


def mistral(body):
    roles = "".join("c" if m.get("tool_calls") else m["role"][0] for m in body["messages"])
    if not re.fullmatch("s?(u(ct+)*a)*u(ct+)*", roles):
        return refusal(400, "Unexpected role 'user' after role 'tool'")
    ids = [call["id"] for m in body["messages"] for call in m.get("tool_calls", ())]
    results = [m["tool_call_id"] for m in body["messages"] if m["role"] == "tool"]
    if ids != results or not all(re.fullmatch("[a-zA-Z0-9]{9}", given) for given in ids):
        return refusal(400, "Tool call id was wrong, must be a-z, A-Z, 0-9, with a length of 9.")
    return HELLO


@pytest.mark.parametrize("rules", [gemma, mistral])
async def test_a_server_that_wants_turns_gets_all_that_was_said_in_a_valid_order(connect, rules):
    use = ToolUse(id="call_12", call={"tool": "book"}, result={"text": "Booked."})
    history = [
        said("assistant", "Welcome."),
        said("assistant", "A notice."),
        "First try.",
        said("system", "A regular."),
        "Second try.",
        said("assistant", "One moment."),
        ChatMessage(role="tool", tools=[use]),
        "Hello?",
    ]
    session = await connect(provider := Provider(rules))
    assert await session.ask(*history, tools=[ToolSpec(name="book")]) == "Hello there."
    sent = str(provider.requests[-1]["messages"])
    assert re.search("kind.*regular.*Welcome.*notice.*First.*Second.*moment.*Booked.*Hello", sent)


@pytest.mark.parametrize("status", [429, 500, 503])
@pytest.mark.parametrize("times", [1, 2])
async def test_a_failure_is_tried_again_once(connect, status, times):
    session = await connect(provider := Provider())
    provider.answer = lambda _: (
        refusal(status, "busy") if len(provider.requests) <= times else HELLO
    )
    words = await session.ask("Hi.")
    assert (words, str(status) in session.end) == (
        ("Hello there.", False) if times == 1 else ("", True)
    )
    assert len(provider.requests) == 2


@pytest.mark.parametrize(
    ("deltas", "cause"),
    [
        ([], "empty reply"),
        ([{"content": " \n"}], "empty reply"),
        ([{"reasoning_content": "Hm."}, "length"], "only reasoning"),
        ([{"content": "<thi"}, {"content": "nk>Hm.</think>"}], "only reasoning"),
        (itertools.repeat({"reasoning": "Hm, "}), "only reasoning"),
        (["content_filter"], "filtered"),
        ([{"refusal": "I cannot help."}], "filtered the reply: I cannot help."),
        (itertools.repeat(KEEP_ALIVE), "nothing to say for 1 s"),
    ],
)
async def test_a_reply_with_no_words_is_a_failure_that_names_its_cause(connect, deltas, cause):
    session = await connect(provider := Provider(), timeout_s=1, max_tokens=20)
    provider.answer = lambda _: deltas
    assert (await session.ask("Hi.")).strip() == ""
    assert (cause in session.end, len(provider.requests)) == (True, 1)


@pytest.mark.parametrize(
    "deltas", [itertools.repeat({"content": "on "}), [{"content": "on " * 99}]]
)
async def test_max_tokens_holds_whatever_the_server_does(connect, deltas):
    session = await connect(provider := Provider(), max_tokens=20)
    provider.answer = lambda _: deltas
    assert ((await session.ask("Hi.")).split(), session.end) == (["on"] * 20, "length")


async def test_content_in_parts_is_spoken_without_its_reasoning(connect):
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}
    parts = [{"content": [thought, {"type": "text", "text": "Yes"}]}, {"content": ", surely."}]
    assert await (await connect(Provider(lambda _: parts))).ask("Hi.") == "Yes, surely."


@pytest.mark.parametrize("starts_inside", [False, True])
async def test_starts_in_reasoning(connect, starts_inside):
    provider = Provider(lambda _: [{"content": "Hm."}, {"content": "</think>\n\nYes."}])
    session = await connect(provider, starts_in_reasoning=starts_inside)
    assert await session.ask("Hi.") == ("Yes." if starts_inside else "Hm. Yes.")


@given(cut_sizes(9))
def test_cutting_does_not_matter_to_reasoning(sizes):
    for text, words in [
        ("<think>a < b</think>\n Yes, 2 < 5 <thi", "Yes, 2 < 5 <thi"),
        ("One.<Reasoning>Hm.</reasoning>Two. <think>Hm", "One. Two. "),
    ]:
        reasoning = InlineReasoning()
        assert "".join(map(reasoning.push, cut(text, sizes))) + reasoning.finish() == words


async def test_what_is_attached_to_calls_goes_back_to_its_own_server_alone(connect):
    signed = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    calls = [
        {"id": name, "type": "function", "function": {"name": name, "arguments": "{}"}} | more
        for name, more in (("first", signed), ("second", {}))
    ]
    reply = [{"reasoning_content": "So"}, {"reasoning_content": " yes."}, {"tool_calls": calls}]
    session = await connect(provider := Provider(), spare := Provider())
    provider.answer = lambda _: reply
    await session.ask("Go.")
    uses = [ToolUse(id="ours", call=c.call, llm_data=c.llm_data) for c in reversed(session.calls)]
    provider.answer = lambda _: refusal(400, "no")
    await session.ask("Go.", said("assistant", "Wait."), ChatMessage(role="tool", tools=uses))
    *_, message, first, _ = provider.requests[-1]["messages"]
    assert message == {
        "role": "assistant",
        "content": "Wait.",
        "tool_calls": calls,
        "reasoning_content": "So yes.",
    }
    assert first["tool_call_id"] == "first"
    assert not re.search("c2ln|So yes|attached", str(spare.requests[-1]))


def long_call(exchanges):
    pairs = ((f"Question {n}. " * 9, said("assistant", f"Answer {n}.")) for n in range(exchanges))
    return [*itertools.chain(*pairs), "And now?"]


async def test_history_is_kept_beside_a_long_prompt(connect):
    session = await connect(provider := Provider(), system_prompt="Be kind. " * 1000)
    await session.ask(*long_call(50))
    assert (len(provider.requests[-1]["messages"]), session.trimmed) == (102, 0)


async def test_trimming_is_reported_and_never_takes_the_last_exchange(connect):
    session = await connect(
        provider := Provider(), system_prompt="Hi. " * 2250, context_tokens=2048
    )
    await session.ask(*long_call(5))
    kept = [message["content"] for message in provider.requests[-1]["messages"]]
    assert (kept[2:], session.trimmed) == (["Answer 4.", "And now?"], 8)


async def test_a_servers_own_limit_is_learned_from_its_refusal(connect):
    too_long = "the request exceeds the available context size"
    provider = Provider(lambda body: refusal(400, too_long) if len(str(body)) > 3000 else HELLO)
    session = await connect(provider)
    assert (await session.ask(*long_call(30)), session.trimmed > 0) == ("Hello there.", True)
    provider.requests.clear()
    await session.ask(*long_call(31))
    assert len(provider.requests) == 1
    await session.ask("a" * 4000)
    assert too_long in session.end


async def test_azure_and_openais_reasoning_models(connect, monkeypatch):
    monkeypatch.setenv("ANTIPHON_LLM_API_KEY", "secret")
    wrong = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    provider = Provider(lambda body: refusal(400, wrong) if "max_tokens" in body else HELLO)
    session = await connect(provider, query="?api-version=2024-10-21")
    assert await session.ask("Hi.") == "Hello there."
    assert [request["max_completion_tokens"] for request in provider.requests] == [200]
    assert (provider.last.query["api-version"], provider.last.headers["api-key"]) == (
        "2024-10-21",
        "secret",
    )


async def test_a_500_to_tools_is_found_at_start_up_and_named(connect, caplog):
    session = await connect(Provider(gemma))
    assert not session.service._calls_tools
    assert "requires --jinja" in caplog.text
    with pytest.raises(UnavailableError, match="requires --jinja"):
        await connect(Provider(gemma), calls_tools=True)


@pytest.mark.parametrize(
    ("extra", "a_tool"), [({"timings": {}}, 0), ({"timings": {}}, 40), ({}, 0)]
)
async def test_a_llama_server_that_drops_tools_is_found_by_its_count(connect, extra, a_tool):
    def answer(body):
        chunk = {"choices": [{"delta": HELLO[0], "finish_reason": "stop"}], **extra}
        chunk["usage"] = {"prompt_tokens": 20 + a_tool * ("tools" in body)}
        return web.Response(text=f"data: {json.dumps(chunk)}\n\n")

    session = await connect(Provider(answer))
    assert session.service._calls_tools == bool(a_tool or not extra)


async def test_one_500_at_start_up_does_not_turn_tools_off(connect):
    failures = [refusal(500, "busy")]
    provider = Provider(lambda body: failures.pop() if "tools" in body and failures else HELLO)
    assert (await connect(provider)).service._calls_tools


async def test_a_connection_stays_warm_through_a_silence_and_after_a_discarded_draft(connect):
    session = await connect(provider := Provider())
    await asyncio.sleep(5.2)
    await session.ask("Hi.")
    assert len(provider.peers) == 1
    provider.answer = lambda _: itertools.repeat(KEEP_ALIVE)
    session.post(generate=History(messages=[said("user", "A dra")]))
    await eventually(lambda: len(provider.requests) == 2)
    session.post(cancel={})
    pool = session.service._new_chat("")._in_order()[0]._api.http._transport._pool
    await eventually(lambda: [connection.is_idle() for connection in pool.connections] == [True])


async def test_fallbacks_are_tried_in_order_and_never_get_the_first_key(connect, monkeypatch):
    monkeypatch.setenv("ANTIPHON_LLM_API_KEY", "secret")
    first, second, third = Provider(), Provider(), Provider(lambda _: [{"content": "Third."}])
    session = await connect(first, second, third)
    first.answer = lambda _: refusal(429, "quota", **{"Retry-After": "60"})
    second.answer = lambda _: []
    assert [await session.ask("Hi.") for _ in "12"] == ["Third."] * 2
    assert [len(server.requests) for server in (first, second, third)] == [1, 2, 2]
    assert "secret" not in str(third.last.headers)
    third.answer = lambda _: refusal(401, "bad key")
    await session.ask("Hi.")
    assert re.search("empty reply.*bad key.*quota", session.end)


@pytest.mark.parametrize("deltas", [[{"content": "Half"}, None], ["content_filter"]])
async def test_no_fallback_follows_words_or_a_filter(connect, deltas):
    session = await connect(provider := Provider(), spare := Provider())
    events = "".join(f"data: {json.dumps({'choices': [{'delta': d}]})}\n\n" for d in deltas)
    provider.answer = lambda _: web.Response(text=events) if None in deltas else deltas
    await session.ask("Hi.")
    assert (len(provider.requests), spare.requests, session.end != "stop") == (1, [], True)


async def test_it_starts_if_any_server_answers_and_names_a_missing_key(connect):
    session = await connect(Provider(lambda _: refusal(401, "bad key")), Provider())
    assert await session.ask("Hi.") == "Hello there."
    fallback = {"url": "http://127.0.0.1:1", "api_key_env": "NO_SUCH_VARIABLE"}
    settings = validated(Settings, {"llm": {"url": fallback["url"], "fallbacks": [fallback]}})
    with pytest.raises(InvalidInputError, match="NO_SUCH_VARIABLE"):
        await LlmService(settings).load()


async def test_nothing_of_an_openai_account_goes_to_another_server(connect, monkeypatch):
    monkeypatch.delenv("ANTIPHON_LLM_API_KEY", raising=False)
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    session = await connect(first := Provider(), spare := Provider(), query="?api-version=1")
    assert "private" not in f"{first.last.headers} {spare.last.headers}"
    first.answer = spare.answer = lambda _: refusal(401, "no key")
    await session.ask("Hi.")
    assert re.search("set ANTIPHON_LLM_API_KEY.*set its api_key_env", session.end)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://api.openai.com/v1", "private"),
        ("https://eu.api.openai.com/v1", "private"),
        ("http://api.openai.com/v1", ""),
        ("https://api.openai.com.example.org/v1", ""),
        ("https://api.openai.com@example.org/v1", ""),
        ("https://example.org/api.openai.com", ""),
    ],
)
def test_openais_key_is_only_for_openai_over_tls(monkeypatch, url, key):
    monkeypatch.setenv("OPENAI_API_KEY", "private")
    assert key_for(url, "NO_SUCH_VARIABLE") == key_for(url) == key


def gemini(body):
    calls = [message["tool_calls"] for message in body["messages"] if "tool_calls" in message]
    signatures = {
        made[0].get("extra_content", {}).get("google", {}).get("thought_signature")
        for made in calls
    }
    if signatures <= {"c2ln", "skip_thought_signature_validator"}:
        return HELLO
    error = {"code": 400, "message": "Function call is missing a thought_signature in its parts."}
    return web.json_response([{"error": error}], status=400)


def kimi(body):
    if all(m.get("reasoning_content") for m in body["messages"] if "tool_calls" in m):
        return HELLO
    return refusal(400, "thinking is enabled but reasoning_content is missing in a tool call")


@pytest.mark.parametrize("rules", [gemini, kimi])
async def test_a_fallback_that_signs_its_calls_takes_those_of_others(connect, rules):
    session = await connect(first := Provider(), spare := Provider(rules))
    call = {"id": "one", "function": {"name": "book", "arguments": "{}"}}
    first.answer = lambda _: [{"tool_calls": [call]}]
    await session.ask("Go.")
    made = ChatMessage(role="tool", tools=session.calls)
    given = ChatMessage(role="tool", tools=[ToolUse(id="two", call={"tool": "pay"})])
    first.answer = lambda _: refusal(400, "no")
    assert [await session.ask("Go.", given, made) for _ in "12"] == ["Hello there."] * 2
    assert len(spare.requests) == 3


@pytest.mark.parametrize(
    "answer",
    [
        lambda body: refusal(422, f"invalid input: {body['messages'][-1]}"),
        lambda body: refusal(500, f"cannot parse {body['messages'][-1]}"),
        lambda body: [{"refusal": f"I will not repeat {body['messages'][-1]}"}],
    ],
)
async def test_a_failure_that_quotes_the_caller_is_logged_without_it(connect, caplog, answer):
    session = await connect(provider := Provider())
    provider.answer = answer
    await session.ask("My password is swordfish.")
    assert "swordfish" in session.end
    assert "the LLM server at" in caplog.text
    assert "swordfish" not in caplog.text


async def test_a_draining_service_finishes_the_reply_and_then_hands_the_call_on(connect):
    session = await connect(provider := Provider())

    def answer_slowly(_):
        session.service.streams.draining.set()
        return [KEEP_ALIVE, KEEP_ALIVE, *HELLO]

    provider.answer = answer_slowly
    assert (await session.ask("Hi."), session.end) == ("Hello there.", "stop")
    with pytest.raises(UnavailableError, match="shutting down"):
        await session.task
