"""Japanese. Numbers are in kanji, and in kana where a counter changes their sound."""

from collections.abc import Sequence

from num2words import num2words

from .language import Clock, Language, table
from .matching import Found, Place
from .numerals import Number

_DAYS = table(
    "2 ふつか; 3 みっか; 4 よっか; 5 いつか; 6 むいか; 7 なのか; 8 ようか; 9 ここのか; 10 とおか;"
    "14 じゅうよっか; 20 はつか; 24 にじゅうよっか"
)
_WHOLE_WORDS = {"日": _DAYS, "人": table("1 ひとり; 2 ふたり"), "歳": table("20 はたち")}
# By counter: how a number's reading ends, and what that and the counter become.
_ENDINGS = {
    "年": table("よん よねん"),
    "月": table("よん しがつ; なな しちがつ; きゅう くがつ"),
    "日": table("じゅうなな じゅうしちにち; じゅうきゅう じゅうくにち"),
    "時": table("よん よじ; なな しちじ; きゅう くじ"),
    "時間": table("よん よじかん; きゅう くじかん"),
    "分": table(
        "いち いっぷん; さん さんぷん; よん よんぷん; ろく ろっぷん; はち はっぷん; じゅう じゅっぷん"
    ),
    "人": table("よん よにん"),
}
_SPANS = ("日間", "分間", "年間")
_LARGEST_IN_KANA = 9999


def _kana(value: int) -> str:
    return str(num2words(value, lang="ja", reading=True))


class Japanese(Language):
    by_character = True
    word = r"(?=.{1,8}$)(?:\p{Han}*|[\p{Katakana}ー]+)[\p{Hiragana}ー]*"
    lost_thought = "すみません、考えがまとまりませんでした。"

    signs = table(
        ". 点; - から; : 対; / 毎; ⁄ スラッシュ; & アンド; + プラス; − マイナス; = イコール;"
        "× かける; ÷ わる; < 小なり; > 大なり; ~ 約; # ナンバー"
    )
    address_signs = table(". ドット; @ アットマーク; - ハイフン; / スラッシュ") | {
        "_": "アンダーバー"
    }
    more_units = table(
        ";".join(f"{counter} {{}}{counter}" for counter in (*_ENDINGS, *_SPANS, "歳"))
    )
    familiar_names = table("USD ドル; GBP ポンド; KRW ウォン")
    hundredths = table("USD セント セント; EUR セント セント")

    counted = "[円個件名回枚台本冊万億]"
    date_cue = r"(?<![の約\d])"
    code_cue = "(?:番号|コード|〒)[はが: ]*"
    phone_cue = "(?:電話|携帯|TEL|FAX|〒|郵便番号)(?:番号)?[はが: ]*"

    def cardinal(self, value: int) -> str:
        words = self.spell(value, "cardinal") if value else "ゼロ"
        return "一" + words if words.startswith(("千万", "千億")) else words

    def code(self, written: str) -> str:
        """In kana, since 一二三 is also a name."""
        return "".join(_kana(int(digit)) for digit in written)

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
        if number.decimals or number.negative or not 0 < number.value <= _LARGEST_IN_KANA:
            return ""
        if counter in _SPANS:
            words = self._counted(number, counter[0], Place("", ""))
            return words and words + "かん"
        if counter == "日" and number.value == 1:
            return "ついたち" if place.follows("月の?") else ""
        if counter == "分" and place.match(r"の[\d一二三四五六七八九]"):  # a fraction
            return ""
        if word := _WHOLE_WORDS.get(counter, {}).get(str(number.value)):
            return word
        reading = _kana(number.value)
        for ending, changed in _ENDINGS.get(counter, {}).items():
            if reading.endswith(ending):
                return reading.removesuffix(ending) + changed
        return ""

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

    def read_own(self, place: Place) -> Found | None:
        if place.match("〒"):
            return Found("郵便番号", 1)
        if match := place.match(r"1(?:10|19)(?=番)"):
            return Found("ひゃくとお" if match[0] == "110" else "ひゃくじゅうきゅう", match.end())
        match = place.match(r"\d{1,2}(?:-\d{1,3}){2}(?![\d-])")  # a block's address: 1-2-3
        if match and place.follows(r"\p{Han}"):
            return Found(match[0].replace("-", "の"), match.end(), reread=True)
        return None
