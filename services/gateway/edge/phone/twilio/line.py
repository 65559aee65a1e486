"""A call that Twilio streams over a WebSocket."""

import asyncio
import base64
import contextlib
import itertools
import json
from collections import deque
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, tostring

import aiohttp
from aiohttp import WSMsgType, web

from antiphon.audio.pcm import decode, encode
from antiphon.core.errors import InvalidInputError, UnavailableError
from antiphon.core.phone_settings import TwilioSettings

from ....clock import wait_at_most
from ..line import PhoneLine, incoming_call
from ..rates import NARROWBAND

_MARK_BYTES = 2 * NARROWBAND // 10  # so a pause repeats at most 0.1 s
_MAX_MARKS = 6  # that have not come back. What they mark can no longer be ducked
_API_SECONDS = 10
_FORMAT: dict[str, Any] = {"encoding": "audio/x-mulaw", "sampleRate": NARROWBAND}
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, RecursionError)


def twiml(verb: Element) -> str:
    response = Element("Response")
    response.append(verb)
    return tostring(response, "unicode", xml_declaration=False)


class TwilioLine(PhoneLine):
    """TCP keeps the audio in order and Twilio sends silence too, so there is no jitter buffer."""

    def __init__(
        self,
        socket: web.WebSocketResponse,
        start: dict[str, Any],
        settings: TwilioSettings,
        timeout_s: float,
        webhook: str,
    ) -> None:
        given = {str(k): str(v) for k, v in (start.get("customParameters") or {}).items()}
        number, name, dialed = (given.pop(key, "") for key in ("From", "CallerName", "To"))
        super().__init__(incoming_call("twilio", number, name, dialed, given))
        self._socket = socket
        self._settings = settings
        self._timeout_s = timeout_s
        self._webhook = webhook
        self._stream_sid = str(start["streamSid"])
        self._account_sid = str(start.get("accountSid", ""))
        self._call_sid = str(start.get("callSid", ""))
        self._marks: deque[tuple[str, int]] = deque()  # each one's name, and the bytes before it
        self._recalls = 0  # of the speaker's, that Twilio has been told of
        self._picked_up = False
        self._stopped = False  # by Twilio
        self._redirect: asyncio.Task[str] | None = None  # the latest transfer's request

    @classmethod
    async def open(
        cls, socket: web.WebSocketResponse, settings: TwilioSettings, timeout_s: float, webhook: str
    ) -> "TwilioLine":
        try:
            async with asyncio.timeout(timeout_s):
                while (message := await socket.receive_json())["event"] != "start":
                    pass
            start = {"streamSid": message.get("streamSid"), **message["start"]}
            audio = start.get("mediaFormat") or _FORMAT
            if (audio["encoding"], int(audio["sampleRate"])) != tuple(_FORMAT.values()):
                raise InvalidInputError("the stream must be mu-law at 8000 Hz")
            return cls(socket, start, settings, timeout_s, webhook)
        except (*_MALFORMED, TimeoutError):
            raise InvalidInputError("the stream did not begin with a start message") from None

    async def pick_up(self) -> None:
        self._picked_up = True

    async def transfer(self, destination: str) -> None:
        """A request that has gone cannot be taken back, so it outlives a cancellation."""
        self._redirect = asyncio.create_task(self._redirect_to(destination))
        if error := await asyncio.shield(self._redirect):
            raise UnavailableError(error)

    async def _redirect_to(self, destination: str) -> str:
        """A stream cannot transfer, so the call is given new TwiML. Returns why that failed."""
        dial = Element("Dial", action=self._webhook)  # which is told how the transfer ended
        is_address = destination.startswith(("sip:", "sips:"))
        SubElement(dial, "Sip" if is_address else "Number").text = destination
        account, call = quote(self._account_sid, safe=""), quote(self._call_sid, safe="")
        url = (
            f"{self._settings.api_url.rstrip('/')}/2010-04-01/Accounts/{account}/Calls/{call}.json"
        )
        secret = base64.b64encode(f"{account}:{self._settings.auth_token}".encode()).decode()
        try:
            async with aiohttp.request(
                "POST",
                url,
                data={"Twiml": twiml(dial)},
                headers={"Authorization": f"Basic {secret}"},
                timeout=aiohttp.ClientTimeout(_API_SECONDS),
                allow_redirects=False,
            ) as response:
                if response.status >= 300:
                    return f"Twilio refused the transfer: HTTP {response.status}"
        except (aiohttp.ClientError, TimeoutError):
            return "the transfer failed: Twilio's API does not answer"
        self.end("transferred")
        return ""

    async def listen(self) -> None:
        """Until the line ends."""
        while not (self._stopped or self.ended.is_set()):
            try:
                message = await self._socket.receive(self._timeout_s)
            except TimeoutError:
                break
            if message.type is WSMsgType.TEXT:
                with contextlib.suppress(*_MALFORMED):  # and the call goes on
                    self._take(json.loads(message.data))
            elif message.type is not WSMsgType.BINARY:
                break
        if self._redirect:  # only its answer says whether that is why the stream has stopped
            await asyncio.shield(self._redirect)
        self.end("caller" if self._stopped else "lost")

    async def speak(self) -> None:
        """Until the line ends. Twilio queues audio, and returns a mark when it gets that far."""
        speaker = self.speaker
        names = map(str, itertools.count(1))
        with contextlib.suppress(ConnectionError):
            while not self.ended.is_set():
                speaker.changed.clear()
                if self._recalls != speaker.recalls:
                    self._recalls = speaker.recalls
                    self._marks.clear()  # they come back at once, unplayed
                    await self._send("clear")
                elif len(self._marks) < _MAX_MARKS and (pcm := speaker.take(_MARK_BYTES)):
                    self._marks.append((name := next(names), len(pcm)))
                    payload = base64.b64encode(encode(decode(pcm), "mulaw")).decode()
                    await self._send("media", media={"payload": payload})
                    await self._send("mark", mark={"name": name})
                else:
                    await wait_at_most(speaker.changed, self._timeout_s)

    async def _send(self, event: str, **fields: Any) -> None:
        await self._socket.send_json({"event": event, "streamSid": self._stream_sid, **fields})

    def _take(self, message: dict[str, Any]) -> None:
        match message["event"]:
            case "media" if self._picked_up and message["media"].get("track") != "outbound":
                self.hear(encode(decode(base64.b64decode(message["media"]["payload"]), "mulaw")))
            case "dtmf":
                self.key_pressed(str(message["dtmf"]["digit"]))
            case "mark":
                self._marked(message["mark"]["name"])
            case "stop":
                self._stopped = True

    def _marked(self, name: str) -> None:
        if self._recalls != self.speaker.recalls:  # what it marks is back in the queue
            return
        while any(name == waiting for waiting, _ in self._marks):
            self.speaker.played(self._marks.popleft()[1])
        self.speaker.changed.set()
