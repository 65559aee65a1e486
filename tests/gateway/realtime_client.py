"""A Realtime session on the virtual clock."""

import asyncio
import base64
import contextlib
import json

from realtime_events import EventLog

from antiphon.net.rpc import Outbox
from antiphon.runtime.streams import respond
from antiphon.services.gateway.edge.realtime.routes import hold_session
from antiphon.services.gateway.edge.realtime.session import Session


def message(text, role="user", **more):
    part = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
    return {"type": "message", "role": role, "content": [part], **more}


def turn_detection(**fields):
    return {"input": {"turn_detection": fields or None, "transcription": {"model": "whisper-1"}}}


def prompt(world, number=-1):
    """Of a request to the LLM, as (role, its words or its tools' results)."""
    messages = world.stages.asked[number].messages
    return [(m.role, m.content or [use.result.text for use in m.tools]) for m in messages]


class RealtimeClient(EventLog):
    def __init__(self):
        super().__init__()
        self.outgoing = Outbox()
        self.played_seconds = 0  # on its track, if it has one

    async def play(self, output):
        while True:
            await asyncio.sleep(0.02)
            self.played_seconds += len(output.take(960)) / 48_000

    def send(self, kind, **fields):
        self.outgoing.post(json.dumps({"type": kind, **fields}))

    def append(self, seconds):
        audio = base64.b64encode(bytes(round(seconds * 24_000) * 2)).decode()
        self.send("input_audio_buffer.append", audio=audio)

    async def update(self, **session):
        self.send("session.update", session=session)
        return (await self.next("session.updated"))["session"]

    async def add_item(self, item, **fields):
        self.send("conversation.item.create", item=item, **fields)
        return (await self.next("conversation.item.added"))["item"]["id"]

    async def respond(self, **response):
        self.send("response.create", response=response)
        return await self.response()

    async def ask(self, text, **response):
        await self.add_item(message(text))
        return await self.respond(**response)

    async def answer(self, call, output):
        item = {"type": "function_call_output", "call_id": call["call_id"], "output": output}
        return await self.add_item(item)

    async def retrieve(self, item_id):
        self.send("conversation.item.retrieve", item_id=item_id)
        return (await self.next("retrieved"))["item"]

    async def refusal(self, kind, **fields):
        self.send(kind, event_id="mine", **fields)
        error = (await self.next("error"))["error"]
        assert error["event_id"] == "mine"
        return error


@contextlib.asynccontextmanager
async def connected(world, has_tracks=False, **options):
    client = RealtimeClient()

    async def receive(event):
        client.add(event)

    session = Session(world.settings, {}, None, has_tracks=has_tracks)
    async with asyncio.TaskGroup() as tasks:
        converse = world.gateways[-1].converse
        held = tasks.create_task(hold_session(session, respond, converse, client.outgoing, receive))
        playing = tasks.create_task(client.play(session.output) if has_tracks else asyncio.sleep(0))
        await client.next("session.created")
        client.append(0.02)
        if options:
            await client.update(**options)
        yield client
        assert not held.done()
        held.cancel()
        playing.cancel()
