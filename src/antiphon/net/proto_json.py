"""Messages as clients and recordings show them."""

from typing import Any

from google.protobuf import json_format
from google.protobuf.message import Message


def as_json(message: Message) -> dict[str, Any]:
    return json_format.MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
