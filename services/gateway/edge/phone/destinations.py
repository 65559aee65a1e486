"""Where a call may go, and as whom. The operator decides, whatever an LLM or application asks."""

from fnmatch import fnmatchcase

from antiphon.core.errors import InvalidInputError
from antiphon.core.phone_settings import NUMBER, SIP_URI, PhoneSettings, plain_number

SIP_PORT = 5060


def _matches(destination: str, pattern: str) -> bool:
    wanted, allowed = SIP_URI.fullmatch(destination), SIP_URI.fullmatch(pattern)
    if not (wanted and allowed):
        return not (wanted or allowed) and fnmatchcase(destination, pattern)
    return (
        fnmatchcase(wanted["user"], allowed["user"])
        and wanted["host"].lower() == allowed["host"].lower()
        and fnmatchcase(wanted["port"] or str(SIP_PORT), allowed["port"] or str(SIP_PORT))
    )


def _is_well_formed(destination: str) -> bool:
    if "*" in destination:
        return False
    if uri := SIP_URI.fullmatch(destination):
        return 0 < int(uri["port"] or SIP_PORT) < 2**16
    return bool(NUMBER.fullmatch(destination))


def allowed_destination(asked: str, settings: PhoneSettings) -> str:
    """Returns a number or a SIP URI."""
    destination = settings.transfers.get(asked, asked)
    if not _is_well_formed(destination):
        raise InvalidInputError(
            f"{asked[:80]!r} is not a number, sip:USER@HOST[:PORT] or a name in phone.transfers"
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
