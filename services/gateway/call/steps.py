"""The controls that only a stepwise call has."""

import copy
from functools import partial

from antiphon.core.errors import InvalidInputError
from antiphon.v1.gateway_pb2 import ConverseRequest, Done
from antiphon.v1.llm_pb2 import ChatMessage

from ..clients.synthesis import Synthesizer
from ..input.input import Input
from ..input.utterances import Utterances
from ..reply.side_replies import SideReplies
from ..reply.turn import Turn, new_item_id
from ..scope import Scope
from ..storage.meter import Meter
from .configuration import Configuration
from .controls import Change, Prepare, at_once
from .history import History
from .turn_taking import TurnTaking
from .user_words import StepwiseItems


class Steps:
    def __init__(
        self,
        scope: Scope,
        setup: Configuration,
        turns: TurnTaking,
        items: StepwiseItems,
        caller: Input,
        utterances: Utterances,
        meter: Meter,
    ) -> None:
        self._setup = setup
        self._turns = turns
        self._items = items
        self._input = caller
        self._utterances = utterances
        self._side_replies = SideReplies(scope, meter)
        self.by_name: dict[str, Prepare] = {
            "respond": self._respond,
            "commit_input": self._commit,
            "clear_input": self._clear,
            "truncate": at_once(self._truncate),
            "interrupt": at_once(self._interrupt),
        }

    def close(self) -> None:
        self._side_replies.stop_all()

    async def _respond(self, request: ConverseRequest) -> Change:
        return partial(self._start, request, await self._setup.check_response(request.respond))

    def _start(self, request: ConverseRequest, synthesizer: Synthesizer | None) -> Done:
        asked = copy.copy(request.respond)
        if not asked.tools and (asked.outside or asked.HasField("input")):
            asked.tools.extend(self._setup.config.tools)
        History().add([copy.copy(item) for item in asked.input.messages if item.role])
        for item in asked.input.messages:
            if not item.role:
                item.CopyFrom(self._item(item.id))
        turn = Turn(self._turns.new_id(), asked=asked, request_id=request.request_id)
        turn.synthesizer = synthesizer
        if asked.outside and asked.style.text_only:
            self._side_replies.start(turn, self._items.context(asked), self._setup.system_prompt)
        else:
            self._turns.respond(turn)
        return Done()

    def _item(self, item_id: str) -> ChatMessage:
        history = self._turns.heard_history()
        if (position := history.position(item_id)) == len(history):
            raise InvalidInputError(f"the history has no item {item_id[:80]!r}")
        return history[position]

    async def _commit(self, _: ConverseRequest) -> Change:
        commits_before = self._items.commits
        await self._input.flush(discard=False)
        return partial(self._committed, commits_before)

    def _committed(self, commits_before: int) -> Done:
        if self._items.commits == commits_before:  # audio with no speech in it is an item too
            self._items.commit(new_item_id(), "")
        return Done()

    async def _clear(self, _: ConverseRequest) -> Change:
        await self._input.flush(discard=True)
        return self._cleared

    def _cleared(self) -> Done:
        self._turns.speech_lost()
        self._utterances.end(self._turns.waiting_speech)
        return Done()

    def _truncate(self, request: ConverseRequest) -> Done:
        wanted = request.truncate
        if not wanted.seconds >= 0:
            raise InvalidInputError("a reply is truncated at 0 seconds or more")
        if (reply := self._turns.active) and reply.turn.reply_id == wanted.item_id:
            self._turns.interrupt()
        self._items.truncate(wanted.item_id, wanted.seconds)
        self._turns.reconsider()
        return Done()

    def _interrupt(self, request: ConverseRequest) -> Done:
        turn_id = request.interrupt.turn_id
        self._side_replies.stop(turn_id)
        reply = self._turns.active
        if not turn_id or (reply and reply.turn.id == turn_id):
            self._turns.interrupt()
        return Done()
