"""Phone numbers, web and e-mail addresses: what is read out rather than counted."""

import re

from ...context import Context, Said
from ...tokens import Token
from ..plain import web_address
from .numbers import digits

_SIGNS = {".": "dot", "@": "at", "-": "dash", "_": "underscore", "+": "plus"}
_LOCAL = r"\d{3}[-.]\d{4}"
_PHONE = re.compile(
    rf"(?:\+?\d{{1,3}}[-.(]{{1,2}}|\+\d{{1,3}})?\d{{3}}[-.)]{{1,2}}{_LOCAL}(?:-\d{{1,5}})?"
    r"|\d{3}-(?!\d000|\d\d00)\d{4}|\d{3}-\d\d-\d{4}|\+\d{7,15}|\+\d{1,3}(?:[-.]\d{1,6}){2,5}"
    r"|1-8\d\d(?:-[A-Z\d]{1,8}){1,3}"
)
_IP = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}")
DIGIT_GROUP = re.compile(r"\d{1,8}(?:-\d{2,6}){0,3}")
_SERVICES = frozenset("911 999 112 111 988 211 311 411".split())
_DIALS = frozenset("call calling called dial dialing dialed text phone ring".split())


def _host(address: str) -> str:
    parts = re.findall(r"\d+|[^\W\d_]+|[.@_+-]", address.strip("."))
    if len(parts) > 2 and len(parts[-1]) == 2:
        parts[-1] = parts[-1].upper()  # a country's letters, not "it" or "us"
    return " ".join(digits(part) or _SIGNS.get(part, part) for part in parts)


def _groups(core: str) -> str:
    groups = [
        "eight hundred" if group == "800" else digits(group) or group
        for group in re.findall(r"\d+|[A-Z]+", core)
    ]
    return ("plus " if core.startswith("+") else "") + ", ".join(groups)


def _is_group(token: Token) -> bool:
    return bool(DIGIT_GROUP.fullmatch(token.core))


def _follows_prefix(context: Context) -> bool:
    """Whether only groups of digits lie between here and a "+44" or a "(555)"."""
    for token in reversed(context.past):
        if token.trail not in ("", ")"):
            return False
        if re.fullmatch(
            r"\+\d{1,3}(?:[-(]\d{3})?|\(\d{3}\)", token.lead + token.core + token.trail
        ):
            return True
        if not _is_group(token):
            return token.trail == ")" and bool(re.fullmatch(r"\+\d{1,3}\(\d{3}", token.core))
    return False


def read_address(context: Context) -> Said | None:
    token, core = context.token, context.token.core
    if address := web_address(core):
        return Said(_host(address))
    if not any(char.isdecimal() for char in core):
        return None
    if _PHONE.fullmatch(core):
        return Said(_groups(core))
    if _IP.fullmatch(core):
        return Said(" dot ".join(map(digits, core.split("."))))
    if _is_group(token) and _follows_prefix(context):
        return Said(_groups(core), mark="," if _is_group(context.ahead()) else "")
    if re.fullmatch(r"\+\d{1,3}(?:[-(]\d{3})?|\d{3}", core):
        following = context.ahead(")")
        is_prefix = core.startswith("+") or token.shown == f"({core})"
        goes_on = _is_group(following) or following.shown.startswith("(0)")
        if re.fullmatch(_LOCAL, following.core) or (is_prefix and goes_on):
            return Said(_groups(core), mark=",")
    if not core.isdecimal():
        return None
    cues = [context.behind(distance).core.lower() for distance in (1, 2)]
    if core in _SERVICES and (_DIALS.intersection(cues) or (core == "911" and not cues[0])):
        return Said(digits(core))
    if core == "911" and not context.ahead().core.endswith("s"):  # but "911 pages"
        return Said(digits(core))
    return None
