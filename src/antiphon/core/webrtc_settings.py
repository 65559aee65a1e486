"""The `[webrtc]` section. No STUN or TURN server is used unless it names one."""

import re
from functools import partial
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, IPvAnyAddress

from .phone_settings import Secret
from .section import Port, Section

_SERVER = r"[A-Za-z0-9.-]{1,253}(:[0-9]{1,5})?"


def _matching(pattern: str, example: str, url: str) -> str:
    if not re.fullmatch(pattern, url):
        raise ValueError(f"must be like {example}")
    return url


_STUN = f"stun:{_SERVER}", "stun:HOST:3478"
_TURN = (
    rf"turn:{_SERVER}(\?transport=(udp|tcp))?|turns:{_SERVER}(\?transport=tcp)?",
    "turn:HOST:3478, turn:HOST:3478?transport=tcp or turns:HOST:443",
)
StunUrl = Annotated[str, AfterValidator(partial(_matching, *_STUN))]
TurnUrls = Annotated[
    tuple[Annotated[str, AfterValidator(partial(_matching, *_TURN))], ...],
    BeforeValidator(lambda urls: [urls] if isinstance(urls, str) else urls),
]


class WebRtcSettings(Section):
    enabled: bool = True
    host: str | None = None  # where its UDP port listens; unset is the gateway's
    port: Port | None = None  # one for all calls; unset tries the HTTP port's number, then any
    public_host: IPvAnyAddress | None = None  # that forwards the same port, behind NAT
    stun: StunUrl | None = None  # asked for that address instead
    turn: TurnUrls | None = None  # ways to one server: the gateway takes the first, the page all
    turn_secret: Secret | None = Field(default=None, repr=False)  # coturn's static-auth-secret
    turn_username: Secret | None = None  # or else these two, which every caller is told
    turn_password: Secret | None = Field(default=None, repr=False)
