"""An agent's file. An agent is a saved configuration: a call that has one is like any other."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    ValidationInfo,
    field_validator,
)

from ..audio.files import read_pcm
from ..audio.pcm import ASR_RATE
from ..core.asr_settings import MAX_PATIENCE, MIN_PATIENCE
from ..core.errors import AntiphonError, InvalidInputError
from ..core.phone_settings import Destination, Name, Text, User, plain_number
from ..core.section import Days, Seconds, Section, Sentence, Tenant, Url, WebhookSecret
from ..core.settings import DEFAULT_TENANT, MAX_CLIP_SECONDS, MAX_TEXT_CHARS, GatewaySettings
from ..core.voice_settings import MAX_SPEED, MIN_SPEED
from ..tools.identity import DOCUMENT_SEARCH, SEARCHES
from ..tools.specs import MAX_TOOLS, SLOT, Signature, without
from ..v1 import tools_pb2
from ..v1.common_pb2 import ListenOptions, SpeechOptions
from ..v1.gateway_pb2 import ConverseConfig
from ..v1.tools_pb2 import ToolSpec
from .toml_file import TomlFile

TRANSFER = "transfer_call"
_KEYS = {"type": "string", "pattern": "^[0-9*#,]{1,64}$", "description": "A comma waits."}
PRESS_KEYS = ToolSpec(
    name="press_keys",
    description="Press keys on the phone, when a menu or the other side asks for them.",
    parameters=json.dumps({"type": "object", "properties": {"keys": _KEYS}, "required": ["keys"]}),
)
_BUILT_IN_TOOLS = (*SEARCHES, TRANSFER, "end_call")
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_VARIABLE = re.compile(r"\$\{(\w+)\}")


def _expanded(stand_in: str, text: Any, info: ValidationInfo) -> Any:
    """So that a secret can stay out of the file: "Bearer ${TOKEN}"."""
    assert info.context
    if not isinstance(text, str):
        return text
    for name in _VARIABLE.findall(text):
        if not os.environ.get(name, "").strip():
            if info.context["stubbed"]:
                return stand_in
            raise ValueError(f"the variable {name} is not set")
    return _VARIABLE.sub(lambda found: os.environ[found[1]].strip(), text)


def _has_a_fixed_host(url: str) -> str:
    parts = urlsplit(url)
    if not parts.hostname or parts.port == 0 or re.search(r"[{}\s]", parts.netloc):
        raise ValueError("needs a host, which cannot hold an {argument}")
    return url


def _origin(site: str) -> str:
    """As a browser writes it."""
    parts = urlsplit(_has_a_fixed_host(site).lower())
    if parts.path.strip("/") or parts.query or "*" in site:
        raise ValueError("must be one site with no path, such as https://example.com")
    usual_port = ":443" if parts.scheme == "https" else ":80"
    return f"{parts.scheme}://{parts.netloc.removesuffix(usual_port)}"


def _unpunctuated(destination: Any) -> str:
    text = str(destination).strip()
    return text if text.startswith(("sip:", "sips:")) else re.sub(r"[\s().-]", "", text)


def _described(field: Any) -> Any:
    """A description alone stands for a string."""
    return {"type": "string", "description": field} if isinstance(field, str) else field


def _checked(spec: ToolSpec) -> ToolSpec:
    try:
        return Signature(spec).spec
    except AntiphonError as error:
        raise ValueError(str(error).removeprefix(f"tool {spec.name}: ")) from None


OneOrMore = BeforeValidator(lambda given: [given] if isinstance(given, str | int) else given)
_Expanded = BeforeValidator(partial(_expanded, ""))
_ExpandedUrl = BeforeValidator(partial(_expanded, "http://stubbed.invalid"))
_Lower = BeforeValidator(lambda word: str(word).strip().lower())
_Upper = BeforeValidator(lambda word: str(word).strip().upper())
Words = Annotated[tuple[str, ...], OneOrMore]
LongText = Annotated[str, Field(max_length=MAX_TEXT_CHARS)]
Address = Annotated[Url, AfterValidator(_has_a_fixed_host), _ExpandedUrl]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]
HeaderValue = Annotated[Text, Field(pattern=r"^[^\x00-\x1f\x7f]*$"), _Expanded]
Number = Annotated[User, BeforeValidator(lambda number: plain_number(str(number)))]
Schema = dict[str, JsonValue]


class HttpTool(Section):
    description: str
    parameters: Schema = {}
    context: dict[str, str] = {}  # argument -> the key of the caller's context that fills it
    url: Address
    method: Annotated[Literal["GET", "POST", "PUT", "PATCH", "DELETE"], _Upper] = "POST"
    headers: dict[HeaderName, HeaderValue] = Field(default={}, repr=False)
    examples: Words = ()
    read_only: bool = False
    shared: bool = False
    expiry_s: Seconds = 0
    timeout_s: Annotated[float, Field(ge=0, le=120)] = 0

    @field_validator("parameters")
    @classmethod
    def _is_a_schema(cls, schema: Schema) -> Schema:
        _checked(ToolSpec(name="tool", parameters=json.dumps(schema)))
        return schema

    @field_validator("url")
    @classmethod
    def _has_its_arguments(cls, url: str, info: ValidationInfo) -> str:
        given = [
            *info.data.get("parameters", {}).get("required", ()),
            *info.data.get("context", ()),
        ]
        if missing := [name for name in SLOT.findall(url) if name not in given]:
            raise ValueError(f"{{{missing[0]}}} is not a required parameter, nor in context")
        return url

    def spec(self, name: str) -> ToolSpec:
        options = self.model_dump(exclude={"parameters", "context", "url", "method", "headers"})
        schema = {"type": "object"} | without(self.parameters, self.context)
        return ToolSpec(name=name, parameters=json.dumps(schema), **options)

    def to_proto(self, name: str) -> tools_pb2.HttpTool:
        request = self.model_dump(include={"context", "url", "method", "headers"})
        return tools_pb2.HttpTool(spec=self.spec(name), **request)


class Outgoing(Section):
    """For the calls that it makes. A {name} in a text is filled from the call's context."""

    prompt: LongText = ""  # follows the agent's
    greeting: LongText | None = None  # unset is the agent's
    voicemail: LongText = ""
    introduction: LongText = ""
    reach: LongText = ""
    wait_s: Annotated[float, Field(gt=0, le=3600)] | None = None
    detect_machines: bool = True
    caller_id: Annotated[str, BeforeValidator(_unpunctuated)] = ""

    def apply(self, config: ConverseConfig, context: Mapping[str, str]) -> None:
        def value(slot: re.Match[str]) -> str:
            if slot[1] not in context:
                raise InvalidInputError(f"the agent's [outgoing] needs {slot[1]!r} in the context")
            return context[slot[1]]

        if self.prompt:
            config.system_prompt = f"{config.system_prompt}\n{SLOT.sub(value, self.prompt)}".strip()
        if self.greeting is not None:
            config.greeting = SLOT.sub(value, self.greeting)
        for name in ("voicemail", "introduction", "reach"):
            setattr(config.outgoing, name, SLOT.sub(value, getattr(self, name)))
        config.outgoing.wait_s = self.wait_s or 0
        config.outgoing.assume_person = not self.detect_machines


class WarmTransfer(Section):
    to: Words = ()  # names in `transfers`; none means all
    hold_message: Sentence = ""
    hold_music: bytes | None = Field(default=None, repr=False)  # 16 kHz PCM16; unset is the tune

    @field_validator("hold_music", mode="before")
    @classmethod
    def _read(cls, given: Any, info: ValidationInfo) -> bytes | None:
        assert info.context
        if isinstance(given, bool):
            return None if given else b""
        try:
            music = read_pcm(info.context["folder"] / Path(str(given)).expanduser())
        except AntiphonError as error:
            raise ValueError(str(error)) from None
        return music[: 2 * ASR_RATE * MAX_CLIP_SECONDS]

    def applies_to(self, name: str) -> bool:
        return name in self.to or not self.to


class Agent(Section):
    version: Literal[1] = 1
    tenant: Tenant = DEFAULT_TENANT
    prompt: LongText | None = None  # unset is the server's
    greeting: LongText = ""
    voice: str = ""
    speed: Annotated[float, Field(ge=MIN_SPEED, le=MAX_SPEED)] | None = None
    languages: Words = ()  # of several, the caller's is detected
    vocabulary: Words = ()
    patience: Annotated[float, Field(ge=MIN_PATIENCE, le=MAX_PATIENCE)] | None = None
    idle_s: Annotated[float, Field(ge=1, le=3600)] | None = None
    idle_prompt: Sentence = ""
    can_hang_up: bool = True
    can_stay_silent: bool = False
    can_press_keys: bool = False
    numbers: Annotated[tuple[Number, ...], OneOrMore] = ()
    transfers: dict[Name, Annotated[Destination, BeforeValidator(_unpunctuated)]] = {}
    warm_transfer: WarmTransfer | None = None
    outgoing: Outgoing = Outgoing()
    sites: Annotated[tuple[Annotated[Url, AfterValidator(_origin)], ...], OneOrMore] = ()
    documents: Path | None = None
    tools: Annotated[dict[str, HttpTool], Field(max_length=MAX_TOOLS)] = {}
    server_tools: Words = ()
    keep: Annotated[Literal["facts", "transcript", "audio"], _Lower] = "facts"
    keep_days: Days | None = None  # unset is the server's, as are the next and the secret
    mask_cards: bool | None = None
    webhook: Address | None = None
    webhook_secret: Annotated[WebhookSecret, _Expanded] = Field(default="", repr=False)
    extract: dict[str, Annotated[Schema, BeforeValidator(_described)]] = {}

    @field_validator("documents")
    @classmethod
    def _is_a_folder(cls, folder: Path, info: ValidationInfo) -> Path:
        assert info.context
        found: Path = info.context["folder"] / folder.expanduser()
        if not found.is_dir():
            raise ValueError(f"{found} is not a folder")
        return found

    @field_validator("idle_prompt")
    @classmethod
    def _has_a_time(cls, prompt: str, info: ValidationInfo) -> str:
        if not info.data.get("idle_s"):
            raise ValueError("it needs idle_s")
        return prompt

    @field_validator("warm_transfer")
    @classmethod
    def _has_its_destinations(cls, warm: WarmTransfer, info: ValidationInfo) -> WarmTransfer:
        transfers = info.data.get("transfers", {})
        if unknown := [name for name in warm.to if name not in transfers]:
            raise ValueError(f"{unknown[0]!r} is not in transfers")
        if not transfers:
            raise ValueError("it needs transfers")
        return warm

    @field_validator("server_tools")
    @classmethod
    def _are_not_its_documents(cls, names: Words) -> Words:
        if DOCUMENT_SEARCH in names:
            raise ValueError("an agent searches only its own `documents`")
        return names

    @field_validator("extract")
    @classmethod
    def _are_schemas(cls, fields: dict[str, Schema]) -> dict[str, Schema]:
        _checked(extraction_tool(fields))
        return fields

    def opening(self, asked: ConverseConfig) -> ConverseConfig:
        """A new call's config, in which what was asked for overrules the file."""
        config = ConverseConfig(system_prompt=self.prompt, greeting=self.greeting)
        config.can_hang_up = self.can_hang_up
        config.can_stay_silent = self.can_stay_silent
        config.idle.after_s = self.idle_s or 0
        config.idle.prompt = self.idle_prompt
        config.speech.MergeFrom(SpeechOptions(speed=self.speed))
        config.listen.MergeFrom(ListenOptions(vocabulary=self.vocabulary, patience=self.patience))
        if not asked.speech.engine:
            config.speech.voice = self.voice
        if len(self.languages) == 1:
            config.listen.language = self.languages[0]
        elif self.languages and not asked.listen.language:
            config.listen.language = "auto"
            config.listen.languages.extend(self.languages)
        if asked.HasField("outgoing"):
            self.outgoing.apply(config, asked.caller.context)
        if asked.phone.dial:
            config.phone.caller_id = self.outgoing.caller_id
        config.MergeFrom(asked)
        return config

    def phone_tools(self) -> list[ToolSpec]:
        """Those that it has when it takes or makes a phone call by itself."""
        tools = [transfer_tool(self.transfers, bool(self.warm_transfer))] if self.transfers else []
        return [*tools, PRESS_KEYS] if self.can_press_keys else tools

    def tools_to_proto(self) -> tools_pb2.AgentTools:
        return tools_pb2.AgentTools(
            http=[tool.to_proto(name) for name, tool in self.tools.items()],
            documents=str(self.documents or ""),
            server_tools=self.server_tools,
        )


def transfer_tool(destinations: Iterable[str], is_warm: bool = False) -> ToolSpec:
    properties: dict[str, Any] = {"destination": {"type": "string", "enum": list(destinations)}}
    if is_warm:
        briefing = "What to tell whoever answers there: who is calling, and why."
        properties["briefing"] = {"type": "string", "description": briefing}
    parameters = {"type": "object", "properties": properties, "required": ["destination"]}
    return ToolSpec(
        name=TRANSFER,
        description="Put the caller through to someone else. Tell them so first.",
        parameters=json.dumps(parameters),
        examples=["transfer me to {destination}", "put me through to {destination}"],
    )


def extraction_tool(fields: Mapping[str, Schema]) -> ToolSpec:
    """The LLM gives a call's fields as this tool's arguments."""
    return ToolSpec(
        name="save_details",
        description="Save the details of this call. Leave out any that were not given.",
        parameters=json.dumps({"type": "object", "properties": fields}),
    )


def read_agent(file: TomlFile, stubbed: bool = False) -> Agent:
    """Checks all that does not depend on the server. One that is `stubbed` needs no variable."""
    if not _NAME.fullmatch(file.path.stem):
        raise InvalidInputError(f"{file.path}: an agent's name is letters, digits, - and _")
    agent = file.read_as(Agent, folder=file.path.parent.absolute(), stubbed=stubbed)
    chosen = ["stay_silent"] * agent.can_stay_silent + [PRESS_KEYS.name] * agent.can_press_keys
    for name, tool in agent.tools.items():
        try:
            if name in (*_BUILT_IN_TOOLS, *agent.server_tools, *chosen):
                raise ValueError("one of the server's tools has that name")
            _checked(tool.spec(name))
        except ValueError as error:
            raise file.mistake(["tools", name], error) from None
    return agent


def served_agent(file: TomlFile, settings: GatewaySettings) -> Agent:
    """With its tenant, which may be left out if the server has only one."""
    agent = read_agent(file)
    tenants = list(settings.api_keys) or [DEFAULT_TENANT]
    if "tenant" not in file.values and len(tenants) == 1:
        agent = agent.model_copy(update={"tenant": tenants[0]})
    if agent.tenant not in tenants:
        raise file.mistake(["tenant"], f"must be one of gateway.api_keys: {', '.join(tenants)}")
    if agent.keep != "facts" and settings.record == "never":
        raise file.mistake(["keep"], 'this server keeps no calls: gateway.record is "never"')
    return agent
