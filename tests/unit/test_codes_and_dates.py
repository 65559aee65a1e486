"""Digits that name something, and dates that look like fractions. Readings are model-labelled."""

import pytest

from antiphon.text.joining import spoken_text
from antiphon.text.locales.shared import codes
from antiphon.text.reader import Reader

PHONE = "four one five five five five zero one three two"
READINGS = [
    ("en", "Let me read that back: 4155550132.", f"Let me read that back: {PHONE}."),
    ("en", "4155550132 sounds right", f"{PHONE} sounds right."),
    ("en", "ID:4155550132", f"ID {PHONE}."),
    ("en", "4155550000", "four one five five five five zero zero zero zero."),
    ("en", "Is it 482913?", "Is it four eight two nine one three?"),
    ("en", "You said 70418.", "You said seven zero four one eight."),
    ("en", "70418 is your reference", "seven zero four one eight is your reference."),
    ("en", "Use 4821 as the door code.", "Use four eight two one as the door code."),
    ("en", "10418 is the total.", "ten thousand four hundred and eighteen is the total."),
    ("en", "2500000000", "two billion five hundred million."),
    ("en", "1000001 users", "one million and one users."),
    ("en", "The sum is 1000001.", "The sum is one million and one."),
    ("en", "Tue 1/5", "Tuesday January fifth."),
    ("en", "Sun 1/5-1/7", "Sunday January fifth to January seventh."),
    ("en-GB", "Tue 1/5", "Tuesday the first of May."),
    ("en", "Tuesday 1/2 price", "Tuesday one half price."),
    ("en", "Ｈｉ 𝐭𝐡𝐞𝐫𝐞, α-synuclein", "Hi there, alpha synuclein."),
    ("zh", "验证码是582039对吗？", "验证码是五八二零三九对吗？"),
    ("zh", "验证码582039只能用一次", "验证码五八二零三九只能用一次。"),
    ("zh", "582039是您的验证码", "五八二零三九是您的验证码。"),
    ("zh", "房间是302对吗？", "房间是三零二对吗？"),
    ("zh", "G1372次", "G一三七二次。"),
    ("zh", "1372次列车", "一三七二次列车。"),
    ("zh", "去了1372次", "去了一千三百七十二次。"),
    ("zh", "房间1288元", "房间一千两百八十八元。"),
    ("es", "70418 es su código", "siete cero cuatro uno ocho es su código."),
    ("es", "4155550000", "cuatro uno cinco cinco cinco cinco cero cero cero cero."),
    ("es", "mar. 1/3 a las 5", "martes uno de marzo a las cinco."),
    ("es", "el lunes 1/3 de ellos", "el lunes un tercio de ellos."),
    ("pt", "terça 1/5", "terça primeiro de maio."),
    ("pt", "na sexta, 1/3 às 5", "na sexta, primeiro de março às cinco."),
    ("pt", "na segunda 1/5 dos alunos", "na segunda um quinto dos alunos."),
    ("ja", "1/3(火)に", "一月ミッカ火曜日、に。"),
    ("ja", "火曜 1/3", "火曜一月ミッカ。"),
    ("ja", "水1/3を", "水三分の一を。"),
    ("es", "luna_azul@example.com", "luna guion bajo azul arroba example punto com."),
    ("es", "correo:a_b@example.com", "correo a guion bajo b arroba example punto com."),
    ("es", '<say-as interpret-as="characters">a_b</say-as>', "A guion bajo B."),
    ("de", "**luna_azul@example.com**", "luna Unterstrich azul at example Punkt com."),
    ("zh", "是luna_azul@example.com", "是luna下划线azul at example点com。"),
    ("nl", "luna_azul@example.com", "luna underscore azul@example.com."),
    ("fr", "la 2de rue, au 2d étage", "la seconde rue, au second étage."),
    ("fr", "2 de plus", "deux de plus."),
    ("en", "20m 30s", "twenty minutes thirty seconds."),
    ("en-GB", "at 9.05, at 9.05 km", "at nine oh five, at nine point zero five kilometers."),
    ("en-GB", "9st on the 21st", "nine stone on the twenty first."),
    ("hi", "1ली और 4था", "पहली और चौथा."),
    ("it", "al 1° piano", "al primo piano."),
]


def read(language, deltas):
    reader = Reader(language=language)
    readings = [reading for delta in deltas for reading in reader.push(delta)]
    return spoken_text(readings + reader.finish(), language)


@pytest.mark.parametrize(("language", "written", "spoken"), READINGS)
def test_it_is_read_so_whole_or_a_character_at_a_time(language, written, spoken):
    assert read(language, [written]) == read(language, written) == spoken


@pytest.mark.parametrize("unit", ["½", "1/", "1-", "①"])
def test_the_search_for_a_phone_number_does_not_run_to_the_end_of_a_long_list(unit, monkeypatch):
    tried = [""]
    monkeypatch.setattr(codes, "_is_phone", lambda _, __, written: tried.append(written))
    read("es", [unit * 300])
    assert max(map(len, tried)) < 50
