"""Listening noises, the fixed lines and the predictor follow the call's language."""

import json
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from antiphon import tool
from antiphon.core.settings import GatewaySettings, SpeculationSettings
from antiphon.services.gateway.call.overlaps import Overlap, is_echo, is_listening_noise
from antiphon.services.gateway.edge.openai_audio.transcripts import verbose
from antiphon.services.gateway.reply import fixed_lines
from antiphon.services.predictor.routing.routers import Routers
from antiphon.text.lexicon import lexicons
from antiphon.tools.identity import exact_key
from antiphon.tools.keywords import plain_language
from antiphon.tools.specs import Signature
from antiphon.v1.common_pb2 import Transcript


@pytest.mark.parametrize(
    ("language", "noise", "words", "question"),
    [
        ("es", "Sí, sí, vale.", "No, espera.", "¿Le va bien?"),
        ("fr", "Euh, d'accord.", "Oui, mais non.", "Cela vous va ?"),
        ("de", "Ja, alles klar.", "Alles falsch.", "Sagen Sie bitte Bescheid."),
        ("it", "Va bene.", "Va a Roma.", "Va bene?"),
        ("pt-BR", "Um.", "Não.", "Quantos?"),
        ("zh", "嗯嗯，好的。", "不对。", "可以吗？"),
        ("ja", "はい、そうですね。", "違います。", "よろしいですか？"),
        ("hi", "जी हाँ, ठीक है।", "नहीं।", "कृपया बताइए।"),
    ],
)
def test_a_listening_noise_is_an_answer_only_after_a_question(language, noise, words, question):
    directions = Overlap("word " * 50, 20, language=language)
    assert is_listening_noise(noise, directions)
    assert not is_listening_noise(words, directions)
    assert not is_listening_noise(noise, Overlap(question, len(question), language=language))


def test_another_languages_noise_is_a_word_in_english():
    assert not is_listening_noise("Claro.", Overlap("word " * 50, 20))


def test_an_echo_is_found_in_text_with_no_spaces():
    overlap = Overlap("请先向左转，然后一直往前走，过了桥就到了。", 9, 0.7, language="zh")
    assert is_echo("然后一直往前", overlap)
    assert not is_echo("请再说一遍吧", overlap)


@pytest.mark.parametrize("language", sorted(lexicons()))
def test_the_fixed_lines_follow_the_language(language):
    def lines(language):
        settings = GatewaySettings()
        return {
            fixed_lines.apology_in(settings, language),
            fixed_lines.not_heard_in(settings, language),
            fixed_lines.nothing_found("{q}", language),
            *(fixed_lines.tool_failure("{q}", a, t, language) for a in (0, 1) for t in (0, 1)),
        }

    assert len(lines(language) - lines("en")) == 7
    assert sum("{q}" in line for line in lines(language)) == 3
    assert lines("sw") == lines("en")


def test_an_operators_lines_come_first():
    settings = GatewaySettings(apology="Oops.", apology_in={"es": "Vaya."}, not_heard="")
    assert [fixed_lines.apology_in(settings, tag) for tag in ("es-MX", "fr")] == ["Vaya.", "Oops."]
    assert fixed_lines.not_heard_in(settings, "es") == ""


def test_verbose_json_names_the_language_that_is_spoken_longest():
    finals = [
        Transcript(text="你好。", language="zh", end=1),
        Transcript(text="再见。", language="zh", start=1, end=3),
        Transcript(text="Bye.", language="en", start=3, end=5),
    ]
    result = verbose(finals, "auto", 5, with_words=False)
    assert (result["language"], result["text"]) == ("zh", "你好。再见。Bye.")


@tool(read_only=True, examples=["donde esta mi pedido {number}", "查询订单{number}"])
def order(number: int): ...


@tool(
    examples=[
        "añade {item} a mi lista",
        "ajoute {item} à ma liste",
        "setze {item} auf meine Liste",
        "把{item}加到购物清单",
        "{item}をリストに追加して",
        "मेरी सूची में {item} जोड़ो",
        "добавь {item} в список",
    ]
)
def add(item: str): ...


@tool(examples=["reserva una mesa para {people} en la {place}"])
def book(people: int, place: Literal["terraza", "salón"]): ...


def english_only(_):
    raise AssertionError


ROUTERS = Routers(
    SpeculationSettings(),
    [Signature(own.spec) for own in (order, add, book)],
    english_only,
    None,
    english_only,
)


def calls(language, text, previous=None):
    return [part.call for part in ROUTERS.of(language, text).read(text, previous).parts]


def values(language, text, previous=None):
    found = calls(language, text, previous)
    return [value for call in found for value in json.loads(call.arguments).values()]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("es", "Hola, ¿dónde está mi pedido treinta y uno?", [31]),
        ("es", "Por favor, añade sal y pimienta a mi lista.", ["sal y pimienta"]),
        ("es", "Añade pan a mi lista y añade té a mi lista.", ["pan", "té"]),
        ("es", "Reserva una mesa para dos en la terraza, no, para tres.", [3, "terraza"]),
        ("es", "Añade pan a mi lista. No, olvídalo.", []),
        ("es", "No añade pan a mi lista.", []),
        ("es", "No sé dónde está mi pedido 12.", []),
        ("fr", "Ajoute de l'eau à ma liste, s'il te plaît !", ["de l'eau"]),
        ("de", "Setze bitte nichts auf deine Liste.", []),
        ("de", "Setze Milch auf meine Liste.", ["Milch"]),
        ("zh", "请把2瓶Evian加到购物清单，然后查询订单二十三。", ["2瓶Evian", 23]),
        ("zh", "把牛奶加到购物清单，算了。", []),
        ("zh", "把牛奶加到购物清单，不对，鸡蛋。", []),
        ("ja", "牛乳をリストに追加してください。", ["牛乳"]),
        ("hi", "कृपया मेरी सूची में चीनी जोड़ो।", ["चीनी"]),
        ("ru", "Добавь хлеб в список.", ["хлеб"]),
    ],
)
def test_an_applications_examples_match_in_their_language(language, text, expected):
    assert values(language, text) == expected


@pytest.mark.parametrize(
    ("language", "text", "queries"),
    [
        ("es", "¿Qué tiempo hace en Madrid? No, perdón, en Lima.", ["Qué tiempo hace en Lima"]),
        ("es", "No tengo tiempo para mi clima laboral.", []),
        ("fr", "Quelle est la météo à Saint-Malo ?", ["Quelle est la météo à Saint-Malo"]),
        ("de", "Wie wird das Wetter heute, nein, morgen?", ["Wie wird das Wetter morgen"]),
        (
            "it",
            "Che tempo fa a Roma e quali sono le notizie?",
            ["Che tempo fa a Roma", "quali sono le notizie"],
        ),
        ("pt", "Vai chover em Lisboa? Deixa pra lá.", []),
        ("zh", "请问今天北京的天气怎么样？不对，明天。", ["明天北京的天气怎么样"]),
        ("ja", "東京の天気はどうですか？", ["東京の天気はどうですか"]),
        ("hi", "दिल्ली में मौसम कैसा है?", ["दिल्ली में मौसम कैसा है"]),
        ("sv", "Hur är vädret i Lund?", []),
        ("", "¿Cuál es la capital de Francia?", ["Cuál es la capital de Francia"]),
    ],
)
def test_searches_start_by_the_languages_own_words(language, text, queries):
    assert values(language, text) == queries


def test_a_follow_up_repeats_the_last_call():
    (weather,) = calls("es", "¿Qué tiempo hace en Madrid?")
    assert values("es", "¿Y mañana?", weather) == ["Qué tiempo hace en Madrid mañana"]
    assert values("es", "¿Y en Lima?", weather) == ["Qué tiempo hace en Lima"]
    assert values("es", "¿Y tú?", weather) == []
    (weather,) = calls("zh", "今天北京的天气怎么样？")
    assert values("zh", "那明天呢？", weather) == ["明天北京的天气怎么样"]


@pytest.mark.parametrize(
    "text", ["Los Angeles to Las Vegas flights", "was it a die or a dime", "where is Que Pasa cafe"]
)
def test_foreign_looking_words_leave_english_alone(text):
    assert plain_language(text) == ""


def test_two_hindi_queries_do_not_share_a_cached_result():
    assert exact_key("search_web", {"query": "काम"}) != exact_key("search_web", {"query": "कीमा"})


PIECES = [
    *"no, perdón y olvídalo. en Lima dos mañana ¿ ? clima añade l' - 1,5 €".split(),
    *"不对， 天气 明天 呢".split(),
    "a mi lista",
]


@given(st.sampled_from(["es", "zh", "th"]), st.lists(st.sampled_from(PIECES), max_size=9))
def test_any_words_are_read(language, words):
    text = " ".join(words)
    for previous in (None, *calls("es", "clima en Madrid")):
        for call in calls(language, text, previous):
            assert json.loads(call.arguments)
