import asyncio
import base64
import json
import time

from openai import AsyncOpenAI
from scenario import ADDRESS, INSTRUCTIONS, Caller

CITY = {"type": "object", "properties": {"city": {"type": "string"}}}
SESSION = {
    "type": "realtime",
    "instructions": INSTRUCTIONS,
    "tools": [{"type": "function", "name": "weather", "parameters": CITY}],
    "audio": {"input": {"transcription": {"model": "whisper-1"}}},
}


async def listen(connection, caller):
    playing = None  # an item, and since when
    async for event in connection:
        match event.type:
            case "response.output_audio.delta":
                playing = playing or (event.item_id, time.monotonic())
                caller.hear(base64.b64decode(event.delta))
            case "input_audio_buffer.speech_started" if playing:
                caller.stop_playing()
                played_ms = int((time.monotonic() - playing[1]) * 1000)
                await connection.conversation.item.truncate(
                    item_id=playing[0], content_index=0, audio_end_ms=played_ms
                )
                playing = None
            case "response.function_call_arguments.done":
                output = caller.weather(**json.loads(event.arguments))
                item = {"type": "function_call_output", "call_id": event.call_id, "output": output}
                await connection.conversation.item.create(item=item)
                await connection.response.create()
            case "conversation.item.input_audio_transcription.completed":
                caller.report["transcripts"].append(event.transcript)
            case "response.output_audio_transcript.done":
                caller.read(event.transcript)
            case "error":
                caller.report["errors"].append(event.error.message)


async def main(caller):
    client = AsyncOpenAI(api_key="any", base_url=f"http://{ADDRESS}/v1")
    async with client.realtime.connect(model="gpt-realtime") as connection:
        await connection.session.update(session=SESSION)
        listening = asyncio.create_task(listen(connection, caller))
        async for frame in caller.microphone():
            await connection.input_audio_buffer.append(audio=base64.b64encode(frame).decode())
        listening.cancel()


Caller().run(main)
