import asyncio

from agents import function_tool, set_tracing_disabled
from agents.realtime import RealtimeAgent, RealtimeRunner
from scenario import ADDRESS, INSTRUCTIONS, Caller


async def listen(session, caller):
    async for event in session:
        match event.type:
            case "audio":
                caller.hear(event.audio.data)
            case "audio_interrupted":
                caller.stop_playing()
            case "history_updated":
                said = [
                    (item.role, part.transcript)
                    for item in event.history
                    if item.type == "message"
                    for part in item.content
                    if part.transcript
                ]
                caller.report["transcripts"] = [words for role, words in said if role == "user"]
                if said and event.history[-1].status == "completed":
                    caller.read(said[-1][1] if said[-1][0] == "assistant" else "")
            case "error":
                caller.report["errors"].append(str(event.error))


async def main(caller):
    @function_tool
    def weather(city: str) -> str:
        """The weather in a city."""
        return caller.weather(city)

    set_tracing_disabled(True)  # traces would go to OpenAI
    runner = RealtimeRunner(RealtimeAgent("Weather", instructions=INSTRUCTIONS, tools=[weather]))
    server = {"url": f"ws://{ADDRESS}/v1/realtime", "api_key": "any"}
    async with await runner.run(model_config=server) as session:
        listening = asyncio.create_task(listen(session, caller))
        async for frame in caller.microphone():
            await session.send_audio(frame)
        listening.cancel()


Caller().run(main)
