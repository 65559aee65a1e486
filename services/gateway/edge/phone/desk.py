"""Briefs whoever answers a warm transfer, and asks if they will take it. It needs no LLM."""

from antiphon.core.errors import DeclinedError, DialError, NoAnswerError
from antiphon.net.rpc import Outbox
from antiphon.recognition.end_of_turn.text import QUESTION_MARKS
from antiphon.text.lexicon import Phrases, lexicon_of, lower_words
from antiphon.v1 import gateway_pb2 as pb

from ...reply.fixed_lines import transfer_lines_in

_MOST_ASKED = 3
_SILENCE_SECONDS = 6  # after which the question is asked again
_ACCEPTING_KEY, _DECLINING_KEY = "1", "2"
_NOT_REFUSALS = Phrases(
    "no problem,not a problem,no worries,why not,i don't mind,pas de problème,no hay problema,"
    "kein problem,nessun problema,没问题".split(",")
)
_REFUSALS = Phrases(
    "no,nope,nah,not,can't,cannot,don't,won't,busy,later,message,voicemail,sorry,non,nein,não,不,"
    "いいえ,नहीं".split(",")
)
_CONSENTS = Phrases(
    "yes,yeah,yep,yup,sure,ok,okay,alright,all right,fine,go ahead,go on,through,connect,send,"
    "of course,absolutely,certainly,please do,i'll take,i can take".split(",")
)
_NOT_UNDERSTOOD = Phrases("catch,hear,repeat,again,wait,hold on,hang on".split(","))


def consents(answer: str, language: str) -> bool | None:
    """None if it is neither a yes nor a no, as a question is not."""
    words = lower_words(answer)
    if _NOT_UNDERSTOOD.spans(words):
        return None
    rest = [words[at] for at in _NOT_REFUSALS.others(words)]
    lexicon = lexicon_of(language)
    is_question = answer.endswith(QUESTION_MARKS)
    if (_REFUSALS | lexicon.negations).spans(rest):
        return None if is_question and rest[0] == "sorry" else False
    is_yes = len(rest) < len(words) or (_CONSENTS | lexicon.assents).spans(rest)
    return True if is_yes and not is_question else None


class Desk:
    """The application of the conversation with the desk."""

    def __init__(self, briefing: str, language: str, wait_s: float) -> None:
        """`wait_s` is for a queue to reach a person."""
        self.refusal: DialError | None = DeclinedError("the desk hung up")  # None once it accepts
        self.requests: Outbox[pb.ConverseRequest] = Outbox()
        self._language = language
        self._lines = transfer_lines_in(language)
        self._briefing = f"{briefing} {self._lines.question}"
        self._times_asked = 1
        self._answer = ""  # the words of the turn under way
        self._is_decided = False
        config = pb.ConverseConfig(greeting=self._briefing, client_llm=True)
        config.idle.after_s = _SILENCE_SECONDS
        config.phone.no_keypad_turns = True
        config.outgoing.introduction = self._lines.opening  # a screener is told nothing more
        config.outgoing.wait_s = wait_s
        self.requests.post(pb.ConverseRequest(config=config))

    async def hear(self, event: pb.ConverseResponse) -> None:
        match event.WhichOneof("kind"):
            case "answered" if event.answered.by == "voicemail":
                self._end(NoAnswerError("the desk's voicemail answered"))
            case "turn_started":
                self._answer = event.turn_started.transcript
            case "tool_results":  # so the reply is ours to write, and is not the greeting
                self._take_answer(event.turn_id)
            case "phone" if event.phone.digit in (_ACCEPTING_KEY, _DECLINING_KEY):
                self._decide(event.phone.digit == _ACCEPTING_KEY)
            case "idle" if self._may_ask_again():
                self.requests.post(pb.ConverseRequest(say=self._lines.question))
            case "call_ended" if event.call_ended.reason == "agent":
                self._end(NoAnswerError("only a machine answered at the desk"))

    def caller_left(self) -> None:
        """A machine would keep those words waiting."""
        self._end(DeclinedError("the caller left"), self._lines.caller_left if self._answer else "")

    def _take_answer(self, turn_id: int) -> None:
        if (accepts := consents(self._answer, self._language)) is not None:
            self._decide(accepts)
        elif self._may_ask_again():
            reply = pb.ClientReply(turn_id=turn_id, text=self._briefing, last=True)
            self.requests.post(pb.ConverseRequest(reply=reply))

    def _may_ask_again(self) -> bool:
        self._times_asked += 1
        if self._times_asked > _MOST_ASKED:
            self._end(NoAnswerError("the desk did not say whether it would take the call"))
        return not self._is_decided

    def _decide(self, accepts: bool) -> None:
        if accepts:
            self._end(None, self._lines.joining)
        else:
            self._end(DeclinedError("the desk declined the call"), self._lines.declined)

    def _end(self, refusal: DialError | None, goodbye: str = "") -> None:
        if not self._is_decided:
            self._is_decided = True
            self.refusal = refusal
            self.requests.post(pb.ConverseRequest(hang_up=pb.HangUp(goodbye=goodbye, now=True)))
