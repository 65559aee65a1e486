"""A restaurant's booking line.

    antiphon up
    python examples/booking_line.py

You type the caller's side. booking_phone.py answers the phone with the same `BookingLine`.
"""

import asyncio
import sys
from dataclasses import dataclass, field
from typing import Any

from antiphon import CallEnded, Caller, Client, Conversation, Idle, Item, TurnEnded, tool

TIMES = ("18:00", "19:00", "20:00")
LARGEST_PARTY = 8
NOTICE = "This call is recorded."
HOST = (
    "You take table bookings for a restaurant, tonight only. Answer in one short sentence. "
    "Look up the free times, and book once you have a name, a time and the number of people. "
    "For a party of more than eight, hand over to the events desk."
)
EVENTS_DESK = (
    "You are the restaurant's events desk, and have just been handed this call. "
    "Ask for the date and a phone number, and promise a call back."
)


@dataclass(frozen=True)
class Booking:
    name: str
    people: int
    caller_id: str


@dataclass
class Diary:
    """Stands for the restaurant's own booking system, which is slow to write."""

    bookings: dict[str, Booking] = field(default_factory=dict)  # by time
    write_seconds: float = 1.5

    def free_times(self) -> list[str]:
        return [time for time in TIMES if time not in self.bookings]

    async def book(self, time: str, booking: Booking) -> bool:
        await asyncio.sleep(self.write_seconds)
        if time not in self.free_times():
            return False
        self.bookings[time] = booking
        return True


class BookingLine:
    """One call."""

    call: Conversation

    def __init__(self, diary: Diary, caller_id: str) -> None:
        self.diary = diary
        self.caller_id = caller_id

    def options(self) -> dict[str, Any]:
        """For `Client.converse`."""

        @tool(read_only=True, examples=["what times are free", "do you have a table"])
        def free_times() -> str:
            """The times tonight at which a table is free."""
            return ", ".join(self.diary.free_times()) or "none"

        @tool
        async def book_table(name: str, time: str, people: int, caller: Caller) -> str:
            """Book a table tonight. The time is written like 19:00."""
            if people > LARGEST_PARTY:  # a rule in the prompt alone may be ignored
                return f"Sorry, only the events desk can take more than {LARGEST_PARTY}."
            await self.call.say("One moment.", at_once=True)
            booked = await self.diary.book(time, Booking(name, people, caller.id))
            return f"Booked for {time}." if booked else f"{time} is not free."

        @tool
        async def hand_over_to_events() -> str:
            """Pass the caller to the events desk."""
            await self.call.update(system_prompt=EVENTS_DESK, tools=[], voice="john", patience=1.5)
            return "You are the events desk now."

        known = [
            Item("system", f"This caller, {booking.name}, has a table at {time} already.")
            for time, booking in self.diary.bookings.items()
            if booking.caller_id == self.caller_id
        ]
        return {
            "system_prompt": HOST,
            "greeting": "",
            "tools": [free_times, book_table, hand_over_to_events],
            "caller": Caller(self.caller_id),
            "history": known,
            "idle_s": 8,
            "idle_prompt": "Are you still there?",
            "can_hang_up": True,
            "record": True,
        }

    async def answer(self, call: Conversation) -> None:
        self.call = call
        await call.say(NOTICE, interruptible=False)
        await call.say("Good evening. How can I help?")
        async for event in call:
            match event:
                case TurnEnded(reply=reply) if reply:
                    print("agent:", reply)
                case Idle(count=2):
                    await call.hang_up("I cannot hear you, so I will hang up. Goodbye.")
                case CallEnded(usage=usage):
                    print(f"{usage.seconds:.0f} s, {usage.tool_calls} tool calls")


async def type_into(call: Conversation) -> None:
    lines = asyncio.StreamReader()
    loop = asyncio.get_running_loop()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    async for line in lines:
        if line.strip():
            await call.send_text(line.decode(errors="replace").strip())


async def main(server: str = "127.0.0.1:7710") -> None:
    line = BookingLine(Diary(), caller_id="terminal")
    async with Client(server) as client:
        async with client.converse(**line.options()) as call:
            typing = asyncio.create_task(type_into(call))
            await line.answer(call)
            typing.cancel()
        await client.save_recording(call.session_id, "call.wav")
        await client.save_recording(call.session_id, "call.jsonl")


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
