"""Calls that we place: who answers, and what the agent does about it."""

import asyncio

import pytest
from fake_lines import FRIEND, Phones
from fakes import now
from world import said, virtual

from antiphon import (
    Answered,
    CallEnded,
    Idle,
    InvalidInputError,
    KeysPressed,
    NumberBusyError,
    Outgoing,
    SpeechIgnored,
    TurnEnded,
    TurnStarted,
)
from antiphon.v1.gateway_pb2 import CallRecord, Placement

GREETING = "This is the clinic, about your visit."
MESSAGE = "Please call the clinic."
OPTIONS = {"greeting": GREETING, "outgoing": Outgoing(voicemail=MESSAGE, reach="billing")}
AGENT = """
keep = "transcript"
can_press_keys = true
extract.confirmed = "Whether they will come."
[outgoing]
greeting = "Hello {name}."
voicemail = "Call us, {name}."
caller_id = "+1 555 0177"
"""


def answers(app):
    return [event.by for event in app.of(Answered)]


def replies(app):
    return [event.reply for event in app.of(TurnEnded) if not event.interrupted]


class Log:
    """Keeps a call's updates as one record."""

    def __init__(self):
        self.record = CallRecord()

    def deletion_of(self, *_):
        return asyncio.Event()

    def is_waiting(self, _):
        return False

    def post(self, update):
        self.record.MergeFrom(update.record)


@virtual
async def test_a_hello_is_answered_at_its_final_with_the_greeting_and_the_llm_takes_over(world):
    async with Phones(world).calling(**OPTIONS) as (friend, app):
        await asyncio.sleep(1)
        await friend.say("Hello?")
        final_at = now()
        await app.next(TurnEnded)
        assert final_at <= friend.spoken_to_at[0] <= final_at + 0.11  # a packet
        await friend.say("Sorry, she is not available, please leave a message.", then=4)
        assert answers(app) == ["person"]
        assert said(await app.call.history())[:2] == [("user", "Hello?"), ("assistant", GREETING)]
        assert replies(app) == [GREETING, "It is very nice."]


@virtual
async def test_a_name_may_be_a_recordings_so_it_is_answered_after_a_silence(world):
    async with Phones(world).calling(**OPTIONS) as (friend, app):
        await friend.say("Hi, this is Sarah.")
        assert not answers(app)
        await app.next(TurnEnded)
        assert (answers(app), replies(app)) == (["person"], [GREETING])
        assert app.of(TurnStarted)[0].transcript == "Hi, this is Sarah."


@virtual
async def test_a_silent_pick_up_is_greeted_once(world):
    async with Phones(world).calling(**OPTIONS) as (friend, app):
        began = now()
        await app.next(TurnEnded)
        assert 2.5 <= friend.spoken_to_at[0] - began < 3
        assert not answers(app)
        await friend.say("Yes, go ahead.", then=4)
        assert (answers(app), replies(app)) == (["person"], [GREETING, "It is very nice."])


@virtual
async def test_a_greeting_that_was_hardly_heard_is_said_again(world):
    async with Phones(world).calling(**OPTIONS) as (friend, app):
        await friend.say("Hello?", then=0.6)
        await friend.say("Who is this?", then=5)
        assert replies(app) == [GREETING]


@pytest.mark.parametrize("beeps", [True, False])
@virtual
async def test_a_voicemail_is_heard_out_and_gets_the_message_and_no_turn(world, beeps):
    async with Phones(world).calling(**OPTIONS, idle_s=1) as (friend, app):
        await friend.say("Hi, this is Sarah.", then=0.9)
        await friend.say("I can't come to the phone.", then=2)
        await friend.say("Please leave a message.", then=1)
        await (friend.sound(1000, 0.4) if beeps else asyncio.sleep(1.9))
        over_at = now()
        ended = await app.next(CallEnded)
    assert over_at < friend.spoken_to_at[0] < over_at + 0.6
    assert (answers(app), replies(app), ended.reason) == (["voicemail"], [MESSAGE], "agent")
    assert said(ended.history) == [("assistant", MESSAGE)]
    assert [event.reason for event in app.of(SpeechIgnored)] == ["machine"] * 3
    assert not world.stages.asked
    assert not app.of(Idle)


@virtual
async def test_a_recording_that_starts_with_hello_is_found_out_and_a_late_beep_restarts(world):
    async with Phones(world).calling(**OPTIONS) as (friend, app):
        await friend.say("Hello?", then=1.2)
        await friend.say("Just kidding, leave a message after the beep.", then=3.6)
        await friend.sound(1000, 0.4)
        ended = await app.next(CallEnded)
    assert answers(app) == ["person", "voicemail"]
    assert [event.interrupted for event in app.of(TurnEnded)] == [True, True, False]
    assert ended.history[-1].content == MESSAGE
    assert "user" not in [item.role for item in ended.history]
    assert not world.stages.asked


@virtual
async def test_someone_who_picks_up_during_the_message_is_greeted(world):
    long = Outgoing(voicemail=" ".join([MESSAGE] * 4))
    async with Phones(world).calling(greeting=GREETING, outgoing=long) as (friend, app):
        await friend.say("Please leave a message after the tone.")
        await friend.sound(1000, 0.4)
        await asyncio.sleep(2)
        await friend.say("Hello? Can you hear me?", then=10)
        assert (answers(app), replies(app)) == (["voicemail", "person"], [GREETING])
        assert not app.of(CallEnded)


@virtual
async def test_the_applications_words_wait_for_the_beep(world):
    async with Phones(world).calling(greeting=GREETING) as (friend, app):
        await friend.say("You have reached the voicemail of Sarah.")
        await app.call.hang_up("It is about Monday.")
        await friend.say("Leave a message.", then=1)
        await friend.sound(440, 0.4)
        beeped_at = now()
        await app.next(CallEnded)
    assert replies(app) == ["It is about Monday."]
    assert friend.spoken_to_at[0] > beeped_at


@virtual
async def test_a_program_that_says_its_words_and_hangs_up_at_once_is_heard(world):
    async with Phones(world).calling(greeting=GREETING) as (friend, app):
        await app.call.say("It is on Monday.")
        await app.call.hang_up()
        await friend.say("Hello?")
        await app.next(CallEnded)
    assert replies(app) == [GREETING, "It is on Monday."]


@virtual
async def test_a_menu_and_a_queue_lead_to_a_person(world):
    async with Phones(world).calling(**OPTIONS) as (friend, app):
        await friend.say("Thank you for calling Acme.", then=0.8)
        await friend.say("For sales, press 1.", then=1)
        await friend.say("For billing, press 2.", then=3)
        assert (friend.keys, app.of(KeysPressed)) == ("2", [KeysPressed("2")])
        await friend.say("Please hold while we connect you.", then=2)
        await friend.sound(425, 1)  # it rings
        await asyncio.sleep(4)
        assert not friend.spoken_to_at
        await friend.say("Billing, how can I help you?")
        await app.next(TurnEnded)
        assert (answers(app), replies(app)) == (["menu", "person"], [GREETING])
        assert not world.stages.asked


@pytest.mark.parametrize(("choice", "key"), [({"option": "To pay us"}, "3"), ({}, "0")])
@virtual
async def test_the_llm_chooses_an_option_in_other_words_or_else_the_operator(world, choice, key):
    world.llm_does(("", "choose_option", choice))
    async with Phones(world).calling(**OPTIONS) as (friend, _):
        await friend.say("For sales, press 1. To pay us, press 3. Press 0 for an operator.", then=4)
    assert friend.keys == key


@virtual
async def test_a_screener_is_told_who_calls_and_the_person_is_still_greeted(world):
    async with Phones(world).calling(**OPTIONS) as (friend, app):
        await friend.say("Please state your name and the reason for your call.", then=6)
        await friend.say("Thanks.", then=5)
        assert answers(app) == ["screener"]
        await friend.say("Hello?", then=5)
        assert (answers(app), replies(app)) == (["screener", "person"], [GREETING, GREETING])


@virtual
async def test_it_gives_up_on_a_queue(world):
    async with Phones(world).calling(outgoing=Outgoing(wait_s=20)) as (friend, app):
        began = now()
        await app.call.say("Is that Sarah?")
        await friend.say("All of our agents are busy.")
        assert (await app.next(CallEnded)).reason == "agent"
    assert 20 <= now() - began < 21
    assert not friend.spoken_to_at


@virtual
async def test_without_detection_it_greets_at_once(world):
    plan = Outgoing(detect_machines=False)
    async with Phones(world).calling(greeting=GREETING, outgoing=plan) as (friend, app):
        await app.next(TurnEnded)
        await friend.say("Please leave a message.", then=4)
    assert (answers(app), replies(app)) == ([], [GREETING, "It is very nice."])


@pytest.mark.parametrize("seconds", [0.05, 1, 2.2, 2.7, 3.5])
@virtual
async def test_the_other_end_may_hang_up_at_any_moment(world, seconds):
    async def voicemail():
        await friend.say("Please leave a message now.")
        await friend.sound(1000, 0.4)

    phones = Phones(world)
    async with phones.calling(**OPTIONS) as (friend, app):
        playing = asyncio.create_task(voicemail())
        await asyncio.sleep(seconds)
        playing.cancel()
        friend.end("caller")
        hung_up_at = now()
        assert (await app.next(CallEnded)).reason == "caller"
        assert now() < hung_up_at + 0.5
    await asyncio.sleep(1)
    assert (phones.lines_up, phones.switchboard._seats.taken) == (0, 0)


@virtual
async def test_an_agent_places_a_call_and_the_log_keeps_the_machine_apart(world):
    (world.folder / "reminders.toml").write_text(AGENT)
    phones = Phones(world, log := Log(), agents=world.folder)
    wanted = Placement(agent="reminders", to=FRIEND, context={"name": "Ana"})
    placed = await phones.exchange.place(wanted)
    friend = await phones.picked_up.get()
    await friend.say("Hi, this is Ana.", then=0.9)
    await friend.say("You know what to do.", then=0.5)
    await friend.sound(1000, 0.4)
    await friend.ended.wait()
    await asyncio.sleep(1)
    call = log.record
    assert phones.rung == [(FRIEND, "+15550177")]
    assert (call.session_id, call.outgoing) == (placed.session_id, True)
    assert (call.answered_by, call.left_message, call.ended) == ("voicemail", True, "agent")
    assert [(line.role, line.text) for line in call.transcript] == [
        ("machine", "Hi, this is Ana."),
        ("machine", "You know what to do."),
        ("assistant", "Call us, Ana."),
    ]
    assert not world.stages.asked  # so nothing was extracted from the machine's words


@virtual
async def test_an_agents_llm_presses_keys(world):
    (world.folder / "reminders.toml").write_text(AGENT + "detect_machines = false")
    world.llm_does(("", "press_keys", {"keys": "41#"}), "Done.")
    phones = Phones(world, agents=world.folder)
    await phones.exchange.place(Placement(agent="reminders", to=FRIEND, context={"name": "Ana"}))
    friend = await phones.picked_up.get()
    await friend.say("Enter your code.", then=3)
    friend.end("caller")
    assert friend.keys == "41#"


@virtual
async def test_a_call_that_cannot_be_placed_says_why_and_a_wrong_one_rings_nobody(world):
    (world.folder / "reminders.toml").write_text(AGENT)
    phones = Phones(world, agents=world.folder)
    right = {"agent": "reminders", "to": FRIEND, "context": {"name": "Ana"}}
    for wrong, cause in [
        ({"context": {}}, "needs 'name' in the context"),
        ({"caller_id": "+15550999"}, "caller_ids"),
        ({"to": "+15550123"}, "not allowed"),
        ({"agent": "nobody"}, "no agent"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            await phones.exchange.place(Placement(**right | wrong))
    assert not phones.rung
    phones.refusal = NumberBusyError("busy")
    with pytest.raises(NumberBusyError):
        await phones.exchange.place(Placement(**right))
    phones.refusal = None
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(phones.exchange.place(Placement(**right)), 0.5)
    await asyncio.sleep(0.1)
    assert (phones.lines_up, phones.switchboard._seats.taken) == (0, 0)


@pytest.mark.parametrize(
    ("asked", "step"),
    [("Mum, the door!", ("", "stay_silent", {})), ("Mum!", ""), ("Hold on, please.", "Unasked.")],
)
@virtual
async def test_the_agent_can_stay_silent_for_a_turn(world, asked, step):
    world.llm_does(step)
    async with world.dial(can_stay_silent=True) as person:
        ended = await person.ask(asked)
        assert (ended.reply, ended.error) == ("", "")
        world.llm_does("At noon.")
        assert (await person.ask("When do you open?")).reply == "At noon."
