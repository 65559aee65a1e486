"""The start of a call that we placed: it deals with machines, until a person has the line."""

import math
from functools import partial

from antiphon.audio.pcm import Samples
from antiphon.recognition.answering.beep import BeepDetector
from antiphon.recognition.answering.judge import PERSON, Finding, Judge
from antiphon.recognition.answering.menus import names_in, options_in
from antiphon.v1.asr_pb2 import RecognizeResponse
from antiphon.v1.common_pb2 import Transcript
from antiphon.v1.gateway_pb2 import Answered, ConverseConfig

from ..input.input import Input
from ..input.utterances import Utterances
from ..options import expects_machines
from ..scope import Scope
from ..storage.meter import Meter
from .controls import Control
from .menu import key_for
from .turn_taking import TurnTaking

_USUAL_WAIT_SECONDS = 180
_PARTING_SECONDS = 1.5  # after a beep, for the application to give a message
_POLL_SECONDS = 0.1


class Pickup:
    """On any other call it does nothing. Positions are on the input's audio clock."""

    def __init__(
        self,
        scope: Scope,
        config: ConverseConfig,
        turns: TurnTaking,
        caller: Input,
        utterances: Utterances,
        meter: Meter,
    ) -> None:
        self._judge = Judge() if expects_machines(config) else None  # until it has settled
        self._scope = scope
        self._plan = config.outgoing
        self._turns = turns
        self._input = caller
        self._utterances = utterances
        self._usage = None if config.client_llm else meter.usage
        self._beeps = BeepDetector()
        self._greeting = ""
        self._answered_by = ""
        self._told_until = 0.0  # the end of the last words that were reported as a machine's
        self._leaves_at = math.inf  # a position, once a voicemail is recording
        self._gives_up_at = scope.clock() + (self._plan.wait_s or _USUAL_WAIT_SECONDS)
        turns.listens_only = bool(self._judge)

    @property
    def has_machine(self) -> bool:
        return bool(self._judge and self._judge.is_machine)

    @property
    def owes_greeting(self) -> bool:
        """A hang-up waits for it, as for the application's other words."""
        return bool(self._judge and not self._judge.is_machine and self._turns.opening)

    def greet(self, greeting: str) -> None:
        """At once, unless the other end is to speak first."""
        if self._judge:
            self._greeting = self._turns.opening = greeting
        elif greeting:
            self._turns.say(greeting)

    def listen(self, samples: Samples) -> None:
        if self._judge:
            for beep in self._beeps.push(samples):
                self._scope.inbox.post(Control(None, partial(self._judge.beeped, beep)))

    def passes(self, heard: RecognizeResponse) -> bool:
        """Whether turn-taking is to have this event. Only a person's finals are for it."""
        if not (judge := self._judge):
            return True
        if not self._beeps.is_sounding and (finding := judge.reached(heard.position)):
            self._act(finding)
        if judge.is_settled(heard.position):
            self.stand_down()
        elif heard.HasField("speech_started"):
            judge.speech_started()
        elif heard.HasField("draft"):
            return judge.expects_person(heard.draft.text)
        elif heard.transcript.final:
            return self._passes_final(judge, heard)
        return True

    def speech_lost(self) -> None:
        if self._judge:
            self._judge.heard(Transcript(), self._input.position)

    def stand_down(self) -> None:
        self._judge = None
        self._turns.set_listens_only(False)

    def watch(self) -> float:
        """Call after each change. Returns when to look again."""
        if not (judge := self._judge):
            return math.inf
        now, position, turns = self._scope.clock(), self._input.position, self._turns
        turns.set_listens_only(not judge.waits)
        is_recording = judge.kind == "voicemail" and judge.waits
        has_finished = is_recording and turns.quiet and position >= self._leaves_at
        is_stuck = not is_recording and (judge.is_machine or not judge.waits)
        if has_finished or (is_stuck and judge.kind != PERSON and now >= self._gives_up_at):
            turns.interrupt()
            turns.hang_up("agent")
            self.stand_down()
            return now
        if position >= judge.due:
            self._input.has_read(position)  # the answer comes to `passes`
        return now + min(_POLL_SECONDS, max(judge.due - position, _POLL_SECONDS / 5))

    def _passes_final(self, judge: Judge, heard: RecognizeResponse) -> bool:
        words = heard.transcript
        is_meant = not self._turns.ignored_as
        finding = judge.heard(words if is_meant else Transcript(), heard.position)
        is_usual_turn = finding and finding.kind == PERSON and len(finding.said) == 1
        if finding and is_usual_turn and not self._announces_first:
            self._note(finding)
            self._turns.listens_only = False
            return True
        if judge.kind == PERSON and judge.waits and not finding:
            return True  # a murmur or a noise
        self._turns.listens_only = True
        self._turns.speech_lost()
        self._utterances.end()
        if finding:
            self._act(finding)
        return False

    @property
    def _announces_first(self) -> bool:
        """The application's waiting words follow the greeting, in place of a reply to the first."""
        is_first = self._answered_by != PERSON
        return is_first and any(turn.script is not None for turn in self._turns.waiting)

    def _note(self, finding: Finding) -> None:
        """Whoever takes over the line starts with no history, and is owed the greeting."""
        by = "menu" if finding.kind == "queue" else finding.kind
        is_holding_on = finding.kind == "queue" and self._answered_by not in ("", PERSON)
        if by != self._answered_by and not is_holding_on:
            if self._answered_by or by != PERSON:
                self._turns.start_over(self._greeting)
            self._answered_by = by
            self._scope.tell(answered=Answered(by=by, text=finding.text, at=finding.at))
        if finding.kind != PERSON:
            for words in finding.said:
                if words.end > self._told_until:
                    self._input.ignored(words, "machine")
                    self._told_until = words.end

    def _act(self, finding: Finding) -> None:
        announces_first = self._announces_first
        self._note(finding)
        if not finding.waits:
            return
        match finding.kind:
            case "person" if not (announces_first or self._turns.hung_up_by):
                self._answer(finding)
            case "" | "person":
                self._greet_unasked()
            case "voicemail":
                self._leaves_at = finding.at + _PARTING_SECONDS
                self._say(self._plan.voicemail)
            case "screener":
                self._say(self._plan.introduction.strip() or self._greeting)
            case "menu" if self._plan.reach.strip() and options_in(finding.text):
                self._scope.start(self._press(finding.text))
            case "menu":
                self._say(names_in(self._plan.reach)[0])

    def _answer(self, finding: Finding) -> None:
        """All of their words are one turn."""
        said = finding.said
        words = Transcript(text=finding.text, start=said[0].start, end=said[-1].end)
        words.confidence = min(each.confidence for each in said)
        self._turns.listens_only = False
        self._turns.final(words)

    def _greet_unasked(self) -> None:
        turns = self._turns
        if turns.opening and all(turn.script != turns.opening for turn in turns.under_way):
            turns.say(turns.opening, first=True)

    def _say(self, words: str) -> None:
        """To a machine, unless the application has words for it. A late beep starts them again."""
        turns, words = self._turns, words.strip()
        if turns.active and turns.active.turn.script == words:
            turns.interrupt()
        if words and turns.idle and not turns.hung_up_by:
            turns.say(words)

    async def _press(self, menu: str) -> None:
        if key := await key_for(self._scope, self._usage, menu, self._plan.reach):
            self._scope.inbox.post(Control(None, partial(self._pressed, key)))

    def _pressed(self, key: str) -> None:
        if self._judge and self._judge.kind == "menu":
            self._scope.tell(keys_pressed=key)
