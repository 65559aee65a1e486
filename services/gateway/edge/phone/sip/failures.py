"""Why a call that we placed, or a transfer, did not go through."""

from antiphon.core.errors import (
    AntiphonError,
    DeclinedError,
    NoAnswerError,
    NumberBusyError,
    UnavailableError,
    UnknownNumberError,
)

_CAUSES: dict[tuple[int, ...], tuple[type[AntiphonError], str]] = {
    (486, 600): (NumberBusyError, "the number is busy"),
    (404, 410, 484, 485, 604): (UnknownNumberError, "there is no such number"),
    (408, 480, 487): (NoAnswerError, "nobody picked up"),
    (603, 607, 608): (DeclinedError, "the other end declined"),
}


def failure(what: str, status: int, phrase: str) -> AntiphonError:
    message = f"the {what} failed with SIP status {status} {phrase[:80]}".strip()
    for statuses, (kind, cause) in _CAUSES.items():
        if status in statuses:
            return kind(f"{cause}: {message}")
    return UnavailableError(message)
