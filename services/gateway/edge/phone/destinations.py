"""Where a call may go, and as whom. The operator decides, whatever an LLM or application asks."""

import re
from fnmatch import fnmatchcase
from typing import cast

from antiphon.core.errors import InvalidInputError
from antiphon.core.phone_settings import (
    NUMBER,
    SIP_PORTS,
    SIP_URI,
    SIP_URI_FORM,
    PhoneSettings,
    Transport,
    plain_number,
)


def transport_of(uri: re.Match[str]) -> Transport | None:
    """Of a match of `SIP_URI`. None if it does not say."""
    if uri["scheme"] == "sips":
        return "tls"
    return cast(Transport, uri["transport"].lower()) if uri["transport"] else None


def _matches(destination: str, pattern: str) -> bool:
    """A pattern that names no transport allows each, on its usual port."""
    wanted, allowed = SIP_URI.fullmatch(destination), SIP_URI.fullmatch(pattern)
    if not (wanted and allowed):
        return not (wanted or allowed) and fnmatchcase(destination, pattern)
    usual_port = str(SIP_PORTS[transport_of(wanted) or "udp"])
    return (
        fnmatchcase(wanted["user"], allowed["user"])
        and wanted["host"].lower() == allowed["host"].lower()
        and fnmatchcase(wanted["port"] or usual_port, allowed["port"] or usual_port)
        and transport_of(allowed) in (None, transport_of(wanted))
    )


def _is_well_formed(destination: str) -> bool:
    if "*" in destination:
        return False
    if uri := SIP_URI.fullmatch(destination):
        return not uri["port"] or 0 < int(uri["port"]) < 2**16
    return bool(NUMBER.fullmatch(destination))


def allowed_destination(asked: str, settings: PhoneSettings) -> str:
    """Returns a number or a SIP URI."""
    destination = settings.transfers.get(asked, asked)
    if not _is_well_formed(destination):
        raise InvalidInputError(
            f"{asked[:80]!r} is not a number, a name in phone.transfers or {SIP_URI_FORM}"
        )
    patterns = (*settings.destinations, *settings.transfers.values())
    if not any(_matches(destination, pattern) for pattern in patterns):
        raise InvalidInputError(f"{destination} is not allowed: it is not in phone.destinations")
    return destination


def allowed_caller_id(asked: str, settings: PhoneSettings) -> str:
    """Returns the number as the operator wrote it, or "" if none is asked for."""
    if not asked:
        return ""
    usual = settings.trunk.number if settings.trunk else None
    for number in (*settings.caller_ids, usual):
        if number and plain_number(number) == plain_number(asked):
            return number
    raise InvalidInputError(f"the caller id {asked[:80]!r} is not in phone.caller_ids")
