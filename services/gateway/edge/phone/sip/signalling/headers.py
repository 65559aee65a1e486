"""Reads the headers that name someone (RFC 3261, section 20.10). A URI stays as it came.

Use this, and not the library's `from_addr`, `to_addr`, `contact` or `parse_uri`. Those lose their
way at a "<" in a name, at a ";" in a user and at a tel: URI.
"""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from aiosipua import Dialog, SipMessage, SipRequest, generate_tag

# Nothing here backtracks, since anyone can send 64 kB of header.
_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_ADDRESS = re.compile(
    r"\s*+(?:(?P<bare>(?:sips?|tel):[^;,\s<]*+)(?!\s*+<)"
    rf"|(?P<quoted>{_QUOTED})?+(?P<words>[^<]*+)<(?P<uri>[^>]*+)>)"
    rf'(?P<params>(?:{_QUOTED}|[^,"])*+),?',
    re.IGNORECASE,
)
_PARAM = re.compile(rf";\s*+([^;=\s]++)\s*+(?:=\s*+({_QUOTED}|[^;\s]*+))?")
_SECONDS = re.compile(r"\s*+([0-9]{1,10})(?![0-9])")
_COMPACT = {"Event": "o", "Session-Expires": "x"}  # that the library does not expand


@dataclass(frozen=True)
class Address:
    uri: str = ""
    name: str = ""
    params: dict[str, str] = field(default_factory=dict)

    @property
    def tag(self) -> str:
        return self.params.get("tag", "")

    @property
    def user(self) -> str:
        """Or a tel: URI's number. Unescaped, and without its parameters or password."""
        scheme, _, rest = self.uri.partition(":")
        user = rest if scheme.lower() == "tel" else rest.rpartition("@")[0]
        return unquote(re.split("[;:]", user)[0])

    @property
    def host_port(self) -> str:
        """Empty unless it is a SIP URI."""
        scheme, _, rest = self.uri.partition(":")
        is_sip = scheme.lower() in ("sip", "sips")
        return re.split("[;?]", rest.rpartition("@")[2])[0] if is_sip else ""

    @property
    def host_and_port(self) -> tuple[str, int | None]:
        host, _, port = self.host_port.rpartition(":")
        is_port = port.isascii() and port.isdigit() and len(port) <= 5
        return (host, int(port)) if is_port else (self.host_port, None)


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(_QUOTED, text) else text


def _params(text: str) -> dict[str, str]:
    return {name.lower(): _unquoted(value) for name, value in _PARAM.findall(text)}


def addresses(message: SipMessage, header: str) -> list[Address]:
    text = ", ".join(message.get_header_values(header))  # the library may have cut one in two
    found: list[Address] = []
    position = 0
    while match := _ADDRESS.match(text, position):
        name = _unquoted(match["quoted"] or "") + (match["words"] or "")
        uri = match["bare"] or match["uri"]
        found.append(Address(uri.strip(), name.strip(), _params(match["params"])))
        position = match.end()
    return found


def address(message: SipMessage, header: str) -> Address:
    return next(iter(addresses(message, header)), Address())


def value_and_params(message: SipMessage, header: str) -> tuple[str, dict[str, str]]:
    """Of a header such as `Event: refer;id=2`. The value is in lower case."""
    text = message.get_header(header) or message.get_header(_COMPACT.get(header, header)) or ""
    return text.partition(";")[0].strip().lower(), _params(text)


def option_tags(message: SipMessage, *headers: str) -> set[str]:
    """What headers such as Require and Allow list, in lower case."""
    return {tag.lower() for header in headers for tag in message.get_header_values(header) if tag}


def seconds(text: str | None) -> int | None:
    """A comment or parameters may follow the number."""
    match = _SECONDS.match(text or "")
    return int(match[1]) if match else None


def dialog_of(invite: SipRequest) -> Dialog:
    """For the end that is called."""
    caller = address(invite, "From")
    if not caller.uri:
        raise ValueError("From has no URI")
    return Dialog(
        call_id=invite.call_id or "",
        local_tag=generate_tag(),
        remote_tag=caller.tag,
        local_uri=address(invite, "To").uri or invite.uri,
        remote_uri=caller.uri,
        remote_target=address(invite, "Contact").uri,
        route_set=invite.get_header_values("Record-Route"),
        remote_cseq=invite.cseq.seq if invite.cseq else 0,
    )
