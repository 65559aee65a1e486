"""Reading in every locale. The expected readings are model-labelled."""

import random
import time

import pytest

from antiphon.bench.normalization import measure
from antiphon.text.joining import spoken_length, spoken_pieces, spoken_text
from antiphon.text.locales.shared.scanner import TOKENS_AHEAD, WORDS_AHEAD
from antiphon.text.reader import LONGEST_SENTENCE, LOST_THOUGHT, Reader
from antiphon.text.rules import LANGUAGES

READINGS = {
    "es": """
21 €, 1 £ y 200 £ => veintiún euros, una libra y doscientas libras.
12,50 € o 0,01 € => doce euros con cincuenta céntimos o un céntimo.
1.234,56 euros => mil doscientos treinta y cuatro euros con cincuenta y seis céntimos.
1 persona, 21 días, 31 noches => una persona, veintiún días, treinta y una noches.
200.000 personas y 1 de ellos => doscientas mil personas y uno de ellos.
1.000.000 habitantes, $5 millones => un millón de habitantes, cinco millones de dólares.
2,5 M€ => dos coma cinco millones de euros.
El 1/5/2024 => El uno de mayo de dos mil veinticuatro.
El 25/12 a la 1:00 => El veinticinco de diciembre a la una.
a las 9:05 a. m. Luego no => a las nueve y cinco de la mañana. Luego no.
El 1.er piso, la 2.ª vez, el 3º => El primer piso, la segunda vez, el tercero.
el siglo XXI y Felipe VI => el siglo veintiuno y Felipe sexto.
un 21 % entre 10-15 km => un veintiuno por ciento entre diez y quince kilómetros.
-5 °C, 30º C => menos cinco grados Celsius, treinta grados Celsius.
de 1 a 3 h, a 3 €/kg => de una a tres horas, a tres euros por kilogramo.
Llame al 612 345 678 => Llame al seis uno dos, tres cuatro cinco, seis siete ocho.
Su código es 4821 => Su código es cuatro ocho dos uno.
El Sr. Gil, de EE. UU., p. ej., no => El señor Gil, de Estados Unidos, por ejemplo, no.
Peras, etc. ¿Vienes? ¡Sí! => Peras, etcétera. Vienes? Sí!
J. R. Pérez toma vitamina C. Luego duerme => J R Pérez toma vitamina C. Luego duerme.
1/2 taza y 3/4 de litro => media taza y tres cuartos de litro.
5 - 3 = 2, COVID-19, <= 4 => cinco menos tres igual a dos, COVID diecinueve, como máximo cuatro.
ana@mail.com o [aquí](http://a.example/1) => ana arroba mail punto com o aquí.
# 2 precios\\n- **21** €\\n- ~~5~~ kg => dos precios. veintiún euros. cinco kilogramos.
""",
    "es-MX": """
$1,234.50 => mil doscientos treinta y cuatro pesos con cincuenta centavos.
US$20 por 3.5 kg => veinte dólares estadounidenses por tres punto cinco kilogramos.
1,500 personas el 1 de mayo => mil quinientas personas el primero de mayo.
""",
    "fr": """
1\u202f234,56\u00a0€\u202f! => mille deux cent trente-quatre euros cinquante-six!
1 000 000 € ou 21 £ => un million d'euros ou vingt et une livres.
1,5 km et 80 Go => un virgule cinq kilomètre et quatre-vingts gigaoctets.
le 01/05/2024 à 14 h 30 => le premier mai deux mille vingt-quatre à quatorze heures trente.
à 1h ou 21h01 => à une heure ou vingt et une heures une.
du 1 au 5 mai => du premier au cinq mai.
la 1re fois, au XIXe siècle => la première fois, au dix-neuvième siècle.
« Oui », dit M. Roy à Mme Gay : 1 voiture => Oui, dit monsieur Roy à madame Gay: une voiture.
06 12 34 56 00 => zéro six, douze, trente-quatre, cinquante-six, zéro zéro.
2 s'il mesure 2 m. Oui => deux s'il mesure deux mètres. Oui.
""",
    "fr-CA": """
12,50 $ ou 5 $ US => douze dollars cinquante ou cinq dollars des États-Unis.
514 555-1234 => cinq un quatre, cinq cinq cinq, un deux trois quatre.
""",
    "fr-CH": "CHF 1'290.50 => mille deux cent nonante francs cinquante.",
    "de": """
Am 3. Mai 1984 => Am dritten Mai neunzehnhundertvierundachtzig.
der 3. Mai, vom 3. bis 5. Mai => der dritte Mai, vom dritten bis fünften Mai.
am 03.05.2024 um 1 Uhr => am dritten Mai zweitausendvierundzwanzig um ein Uhr.
am 3.5. um 14.30 Uhr => am dritten Mai um vierzehn Uhr dreißig.
Es sind 3. Dann in der 2. Etage => Es sind drei. Dann in der zweiten Etage.
Wir kommen am 3. Danach nicht => Wir kommen am dritten. Danach nicht.
1 Std., in 1 Stunde, für 1 Tag => eine Stunde, in einer Stunde, für einen Tag.
12,50 €, 12,- €, 1 Mio. € => zwölf Euro fünfzig, zwölf Euro, eine Million Euro.
1500 km, 3,14 % => eintausendfünfhundert Kilometer, drei Komma eins vier Prozent.
z. B. Dr. Lang usw. Der Rest => zum Beispiel Doktor Lang und so weiter. Der Rest.
Hauptstr. 5, 10115 Berlin => Hauptstraße fünf, eins null eins eins fünf Berlin.
die 80er, 3-mal, 2:1, Mo.–Fr. => die achtziger, dreimal, zwei zu eins, Montag bis Freitag.
1/2 Stunde, 1 1/2 l, 5 am Tag => eine halbe Stunde, eineinhalb Liter, fünf am Tag.
1. Wasser kochen\\n2. Nudeln rein => erstens, Wasser kochen. zweitens, Nudeln rein.
""",
    "de-CH": "Fr. 30.– für 3.5 kg => dreissig Franken für drei Komma fünf Kilogramm.",
    "zh": """
2个，第2名，2月2日，22个，2万人 => 两个，第二名，二月二日，二十二个，两万人。
2024年3月5日下午2:05 => 二零二四年三月五日下午两点零五分。
周二14:00 => 周二，十四点。
2020-2024年，5000年历史 => 二零二零到二零二四年，五千年历史。
电话是13812345678，或拨打110。 => 电话是幺三八，幺二三四，五六七八，或拨打幺幺零。
涨了10-15%，-5℃，120km/h => 涨了百分之十到十五，零下五摄氏度，每小时一百二十公里。
¥12.50，5€50，$3.5万，1/3，2~3天 => 十二元五角，五点五欧元，三点五万美元，三分之一，两到三天。
共１，０００元，１０：３０见！ => 共一千元，十点三十分见！
我用iPhone 15和machine learning做demo => 我用iPhone十五和machine learning做demo。
**重点**：“你好”……Mr. Li好吗？ => 重点：你好，Mister Li好吗？
价格为 100 元/人，验证码是4821 => 价格为一百元每人，验证码是四八二一。
""",
    "zh-TW": """
2個，NT$20,000，2:30 => 兩個，兩萬元，兩點三十分。
0912-345-678 => 零九一二，三四五，六七八。
""",
    "ja": """
2024年4月1日(月)の9時4分 => 二千二十ヨネンシガツツイタチ月曜日のクジヨンプン。
1日3回、3月14日の7:30 => イチニチ三回、三月十ヨッカのシチジ三ジュップン。
４時間で１，５００円、$12.50 => ヨジカンで千五百円、十二ドル五十セント。
電話は03-1234-5678です => 電話はゼロサン、イチニーサンヨン、ゴーロクナナハチです。
5〜10分、3分の1、50% => 五分からジュップン、三分の一、五十パーセント。
2人で「ｶﾞｲﾄﾞ」を3本？はい！ => フタリでガイドをサンボン？はい！
""",
    "it": """
12,50 € per 1 h => dodici euro e cinquanta centesimi per un'ora.
il 1/5/2024 alle 14:30 => il primo maggio duemilaventiquattro alle quattordici e trenta.
""",
    "pt": """
2 pessoas às 14h30, 21% => duas pessoas às catorze e trinta, vinte e um por cento.
a Sra. Lima pagou R$ 2,50 => a senhora Lima pagou dois Reais e cinquenta centavos.
""",
    "hi": """
₹2,50,000 है।यह २५% है॥ => दो लाख पचास हज़ार रुपए है. यह पच्चीस प्रतिशत है.
15/08/1947 => पन्द्रह अगस्त उन्नीस सौ सैंतालीस.
""",
    "en-GB": """
On 1/5/2024 => On the first of May twenty twenty four.
due 25/12, 1/2 a cup => due the twenty fifth of December, one half a cup.
12/25/2024 => December twenty fifth twenty twenty four.
""",
    "en-US": "On 1/5/2024 => On January fifth twenty twenty four.",
    "ko": "**안녕**, [여기](http://a.example) 5,5 € 20% 🎉 => 안녕, 여기 5,5 € 20%.",
}
CASES = [
    (language, *line.replace("\\n", "\n").split(" => "))
    for language, lines in READINGS.items()
    for line in lines.strip().split("\n")
]
THAI = "สวัสดีครับวันนี้อากาศดีมากเราจะไปเที่ยวทะเลกันที่จังหวัดภูเก็ตซึ่งเป็นที่ที่สวยที่สุด"
ODD = [
    *"。，：.-/~()[]*`$€%º½٣²①ﾞ〒\0👍 \n",
    *("<think>", "</think>", "](", "```", "<b>", "<emphasis>", '<break time="1s"/>', "</say-as>"),
    *(f'<say-as interpret-as="{kind}">' for kind in ("date", "ordinal", "fraction", "verbatim")),
    *('<sub alias="2 €">', "</sub>", "9" * 30, "0", "00", "1", "2", "XIV", "0000", "31/02"),
]


def read(language, *deltas):
    reader = Reader(language=language)
    return [reading for delta in deltas for reading in reader.push(delta)] + reader.finish()


def said(language, text):
    return spoken_text(read(language, text), language)


@pytest.mark.parametrize(("language", "written", "spoken"), CASES, ids=[case[0] for case in CASES])
def test_readings(language, written, spoken):
    assert said(language, written) == spoken
    assert read(language, *written) == read(language, written)


def random_text(rng, language):
    own = [written for tag, written, _ in CASES if tag[:2] == language[:2]]
    pieces = []
    for _ in range(rng.randrange(1, 12)):
        source = rng.choice(own if rng.random() < 0.8 else [case[1] for case in CASES])
        start = rng.randrange(len(source))
        pieces.append(source[start : start + rng.randrange(1, 12)])
        pieces += rng.choices(ODD, k=rng.randrange(3))
    return "".join(pieces)


@pytest.mark.parametrize("language", READINGS)
def test_cutting_does_not_matter_and_offsets_point_at_the_text(language):
    rng = random.Random(language)
    for _ in range(40):
        text = random_text(rng, language)
        cuts = sorted(rng.choices(range(len(text) + 1), k=rng.randrange(len(text) + 1)))
        deltas = [text[a:b] for a, b in zip([0, *cuts], [*cuts, len(text)], strict=True)]
        readings = read(language, text)
        assert read(language, *deltas) == readings, text
        end = 0
        for reading in (reading for reading in readings if reading.text):
            assert reading.start >= end, text
            assert text.startswith(reading.text, reading.start), text
            assert "[" not in reading.spoken, text
            if language[:2] in LANGUAGES:
                assert not any(char in "0123456789" for char in reading.spoken), text
            end = reading.start + len(reading.text)
        assert not readings or readings[-1].mark in (".", "?", "!")


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("fr", "à **12,50\u00a0€**.", [("à", "à"), ("**12,50\u00a0€**.", "douze euros cinquante")]),
        (
            "zh",
            "用Mac做2个",
            [("用", "用"), ("Mac", "Mac"), ("做", "做"), ("2", "两"), ("个", "个")],
        ),
        (
            "ja",
            "東京へ4時に行く",
            [("東京へ", "東京へ"), ("4時", "ヨジ"), ("に", "に"), ("行く", "行く")],
        ),
    ],
)
def test_an_expression_is_one_word(language, text, words):
    assert [(r.text, r.spoken) for r in read(language, text)] == words


@pytest.mark.parametrize(
    ("language", "attributes", "content", "spoken"),
    [
        ("es", '"characters"', "ab-1", "A B guion uno"),
        ("es", '"date" format="mdy"', "1/5/2024", "cinco de enero de dos mil veinticuatro"),
        ("fr", '"telephone"', "3615", "trente-six, quinze"),
        ("de", '"ordinal"', "3.", "dritte"),
        ("de", '"cardinal"', "1984", "eintausendneunhundertvierundachtzig"),
        ("de", '"time"', "1430", "vierzehn Uhr dreißig"),
        ("zh", '"digits"', "2024", "二零二四"),
        ("zh", '"currency"', "¥2", "两元"),
        ("ja", '"fraction"', "3/15", "十五分の三"),
        ("en-GB", '"date"', "3/4", "the third of April"),
    ],
)
def test_say_as(language, attributes, content, spoken):
    element = f"<say-as interpret-as={attributes}>{content}</say-as>"
    assert [(r.text, r.spoken) for r in read(language, *element)] == [(element, spoken)]


def test_breaks_and_aliases_need_no_spaces():
    readings = read("zh", '<speak>好<break time="1s"/>是<sub alias="2个">俩</sub>吗</speak>')
    assert spoken_text(readings, "zh") == "好。是两个吗。"
    assert [r.pause for r in readings if r.pause] == [1]


@pytest.mark.parametrize(
    ("language", "unit"),
    [("zh", "我们走"), ("zh", "第1"), ("ja", "あ"), ("ja", "3日"), ("de", "1 ")],
)
def test_little_is_held_back(language, unit):
    reader, text, end = Reader(language=language), unit * 100, 0
    for at, char in enumerate(text):
        for reading in reader.push(char):
            end = max(end, reading.start + len(reading.text))
        assert at - end <= 2 * TOKENS_AHEAD


def test_a_clause_goes_out_at_its_mark_and_a_number_after_a_few_words():
    assert spoken_text(Reader(language="zh").push("共2个，"), "zh") == "共两个，"
    assert spoken_text(Reader(language="es").push("Son 21 €. "), "es") == "Son veintiún euros."
    assert Reader(language="es").push("21 " + "días " * WORDS_AHEAD)[0].spoken == "veintiún"


def test_a_run_without_punctuation_is_cut_into_sentences():
    readings = read("zh", "好" * 200)
    first = next(at for at, reading in enumerate(readings) if reading.mark)
    assert spoken_length(readings[: first + 1]) == LONGEST_SENTENCE


def test_a_long_run_of_thai_comes_back_whole():
    for shift in range(4):
        text = "ก" * shift + THAI * 3
        pieces = spoken_pieces(read("th", text), "th")
        assert "".join(pieces) == text + "."
        assert len(pieces) > 3
        assert all(piece[0].isalpha() for piece in pieces)


@pytest.mark.parametrize(
    ("language", "unit"),
    [("zh", "好"), ("zh", "1，"), ("ja", "あ"), ("de", "1. "), ("fr", "000 "), ("es", "1-")],
)
def test_time_is_linear(language, unit):
    def seconds(count):
        started = time.process_time()
        read(language, unit * count)
        return time.process_time() - started

    seconds(20)
    assert seconds(1600) < 30 * max(seconds(200), 0.002)  # 8 times the text; 64 if quadratic


@pytest.mark.parametrize(
    ("tag", "spoken"),
    [
        ("ES_mx", "mil quinientos."),
        ("es-419", "mil quinientos."),
        ("es-ZZ", "uno coma quinientos."),
        ("es-../../x", "uno coma quinientos."),
        ("cmn-Hant", "一千五百。"),
        ("tlh", "1,500."),
    ],
)
def test_tags(tag, spoken):
    assert said(tag, "1,500") == spoken


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_fallback_is_in_the_language(language):
    assert said(language, "<think>hm") not in ("", LOST_THOUGHT)


def test_the_benchmark_scores_each_language(tmp_path):
    table = tmp_path / "table.tsv"
    rows = ["language\twritten\tspoken\tclass", "zh\t200个\t二百个 | 两百个\tcardinal"]
    table.write_text("\n".join([*rows, "es-MX\t1 £\tun libra\tmoney"]), encoding="utf-8")
    scores = measure(table)["languages"]
    assert {language: score["percent"] for language, score in scores.items()} == {
        "zh": 100,
        "es": 0,
    }
