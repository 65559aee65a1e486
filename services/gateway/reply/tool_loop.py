"""Writes the reply to one turn, with whatever tools it needs."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Sequence

from antiphon.core.errors import LimitError
from antiphon.tools.identity import NOTHING_FOUND, SEARCHES, WEB_SEARCH
from antiphon.tools.results import STILL_TO_COME
from antiphon.v1.llm_pb2 import Abilities, ChatMessage
from antiphon.v1.predictor_pb2 import Part
from antiphon.v1.tools_pb2 import ToolCall, ToolUse

from ..clients.llm import LlmStream
from ..scope import Scope
from .claims import ClaimCheck
from .fixed_lines import lines_in, nothing_found, tool_failure
from .ledger import Job
from .outcomes import in_doubt, shows_success
from .passages import Writer
from .toolkit import Toolkit
from .turn import Turn
from .turn_tools import TurnTools
from .writers import from_llm

_MAX_ROUNDS, _MAX_CALLS_A_ROUND = 4, 8


def with_data(history: Sequence[ChatMessage], text: str, *uses: ToolUse) -> list[ChatMessage]:
    return [*history, ChatMessage(role="user", content=text, tools=uses)]


def awaiting(history: Sequence[ChatMessage], part: Part) -> list[ChatMessage]:
    """As much of a part's prompt as is known before its result."""
    return with_data(history, "", ToolUse(call=part.call))


def _still_to_come(late: Sequence[Job]) -> str:
    queries = "; ".join(job.event.call.query for job in late)
    return f"\n({STILL_TO_COME.format(queries)})" if late else ""


def _is_whole(sentence: str) -> bool:
    return sentence.rstrip().endswith(tuple(".!?。！？।"))


def _apology(use: ToolUse, acts: bool, language: str) -> str:
    """A small model would make something up, so these words are fixed."""
    call, result = use.call, use.result
    if call.query and call.tool in SEARCHES and result.text == NOTHING_FOUND:
        return nothing_found(call.query, language)
    if result.error and not (call.query or acts):
        return lines_in(language).action_failed
    return tool_failure(call.query, acts, result.timed_out, language) if result.error else ""


class ToolLoop:
    def __init__(
        self,
        scope: Scope,
        llm: LlmStream,
        toolkit: Toolkit,
        tools: TurnTools,
        turn: Turn,
        history: Sequence[ChatMessage],
    ) -> None:
        """`history` ends with the turn's words, if it has any."""
        self._scope = scope
        self._llm = llm
        self._toolkit = toolkit
        self._tools = tools
        self._turn = turn
        self._history = history
        self._speculation = scope.settings.speculation
        self._abilities = Abilities(small=True)  # until it is asked

    def _claim_check(self) -> ClaimCheck | None:
        """None if the call has no action that a reply could claim."""
        actions = [t for t in self._toolkit.offered if self._is_action(ToolCall(tool=t.name))]
        may_have_actions = actions or self._toolkit.catalog is None
        return ClaimCheck(actions, self._tools.language) if may_have_actions else None

    async def write(self) -> Writer:
        if self._toolkit.is_asked_to_wait(self._turn.transcript):
            return
        parts = await self._tools.plan()
        if self._toolkit.offered:
            self._abilities = await self._llm.abilities()
        if self._abilities.calls_tools and not self._examples_decide(parts):
            writer = self._with_own_calls(parts)
        elif left := [part for part in parts if self._toolkit.is_left_to_client(part.call)]:
            await self._leave_to_client(left, parts)
            return
        elif parts:
            writer = self._part_by_part(parts)
        else:
            writer = self._checked(self._words(self._history), [])
        async with contextlib.aclosing(writer):
            async for delta in writer:
                yield delta

    def _examples_decide(self, parts: Sequence[Part]) -> bool:
        """The predictor is surer than a small model, if it knows all the tools or the request."""
        choice = self._turn.asked.style.tool_choice
        if not (self._abilities.small and parts) or choice.tool or choice.required:
            return False
        if all(tool.examples or tool.name in SEARCHES for tool in self._toolkit.offered):
            return True
        check = self._claim_check()
        is_placed = not check or all(check.is_plain(part.rest) for part in parts)
        return is_placed and not any(part.call.tool in SEARCHES for part in parts)

    def _words(self, messages: Sequence[ChatMessage]) -> AsyncGenerator[str, None]:
        """With no call."""
        shown = self._toolkit.offered if self._abilities.small else ()
        return from_llm(self._llm, self._turn, messages, self._tools.language, shown)

    def _checked(
        self, deltas: AsyncGenerator[str, None], uses: Sequence[ToolUse]
    ) -> AsyncGenerator[str, None]:
        """A small model's words after `uses`, the turn's calls so far."""
        check = self._claim_check() if self._abilities.small else None
        request = self._turn.transcript
        if not (check and (request or uses)):
            return deltas
        if not uses and check.asks_after_an_action(request):
            earlier = [use for message in self._history for use in message.tools]
            uses = [use for use in earlier if self._is_action(use.call)][-1:]
        if not uses:
            return check.checked(deltas, request)
        if self._is_in_doubt(uses):
            return in_doubt(deltas, uses[-1].result, check, self._tools.language)
        done = {u.call.tool for u in uses if self._is_action(u.call) and not self._is_in_doubt([u])}
        results = " ".join(use.result.text for use in uses)
        return check.backed(deltas, results, [t for t in self._toolkit.offered if t.name in done])

    def _is_in_doubt(self, uses: Sequence[ToolUse]) -> bool:
        """Whether the last is an action that may not have been done."""
        if not (uses and self._is_action(uses[-1].call)):
            return False
        action = next(tool for tool in self._toolkit.offered if tool.name == uses[-1].call.tool)
        return not shows_success(uses[-1].result, action, self._tools.language)

    def _is_action(self, call: ToolCall) -> bool:
        is_built_in = self._toolkit.ends_call(call) or self._toolkit.stays_silent(call)
        return self._toolkit.acts(call) and not is_built_in

    async def _leave_to_client(self, left: Sequence[Part], parts: Sequence[Part]) -> None:
        """The predictor's calls. The next turn answers from all of the results."""
        for part in parts:
            if part in left:
                self._turn.leave_to_client(ToolUse(call=part.call))
            else:
                await self._tools.use(await self._tools.start(part.call))

    async def _start_in_order(self, parts: Sequence[Part], jobs: "asyncio.Queue[Job]") -> None:
        """Reads run side by side, and nothing overtakes an action or is overtaken by one."""
        started: list[Job] = []
        for part in parts:
            for earlier in started:
                if earlier.acts or (
                    self._toolkit.acts(part.call) and earlier.event.call.tool not in SEARCHES
                ):
                    await earlier.done.wait()
            started.append(await self._tools.start(part.call))
            jobs.put_nowait(started[-1])

    async def _part_by_part(self, parts: Sequence[Part]) -> Writer:
        """The predictor's calls. One answer does not wait for the next's result."""
        jobs: asyncio.Queue[Job] = asyncio.Queue()
        starting = self._scope.start(self._start_in_order(parts, jobs))
        messages = list(self._history[:-1])
        check = self._claim_check()
        try:
            for number, part in enumerate(parts):
                if number:
                    yield None
                job = await jobs.get()
                if self._toolkit.stays_silent(job.event.call):
                    await self._tools.use(job)
                    continue
                if not job.done.is_set():
                    self._llm.prefill(awaiting(messages, part), self._toolkit.offered)
                is_search = part.call.tool in SEARCHES
                # The model would say that it had done the rest as well.
                asks_more = check and not is_search and not check.is_plain(part.rest)
                question = part.request if asks_more else part.text
                messages = with_data(messages, question, await self._tools.use(job))
                if said := _apology(job.use, job.acts, self._tools.language):
                    yield said
                else:
                    deltas = self._words(messages)
                    if check and is_search and not self._abilities.calls_tools:
                        deltas = check.checked(deltas, question, has_data=True)
                    else:
                        deltas = self._checked(deltas, [job.use])
                    async with contextlib.aclosing(deltas):
                        async for delta in deltas:
                            # After its answer, a small model goes on to copy the other hits.
                            if part.call.tool == WEB_SEARCH and "\n" in delta and _is_whole(said):
                                break
                            said += delta
                            yield delta
                    if asks_more:
                        yield None
                        yield lines_in(self._tools.language).nothing_else
                messages.append(ChatMessage(role="assistant", content=said))
        finally:
            starting.cancel()

    async def _run_round(self, calls: Sequence[ToolUse]) -> list[ToolUse]:
        jobs = []
        for asked in calls:
            job = await self._tools.start(asked.call, self._speculation.reuse)
            jobs.append(job)
            self._turn.own_calls.add(job.event.id)
            self._turn.llm_data.setdefault(job.event.id, asked.llm_data)
            if job.acts:
                await self._tools.use(job)
        results = [(await self._tools.use(job)).result for job in jobs]
        return [
            ToolUse(id=asked.id, call=asked.call, result=result, llm_data=asked.llm_data)
            for asked, result in zip(calls, results, strict=True)
        ]

    async def _with_own_calls(self, parts: Sequence[Part]) -> Writer:
        injects = self._speculation.enabled and self._speculation.inject
        jobs = await self._tools.start_reads(parts if injects else ())
        # An action may depend on any of the reads, so then all are waited for.
        late = await self._tools.stragglers(jobs) if len(jobs) == len(parts) else []
        messages = list(self._history)
        if data := [await self._tools.use(job) for job in jobs if job not in late]:
            question = self._turn.transcript + _still_to_come(late)
            messages = with_data(messages[:-1], question, *data)
        async with contextlib.aclosing(self._rounds(messages)) as deltas:
            async for delta in deltas:
                yield delta
        late = [job for job in late if job.event.id not in self._turn.own_calls]
        if not late or self._turn.hangs_up:
            return
        yield None
        data = [await self._tools.use(job) for job in late]
        if self._turn.left_to_client:  # the next turn answers from all of the results
            return
        question = " ".join(part.text for part, job in zip(parts, jobs, strict=True) if job in late)
        messages = with_data(messages, question, *data)
        async with contextlib.aclosing(self._rounds(messages)) as deltas:
            async for delta in deltas:
                yield delta

    async def _rounds(self, messages: list[ChatMessage]) -> Writer:
        """Until the LLM has nothing more to call. What it says and calls is added to `messages`."""
        made = [use for message in messages[-1:] for use in message.tools]
        for rounds_left in reversed(range(_MAX_ROUNDS + 1)):
            calls: list[ToolUse] = []
            said = ""
            offered = self._toolkit.offered if rounds_left else ()
            language = self._tools.language
            if self._abilities.small and self._is_in_doubt(made):
                written = self._words(messages)  # it would try another value without asking
            else:
                written = from_llm(self._llm, self._turn, messages, language, offered, calls.append)
            deltas = self._checked(written, made)
            async with contextlib.aclosing(deltas):
                async for delta in deltas:
                    said += delta
                    yield delta
            if not calls:
                messages.append(ChatMessage(role="assistant", content=said))
                return
            if not rounds_left or len(calls) > _MAX_CALLS_A_ROUND:
                raise LimitError(
                    f"the LLM gets {_MAX_ROUNDS} rounds of {_MAX_CALLS_A_ROUND} tool calls a turn"
                )
            left = [use for use in calls if self._toolkit.is_left_to_client(use.call)]
            ours = [use for use in calls if use not in left]
            running = self._scope.start(self._run_round(ours))  # while `said` is spoken
            try:
                if said.strip():
                    yield None
                uses = await running
            finally:
                running.cancel()
            for use in left:
                self._turn.leave_own_call(use)
            if left:
                return
            if said.strip() and all(self._toolkit.ends_call(use.call) for use in uses):
                return  # that was the goodbye
            if any(self._toolkit.stays_silent(use.call) for use in uses):
                return
            messages.append(ChatMessage(role="tool", content=said, tools=uses))
            made += uses
            if self._abilities.small and uses[-1].result.error:
                yield _apology(uses[-1], self._toolkit.acts(uses[-1].call), language)
                return
