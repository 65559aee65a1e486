"""The errors a caller can act on. Each message is one line that names the cause."""


class AntiphonError(Exception):
    """Base class of every error that Antiphon raises on purpose."""


class InvalidInputError(AntiphonError):
    """A file, an argument or a setting is wrong."""


class NotFoundError(InvalidInputError):
    """What was asked for is not there. Over gRPC, clients see an InvalidInputError."""


class LimitError(AntiphonError):
    """A stated limit was passed."""


class BusyError(LimitError):
    """The limit is on load, so the same request may succeed later. Clients see a LimitError."""


class ModelError(AntiphonError):
    """A model or a voice is missing or cannot be used."""


class UnavailableError(AntiphonError):
    """A server, or something it depends on, does not answer."""


class DialError(AntiphonError):
    """A phone call or a transfer reached the other end, which did not take it."""


class NumberBusyError(DialError, LimitError):
    """The number is busy."""


class UnknownNumberError(DialError, UnavailableError):
    """There is no such number."""


class NoAnswerError(DialError, UnavailableError):
    """Nobody picked up."""


class DeclinedError(DialError, UnavailableError):
    """The other end turned the call down."""


class AuthenticationError(AntiphonError):
    """The API key is missing or wrong."""


class InternalError(AntiphonError):
    """A bug in the server, whose log has the traceback."""
