"""Japanese. Numbers are in kanji, and in katakana where a counter changes their sound.

Phonemizers misread 四時 and 十分, and run hiragana into the particle before it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..tokens import Token
from .shared.language import ENGLISH_TITLES, Clock, Language, table
from .shared.matching import Found, Place
from .shared.numerals import MAX_DIGITS, Number

_DIGITS = "ゼロ イチ ニー サン ヨン ゴー ロク ナナ ハチ キュー".split()  # as in a phone number
_DAYS = table(  # 二十日 stays in kanji: ハツカ is taken for ハッカ
    "^一 イチニチ; ^二 フツカ; ^三 ミッカ; ^四 ヨッカ; ^五 イツカ; ^六 ムイカ; ^七 ナノカ;"
    "^八 ヨーカ; ^九 ココノカ; ^十 トーカ; 十四 十ヨッカ; 十七 十シチニチ; 十九 十クニチ"
)
_DOUBLED = table("一 イッ; 六 ロッ; 八 ハッ; 十 ジュッ")


def _doubling(sound: str, numerals: str, others: str = "") -> Mapping[str, str]:
    """After these numerals the counter's first consonant is doubled."""
    endings = {numeral: _DOUBLED[numeral] + sound for numeral in numerals}
    return endings | dict(table(others) if others else {})


# By counter: how a number ends, and how that and the counter are said. "^" is the number's start.
_ENDINGS = {
    "年": table("四 ヨネン"),
    "年間": table("四 ヨネンカン"),
    "月": table("四 シガツ; 七 シチガツ; 九 クガツ"),
    "日": _DAYS,
    "日間": {ending: day + "カン" for ending, day in _DAYS.items()} | {"^二十": "はつかかん"},
    "時": table("四 ヨジ; 七 シチジ; 九 クジ"),
    "時間": table("四 ヨジカン; 九 クジカン"),
    "分": _doubling("プン", "一六八十", "三 サンプン; 四 ヨンプン; 七 ナナフン"),
    "分間": _doubling("プンカン", "一六八十", "三 サンプンカン; 四 ヨンプンカン"),
    "週間": _doubling("シューカン", "一八十"),
    "人": table("^一 ヒトリ; ^二 フタリ; 四 ヨニン"),
    "円": table("四 ヨエン"),
    "歳": _doubling("サイ", "一八十", "^二十 ハタチ"),
    "回": _doubling("カイ", "一六八十"),
    "階": _doubling("カイ", "一六八十", "三 サンガイ"),
    "個": _doubling("コ", "一六八十"),
    "件": _doubling("ケン", "一六八十"),
    "本": _doubling("ポン", "一六八十", "三 サンボン; 四 ヨンホン"),
    "杯": _doubling("パイ", "一六八十", "三 サンバイ; 四 ヨンハイ"),
    "匹": _doubling("ピキ", "一六八十", "三 サンビキ; 四 ヨンヒキ"),
    "泊": _doubling("パク", "一六八十", "三 サンパク; 四 ヨンパク"),
} | dict.fromkeys(("か月", "ヶ月", "カ月", "ヵ月", "ケ月"), _doubling("カゲツ", "一六八十"))


class Japanese(Language):
    by_character = True
    word = r"(?=.{1,8}$)(?:\p{Han}*|[\p{Katakana}ー]+)[\p{Hiragana}ー]*"
    lost_thought = "すみません、考えがまとまりませんでした。"

    signs = table(
        ". 点; - から; : 対; / 毎; ⁄ スラッシュ; & アンド; + プラス; − マイナス; = イコール;"
        "× かける; ÷ わる; < 小なり; > 大なり; ~ 約; # ナンバー;"
        "≤ 小なりイコール; ≥ 大なりイコール"
    )
    address_signs = table(". ドット; @ アットマーク; - ハイフン; / スラッシュ; _ アンダーバー")
    more_units: Mapping[str, str] = {counter: "{}" + counter for counter in _ENDINGS}
    titles = ENGLISH_TITLES
    head_word = -1
    familiar_names = table("USD ドル; GBP ポンド; KRW ウォン")
    hundredths = table("USD セント セント; EUR セント セント")

    counted = "[名枚台冊万億]"
    date_cue = r"(?<![の約\d])"
    clipped_weekday = r"[月火水木金土日]曜|(?<=\()[月火水木金土日]"
    code_cue = "(?:番号|コード|〒)[はが: ]*"
    code_after = "[がは](?:確認|認証|暗証|予約|コー)"
    phone_cue = "(?:電話|携帯|TEL|FAX|〒|郵便番号)(?:番号)?[はが: ]*"

    def cardinal(self, value: int) -> str:
        words = self.spell(value, "cardinal") if value else "ゼロ"
        return "一" + words if words.startswith(("千万", "千億")) else words

    def code(self, written: str) -> str:
        """In kana, since 一二三 is also a name."""
        return "".join(_DIGITS[int(digit)] for digit in written)

    def ordinal(self, value: int, place: Place) -> str:
        return f"{self.cardinal(value)}番目"

    def number(self, number: Number, place: Place) -> str:
        if number.value == 1000 and not number.decimals and place.match("[万億]"):
            return super().number(number, place).replace("千", "一千")
        words = super().number(number, place)
        is_nought = not number.value and (number.decimals or place.match("時"))
        return words.replace("ゼロ", "零", 1) if is_nought else words

    def _counted(self, number: Number, counter: str, place: Place) -> str:
        """Empty if the kanji are read as they stand."""
        if number.decimals or number.negative or len(number.whole) > MAX_DIGITS:
            return ""
        if counter == "日" and number.value == 1 and place.follows("月の?"):
            return "ツイタチ"
        if counter == "分" and place.match(r"の[\d一二三四五六七八九]"):  # a fraction
            return ""
        kanji = "^" + self.cardinal(number.value)
        endings = _ENDINGS.get(counter, {})
        ending = max(filter(kanji.endswith, endings), key=len, default="")
        return ending and kanji.removesuffix(ending).lstrip("^") + endings[ending]

    def quantity(self, numbers: Sequence[Number], scale: str, template: str, place: Place) -> str:
        counter = template.removeprefix("{}").strip()
        irregular = [self._counted(number, counter, place) for number in numbers]
        if scale or not any(irregular):
            return super().quantity(numbers, scale, template, place)
        return self.signs["-"].join(
            words or template.format(self.number(number, place.with_text(counter)))
            for words, number in zip(irregular, numbers, strict=True)
        )

    def fraction(self, top: int, bottom: int, place: Place) -> str:
        return f"{self.cardinal(bottom)}分の{self.cardinal(top)}"

    def mixed_number(self, whole: int, top: int, bottom: int, place: Place) -> str:
        return f"{self.cardinal(whole)}と{self.fraction(top, bottom, Place('', ''))}"

    def clock(self, time: Clock, place: Place) -> str:
        words = {"a": "午前", "p": "午後"}.get(time.half, "") + f"{time.hour}時"
        words += f"{time.minute}分" if time.minute else ""
        return words + (f"{time.second}秒" if time.second else "")

    def prepare(self, token: Token) -> Token:
        """The weekday in "3月1日(月)"."""
        if token.core in self.weekdays and token.lead == "(" and token.trail.startswith(")"):
            return replace(token, lead="", core=self.weekdays[token.core], trail=token.trail[1:])
        return token

    def read_own(self, place: Place) -> Found | None:
        if place.match("〒"):
            return Found("郵便番号", 1)
        match = place.match(r"\((.)(?=\))")  # after a figure, `prepare` does not see the bracket
        if match and match[1] in self.weekdays and place.follows(r"\d/\d+"):
            return Found(self.weekdays[match[1]], match.end())
        if match := place.match(r"1(?:10|19)(?=番)"):
            return Found("ヒャクトー" if match[0] == "110" else "百十九", match.end())
        match = place.match(r"\d{1,2}(?:-\d{1,3}){2}(?![\d-])")  # a block's address: 1-2-3
        if match and place.follows(r"\p{Han}"):
            return Found(match[0].replace("-", "の"), match.end(), reread=True)
        return None
