"""The `[phone]` section."""

from .section import Port, Section


class PhoneSettings(Section):
    sip_port: Port | None = None  # unset answers no SIP
