import asyncio
import logging
import time

import aiohttp
from livekit import rtc
from livekit.agents import Agent, AgentSession, function_tool
from livekit.agents.voice import io
from livekit.plugins import openai
from scenario import ADDRESS, INSTRUCTIONS, RATE, Caller


class Microphone(io.AudioInput):
    def __init__(self, caller):
        super().__init__(label="microphone")
        self._frames = caller.microphone()

    async def __anext__(self):
        frame = await anext(self._frames)
        return rtc.AudioFrame(frame, RATE, 1, len(frame) // 2)


class Speaker(io.AudioOutput):
    """It plays in real time."""

    def __init__(self, caller):
        super().__init__(label="speaker", capabilities=io.AudioOutputCapabilities(pause=False))
        self._caller, self._began, self._seconds, self._ending = caller, None, 0, None

    async def capture_frame(self, frame):
        await super().capture_frame(frame)
        if not self._began:
            self._began = time.monotonic()
            self.on_playback_started(created_at=time.time())
        self._seconds += frame.duration
        self._caller.hear(bytes(frame.data))

    def flush(self):
        super().flush()
        if self._began:
            left = self._began + self._seconds - time.monotonic()
            self._ending = asyncio.get_running_loop().call_later(left, self._finish, False)

    def clear_buffer(self):
        if self._began:
            self._caller.stop_playing()
            self._finish(True)

    def _finish(self, interrupted):
        if self._ending:
            self._ending.cancel()
        played = min(self._seconds, time.monotonic() - self._began)
        self._began, self._seconds = None, 0
        self.on_playback_finished(playback_position=played, interrupted=interrupted)


async def main(caller):
    @function_tool
    async def weather(city: str) -> str:
        """The weather in a city."""
        return caller.weather(city)

    def added(event):
        if getattr(event.item, "role", "") == "assistant":
            caller.read(event.item.text_content)

    def transcribed(event):
        if event.is_final:
            caller.report["transcripts"].append(event.transcript)

    errors = logging.Handler(logging.ERROR)  # it logs an event that it cannot handle, and goes on
    errors.emit = lambda record: caller.report["errors"].append(errors.format(record))
    logging.getLogger("livekit").addHandler(errors)
    async with aiohttp.ClientSession() as http:
        model = openai.realtime.RealtimeModel(
            base_url=f"http://{ADDRESS}/v1", api_key="any", http_session=http
        )
        session = AgentSession(llm=model, aec_warmup_duration=None)  # it would mute the caller
        session.input.audio, session.output.audio = Microphone(caller), Speaker(caller)
        session.on("conversation_item_added", added)
        session.on("user_input_transcribed", transcribed)
        await session.start(Agent(instructions=INSTRUCTIONS, tools=[weather]))
        await caller.answered.wait()
        await session.aclose()


Caller().run(main)
