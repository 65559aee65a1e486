"""Browser tokens: what the backend fixes in one, and what its holder may set.

A token is sealed with the API key that asked for it. So any gateway can read it, its holder
cannot, and it goes with that key.
"""

import base64
import copy
import hashlib
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from antiphon.core.errors import AuthenticationError, InvalidInputError, LimitError
from antiphon.runtime.sealing import Seal
from antiphon.v1.gateway_pb2 import ConverseConfig, ConverseRequest, TokenConfig, TokenResponse
from antiphon.v1.llm_pb2 import ChatMessage
from antiphon.v1.stepwise_pb2 import ReplyStyle

from .options import bounded_text, check_config

PREFIX = "at1."  # with the format's version
PERMISSIONS = ("system_prompt", "history", "tools", "say", "record")
_USUAL_SECONDS, _LONGEST_SECONDS = 60, 3600
_MAX_CHARS = 32_000  # it travels in a header
_EXPIRY_BYTES = 8


def key_id(key_digest: bytes) -> str:
    return hashlib.sha256(key_digest).hexdigest()[:16]


def issue(wanted: TokenConfig, key_digest: bytes) -> TokenResponse:
    if wanted.seconds > _LONGEST_SECONDS:
        raise InvalidInputError(f"a token lasts at most {_LONGEST_SECONDS} s")
    for name in wanted.allow:
        if name not in PERMISSIONS:
            choices = ", ".join(PERMISSIONS)
            raise InvalidInputError(f"a token cannot allow {name[:80]!r}: choose from {choices}")
    bounded_text("greeting", wanted.greeting)
    check_config(Grant(wanted).opening(ConverseConfig()))
    expires_at = round(time.time()) + (wanted.seconds or _USUAL_SECONDS)
    plain = expires_at.to_bytes(_EXPIRY_BYTES) + zlib.compress(wanted.SerializeToString())
    sealed = base64.urlsafe_b64encode(Seal(key_digest, "token").close(plain))
    token = f"{PREFIX}{key_id(key_digest)}.{sealed.decode().rstrip('=')}"
    if len(token) > _MAX_CHARS:
        raise LimitError(f"a token with all that would be over {_MAX_CHARS} characters")
    return TokenResponse(token=token, expires_at=expires_at)


def read(token: str, key_digests: Mapping[str, bytes]) -> tuple[bytes, "Grant"]:
    """The digest of the key that issued it, from those given by their ids, and its grant."""
    issuer, _, sealed = token.removeprefix(PREFIX).partition(".")
    try:
        plain = Seal(key_digests[issuer], "token").open(base64.urlsafe_b64decode(sealed + "=="))
    except (KeyError, ValueError):
        plain = None
    if plain is None:
        raise AuthenticationError("the API key is not known")
    if int.from_bytes(plain[:_EXPIRY_BYTES]) <= time.time():
        raise AuthenticationError("the token has expired")
    terms = TokenConfig.FromString(zlib.decompress(plain[_EXPIRY_BYTES:]))
    return key_digests[issuer], Grant(terms)


@dataclass(frozen=True)
class Grant:
    """Each `_needs` yields what is being set, and the permission that it takes."""

    terms: TokenConfig

    def opening(self, asked: ConverseConfig) -> ConverseConfig:
        """The config of a new call, with what the backend fixed."""
        self._require(self._config_needs(asked))
        config = copy.copy(asked)
        if self.terms.HasField("system_prompt") and not asked.HasField("system_prompt"):
            config.system_prompt = self.terms.system_prompt
        if self.terms.HasField("greeting") and not asked.HasField("greeting"):
            config.greeting = self.terms.greeting
        config.caller.CopyFrom(self.terms.caller)
        config.record |= self.terms.record
        config.agent = self.terms.agent
        return config

    def check(self, request: ConverseRequest) -> None:
        self._require(self._request_needs(request))

    def _require(self, needs: Iterable[tuple[str, str]]) -> None:
        for what, permission in needs:
            if permission not in self.terms.allow:
                remedy = f'allow "{permission}"' if permission in PERMISSIONS else "set it"
                raise AuthenticationError(
                    f"this token does not allow {what}: the backend can {remedy} in the token"
                )

    def _config_needs(self, config: ConverseConfig) -> Iterator[tuple[str, str]]:
        if config.caller.ByteSize() and config.caller != self.terms.caller:
            yield "caller", "caller"
        if config.agent and config.agent != self.terms.agent:
            yield "agent", "agent"
        if config.record and not self.terms.record:
            yield "record", "record"
        if config.greeting and config.greeting != self.terms.greeting:
            yield "greeting", "say"
        if config.idle.prompt:
            yield "idle.prompt", "say"
        if config.client_llm and not config.HasField("stepwise"):
            yield "client_llm", "say"
        if config.tools:
            yield "tools", "tools"
        yield from self._prompt_needs(config)
        yield from self._prompt_needs(config.stepwise.style)
        yield from _item_needs(config.history)

    def _prompt_needs(self, given: ConverseConfig | ReplyStyle) -> Iterator[tuple[str, str]]:
        fixed = self.terms.system_prompt if self.terms.HasField("system_prompt") else None
        if given.HasField("system_prompt") and given.system_prompt != fixed:
            yield "system_prompt", "system_prompt"

    def _request_needs(self, request: ConverseRequest) -> Iterator[tuple[str, str]]:
        match kind := request.WhichOneof("kind") or "":
            case "update":
                update = request.update
                as_config = ConverseConfig(tools=update.tools, idle=update.idle)
                as_config.stepwise.CopyFrom(update.stepwise)
                if update.HasField("system_prompt"):
                    as_config.system_prompt = update.system_prompt
                yield from self._config_needs(as_config)
            case "respond":
                yield from self._prompt_needs(request.respond.style)
                yield from _item_needs(request.respond.input.messages)
                if request.respond.tools:
                    yield "tools", "tools"
            case "add_items":
                yield from _item_needs(request.add_items.items)
            case "pause_keeping":
                yield kind, "record"
            case "delete_items":
                yield kind, "history"
            case "run_tool" | "client_result":
                yield kind, "tools"
            case "say" | "announce" | "reply":
                yield kind, "say"
            case "hang_up" if request.hang_up.goodbye:
                yield "a goodbye", "say"


def _item_needs(items: Iterable[ChatMessage]) -> Iterator[tuple[str, str]]:
    """The user's own words need nothing, since they could be typed."""
    for item in items:
        if item.role == "system":
            yield "a system item", "system_prompt"
        elif item.tools or item.role == "assistant":
            yield f"an item with the role {item.role}", "history"
