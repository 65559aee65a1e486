"""Re-exports antiphon.core.errors."""

from .core.errors import (
    AntiphonError,
    AuthenticationError,
    InternalError,
    InvalidInputError,
    LimitError,
    ModelError,
    UnavailableError,
)

__all__ = [
    "AntiphonError",
    "AuthenticationError",
    "InternalError",
    "InvalidInputError",
    "LimitError",
    "ModelError",
    "UnavailableError",
]
