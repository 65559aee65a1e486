"""The baseline: Pipecat with its default turn-taking, on Antiphon's recogniser, voice and LLM.

It runs in an environment of its own, and imports nothing from Antiphon:
    python pipecat_agent.py PORT SPEECH_URL LLM_URL
Binary frames are PCM16, at 16 kHz in and 24 kHz out.
"""

import asyncio
import json
import sys
from typing import Any

from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames.frames import InputAudioRawFrame, InterruptionFrame, OutputAudioRawFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.aggregators import llm_response_universal as aggregators
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.serializers.base_serializer import FrameSerializer
from pipecat.services.openai.llm import OpenAILLMService
from pipecat.services.openai.stt import OpenAISTTService
from pipecat.services.openai.tts import OpenAITTSService
from pipecat.transports.websocket import server
from pipecat.workers.runner import WorkerRunner


class RawAudio(FrameSerializer):  # type: ignore[misc]
    async def serialize(self, frame: Any) -> bytes | str | None:
        if isinstance(frame, InterruptionFrame):
            return json.dumps({"turn_ended": {"interrupted": True}})
        return frame.audio if isinstance(frame, OutputAudioRawFrame) else None

    async def deserialize(self, data: bytes | str) -> Any:
        return InputAudioRawFrame(data, 16_000, 1) if isinstance(data, bytes) else None


async def serve(port: int, speech_url: str, llm_url: str) -> None:
    audio = server.SingleClientWebsocketServerParams(
        audio_in_enabled=True, audio_out_enabled=True, serializer=RawAudio()
    )
    socket = server.SingleClientWebsocketServerTransport(audio, host="127.0.0.1", port=port)
    history = LLMContext()
    listening = aggregators.LLMUserAggregatorParams(vad_analyzer=SileroVADAnalyzer())
    turns = aggregators.LLMContextAggregatorPair(history, user_params=listening)
    model = OpenAILLMService.Settings(model="scripted")
    stages = [
        socket.input(),
        OpenAISTTService(base_url=speech_url, api_key="none"),
        turns.user(),
        OpenAILLMService(base_url=llm_url, api_key="none", settings=model),
        OpenAITTSService(base_url=speech_url, api_key="none"),
        socket.output(),
        turns.assistant(),
    ]
    worker = PipelineWorker(Pipeline(stages), idle_timeout_secs=None)

    async def hung_up(*_: object) -> None:
        await worker.queue_frame(InterruptionFrame())
        history.set_messages([])

    socket.add_event_handler("on_client_disconnected", hung_up)
    runner = WorkerRunner(handle_sigterm=True)
    await runner.add_workers(worker)
    await runner.run()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), *sys.argv[2:4]))
