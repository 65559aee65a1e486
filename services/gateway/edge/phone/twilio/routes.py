"""The webhook that Twilio calls when its number rings, and the socket that the answer names."""

import base64
import contextlib
import hmac
import logging
from collections.abc import Iterable
from urllib.parse import parse_qsl, urlsplit
from xml.etree.ElementTree import Element, SubElement

from aiohttp import WSCloseCode, web

from antiphon.core.errors import AntiphonError, BusyError
from antiphon.core.phone_settings import PhoneSettings, TwilioSettings
from antiphon.net.rpc import meanwhile

from ..exchange import Exchange
from ..line import plain_text
from .line import TwilioLine, twiml

VOICE, STREAM = "/twilio/voice", "/twilio/stream"
_MAX_BYTES = 64 << 10  # of a form, or of a message
_CLOSE_SECONDS = 1
_PASSED_ON = ("From", "To", "CallerName", "CallSid", "DialCallStatus")

log = logging.getLogger(__name__)


def signature(auth_token: str, url: str, form: Iterable[tuple[str, str]] = ()) -> str:
    signed = url + "".join(name + value for name, value in sorted({*form}))
    digest = hmac.digest(auth_token.encode(), signed.encode(errors="replace"), "sha1")
    return base64.b64encode(digest).decode()


def _spellings(url: str) -> set[str]:
    """Twilio may sign a URL with or without its port, and a socket's with a slash added."""
    parts = urlsplit(url)
    usual_port = 443 if parts.scheme in ("https", "wss") else 80
    bare = parts.netloc.removesuffix(f":{parts.port}")
    hosts = bare, f"{bare}:{parts.port or usual_port}"
    paths = parts.path, f"{parts.path}/"
    return {parts._replace(netloc=host, path=path).geturl() for host in hosts for path in paths}


class _Routes:
    def __init__(self, exchange: Exchange, twilio: TwilioSettings, timeout_s: float) -> None:
        self._exchange = exchange
        self._twilio = twilio
        self._timeout_s = timeout_s

    async def voice(self, request: web.Request) -> web.Response:
        body = await request.clone(client_max_size=_MAX_BYTES).read()
        form = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
        self._require_signature(request, self._base(request) + request.raw_path, form)
        fields = {**request.query, **dict(form)}
        if fields.get("DialCallStatus") in ("completed", "answered"):  # else the agent is back
            return web.Response(text=twiml(Element("Hangup")), content_type="text/xml")
        if self._exchange.draining:  # Twilio then tries the number's fallback URL
            raise web.HTTPServiceUnavailable(text="the server is shutting down")
        try:
            await self._exchange.require_room("twilio", fields.get("To", ""))
            verb = self._connect(request, fields)
        except BusyError:
            verb = Element("Reject", reason="busy")
        return web.Response(text=twiml(verb), content_type="text/xml")

    async def stream(self, request: web.Request) -> web.StreamResponse:
        self._require_signature(request, self._stream_url(request))
        socket = web.WebSocketResponse(
            timeout=_CLOSE_SECONDS, max_msg_size=_MAX_BYTES, compress=False
        )
        await socket.prepare(request)
        code = WSCloseCode.OK
        try:
            webhook = self._base(request) + VOICE
            await self._serve(await TwilioLine.open(socket, self._twilio, self._timeout_s, webhook))
        except AntiphonError as error:
            log.warning("a Twilio call: %s", error)
            code = WSCloseCode.TRY_AGAIN_LATER
        with contextlib.suppress(ConnectionError):
            await socket.close(code=code)  # with no more TwiML to run, Twilio hangs up
        return socket

    async def _serve(self, line: TwilioLine) -> None:
        try:
            async with meanwhile(line.listen(), line.speak()):
                await self._exchange.receive(line)
        finally:
            line.end("lost")

    def _connect(self, request: web.Request, fields: dict[str, str]) -> Element:
        """A stream is not told who is calling, unless that is passed on."""
        connect = Element("Connect")
        stream = SubElement(connect, "Stream", url=self._stream_url(request))
        for name in filter(fields.get, _PASSED_ON):
            SubElement(stream, "Parameter", name=name, value=plain_text(fields[name]))
        return connect

    def _base(self, request: web.Request) -> str:
        """The headers can be believed, since the signature covers what they say."""
        scheme = request.headers.get("X-Forwarded-Proto", request.scheme).replace("ws", "http")
        return (self._twilio.public_url or f"{scheme}://{request.host}").rstrip("/")

    def _stream_url(self, request: web.Request) -> str:
        return self._base(request).replace("http", "ws", 1) + STREAM

    def _require_signature(
        self, request: web.Request, url: str, form: Iterable[tuple[str, str]] = ()
    ) -> None:
        given = request.headers.get("X-Twilio-Signature", "").encode(errors="replace")
        with contextlib.suppress(ValueError):  # from a Host that is no address
            for spelling in _spellings(url):
                expected = signature(self._twilio.auth_token, spelling, form)
                if hmac.compare_digest(given, expected.encode()):
                    return
        raise web.HTTPForbidden(text="X-Twilio-Signature is wrong: see phone.twilio.public_url")


def twilio_routes(exchange: Exchange, settings: PhoneSettings) -> list[web.RouteDef]:
    """None, unless Twilio is set up. Its signature takes the place of an API key."""
    if not settings.twilio:
        return []
    routes = _Routes(exchange, settings.twilio, settings.media_timeout_s)
    return [
        web.post(VOICE, routes.voice),
        web.get(VOICE, routes.voice),
        web.get(STREAM, routes.stream),
    ]
