"""A call's config: what is allowed in it, and what an update makes of it."""

import copy

from antiphon.core.errors import InvalidInputError, LimitError
from antiphon.core.settings import MAX_TEXT_CHARS
from antiphon.recognition.expectation import check_listening
from antiphon.v1.gateway_pb2 import ConverseConfig, Update

MAX_SILENCE_MS = 10_000
_MIN_IDLE_SECONDS, _MAX_IDLE_SECONDS = 1, 3600


def bounded_text(field: str, text: str) -> str:
    if len(text) > MAX_TEXT_CHARS:
        raise LimitError(f"{field} is longer than {MAX_TEXT_CHARS} characters")
    return text


def expects_machines(config: ConverseConfig) -> bool:
    return config.HasField("outgoing") and not config.outgoing.assume_person


def _check_outgoing(config: ConverseConfig) -> None:
    for name in ("voicemail", "introduction", "reach"):
        bounded_text(f"outgoing.{name}", getattr(config.outgoing, name))
    if not 0 <= config.outgoing.wait_s <= _MAX_IDLE_SECONDS:
        raise InvalidInputError(f"outgoing.wait_s must be from 0 to {_MAX_IDLE_SECONDS}")
    has_audio = config.HasField("input") or config.HasField("phone")
    if not has_audio or config.HasField("stepwise") or config.listen.push_to_talk:
        raise InvalidInputError("outgoing needs input, and neither stepwise nor push_to_talk")


def check_config(config: ConverseConfig) -> None:
    """What needs no other service to check."""
    check_listening(config.listen)
    bounded_text("system_prompt", config.system_prompt)
    bounded_text("greeting", config.greeting)
    bounded_text("idle.prompt", config.idle.prompt)
    bounded_text("stepwise.style.system_prompt", config.stepwise.style.system_prompt)
    if config.listen.silence_ms > MAX_SILENCE_MS:
        raise InvalidInputError(f"listen.silence_ms is at most {MAX_SILENCE_MS}")
    if config.caller.ByteSize() > MAX_TEXT_CHARS:
        raise LimitError(f"the caller's id and context are over {MAX_TEXT_CHARS} bytes")
    if expects_machines(config):
        _check_outgoing(config)
    after_s = config.idle.after_s
    if after_s and not _MIN_IDLE_SECONDS <= after_s <= _MAX_IDLE_SECONDS:
        raise InvalidInputError(
            f"idle.after_s must be 0, or from {_MIN_IDLE_SECONDS} to {_MAX_IDLE_SECONDS}"
        )
    if config.idle.prompt and not after_s:
        raise InvalidInputError("idle.prompt needs idle.after_s")


def updated(config: ConverseConfig, update: Update) -> ConverseConfig:
    if (update.tools and update.no_tools) or (update.vocabulary and update.no_vocabulary):
        raise InvalidInputError("an update cannot both give a list and remove it")
    new = copy.copy(config)
    for whole in ("stepwise", "listen"):
        if update.HasField(whole):
            if not config.HasField("stepwise"):
                raise InvalidInputError(f"update.{whole} needs config.stepwise")
            getattr(new, whole).CopyFrom(getattr(update, whole))
    if update.HasField("system_prompt"):
        new.system_prompt = update.system_prompt
    if update.HasField("can_hang_up"):
        new.can_hang_up = update.can_hang_up
    if update.HasField("idle"):
        new.idle.CopyFrom(update.idle)
    if update.tools or update.no_tools:
        del new.tools[:]
        new.tools.extend(update.tools)
    if update.vocabulary or update.no_vocabulary:
        new.listen.vocabulary[:] = update.vocabulary
    if update.HasField("patience"):
        new.listen.patience = update.patience
    if update.HasField("speed"):
        new.speech.speed = update.speed
    new_language = update.HasField("language") and update.language != config.speech.language
    if update.HasField("language"):
        new.listen.language = update.language
        new.speech.language = update.language
    if new_language or update.HasField("voice") or update.HasField("engine"):
        new.speech.voice = update.voice  # a voice belongs to one engine and one language
        new.speech.engine = update.engine
    check_config(new)
    return new
