"""Dates, times and numbers as people say them, and what a schema wants of them."""

import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from antiphon.tools.calling.signatures import signature_of
from antiphon.tools.calling.spoken import date_and_time, date_in, numbers_in, times_in

FRIDAY = datetime.date(2019, 3, 1)


@pytest.mark.parametrize(
    ("said", "language", "wanted"),
    [
        ("next Friday", "en", "2019-03-08"),
        ("this Friday", "en", "2019-03-01"),
        ("next Wednesday", "en", "2019-03-06"),
        ("Tuesday next week", "en", "2019-03-05"),
        ("last Monday", "en", "2019-02-25"),
        ("tonight", "en", "2019-03-01"),
        ("the day after tomorrow", "en", "2019-03-03"),
        ("the 11th", "en", "2019-03-11"),
        ("the twenty first of March", "en", "2019-03-21"),
        ("the 5th of next month", "en", "2019-04-05"),
        ("Friday the 8th", "en", "2019-03-08"),
        ("Sept 2", "en", "2019-09-02"),
        ("January 5", "en", "2020-01-05"),
        ("February 29th", "en", "2020-02-29"),
        ("June 3rd, 1984", "en", "1984-06-03"),
        ("June third nineteen eighty four", "en", "1984-06-03"),
        ("2027-01-08", "en", "2027-01-08"),
        ("12/25", "en", "2019-12-25"),
        ("in two weeks", "en", "2019-03-15"),
        ("a week from Monday", "en", "2019-03-11"),
        ("a week on Monday", "en", "2019-03-11"),
        ("el próximo viernes", "es", "2019-03-08"),
        ("pasado mañana", "es", "2019-03-03"),
        ("mañana por la mañana", "es", "2019-03-02"),
        ("el tres de abril", "es", "2019-04-03"),
        ("mardi prochain", "fr", "2019-03-05"),
        ("3.4.", "de", "2019-04-03"),
        ("segunda-feira", "pt", "2019-03-04"),
        ("下周五", "zh", "2019-03-08"),
        ("4月15日", "ja", "2019-04-15"),
        *((unclear, "en", "None") for unclear in ("3/4", "Monday the 8th", "April 31", "May")),
        *((unclear, "en", "None") for unclear in ("next week", "soon", "2019-13-01")),
    ],
)
def test_a_date(said, language, wanted):
    assert str(date_in(said, FRIDAY, language)) == wanted


@pytest.mark.parametrize(
    ("said", "language", "wanted"),
    [
        ("half past six", "en", "06:30 18:30"),
        ("half six", "en", "06:30 18:30"),
        ("quarter to 5 in the evening", "en", "16:45"),
        ("ten to one pm", "en", "12:50"),
        ("twenty five past nine in the morning", "en", "09:25"),
        ("six thirty five p.m.", "en", "18:35"),
        ("six oh five", "en", "06:05 18:05"),
        ("630", "en", "06:30 18:30"),
        ("6.30pm", "en", "18:30"),
        ("7 o'clock tonight", "en", "19:00"),
        ("10 am tomorrow", "en", "10:00"),
        ("12 am", "en", "00:00"),
        ("noon", "en", "12:00"),
        ("midnight", "en", "00:00"),
        ("19:00", "en", "19:00"),
        ("1900", "en", "19:00"),
        ("08:15", "en", "08:15"),
        ("las seis y media de la tarde", "es", "18:30"),
        ("las ocho menos cuarto", "es", "07:45 19:45"),
        ("dix-huit heures trente", "fr", "18:30"),
        ("halb sieben", "de", "06:30 18:30"),
        ("下午3点半", "zh", "15:30"),
        *((unclear, "en", "") for unclear in ("the morning", "25:00", "7:75")),
    ],
)
def test_a_time(said, language, wanted):
    assert " ".join(f"{time:%H:%M}" for time in times_in(said, language)) == wanted


@pytest.mark.parametrize(
    "said",
    [
        "next Tuesday at half past six in the evening",
        "6:30 pm on March 5th",
        "Tuesday evening at six thirty",
        "half past six pm next Tuesday",
    ],
)
def test_a_date_with_its_time(said):
    date, time = date_and_time(said, "en")
    assert date_in(date, FRIDAY, "en") == datetime.date(2019, 3, 5)
    assert times_in(time, "en") == [datetime.time(18, 30)]


def test_numbers():
    assert numbers_in("twenty-one of them, at $1,500.50", "en") == {21, 1500.5}
    assert numbers_in("somos once", "es") == {11}


WORDS = "the of next week month in a days half past to 0 7 12 31 99 2019 May Friday pm at : / -"


@given(st.lists(st.sampled_from(WORDS.split()) | st.text(max_size=4), max_size=8).map(" ".join))
def test_any_words_give_a_value_or_none(said):
    assert isinstance(date_in(said, FRIDAY, "en"), datetime.date | None)
    assert len(times_in(date_and_time(said, "en")[1] or said, "en")) <= 2


def parameter(name, schema, about="", **beside):
    parameters = {"properties": {name: schema}, "required": [name], **beside}
    return signature_of({"name": "t", "description": about, "parameters": parameters}).parameters[0]


@pytest.mark.parametrize(
    ("name", "schema", "about", "kind"),
    [
        ("day", {"type": "string"}, "", "text"),
        ("day", {"type": "string", "format": "date"}, "", "date"),
        ("day", {"type": "string", "description": "As YYYY-MM-DD"}, "", "date"),
        ("on", {"type": "string", "pattern": r"^\d{4}-\d{2}-\d{2}$"}, "", "date"),
        ("at", {"type": "string", "pattern": r"^\d{2}:\d{2}$"}, "", "time"),
        ("time", {"type": "string"}, "The time is written like 19:00.", "time"),
        ("name", {"type": "string"}, "The time is written like 19:00.", "text"),
        ("time", {"type": "string"}, "The day is YYYY-MM-DD and the time HH:MM.", "time"),
        ("date", {"type": "string"}, "The day is YYYY-MM-DD and the time HH:MM.", "date"),
        ("start", {"type": "string", "description": "ISO 8601 date and time"}, "", "date-time"),
        ("country", {"type": "string", "description": "Two-letter ISO code"}, "", "text"),
        ("card", {"type": "string", "pattern": r"^\d{4}-\d{4}$"}, "", "text"),
        ("slot", {"enum": ["18:00", "19:00"]}, "", "time"),
        ("seats", {"anyOf": [{"type": "integer"}, {"type": "null"}]}, "", "number"),
    ],
)
def test_what_a_schema_wants(name, schema, about, kind):
    assert parameter(name, schema, about).kind == kind


def test_references_are_written_out_and_may_be_circular():
    size = parameter("size", {"$ref": "#/$defs/S"}, **{"$defs": {"S": {"enum": ["S", 2]}}})
    assert size.options == {"S": "S", "2": 2}
    tree = {"type": "object", "properties": {key: {"$ref": "#/$defs/T"} for key in "abcdefgh"}}
    assert parameter("tree", {"$ref": "#/$defs/T"}, **{"$defs": {"T": tree}}).kind == "json"


def test_a_value_that_may_be_null_is_not_asked_for():
    assert not parameter("note", {"type": ["string", "null"]}).needed
    assert parameter("note", {"type": "string"}).needed
