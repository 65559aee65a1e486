"""The booking line, on the phone.

    antiphon up --sip-port 5060 --llm URL    # of an LLM that calls tools
    python examples/booking_phone.py

Then call sip:agent@127.0.0.1:5060 from a softphone.
"""

import asyncio
import sys

from booking_line import BookingLine, Diary

from antiphon import AntiphonError, Client, IncomingCall


async def take(client: Client, incoming: IncomingCall, diary: Diary) -> None:
    line = BookingLine(diary, caller_id=incoming.number or incoming.id)
    try:
        async with client.answer(incoming, **line.options()) as call:
            await line.answer(call)
    except AntiphonError as error:  # such as a caller who gave up; the other calls go on
        print(f"the call from {incoming.number}: {error}")


async def main(server: str = "127.0.0.1:7710") -> None:
    diary = Diary()
    async with Client(server) as client, asyncio.TaskGroup() as calls:
        waiting = client.incoming_calls(on_waiting=lambda: print("waiting for calls", flush=True))
        async for incoming in waiting:
            calls.create_task(take(client, incoming, diary))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
