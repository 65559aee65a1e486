"""`talk`."""

import asyncio
import threading
from collections import deque
from typing import Annotated, Any

from typer import Option

from ..audio.fader import Fader
from ..audio.pcm import AudioFormat
from ..core.errors import InvalidInputError
from ..core.settings import STAGES
from ..net.rpc import together
from ..sdk import events
from ..sdk.client import Client
from .options import Config, DataDir, Language, Llm, Patience, Server, connect, with_client

_FORMAT = AudioFormat(48_000)  # the one rate that nearly every device has
_BLOCK = 960  # samples: 20 ms
_VOLUME_CHANGES = events.Ducked, events.Paused, events.Resumed, events.TurnEnded


class PlaybackQueue:
    """Reply audio waiting for the sound card's thread."""

    def __init__(self) -> None:
        self.played = 0, 0.0  # turn, seconds
        self._chunks: deque[tuple[int, bytes]] = deque()
        self._paused = False
        self._fader = Fader()
        self._lock = threading.Lock()

    def handle(self, event: events.Event) -> None:
        with self._lock:
            if isinstance(event, events.Audio):
                self._chunks.append((event.turn_id, event.data))
            elif isinstance(event, _VOLUME_CHANGES):
                self._paused = isinstance(event, events.Paused)
                self._fader.gain = event.gain if isinstance(event, events.Ducked) else 1
            if isinstance(event, events.TurnEnded) and event.interrupted:
                self._chunks.clear()

    def take(self, size: int) -> bytes:
        """The next `size` bytes to play, filled up with silence."""
        block = b""
        with self._lock:
            while self._chunks and not self._paused and len(block) < size:
                turn, data = self._chunks.popleft()
                part = data[: size - len(block)]
                if len(part) < len(data):
                    self._chunks.appendleft((turn, data[len(part) :]))
                before = self.played[1] if self.played[0] == turn else 0
                self.played = turn, before + len(part) / _FORMAT.frame_bytes / _FORMAT.sample_rate
                block += part
        return self._fader.apply(block.ljust(size, b"\0"), _FORMAT)


def _show(event: events.Event) -> None:
    match event:
        case events.TurnStarted():
            print(
                f"you: {event.transcript}\n" if event.transcript else "", end="agent: ", flush=True
            )
        case events.ReplyText():
            print(event.text, end="", flush=True)
        case events.Fault():
            print(f"[{event.error}]", flush=True)
        case events.TurnEnded():
            note = event.error or ("interrupted" if event.interrupted else "")
            print(f" [{note}]" if note else "", flush=True)


async def _talk(client: Client, sounddevice: Any, device: str | None, **options: Any) -> None:
    loop = asyncio.get_running_loop()
    speaker = PlaybackQueue()
    packets = asyncio.Queue[bytes]()

    def exchange(microphone: Any, output: Any, *_: object) -> None:
        output[:] = speaker.take(len(output))
        loop.call_soon_threadsafe(packets.put_nowait, bytes(microphone))

    options |= {"input_format": _FORMAT, "output_format": _FORMAT, "client_ducks": True}
    async with client.converse(**options) as call:

        async def send() -> None:
            reported = speaker.played
            while True:
                await call.send_audio(await packets.get())
                if speaker.played != reported:
                    reported = speaker.played
                    await call.played(*reported)

        async def receive() -> None:
            async for event in call:
                speaker.handle(event)
                _show(event)

        with sounddevice.RawStream(
            _FORMAT.sample_rate, _BLOCK, device, 1, "int16", "low", callback=exchange
        ):
            print("listening; Ctrl-C stops.", flush=True)
            await together(send(), receive())


def talk(
    device: Annotated[str | None, Option(help="Part of a sound device's name.")] = None,
    system_prompt: Annotated[str | None, Option(metavar="TEXT")] = None,
    server: Server = None,
    llm: Llm = None,
    config: Config = None,
    data_dir: DataDir = None,
    patience: Patience = None,
    language: Language = None,
) -> None:
    """Talk to the agent through this machine's microphone and speaker."""
    try:
        import sounddevice
    except OSError:
        raise InvalidInputError(
            "PortAudio is missing: install libportaudio2, or use the page"
        ) from None
    try:
        sounddevice.check_input_settings(device, 1, "int16", samplerate=_FORMAT.sample_rate)
        options = {"system_prompt": system_prompt, "patience": patience, "language": language}
        gateway = connect(server, STAGES, config, data_dir, llm)
        with_client(gateway, lambda client: _talk(client, sounddevice, device, **options))
    except (sounddevice.PortAudioError, ValueError) as error:
        raise InvalidInputError(f"no usable microphone and speaker: {error}") from None
