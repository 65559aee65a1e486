"""Re-exports antiphon.net.rpc."""

from .net.rpc import (
    ERROR_TRAILER,
    MAX_MESSAGE_BYTES,
    SERVER_OPTIONS,
    STAGE_SERVER_OPTIONS,
    STATUS_CODES,
    Call,
    Message,
    Options,
    Outbox,
    Request,
    Response,
    code_name,
    open_channel,
    open_stage_channel,
    task_group,
    together,
)

__all__ = [
    "ERROR_TRAILER",
    "MAX_MESSAGE_BYTES",
    "SERVER_OPTIONS",
    "STAGE_SERVER_OPTIONS",
    "STATUS_CODES",
    "Call",
    "Message",
    "Options",
    "Outbox",
    "Request",
    "Response",
    "code_name",
    "open_channel",
    "open_stage_channel",
    "task_group",
    "together",
]
