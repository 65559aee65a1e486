"""Who asks for a reply, and what interrupts one."""

import enum
from dataclasses import dataclass, field
from typing import Self

from antiphon.v1.gateway_pb2 import ConverseConfig
from antiphon.v1.stepwise_pb2 import ReplyStyle, Stepwise


class BargeIn(enum.Enum):
    WORDS = Stepwise.BARGE_IN_UNSPECIFIED  # that are meant for the agent
    ANY_SPEECH = Stepwise.BARGE_IN_ANY_SPEECH
    NEVER = Stepwise.BARGE_IN_NEVER


@dataclass(frozen=True)
class Policy:
    answers: bool = True  # the end of an utterance asks for a reply; if not, only the client does
    prepares: bool = True  # the user's words are read ahead
    barge_in: BargeIn = BargeIn.WORDS
    in_order: bool = False  # turns are neither joined nor held for the user
    all_is_meant: bool = False  # no sound is dismissed as a murmur or an echo
    stepwise: bool = False  # audio that has been sent cannot be paused, and a reply answers all
    style: ReplyStyle = field(default_factory=ReplyStyle)

    @classmethod
    def of(cls, config: ConverseConfig) -> Self:
        push_to_talk = config.listen.push_to_talk
        if not config.HasField("stepwise"):
            return cls(
                barge_in=BargeIn.NEVER if config.no_barge_in else BargeIn.WORDS,
                in_order=config.no_barge_in,
                all_is_meant=push_to_talk or config.no_barge_in,
            )
        mode = config.stepwise
        return cls(
            answers=mode.replies == Stepwise.REPLIES_UNSPECIFIED and not config.client_llm,
            prepares=mode.replies != Stepwise.REPLIES_NONE,
            barge_in=next((b for b in BargeIn if b.value == mode.barge_in), BargeIn.WORDS),
            all_is_meant=push_to_talk,
            stepwise=True,
            style=mode.style,
        )
