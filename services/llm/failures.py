"""The ways in which a remote server fails, by what can be done about each."""

from antiphon.core.errors import UnavailableError

_USUAL_WAIT_SECONDS = 0.2
_STARTING = (502, 503, 504)  # from a server that is loading its model, or a proxy in front of one


class TransientError(UnavailableError):
    """It may well answer the next request."""

    def __init__(self, message: str, status: int = 0, retry_after: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        given = (retry_after or "").replace(".", "", 1).isdecimal()
        self.wait_s = float(retry_after or 0) if given else _USUAL_WAIT_SECONDS


class UnreachableError(UnavailableError):
    """Or the connection broke. A new one may work."""


class SilentError(UnavailableError):
    """The caller has waited too long for it to be asked again."""


class RefusedRequestError(UnavailableError):
    """It would refuse the same request again."""


class TooLongError(UnavailableError):
    """It would take a shorter history."""


class UnusableReplyError(UnavailableError):
    """The server works, but the model wrote nothing that can be said or called."""


class FilteredError(UnavailableError):
    """No other server is asked, since the operator may be counting on the filter."""


def may_be_starting(error: Exception) -> bool:
    if isinstance(error, TransientError):
        return error.status in _STARTING
    return isinstance(error, UnreachableError)
