"""Stands for the clinics' own systems: a REST diary, and the website that has the talk button.

python examples/clinics/backend.py [PORT]
"""

import sys
from pathlib import Path

from aiohttp import web

DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
TIMES = ("09:00", "10:00", "14:00")

routes = web.RouteTableDef()
diary: dict[tuple[str, str, str], str] = {}  # the patient, by clinic, day and time
answers: dict[str, str] = {}  # by idempotency key


def free_times(clinic: str, day: str) -> list[str]:
    return [time for time in TIMES if day in DAYS and (clinic, day, time) not in diary]


@routes.get("/{clinic}/days/{day}")
async def show_day(request: web.Request) -> web.Response:
    day = request.match_info["day"]
    times = ", ".join(free_times(request.match_info["clinic"], day))
    return web.Response(text=f"Free on {day}: {times or 'nothing'}.")


@routes.post("/{clinic}/appointments")
async def book(request: web.Request) -> web.Response:
    """The answer is a sentence that the caller could hear."""
    clinic, key = request.match_info["clinic"], request.headers["Idempotency-Key"]
    wanted = await request.json()
    name, day, time = wanted["name"], wanted["day"], wanted["time"]
    if key in answers:  # the agent had no answer in time, and has asked again
        return web.Response(text=answers[key])
    if time not in free_times(clinic, day):
        return web.Response(text=f"{time} on {day} is not free.")
    diary[clinic, day, time] = name
    answers[key] = f"Booked for {name} on {day} at {time}."
    print(f"{clinic}: {answers[key]}", flush=True)
    return web.Response(text=answers[key], status=201)


@routes.post("/calls")
async def call_ended(request: web.Request) -> web.Response:
    """The webhook. One that others can reach must check the signature: see docs/call-log.md."""
    call = (await request.json())["data"]
    print(f"{call['agent']}: a call ended, with {call['fields']}", flush=True)
    return web.Response()


@routes.get("/")
async def website(_: web.Request) -> web.FileResponse:
    return web.FileResponse(Path(__file__).with_name("website.html"))


if __name__ == "__main__":
    application = web.Application()
    application.add_routes(routes)
    web.run_app(application, host="127.0.0.1", port=int(sys.argv[1]) if sys.argv[1:] else 8000)
