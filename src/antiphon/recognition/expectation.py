"""What an application expects the user to say."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from ..core.asr_settings import MAX_PATIENCE, MIN_PATIENCE
from ..core.errors import InvalidInputError, LimitError
from ..v1 import common_pb2

COUNTED_KINDS = ("digits", "letters", "code")
KINDS = (*COUNTED_KINDS, "email", "date")
MAX_LENGTH, MAX_CHOICES, MAX_CHOICE_CHARS = 40, 50, 80
MAX_PHRASES, MAX_PHRASE_CHARS = 1000, 80  # that recognition leans towards


@dataclass(frozen=True)
class Expect:
    """Either a `kind` or `choices`. The kinds: "digits", "letters", "code", "email", "date"."""

    kind: str = ""
    length: int = 0  # how many digits or letters, if that is known
    choices: Sequence[str] = ()

    def __post_init__(self) -> None:
        listed = [self.choices] if isinstance(self.choices, str) else self.choices
        object.__setattr__(self, "choices", tuple(choice.strip() for choice in listed))
        object.__setattr__(self, "kind", self.kind.strip().lower())
        if self.kind not in ("", *KINDS):
            raise InvalidInputError(
                f"expect: no kind {self.kind[:80]!r}; choose from {', '.join(KINDS)}"
            )
        if self.kind and self.choices:
            raise InvalidInputError("expect: give a kind or choices, not both")
        if self.length and self.kind not in COUNTED_KINDS:
            raise InvalidInputError(f"expect: a length needs a kind: {', '.join(COUNTED_KINDS)}")
        if not 0 <= self.length <= MAX_LENGTH:
            raise InvalidInputError(f"expect: length must be from 0 to {MAX_LENGTH}")
        if len(self.choices) > MAX_CHOICES or any(len(c) > MAX_CHOICE_CHARS for c in self.choices):
            raise LimitError(
                f"expect: at most {MAX_CHOICES} choices, of {MAX_CHOICE_CHARS} characters each"
            )
        if not all(any(map(str.isalnum, choice)) for choice in self.choices):
            raise InvalidInputError("expect: a choice has no letter or digit")

    def __bool__(self) -> bool:
        return bool(self.kind or self.choices)

    @classmethod
    def from_proto(cls, wire: common_pb2.Expectation) -> "Expect":
        return cls(wire.kind, wire.length, tuple(wire.choices))

    def to_proto(self) -> common_pb2.Expectation:
        return common_pb2.Expectation(kind=self.kind, length=self.length, choices=self.choices)


def patience_of(options: common_pb2.ListenOptions, default: float = 1.0) -> float:
    if not options.HasField("patience"):
        return default
    if not MIN_PATIENCE <= options.patience <= MAX_PATIENCE:
        raise InvalidInputError(
            f"patience must be from {MIN_PATIENCE:g} to {MAX_PATIENCE:g}, not {options.patience:g}"
        )
    return options.patience


def check_listening(options: common_pb2.ListenOptions) -> None:
    patience_of(options)
    Expect.from_proto(options.expect)


def characters(text: str) -> str:
    """What is compared of two spellings: letters, with their vowel signs, and numbers."""
    return "".join(char for char in text if unicodedata.category(char)[0] in "LMN").upper()
