"""A moment that a user names."""

from datetime import UTC, datetime

from google.protobuf.timestamp_pb2 import Timestamp

from .errors import InvalidInputError


def timestamp_of(name: str, when: str | datetime) -> Timestamp:
    """From ISO 8601. With no zone, it is in UTC."""
    stamp = Timestamp()
    try:
        moment = datetime.fromisoformat(when.strip()) if isinstance(when, str) else when
        stamp.FromDatetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise InvalidInputError(f"{name} must be like 2027-03-01 or 2027-03-01T09:30Z") from None
    return stamp
