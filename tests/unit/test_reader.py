import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cut, cut_sizes

from antiphon.bench.normalization import measure
from antiphon.text.locales import cldr
from antiphon.text.locales.english.currencies import SIGNS
from antiphon.text.reader import LONGEST_BREAK, LONGEST_SENTENCE, Reader

READINGS = """
It cost $5.2M in 1999! => It cost five point two million dollars in nineteen ninety nine!
$5 million, US$3 => five million dollars, three US dollars.
a $20 bill => a twenty dollar bill.
€1.50, £0.01, ¥500, 50¢ => one euro and fifty cents, one penny, five hundred yen, fifty cents.
$5-$10 or $2-3 billion => five to ten dollars or two to three billion dollars.
USD 5 or $9/mo => five US dollars or nine dollars per month.
Jan. 5, 2024 => January fifth, twenty twenty four.
Mon., 5 January => Monday, the fifth of January.
2024-01-05 => January fifth twenty twenty four.
1/5/2024 => January fifth twenty twenty four.
the 1990s and '80s => the nineteen nineties and eighties.
These 2 may fail => These two may fail.
Ask Jan. She knows => Ask Jan. She knows.
7:05, 5pm, 17:30 UTC => seven oh five, five PM, seventeen thirty UTC.
At 5 p.m. today => At five PM today.
At 5:00 p.m. Then go => At five PM . Then go.
9am-5pm => nine AM to five PM.
on 12/25 => on December twenty fifth.
5 ft 10 in => five feet ten inches.
if a<b and c>d => if a b and c d.
- [x] 2x faster => two times faster.
30/min => thirty per minute.
2,000,000,000,000,000 => two quadrillion.
I am 5 => I am five.
(555) 123-4567 => five five five, one two three, four five six seven.
+44 20 7946 0958 => plus four four, two zero, seven nine four six, zero nine five eight.
Call 911 now => Call nine one one now.
The code is 5082. => The code is five zero eight two.
5 km, 1 km, 72°F => five kilometers, one kilometer, seventy two degrees Fahrenheit.
60 mph, 2GB, 9 km/h => sixty miles per hour, two gigabytes, nine kilometers per hour.
1500 m => one thousand five hundred meters.
5 in a row => five in a row.
-4 °C or .5 => minus four degrees Celsius or point five.
2nd, 3/4, 1 1/2, 2½ => second, three quarters, one and a half, two and a half.
10-20% or ~5 => ten to twenty percent or about five.
We won 3–1 => We won three to one.
5 - 3 = 2 => five minus three equals two.
Henry VIII and World War II => Henry the eighth and World War two.
Then Mary I think left => Then Mary I think left.
St. Paul is on Main St. now => saint Paul is on Main street now.
Go to Main St. Then stop => Go to Main street . Then stop.
Dr. Who is No. 5 => doctor Who is number five.
No. It is not. => No. It is not.
figs, etc. are fine => figs, etc are fine.
NASA and the US => NASA and the U.S..
DO IT NOW => DO it NOW.
See [the full guide](https://example.com/a_(b) "A title") now => See the full guide now.
See https://www.example.com/a?b=1. Go => See example dot com. Go.
Mail a.b@example.org => Mail a dot b at example dot org.
It is[1] so[^2] true【4†source】. => It is so true.
<p>It is <a href="x y">here</a> &amp; <b>so</b></p><!-- a note --> => It is here and so .
Use `ls`\\n```bash\\nls now\\n```\\nDone => Use ls . ls now . Done.
| A | B |\\n|---|:-:|\\n| x | 2 | => A , B , . x , two , .
<Thinking>a</Thinking>Yes<reasoning>b => Yes .
""".strip().splitlines()
# A pause between two tokens shows as " ,".
IN_CONTEXT = """
Your booking reference is 70418. => Your booking reference is seven zero four one eight.
Order #55120 shipped. => Order number five five one two zero shipped.
Reference no. 7041. => Reference number seven zero four one.
Account number: 12000. => Account number: one two zero zero zero.
The PIN for your card is 2024. => The pin for your card is two zero two four.
The card ending in 4242. => The card ending in four two four two.
The lease ends in 2028. => The lease ends in twenty twenty eight.
Your reference is AB12c. => Your reference is A B one two C.
Your reference is QXZTP. => Your reference is Q X Z T P.
Take BA2490 or flight 370. => Take B A two four nine zero or flight three seven zero.
Use code SAVE20. => Use code SAVE twenty.
Order 1250 units. => Order one thousand two hundred and fifty units.
The ticket is 120 dollars. => The ticket is one hundred and twenty dollars.
The extension is 120 days. => The extension is one hundred and twenty days.
Your account has 10001 points. => Your account has ten thousand and one points.
For reference, 5001 came. => For reference, five thousand and one came.
The total is 1520. => The total is one thousand five hundred and twenty.
You are in seat 14M. => You are in seat fourteen M.
Seats 14M and 9B, room 12L. => Seats fourteen M and nine B, room twelve L.
We moved your seat to 9B. => We moved your seat to nine B.
It has 14M users. => It has fourteen million users.
The room is 5m wide. => The room is five meters wide.
The sort code is 20-45-77. => The sort code is two zero, four five, seven seven.
The sort code is 12-03-24. => The sort code is one two, zero three, two four.
Sort code 40 47 84. => Sort code four zero , four seven , eight four.
The PIN is 4-6 digits. => The pin is four to six digits.
IBAN GB29 NWBK 1331. => IBAN G B two nine , N W B K , one three three one.
Ring 020 7946 0321. => Ring zero two zero , seven nine four six , zero three two one.
Call us on 555 1234. => Call us on five five five , one two three four.
Dial (0161) 496 0000. => Dial zero one six one, four nine six , zero zero zero zero.
Phone: 98765 43210. => Phone: nine eight seven six five , four three two one zero.
Call 06.12.34.56.78. => Call zero six, one two, three four, five six, seven eight.
Call 0800 11 24 hours a day. => Call zero eight zero zero , one one twenty four hours a day.
We will call 250 people. => We will call two hundred and fifty people.
The card expires 11/28. => The card expires November twenty twenty eight.
Valid thru 03/27. => Valid thru March twenty twenty seven.
Exp. 1/2029. => expires January twenty twenty nine.
The offer expires 11/28. => The offer expires eleven twenty eight.
Pay by 11/28 or cut by 1/2. => Pay by November twenty eighth or cut by one half.
Allow 10~15 minutes. We open Mon-Fri. => Allow ten to fifteen minutes. We open Monday to Friday.
5 ~ 9 km, $5~$10, 9am~5pm. => five to nine kilometers, five to ten dollars, nine AM to five PM.
Tue - Thu, Sat/Sun, Jan–Mar. => Tuesday to Thursday, Saturday and Sunday, January to March.
Open Mon to Fri and on Sat. => Open Monday to Friday and on Saturday.
The Sun is hot. => The Sun is hot.
That comes to 2.450,00 €. => That comes to two thousand four hundred and fifty euros.
12,50 € or €2.450. => twelve euros and fifty cents or two thousand four hundred and fifty euros.
It costs 49.99 EUR. => It costs forty nine euros and ninety nine cents.
2 100,05 €. => two thousand one hundred euros and five cents.
12 500 €. => twelve thousand five hundred euros.
The fee is ₹2,50,000. => The fee is two hundred and fifty thousand rupees.
It costs Rs. 450. => It costs four hundred and fifty rupees.
Rs.9/-, INR 9.50. => nine rupees, nine rupees and fifty paise.
Rs 2.5 crore. => two point five crore rupees.
Your balance is $-18.40. => Your balance is minus eighteen dollars and forty cents.
£-3, CHF -2, -CHF 2. => minus three pounds, minus two Swiss francs, minus two Swiss francs.
It costs CHF 35. => It costs thirty five Swiss francs.
CHF 1'000.50, 35CHF. => one thousand Swiss francs and fifty centimes, thirty five Swiss francs.
SEK 1, 2 SEK, R$ 5. => one Swedish krona, two Swedish kronor, five Brazilian reals.
EUR 5 million, a CHF 3 fee. => five million euros, a three Swiss franc fee.
PHP 8 costs PHP 9. => PHP eight costs nine Philippine pesos.
Watch Rocky IV. Read about Henry Ⅷ. => Watch Rocky four. Read about Henry the eighth.
Pope Sixtus IV, John Smith III. => Pope Sixtus the fourth, John Smith the third.
Fantasy XIV, part ⅳ, Acts IV and VI. => Fantasy fourteen, part four, Acts four and six.
Start IV fluids for Malcolm X now. => Start I.V. fluids for Malcolm X now.
We are at 40 W. Oak St, Austin, TX. => We are at forty West Oak street, Austin, Texas.
Visit 12 N. Main St., Portland, OR. => Visit twelve North Main street, Portland, Oregon.
9 S Elm Ct, Apt 4B, Boise, ID. => nine South Elm court, apartment four B, Boise, Idaho.
The address is 7277 Oak Ave NW. => The address is seventy two seventy seven Oak avenue Northwest.
Austin, Texas 78701. => Austin, Texas seven eight seven zero one.
The bulb uses 40 W. It is dim. => The bulb uses forty watts. It is dim.
Thanks, John, OK? Ask Ann Lee, MD. => Thanks, John, OK? Ask Ann Lee, MD.
The flight takes 3h 20m. => The flight takes three hours twenty minutes.
1h30, 5m30s, 1 h 1 m. => one hour thirty minutes, five minutes thirty seconds, one hour one minute.
The wait is 30s. Walk 20m. => The wait is thirty seconds. Walk twenty meters.
The room is 10x12 ft. => The room is ten by twelve feet.
3m x 4m, 5x4x2cm. => three meters by four meters, five by four by two centimeters.
A 10 x 12 ft rug, 8x11 in. => A ten by twelve foot rug, eight by eleven inches.
What is 6 x 7? => What is six times seven?
<speak version="1.1"\\n xml:lang="en">Hi <prosody rate="slow">you</prosody>.</speak> => Hi you.
<?xml version="1.0"?><speak><s>One</s><s>Two</s></speak> => One . Two .
See <sub alias="A &amp; 2">X Y</sub>'s page. => See A and two's page.
Ask <sub alias="Doctor">Dr.</sub> Who. => Ask Doctor Who.
$5 <sub alias="each">million</sub>, H<sub>2</sub>O. => five dollars each, H two O.
The code is <say-as interpret-as='cardinal'>701</say-as>. => The code is seven hundred and one.
One<break/>two <break strength="none"/> three. => One , two three.
The code is <break time="1s"/> 508. => The code is . five zero eight.
if a<sub and c>d. => if a sub and c d.
""".strip().splitlines()
READINGS += IN_CONTEXT
CASES = [line.replace("\\n", "\n").split(" => ") for line in READINGS]
FRAGMENTS = sorted({token for written, _ in CASES for token in written.split()})
FRAGMENTS += ["<think>", "</think>", "](", "```", "。", "👍", "\0", "٣", "²", "9" * 30, "/", "-"]
FRAGMENTS += ['<say-as interpret-as="date">', '<sub alias="x y">', "</sub>", '<break time="1s"/>']
TEXTS = st.lists(
    st.tuples(st.sampled_from(FRAGMENTS) | st.text(max_size=4), st.sampled_from(["", *"   \n"]))
).map(lambda pairs: "".join(map("".join, pairs)))


def read(*deltas, **options):
    reader = Reader(**options)
    return [reading for delta in deltas for reading in reader.push(delta)] + reader.finish()


def said(text, **options):
    return " ".join(reading.spoken + reading.mark for reading in read(text, **options))


@pytest.mark.parametrize(("written", "spoken"), CASES)
def test_readings(written, spoken):
    assert said(written) == spoken
    assert read(*written) == read(written)


@settings(max_examples=300)
@given(TEXTS, cut_sizes(6), st.booleans())
def test_cutting_does_not_matter_and_the_text_stays_as_written(text, sizes, english):
    readings = read(text, english=english)
    assert read(*cut(text, sizes), english=english) == readings
    end = 0
    for reading in (reading for reading in readings if reading.text):
        assert reading.start >= end
        assert text.startswith(reading.text, reading.start)
        assert reading.spoken
        assert "[" not in reading.spoken
        end = reading.start + len(reading.text)
    assert not readings or readings[-1].mark in (".", "?", "!")


def test_tokens_share_a_reading():
    assert [(r.text, r.start, r.spoken) for r in read("$5 million")] == [
        ("$5", 0, "five"),
        ("million", 3, "million dollars"),
    ]


@pytest.mark.parametrize("text", ["May I go ", "It is 5. ", "5 km ", "5 p.m. ", "Dr. ", "[see it "])
def test_what_is_sure_is_not_held(text):
    assert [reading.text for reading in Reader().push(text)] == text.split()


@pytest.mark.parametrize("text", ["$5 ", "5 ", "Jan. ", "No. ", "(555) ", "CHF ", "12,50 "])
def test_what_is_ambiguous_waits_for_one_token(text):
    reader = Reader()
    assert reader.push(text) == []
    assert [reading.text for reading in reader.push("apples ") if reading.text] == [
        text.strip(),
        "apples",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Your reference is 70418 ",
        "You are in seat 14M ",
        "Ring 020 7946 0321 ",
        "The card expires 11/28 ",
        "Allow 10~15 ",
        "That comes to 2.450,00 ",
        "Watch Rocky IV ",
        "We are at 40 W. ",
        "It takes 3h 20m ",
        "The room is 10x12 ",
    ],
)
def test_a_reading_that_earlier_words_decide_is_not_held(text):
    assert [reading.text for reading in Reader().push(text) if reading.text] == text.split()


def test_every_currency_is_named():
    assert len(SIGNS) > 120
    for code in SIGNS & cldr.currency_codes():
        assert said(f"{code} 2.") == said(f"2 {code}.")
        assert said(f"{code} 2.").endswith(cldr.currency_name(code).many.split()[-1] + ".")


@pytest.mark.parametrize(
    ("attributes", "content", "spoken"),
    [
        ('"characters"', "a-1 b", "A dash one, B"),
        ('"digits"', "1999", "one nine nine nine"),
        ('"telephone"', "+1 (555) 01", "plus one, five five five, zero one"),
        ('"cardinal"', "1999", "one thousand nine hundred and ninety nine"),
        ('"cardinal"', "XIV", "fourteen"),
        ('"ordinal"', "3", "third"),
        ('"date" format="dmy"', "1/5/2024", "the first of May twenty twenty four"),
        ('"date" format="yyyymmdd"', "20240105", "January fifth twenty twenty four"),
        ('"date" format="my"', "11/28", "November twenty twenty eight"),
        ('"date"', "2024-01-05", "January fifth twenty twenty four"),
        ('"time"', "1430", "fourteen thirty"),
        ('"duration"', "20m", "twenty minutes"),
        ('"fraction"', "11/28", "eleven twenty eighths"),
        ('"currency"', "CHF 5", "five Swiss francs"),
        ('"cardinal"', "a few", "a few"),
    ],
)
def test_say_as(attributes, content, spoken):
    element = f"<say-as interpret-as={attributes}>{content}</say-as>"
    assert [(r.text, r.spoken) for r in read(*element)] == [(element, spoken)]


def test_ssml_in_other_languages():
    text = (
        '<speak>Code <say-as interpret-as="digits">50 82</say-as><break/> für '
        '<sub alias="Straße 5">Str.</sub> <say-as interpret-as="ordinal">3.</say-as> Stock.</speak>'
    )
    assert said(text, english=False) == "Code 5 0, 8 2 , für Straße 5 3 Stock."


def test_silent_tags_stay_out_of_the_text_where_names_are_looked_for():
    text = '<speak><prosody rate="slow">Siobhan</prosody>, hi</speak>'
    assert [(r.text, r.mark) for r in read(text)] == [("Siobhan", ","), ("hi", ".")]


def test_an_element_that_never_closes_does_not_silence_the_rest():
    assert said('<sub alias="x">' + "word " * 60 + "end.").endswith("word end.")


def test_breaks_are_bounded():
    text = '<break time="2s"/>One' + '<break time="4s"/>' * 9 + 'two<break time="750ms"/>'
    assert [r.pause for r in read(text) if r.pause] == [4, 4, LONGEST_BREAK - 8, 0.75]


def test_a_run_without_punctuation_is_cut_into_sentences():
    ends = [i for i, reading in enumerate(read("word " * 200)) if reading.mark == "."]
    assert ends[:2] == [LONGEST_SENTENCE - 1, 2 * LONGEST_SENTENCE - 1]
    assert ". and more" in said("word " * 37 + "and more")


def test_unclosed_reasoning_has_a_fallback():
    assert said("<think>Maybe rain") == "Sorry, I lost my train of thought."
    assert said("<think>Hm", english=False, fallback="Pardon ?") == "Pardon ?"


def test_other_languages_lose_only_markup():
    text = "<think>hm</think>**Привет**, [это тут](http://a.example) 5,5 € 20%[1] 🎉 東京です。はい"
    assert said(text, english=False) == "Привет, это тут 5,5 € 20% 東京です. はい."


@pytest.mark.parametrize(
    "unit",
    [
        "9",
        "1 ",
        "1,",
        "1.",
        "1-",
        "$1 ",
        "<",
        "<a ",
        "<sub a= ",
        "[",
        "[1,",
        "](",
        "【1",
        "`",
        "a@",
        "www.",
        ".",
    ],
)
def test_long_hostile_text_takes_little_time(unit):
    started = time.process_time()
    read(unit * (20_000 // len(unit)))
    assert time.process_time() - started < 10


def test_the_benchmark_lists_other_readings_and_misses(tmp_path):
    table = tmp_path / "table.tsv"
    rows = ["written\tspoken\tclass", "7\tSeven\tcardinal", "101\tone hundred one\tcardinal"]
    table.write_text("\n".join([*rows, "$2\ttwo bucks\tmoney", "x\ty\tword"]))
    result = measure(table)
    assert (result["percent"], result["strict_percent"]) == (66.7, 33.3)
    assert [row["written"] for row in result["other_readings"] + result["misses"]] == ["101", "$2"]
