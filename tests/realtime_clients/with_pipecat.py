import asyncio

from pipecat.adapters.llm.schemas.function_schema import FunctionSchema
from pipecat.adapters.llm.schemas.tools_schema import ToolsSchema
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMContextAggregatorPair
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.services.openai.realtime import events
from pipecat.services.openai.realtime.llm import OpenAIRealtimeLLMService
from pipecat.workers.runner import WorkerRunner
from scenario import ADDRESS, INSTRUCTIONS, RATE, Caller


class Tap(FrameProcessor):
    def __init__(self, see):
        super().__init__()
        self._see = see

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        self._see(frame)
        await self.push_frame(frame, direction)


async def main(caller):
    greeted, reply = asyncio.Event(), []

    def before_llm(frame):
        if isinstance(frame, frames.TranscriptionFrame):
            caller.report["transcripts"].append(frame.text)
        elif isinstance(frame, frames.ErrorFrame):
            caller.report["errors"].append(frame.error)

    def after_llm(frame):
        match frame:
            case frames.TTSAudioRawFrame() if greeted.is_set():
                caller.hear(frame.audio)
            case frames.InterruptionFrame():
                caller.stop_playing()
            case frames.TTSTextFrame():
                reply.append(frame.text)
            case frames.TTSStoppedFrame():
                greeted.set()
                caller.read("".join(reply))

    async def weather(params):
        await params.result_callback(caller.weather(**params.arguments))

    heard = events.AudioInput(transcription=events.InputAudioTranscription())
    schema = FunctionSchema("weather", "The weather in a city.", {"city": {"type": "string"}}, [])
    properties = events.SessionProperties(
        audio=events.AudioConfiguration(input=heard), tools=ToolsSchema([schema])
    )
    llm = OpenAIRealtimeLLMService(
        api_key="any",
        base_url=f"ws://{ADDRESS}/v1/realtime",
        settings=OpenAIRealtimeLLMService.Settings(
            system_instruction=INSTRUCTIONS, session_properties=properties
        ),
    )
    llm.register_function("weather", weather)
    user, assistant = LLMContextAggregatorPair(LLMContext())
    pipeline = Pipeline([user, Tap(before_llm), llm, Tap(after_llm), assistant])
    task = PipelineWorker(pipeline, params=PipelineParams(audio_in_sample_rate=RATE))
    running = asyncio.create_task(WorkerRunner(handle_sigint=False).run(task))
    await task.queue_frame(frames.LLMRunFrame())
    await greeted.wait()
    await asyncio.sleep(1)  # while it plays
    async for frame in caller.microphone():
        await task.queue_frame(frames.InputAudioRawFrame(frame, RATE, 1))
    await task.cancel()
    await running


Caller().run(main)
