"""The `[phone]` section."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, IPvAnyNetwork, model_validator

from .section import Port, Section, Tenant, Url

Transport = Literal["udp", "tcp", "tls"]
SIP_PORTS: dict[Transport, int] = {"udp": 5060, "tcp": 5060, "tls": 5061}  # if none is given
SIP_URI_FORM = "sip:USER@HOST[:PORT][;transport=tcp], or sips: for TLS"

_HOST = r"[A-Za-z0-9.-]{1,253}|\[[0-9A-Fa-f:]{2,39}\]"
_USER = r"[A-Za-z0-9_.+*-]{1,64}"
# No other URI parameters or headers: with them, a call to an allowed host could be sent elsewhere.
NUMBER = re.compile(r"\+?[0-9*]{1,32}")
SIP_URI = re.compile(
    rf"(?P<scheme>sips?):(?P<user>{_USER})@(?P<host>{_HOST})(:(?P<port>[0-9]{{1,5}}|\*))?"
    r"(;transport=(?P<transport>(?i:udp|tcp|tls)))?"
)


def plain_number(number: str) -> str:
    """Evens out how a phone number is punctuated. Anything else, such as a SIP user, stays."""
    is_number = re.fullmatch(r"[\s+(]*[0-9][0-9\s().-]*", number)
    return re.sub("[^0-9]", "", number) if is_number else number.strip()


def _is_a_pattern(text: str) -> str:
    if not (NUMBER.fullmatch(text) or SIP_URI.fullmatch(text)):
        raise ValueError(f"must be a number or {SIP_URI_FORM}, and a host cannot hold *")
    return text


def _is_one_destination(text: str) -> str:
    if "*" in _is_a_pattern(text):
        raise ValueError("must be one destination, with no *")
    return text


def _as_caller_id(text: str) -> str:
    number = re.sub(r"[\s().-]", "", text)
    if not re.fullmatch(r"\+?[0-9]{1,32}", number):
        raise ValueError("must be one number, such as +15550100")
    return number


def _plain_name(given: object) -> object:
    """As in "TLS" or "G.722"."""
    return given.lower().replace(".", "") if isinstance(given, str) else given


# An environment variable that holds only digits arrives as a number.
Text = Annotated[str, BeforeValidator(lambda v: str(v) if isinstance(v, int) else v)]
Secret = Annotated[Text, Field(min_length=1)]
User = Annotated[Text, Field(pattern=f"^{_USER}$")]
Login = Annotated[Text, Field(pattern=r'^[^\x00-\x1f"\\]{1,256}$')]
Host = Annotated[str, Field(pattern=f"^({_HOST})$")]
Pattern = Annotated[Text, AfterValidator(_is_a_pattern)]
Destination = Annotated[Text, AfterValidator(_is_one_destination)]
CallerId = Annotated[Text, AfterValidator(_as_caller_id)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9 _-]{0,63}$")]
CodecName = Annotated[Literal["g722", "opus", "pcmu", "pcma"], BeforeValidator(_plain_name)]
Codecs = Annotated[
    tuple[CodecName, ...], Field(min_length=1), AfterValidator(lambda c: tuple(dict.fromkeys(c)))
]


class TrunkSettings(Section):
    """A PBX or a provider. It may call in, and numbers are dialled through it."""

    host: Host
    port: Annotated[int, Field(ge=1, le=65535)] | None = None  # unset asks DNS for SRV records
    transport: Annotated[Transport, BeforeValidator(_plain_name)] | None = None  # likewise
    domain: Host | None = None  # of its addresses; unset is `host`
    username: User = "agent"  # the account or extension, as in sip:USERNAME@DOMAIN
    auth_username: Login | None = None  # that goes with the password; unset is `username`
    password: Secret | None = Field(default=None, repr=False)
    number: User | None = None  # shown to those who are called; unset is `username`
    register_s: Annotated[int, Field(ge=0, le=86_400)] = 300  # 0 does not register


class SipTlsSettings(Section):
    cert: Path | None = None  # with this and its key, calls may come in on `port`
    key: Path | None = None
    port: Port = SIP_PORTS["tls"]
    ca: Path | None = None  # that signs other ends' certificates; unset is the system's
    verify: bool = True  # the certificates of those we connect to
    mutual: bool = False  # we show ours when we connect, and those who connect must show theirs

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.cert) != bool(self.key) or (self.mutual and not self.cert):
            raise ValueError("set both cert and key")
        return self


class TwilioSettings(Section):
    auth_token: Text = Field(default="", repr=False)  # only the gateway has it, and needs it
    public_url: Url | None = None  # of the HTTP port, as Twilio has it; unset takes the request's
    api_url: Url = "https://api.twilio.com"  # for transfers


class PhoneSettings(Section):
    sip_port: Port | None = None  # UDP and TCP; unset answers no SIP
    tls: SipTlsSettings = SipTlsSettings()
    require_encryption: bool = False  # of every SIP call: TLS, and SRTP
    codecs: Codecs = ("g722", "opus", "pcmu", "pcma")  # in order of preference
    host: str | None = None  # where SIP and RTP listen; unset is the gateway's
    public_host: Annotated[str, Field(pattern=r"^[A-Za-z0-9.:-]+$")] | None = None  # behind NAT
    rtp_ports: tuple[Port, Port] | None = None  # first and last, two a call; unset takes any
    allow: tuple[IPvAnyNetwork, ...] = ()  # may call in with no password
    users: dict[User, Secret] = Field(default={}, repr=False)  # may call in from anywhere
    trunk: TrunkSettings | None = None
    twilio: TwilioSettings | None = None
    tenant: Tenant | None = None  # whose calls these are; unset is the only one, or "default"
    destinations: tuple[Pattern, ...] = ()  # that may be dialled or transferred to
    transfers: dict[Name, Destination] = {}  # these too; the server's agent gets them by name
    caller_ids: tuple[CallerId, ...] = ()  # that an outgoing call may show, besides trunk.number
    agent: bool = True  # the server's agent takes the calls that no application does
    answer_s: Annotated[float, Field(gt=0, le=120)] = 10  # for an application to pick up
    ring_s: Annotated[float, Field(gt=0, le=120)] = 45  # for the other end to pick up
    media_timeout_s: Annotated[float, Field(ge=1, le=3600)] = 30  # with no sign of life

    @model_validator(mode="after")
    def _has_room_for_a_call(self) -> Self:
        first, last = self.rtp_ports or (2, 3)
        if not 0 < first + first % 2 < last:
            raise ValueError("rtp_ports must hold an even port and the one after it")
        return self

    @model_validator(mode="after")
    def _can_encrypt(self) -> Self:
        if not self.require_encryption:
            return self
        if self.trunk and self.trunk.transport not in (None, "tls"):
            raise ValueError('require_encryption needs trunk.transport to be "tls"')
        if (self.allow or self.users) and not self.tls.cert:
            raise ValueError("with require_encryption, allow and users need tls.cert to call in")
        return self
