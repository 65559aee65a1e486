"""The certificates of SIP over TLS. A bad file is named before anything listens."""

import ssl

from antiphon.core.errors import InvalidInputError
from antiphon.core.phone_settings import SipTlsSettings
from antiphon.core.settings import TlsSettings
from antiphon.net.tls import https_context


def server_context(tls: SipTlsSettings) -> ssl.SSLContext | None:
    """None if we have no certificate."""
    if not (tls.cert and tls.key):
        return None
    context = https_context(TlsSettings(cert=tls.cert, key=tls.key), "phone.tls")
    if tls.mutual:
        context.verify_mode = ssl.CERT_REQUIRED
        _trust(context, tls)
    return context


def client_context(tls: SipTlsSettings) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # which checks the chain and the name
    _trust(context, tls)
    if not tls.verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    if tls.mutual and tls.cert:
        context.load_cert_chain(tls.cert, tls.key, password="")
    return context


def _trust(context: ssl.SSLContext, tls: SipTlsSettings) -> None:
    if not tls.ca:
        context.set_default_verify_paths()
        return
    try:
        context.load_verify_locations(tls.ca)
    except OSError as error:
        is_read = isinstance(error, ssl.SSLError)
        reason = "it holds no PEM certificate" if is_read else error.strerror
        raise InvalidInputError(f"phone.tls.ca: cannot use {tls.ca}: {reason}") from None
