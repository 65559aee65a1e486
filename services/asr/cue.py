"""What one stream knows, beside the audio, of what is likely to be said."""

from dataclasses import dataclass, field

from antiphon.recognition.end_of_turn.text import QUESTION_MARKS, last_sentences
from antiphon.recognition.expectation import Expect
from antiphon.recognition.whisper.biasing import PhraseTrie
from antiphon.v1.asr_pb2 import Situation


@dataclass
class Cue:
    question: str = ""  # the end of what the agent has said
    expect: Expect = field(default_factory=Expect)  # the application's word
    asked_for: str = ""  # the kind of dictation that the question calls for
    agent_speaking: bool = False
    spoken_over: bool = False  # the user did not wait for the agent to finish
    phrases: PhraseTrie | None = None  # the values that the call's tools accept

    def update(self, situation: Situation, usual: Expect) -> None:
        still = self.spoken_over and situation.question == self.question
        self.spoken_over = still or (situation.agent_speaking and bool(situation.question))
        self.question = situation.question
        self.agent_speaking = situation.agent_speaking
        self.expect = Expect.from_proto(situation.expect) or usual

    @property
    def asked(self) -> bool:
        return self.question.rstrip().endswith(QUESTION_MARKS)

    @property
    def listening_for(self) -> Expect:
        return self.expect or Expect(self.asked_for)

    @property
    def prompt(self) -> str:
        """For Whisper, as the words that came before. Dictation is heard better with none."""
        if self.listening_for.kind:
            return ""
        if self.expect.choices:
            return f"{', '.join(self.expect.choices)}."
        return last_sentences(self.question, 1) if self.asked else ""
