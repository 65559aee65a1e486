"""Checks what a Realtime server sends: each event by OpenAI's types, and all by their order."""

import asyncio
import base64
import json

from openai.types.realtime import RealtimeServerEvent
from pydantic import TypeAdapter

SERVER_EVENT = TypeAdapter(RealtimeServerEvent)


def audio_in(events):
    deltas = (e["delta"] for e in events if e["type"] == "response.output_audio.delta")
    return b"".join(map(base64.b64decode, deltas))


def words_in(response):
    parts = (part for item in response["output"] for part in item.get("content", ()))
    return "".join(part.get("transcript") or part.get("text") for part in parts)


class EventLog:
    def __init__(self):
        self.events = []
        self.items = []  # their ids in order, as a client would keep them
        self._open = set()  # of responses and of their items
        self._looked_at, self._news = 0, asyncio.Event()

    def add(self, event):
        SERVER_EVENT.validate_json(json.dumps(event), strict=True)
        self._check_order(event)
        self.events.append(event)
        self._news.set()

    def _check_order(self, event):
        if "response_id" in event and not event["type"].startswith("output_audio_buffer."):
            assert event["response_id"] in self._open
        match event["type"]:
            case "response.created":
                self._open.add(event["response"]["id"])
            case "response.done":
                self._open.remove(event["response"]["id"])
                assert not self._open & {item["id"] for item in event["response"]["output"]}
            case "response.output_item.added":
                self._open.add(event["item"]["id"])
            case "response.output_item.done":
                self._open.remove(event["item"]["id"])
            case "conversation.item.added":
                assert event["item"]["id"] not in self.items
                previous = event["previous_item_id"]
                self.items.insert(
                    self.items.index(previous) + 1 if previous else 0, event["item"]["id"]
                )
            case "conversation.item.deleted":
                self.items.remove(event["item_id"])
            case kind if kind.startswith("response."):
                assert event["item_id"] in self._open

    def of(self, ending):
        return [event for event in self.events if event["type"].endswith(ending)]

    def kinds(self, since=0):
        """With no deltas."""
        return [e["type"] for e in self.events[since:] if not e["type"].endswith(".delta")]

    async def next(self, ending):
        """An error that was not asked for fails the test."""
        async with asyncio.timeout(120):
            while True:
                while self._looked_at == len(self.events):
                    self._news.clear()
                    await self._news.wait()
                event = self.events[self._looked_at]
                self._looked_at += 1
                if event["type"].endswith(ending):
                    return event
                assert event["type"] != "error", event

    async def response(self):
        return (await self.next("response.done"))["response"]
