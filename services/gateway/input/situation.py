"""What the asr service is told of the agent's side of the conversation."""

from antiphon.recognition.expectation import Expect
from antiphon.v1.asr_pb2 import Situation

from ..clients.asr import AsrStream

_QUESTION_CHARS = 400


class Situations:
    """The question and the expectation outlast a turn until its reply is heard, since the user
    may yet go on with it.
    """

    def __init__(self, asr: AsrStream) -> None:
        self.expect = Expect()
        self._asr = asr
        self._answered = False  # the user has had a turn since `expect` was set
        self._question = ""
        self._speaking = False
        self._cut_ins = 0
        self._told = Situation()

    def expecting(self, expect: Expect) -> None:
        self.expect = expect
        self._answered = False
        self._update()

    def user_took_turn(self) -> None:
        self._answered = True

    def cut_in_on(self, times: int) -> None:
        if times != self._cut_ins:
            self._cut_ins = times
            self._update()

    def reply_sounded(self) -> None:
        if self._answered:
            self.expect = Expect()
        self._question = ""
        self._speaking = True
        self._update()

    def spoken_over(self, question: str) -> None:
        self._question = question
        self._update()

    def reply_over(self, said: str | None) -> None:
        """`said` is None if it was cut off."""
        self._question = self._question if said is None else said
        self._speaking = False
        self._update()

    def _update(self) -> None:
        question = self._question[-_QUESTION_CHARS:]
        now = Situation(question=question, agent_speaking=self._speaking, cut_ins=self._cut_ins)
        if self.expect:
            now.expect.CopyFrom(self.expect.to_proto())
        if now != self._told:
            self._told = now
            self._asr.tell(now)
