"""The caller waits, the desk is briefed, and the two are joined or the caller comes back."""

import asyncio
import contextlib

import pytest
from fake_lines import DESK, Phones
from fakes import now
from world import virtual

from antiphon import (
    AntiphonError,
    CallEnded,
    DeclinedError,
    InvalidInputError,
    NoAnswerError,
    Outgoing,
    TurnEnded,
)
from antiphon.services.gateway.edge.phone.desk import consents

BRIEFING = "Ana is asking about a bill."
TUNE_HZ = 523  # its first note
AGENT = """
numbers = "100"
transfers.billing = "sip:desk@pbx.invalid"
warm_transfer.hold_message = "One moment."
"""


@contextlib.asynccontextmanager
async def transferring(phones, **options):
    async with phones.calling(outgoing=Outgoing(detect_machines=False)) as (caller, app):
        yield caller, app, asyncio.create_task(app.call.warm_transfer("desk", BRIEFING, **options))


def spoken_texts(world, monkeypatch):
    """Of all that the agent says, to anyone."""
    texts = []
    render = world.stages._handlers["tts", ""]

    class Noted:
        def __init__(self, requests):
            self.first, self._requests = requests.first, requests

        async def __aiter__(self):
            async for request in self._requests:
                texts.append(request.text)
                yield request

    monkeypatch.setitem(world.stages._handlers, ("tts", ""), lambda r, out: render(Noted(r), out))
    return texts


@pytest.mark.parametrize("by_key", [False, True])
@virtual
async def test_the_two_are_joined_in_one_seat_and_outlast_the_application(world, by_key):
    phones = Phones(world, max_conversations=1)
    async with transferring(phones) as (caller, app, transfer):
        desk = await phones.picked_up.get()
        await caller.sound(700, 0.5)
        await desk.say("Yes?", then=8)  # which is only how they pick up
        assert desk.spoken_to_at
        assert not transfer.done()
        assert caller.heard_tone(TUNE_HZ)
        assert not caller.spoken_to_at
        assert not desk.heard_tone(700)
        desk.key_pressed("1") if by_key else await desk.say("Sure, put her through.")
        await transfer
        ended = await app.next(CallEnded)
    assert (ended.reason, ended.history) == ("transferred", ())
    await asyncio.sleep(1)
    joined_at = now()
    caller.key_pressed("5")
    await asyncio.gather(caller.sound(700, 1), desk.sound(900, 1))
    assert desk.heard_tone(700)
    assert caller.heard_tone(900)
    assert not caller.heard_tone(TUNE_HZ, joined_at)
    assert (desk.keys, phones.switchboard._seats.taken) == ("5", 0)
    draining = asyncio.create_task(phones.streams.drain())
    await asyncio.sleep(30)
    assert not draining.done()
    assert len(caller.requests) < 10
    (desk if by_key else caller).end("caller")
    await draining
    await asyncio.sleep(0.1)
    assert phones.lines_up == 0


async def declines(desk):
    await desk.say("Hello?", then=8)
    await desk.say("No, I am busy.")


async def hangs_up(desk):
    await desk.say("Hello?", then=2)
    desk.end("caller")


async def is_a_voicemail(desk):
    await desk.say("You have reached the voicemail of billing.")
    await desk.sound(1000, 0.4)


async def is_a_queue(desk):
    await desk.say("All of our agents are busy.")


async def says_nothing(desk):
    pass


@pytest.mark.parametrize(
    ("behaviour", "error", "is_briefed"),
    [
        (declines, DeclinedError, True),
        (hangs_up, DeclinedError, True),
        (is_a_voicemail, NoAnswerError, False),
        (is_a_queue, NoAnswerError, False),
        (says_nothing, NoAnswerError, True),
    ],
)
@virtual
async def test_the_caller_comes_back_to_the_agent(world, behaviour, error, is_briefed):
    phones = Phones(world)
    async with transferring(phones) as (caller, app, transfer):
        await behaviour(desk := await phones.picked_up.get())
        with pytest.raises(error):
            await transfer
        assert (phones.lines_up, bool(desk.spoken_to_at)) == (1, is_briefed)
        back_at = now()
        await caller.say("Are you there?")
        assert (await app.next(TurnEnded)).reply == "It is very nice."
        assert [item.content for item in world.stages.asked[-1].messages] == ["Are you there?"]
        assert not caller.heard_tone(TUNE_HZ, back_at + 0.2)


@virtual
async def test_a_desk_that_does_not_pick_up_and_one_that_is_not_allowed(world):
    phones = Phones(world)
    async with transferring(phones, hold_message="One moment.", hold_music=False) as parts:
        caller, app, transfer = parts
        phones.ring_seconds, phones.refusal = 45, NoAnswerError("nobody picked up")
        with pytest.raises(NoAnswerError):
            await transfer
        assert [event.reply for event in app.of(TurnEnded)] == ["One moment."] * 3
        assert len(caller.played) == len(caller.spoken_to_at)
        with pytest.raises(InvalidInputError, match="not allowed"):
            await app.call.warm_transfer("+15550123")


@pytest.mark.parametrize("who", ["caller", "desk", "hang_up", "interrupt", "connection"])
@virtual
async def test_anyone_may_leave_at_any_moment(world, who):
    phones = Phones(world)

    async def accept():
        desks.append(await phones.picked_up.get())
        await desks[0].say("Hello?", then=2)
        desks[0].key_pressed("1")

    for seconds in (0.1, 0.9, 1.8, 3, 3.9, 5.2, 5.5):
        desks = []
        async with transferring(phones) as (caller, app, transfer):
            accepting = asyncio.create_task(accept())
            await asyncio.sleep(seconds)
            match who:
                case "caller":
                    caller.end("caller")
                case "desk" if desks:
                    desks[0].end("caller")
                case "hang_up" | "interrupt" if not transfer.done():
                    await getattr(app.call, who)()
                case "connection":
                    app.call._link.close()
            with contextlib.suppress(AntiphonError):
                await asyncio.wait_for(transfer, 8)
            accepting.cancel()
        await asyncio.sleep(3)
        is_joined = caller.is_joined and not caller.ended.is_set()
        assert phones.lines_up == (2 if is_joined else 0), seconds
        assert (
            not is_joined or (seconds > 5 and who != "caller") or (who == "desk" and seconds < 1.5)
        )
        assert phones.switchboard._seats.taken == 0
        caller.end("caller")
        await asyncio.sleep(1)
        assert phones.lines_up == 0
        while not phones.picked_up.empty():
            phones.picked_up.get_nowait()


@virtual
async def test_an_agents_transfer_quotes_the_caller_without_their_card(world, monkeypatch):
    (world.folder / "shop.toml").write_text(AGENT)
    texts = spoken_texts(world, monkeypatch)
    world.llm_does(("Right.", "transfer_call", {"destination": "billing"}), "Unheard.")
    phones = Phones(world, agents=world.folder)
    caller = phones.call_in("100")
    await asyncio.sleep(4)
    await caller.say("You charged 4111 1111 1111 1111 twice.")
    desk = await phones.picked_up.get()
    await desk.say("Billing.", then=12)
    await desk.say("Who is it?", then=12)
    await desk.say("No problem.", then=4)
    assert (phones.rung, desk.is_joined) == ([(DESK, "")], True)
    briefing = "I have a caller for you. They said: You charged [card number] twice."
    spoken = " ".join(" ".join(texts).split())
    assert spoken.count(briefing) == 2
    assert "One moment." in spoken
    assert not caller.serving.done()
    desk.end("caller")
    await caller.serving
    assert caller.reason == "transferred"


@pytest.mark.parametrize(
    ("answer", "language", "accepts"),
    [
        ("Yes.", "en", True),
        ("Okay, go ahead.", "en", True),
        ("Why not.", "en", True),
        ("Yeah, no, I can't right now.", "en", False),
        ("Don't put them through.", "en", False),
        ("Can you take a message?", "en", False),
        ("Yes, who is it?", "en", None),
        ("Sorry?", "en", None),
        ("I can't hear you.", "en", None),
        ("Sí, claro.", "es", True),
        ("Non, pas maintenant.", "fr", False),
        ("Ja.", "de", True),
        ("好的。", "zh", True),
    ],
)
def test_the_desks_answer(answer, language, accepts):
    assert consents(answer, language) is accepts
