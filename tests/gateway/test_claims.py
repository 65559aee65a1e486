"""A model that cannot call tools is not heard to claim an action that did not run."""

import re

import pytest
from world import virtual

from antiphon import TurnEnded, tool
from antiphon.services.gateway.reply.claims import ClaimCheck
from antiphon.services.gateway.reply.fixed_lines import lines_in
from antiphon.v1.tools_pb2 import ToolSpec

NOTHING_CHANGED = lines_in("en").nothing_changed
BOOK = ToolSpec(
    name="book",
    description="Book an appointment.",
    examples=["book an appointment on {day}", "reserva una cita el {day}"],
)


def clinic(booked):
    @tool(examples=["book an appointment on {day}"])
    async def book(day: str) -> str:
        """Book an appointment."""
        booked.append(day)
        return "Booked."

    return [book]


async def pieces_said(request, pieces, language="en", has_data=False):
    async def deltas():
        for piece in pieces:
            yield piece

    check = ClaimCheck([BOOK], language)
    return [piece async for piece in check.checked(deltas(), request, has_data)]


@pytest.mark.parametrize("cut", [r"(?s).+", r"\s*\S+", r"."])
@pytest.mark.parametrize(
    ("asked", "reply", "kept"),
    [
        ("Can you fit me in on Friday?", "Yes, you are booked.", ""),
        ("Am I in?", "Yes.", ""),
        ("How about Thursday?", "Thursday is fine.", ""),
        ("Friday at ten.", "See you then!", ""),
        ("Did that go through?", "The request went through", ""),
        ("When is my appointment?", "At three.", ""),
        ("Are the lamps off?", "They are.", ""),
        ("The usual, please.", "Coming up.", ""),
        ("Scrap it.", "Don't worry, it's gone. Anything else?", ""),
        ("Who is on duty, and put me down for noon.", "Dr Lee will see you.", ""),
        ("I am in pain.", "I'm sorry to hear that. Done!", "I'm sorry to hear that. "),
    ],
)
async def test_a_claim_gives_way_to_a_fixed_line(asked, reply, kept, cut):
    assert "".join(await pieces_said(asked, re.findall(cut, reply))) == kept + NOTHING_CHANGED


@pytest.mark.parametrize(
    ("asked", "reply"),
    [
        ("What is the capital of France?", "The capital of France is Paris."),
        ("Hi, my name is Ann.", "Hello Ann, I will be glad to help."),
        ("Do you have parking?", "Yes, we have ten spaces."),
        ("How much does an appointment cost?", "An appointment is ten pounds."),
        ("What is the difference between a cold and a bad flu?", "It is the fever."),
        ("Could you tell me a joke?", "Sure, here is one."),
    ],
)
async def test_the_reply_to_a_plain_question_is_not_held_back(asked, reply):
    pieces = re.findall(r"\s*\S+", reply)
    assert await pieces_said(asked, pieces) == pieces


async def test_a_claim_in_such_a_reply_is_cut_off_before_its_verb():
    said = await pieces_said("Thanks.", ["Welcome!", " I've", " booked", " you."])
    assert "".join(said) == f"Welcome! I've {NOTHING_CHANGED}"


async def test_a_search_may_be_answered_but_books_nothing():
    found = ["Luigi's is open", " until ten.", " I've got you a table."]
    said = await pieces_said("Get me into Luigi's.", found, has_data=True)
    assert "".join(said) == f"Luigi's is open until ten. {NOTHING_CHANGED}"


async def test_in_another_language_only_a_plain_question_is_answered():
    assert await pieces_said("Apúntame el viernes.", ["Hecho."], "es") == [
        lines_in("es").nothing_changed
    ]
    assert await pieces_said("¿Cuándo es la cita?", ["Hoy."], "es") == [
        lines_in("es").nothing_changed
    ]
    assert await pieces_said("Hola. ¿Cuál es la capital de Perú?", ["Lima."], "es") == ["Lima."]


@virtual
async def test_a_call_hears_of_an_action_only_once_it_has_run(world):
    booked, world.stages.calls_tools = [], False
    world.llm_does("Yes, you are booked.")
    async with world.dial(tools=clinic(booked)) as person:
        await person.speak("Can you fit me in on Friday?")
        assert ((await person.next(TurnEnded)).reply, booked) == (NOTHING_CHANGED, [])
        ended = await person.ask("Book an appointment on Friday.")
        assert (ended.reply, booked) == ("Yes, you are booked.", ["Friday"])
    assert world.stages.asked[-1].messages[1].content == NOTHING_CHANGED


@virtual
async def test_a_second_request_that_nothing_matched_is_kept_from_the_model(world):
    booked, world.stages.calls_tools = [], False
    world.llm_does("You are booked.")
    async with world.dial(tools=clinic(booked)) as person:
        ended = await person.ask("Book an appointment on Friday. Scrap the one on Monday.")
    assert ended.reply == f"You are booked. {lines_in('en').nothing_else}"
    assert world.stages.asked[-1].messages[-1].content == "Book an appointment on Friday."


@virtual
async def test_a_call_whose_only_action_is_hanging_up_is_not_checked(world):
    world.stages.calls_tools = False
    world.llm_does("Yes, I like them too.")
    async with world.dial(can_hang_up=True) as person:
        assert (await person.ask("I like turtles.")).reply == "Yes, I like them too."


@pytest.mark.parametrize(
    ("reply", "language"),
    [
        ("What name should I book it under?", "en"),
        ("For which day, and at what time?", "en"),
        ("¿A qué hora quiere la cita?", "es"),
        ("Lo siento, no puedo hacer eso.", "es"),
    ],
)
async def test_a_question_or_a_refusal_is_said(reply, language):
    assert "".join(await pieces_said("Friday, then.", [reply], language)) == reply


@pytest.mark.parametrize(
    ("reply", "language"),
    [
        ("It is booked, anything else?", "en"),
        ("What else, now that it is booked?", "en"),
        ("Ya está reservada, ¿algo más?", "es"),
    ],
)
async def test_a_claim_does_not_pass_as_a_question(reply, language):
    said = await pieces_said("Friday, then.", [reply], language)
    assert said == [lines_in(language).nothing_changed]


def desk(result, runs):
    @tool
    async def book_visit(day: str) -> str:
        """Book a visit."""
        runs.append(day)
        if isinstance(result, Exception):
            raise result
        return result

    @tool(read_only=True)
    async def free_days() -> str:
        runs.append("read")
        return "Monday, Friday"

    return [book_visit, free_days]


BOOKING = "", "book_visit", {"day": "Friday"}
CLAIM = "You are booked for Friday."
UNCONFIRMED = lines_in("en").action_unconfirmed


@pytest.mark.parametrize(
    ("result", "reply", "heard"),
    [
        *((ok, CLAIM, CLAIM) for ok in ("", "ok", "B-17", '{"error": null}', "Booked for Friday.")),
        *(
            (prose, CLAIM, prose)
            for prose in ("Friday is not free.", "Dr Lee is away then.", "Booked. No fee is due.")
        ),
        *((code, CLAIM, UNCONFIRMED) for code in ('{"ok": false}', "error 409", "status=rejected")),
        ("Friday is taken.", "Sorry, we are full on Friday.", "Sorry, we are full on Friday."),
        ("Friday is taken.", "Sorry, but I've booked you.", "Friday is taken."),
        ("Friday is taken.", "See you on Friday!", "Friday is taken."),
        (OSError(), CLAIM, lines_in("en").action_failed),
    ],
)
@virtual
async def test_what_a_small_model_says_of_an_action_follows_from_its_result(
    world, result, reply, heard
):
    world.stages.small = True
    world.llm_does(BOOKING, reply)
    async with world.dial(tools=desk(result, [])) as person:
        assert (await person.ask("Friday, please.")).reply == heard


@pytest.mark.parametrize(
    ("call", "reply", "heard"),
    [
        (("", "free_days", {}), "Monday is free. Shall I book it?", None),
        (("", "free_days", {}), "I've booked Monday.", f"I've... {NOTHING_CHANGED}"),
        (
            BOOKING,
            "It is booked and cancelled.",
            "It is booked and... That is all that I have done.",
        ),
    ],
)
@virtual
async def test_a_result_backs_only_what_it_shows(world, call, reply, heard):
    world.stages.small = True
    world.llm_does(call, reply)
    async with world.dial(tools=desk("ok", [])) as person:
        said = (await person.ask("Friday, please.")).reply
    assert said.replace(" ...", "...") == (heard or reply)


@virtual
async def test_an_earlier_action_answers_a_question_but_backs_no_new_request(world):
    world.stages.small = True
    world.llm_does(BOOKING, CLAIM)
    async with world.dial(tools=desk("ok", [])) as person:
        await person.ask("Friday, please.")
        assert (await person.ask("So am I booked?")).reply == CLAIM
        assert (await person.ask("Can you book Monday too?")).reply == NOTHING_CHANGED


@virtual
async def test_after_a_refusal_a_small_model_may_not_try_another_value(world):
    world.stages.small = True
    world.llm_does(BOOKING, "Sorry, Friday is taken.")
    async with world.dial(tools=desk("Friday is taken. Try Monday.", [])) as person:
        await person.ask("Friday, please.")
    assert [asked.tool_choice.none for asked in world.stages.asked] == [False, True]
