"""Mandarin, in simplified or traditional characters."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import regex
from babel import Locale

from .cldr import Noun
from .shared.language import ENGLISH_TITLES, Clock, Language, table
from .shared.matching import Found, Place
from .shared.numerals import Number

# This module is in simplified characters. These are the ones that it says and that differ.
_TRADITIONAL = str.maketrans("点两于约杠线刚乱划减", "點兩於約槓線剛亂劃減")
# Two of these is 两. Months, days of the month, floors and grades are 二.
_MEASURE_WORD = (
    "(?!年[级級]|分之|次方|[对對][吗嗎吧不么麼])"
    "[个個位名人只隻条條张張本件台臺辆輛次遍趟天周週年岁歲点點分秒元块塊毛角"
    "杯瓶碗份双雙对對套间間家种種项項门門节節篇首部场場倍斤米吨噸升克度晚夜包盒箱袋支把片颗顆座所"
    "页頁句款架口头頭匹棵朵封站步轮輪批组組类類万萬亿億千百]"
    "|小[时時]|星期|公[里斤分尺升克]|英[里寸尺镑鎊]|[厘毫]米|毫[升克秒]|平方|立方|[美欧歐日港韩韓][元圓币幣]"
    "|[摄攝华華]氏"
)
_DEGREES = r" ?(?:[到至] ?-?[\d.]+ ?)?(?:(?:[摄攝]氏)?度|°C)"
_TAG = "(?-i:[A-Z]{1,2})$"  # of a train or a flight
_SERIAL_CUE = f"{_TAG}|(?:[^代尺][码碼]|[编編单單账帳卡尾证證学學工班间間][号號])[是为為: ]*"
_AMOUNT = r" ?(?:[元块塊万萬亿億%]|[美欧歐日港韩韓][元圓币幣]|\p{Latin})"
_AS_LETTERS = "kB KB MB GB TB PB Mb Gb".split()  # nobody says 吉字节


class Mandarin(Language):
    by_character = True
    lost_thought = "抱歉，我刚才思路乱了。"

    signs = table(
        ". 点; - 到; : 比; / 每; ⁄ 杠; & 和; + 加; − 减; = 等于; × 乘; ÷ 除以; < 小于; > 大于;"
        "~ 约; # 第; ≤ 小于等于; ≥ 大于等于"
    )
    address_signs: Mapping[str, str] = table(". 点; @ at; - 杠; / 斜杠; _ 下划线")
    titles = ENGLISH_TITLES
    more_units = table("% 百分之{}; ‰ 千分之{}")
    more_currencies = table("¥ CNY")
    familiar_names = table("CNY 元; TWD 元")

    counted = f"(?:{_MEASURE_WORD}|多|余|餘)"
    runs_into = "[一二三四五六七八九]"  # 周二14点 is not 二十四点
    date_cue = "日期[是为為:]*"
    code_cue = (
        "(?:[码碼]|[编編单單账帳卡尾证證学學工班间間][号號]|[邮郵][编編]|房[间間号號]|航班)"
        "[是为為: ]*"
    )
    code_after = "[是为為](?:[您你]的|[验驗][证證])|次(?:列[车車]|[火动動][车車]|高[铁鐵]|航班)"
    phone_cue = (
        "(?:[电電][话話]|手[机機]|[热熱][线線]|[拨撥]打?|致[电電])(?:[号號][码碼]?)?[是为為: ]*"
    )
    phone = r"1[3-9]\d(?:[ -]?\d{4}){2}|[2-8]\d{3}-\d{4}(?<!00|(?:19|20)\d\d)"
    tagged_digits = 3

    def __init__(self, locale: Locale) -> None:
        super().__init__(locale)
        self._traditional = locale.script == "Hant"
        self.units |= {symbol: Noun("{} " + symbol, "{} " + symbol) for symbol in _AS_LETTERS}
        self.lost_thought = self._in_script(self.lost_thought)
        self.signs = {sign: self._in_script(word) for sign, word in self.signs.items()}
        self.address_signs = {s: self._in_script(word) for s, word in self.address_signs.items()}

    def _in_script(self, words: str) -> str:
        return words.translate(_TRADITIONAL) if self._traditional else words

    def cardinal(self, value: int) -> str:
        if value == 2:
            return self.spell(value, "cardinal")
        words = self.spell(value, "cardinal-alternate2")
        # On the mainland, 兆 is "mega".
        return (
            words if self._traditional else words.replace("兆", "万" if "亿" in words else "万亿")
        )

    def phone_group(self, written: str) -> str:
        """On the mainland 1 is 幺, and a mobile number is said in three parts."""
        if len(written) == 11:
            return ", ".join(map(self.phone_group, (written[:3], written[3:7], written[7:])))
        return (
            self.digits(written) if self._traditional else self.digits(written).replace("一", "幺")
        )

    def ordinal(self, value: int, place: Place) -> str:
        return "第" + self.spell(value, "cardinal")

    def whole(self, number: Number, place: Place) -> str:
        if place.follows("第"):
            return self.spell(number.value, "cardinal")
        is_year = 1000 <= number.value <= 2199 or number.whole.startswith("0")
        is_span = place.match(" ?年(?:前|[后後]|多|之久|的?[历歷]史)") and number.value % 100 == 0
        in_years = place.match(r" ?(?:[到至/-] ?\d{4} ?)?(?:[财財学學]?年)")
        is_room = len(number.whole) >= 3 and place.match(" ?(?:室|[号號]?房)")
        is_generation = regex.fullmatch(r"[06-9]0", number.whole) and place.match("[后後]")
        if not number.grouped and ((is_year and in_years and not is_span) or is_room):
            return self.digits(number.whole)
        if is_generation:  # 90后
            return self.digits(number.whole)
        if number.whole.startswith("0") and number.value and place.follows("[点點时時]"):
            return self.digits(number.whole)  # 八点零五分
        counts = place.match(rf" ?(?:[到至或] ?\d+ ?)?(?:{_MEASURE_WORD})")
        if number.value == 2 and counts and not number.negative:
            return self._in_script("两")
        return self.cardinal(number.value)

    def quantity(self, numbers: Sequence[Number], scale: str, template: str, place: Place) -> str:
        words = super().quantity(numbers, scale, template, place)
        is_temperature = "氏" in template or (template == "{}" and place.match(_DEGREES))
        return words.replace(self.numerals.minus, "零下") if is_temperature else words

    def price(self, number: Number, code: str, name: Noun, place: Place) -> str:
        if code != "CNY":
            short = replace(number, decimals=number.decimals.rstrip("0"))
            return self.quantity([short], "", "{} " + name.many, place)
        jiao, fen = (int(digit) for digit in number.decimals)
        yuan = replace(number, decimals="")
        words = self.quantity([yuan], "", "{} " + name.many, place)
        if not (number.value or number.negative):
            words = ""
        words += f"{self.cardinal(jiao)}角" if jiao else "零" if number.value else ""
        return words + (f"{self.cardinal(fen)}分" if fen else "")

    def fraction(self, top: int, bottom: int, place: Place) -> str:
        return f"{self.cardinal(bottom)}分之{self.cardinal(top)}"

    def mixed_number(self, whole: int, top: int, bottom: int, place: Place) -> str:
        return f"{self.cardinal(whole)}又{self.fraction(top, bottom, Place('', ''))}"

    def clock(self, time: Clock, place: Place) -> str:
        words = {"a": "上午", "p": "下午"}.get(time.half, "") + f"{time.hour}点"
        if time.minute or time.second:
            words += f"{time.minute:02}分"
        return self._in_script(words + (f"{time.second}秒" if time.second else ""))

    def read_own(self, place: Place) -> Found | None:
        return self._read_score(place) or self._read_serial(place)

    def _read_serial(self, place: Place) -> Found | None:
        """After a sure cue, a measure word is another word: 次 in G1372次, or 只 in 只能."""
        match = place.match(r"\d{3,}+(?![.,:/-]\d| \d)")
        if not match or not place.follows(_SERIAL_CUE if len(match[0]) > 3 else _TAG):
            return None
        if match[0].endswith("00") and not place.follows(_TAG):
            return None
        is_amount = place.skip(match.end()).match(_AMOUNT) or place.follows(self.phone_cue)
        return None if is_amount else Found(self.code(match[0]), match.end())

    def _read_score(self, place: Place) -> Found | None:
        """It would else be a range that runs backwards."""
        match = place.match(r"(\d{1,3})[-:](\d{1,3})(?![\d.:-])")
        if match and place.follows("比分[是为為: ]*|以"):
            return Found("比".join(self.cardinal(int(n)) for n in match.groups()), match.end())
        return None
