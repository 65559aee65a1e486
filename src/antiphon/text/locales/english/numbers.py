"""Numbers as English words."""

import functools
import re

from num2words import num2words

# In thousands, or in India's lakhs and crores: "2,50,000".
INTEGER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d\d?(?:,\d\d){1,6},\d{3}(?!\d)|\d+)"
NUMBER = rf"(?:{INTEGER}(?:\.\d+)?|(?<![\w.])\.\d+)"
# "2.450,75", "1.250.000" and "1'250.50" can mean nothing else.
FOREIGN_NUMBER = (
    r"(?:[1-9]\d{0,2}(?:(?:\.\d{3})+,\d\d?|(?:\.\d{3}){2,}|(?:'\d{3})+(?:\.\d+)?)(?!\d))"
)
_DECIMAL_COMMA = r"(?:\d+,\d\d?(?![\d,]))"
AMOUNT = rf"(?:{FOREIGN_NUMBER}|{_DECIMAL_COMMA}|{NUMBER})"  # beside a currency
YEAR = r"(?:1[1-9]|20)\d\d"
SCALES = ("thousand", "million", "billion", "trillion")
SHORT_SCALES = dict(zip("kmbt", SCALES, strict=True)) | {"mn": "million", "bn": "billion"}
LONG_RUN = 10  # digits; so many with no separators are no quantity, whatever is around them
_MAX_CARDINAL_DIGITS = 15  # longer numbers are identifiers, read digit by digit
_MAX_GROUPED_DIGITS = 36  # commas mark a quantity, but few know the names past decillion


@functools.lru_cache(maxsize=4096)
def _words(value: int, form: str = "cardinal") -> str:
    return str(num2words(value, to=form)).replace(",", "").replace("-", " ")


def digits(written: str) -> str:
    return " ".join(_words(int(char)) for char in written if char.isdecimal())


def is_round(written: str) -> bool:
    """Whether a long run of digits may be a quantity: 2500000 may, and 4155550000 may not."""
    return written.endswith("000") and (len(written) < LONG_RUN or len(written.rstrip("0")) <= 4)


def plain_amount(written: str) -> str:
    """An `AMOUNT` with its separators as English has them."""
    if re.search(r",\d\d?$", written) or written.count(".") > 1:
        return written.translate(str.maketrans(".,", ",."))
    return written.replace("'", ",")


def number(written: str | int) -> str:
    whole, _, decimals = str(written).replace(",", "").partition(".")
    limit = _MAX_GROUPED_DIGITS if "," in str(written) else _MAX_CARDINAL_DIGITS
    spoken = digits(whole) if len(whole) > limit or whole[:1] in ("", "0") else _words(int(whole))
    return f"{spoken} point {digits(decimals)}".strip() if decimals else spoken


def ordinal(written: str | int) -> str:
    whole = str(written).replace(",", "")
    return digits(whole) if len(whole) > _MAX_CARDINAL_DIGITS else _words(int(whole), "ordinal")


def pair(written: str) -> str:
    """Two digits that end a year or a time: "oh five", "forty"."""
    return f"oh {digits(written[1])}" if written[0] == "0" else number(written)


def year(written: str) -> str:
    return pair(written) if len(written) == 2 else _words(int(written), "year")


def decade(written: str) -> str:
    return re.sub("y$", "ie", year(written)) + "s"


def fraction(top: str, bottom: str) -> str:
    if int(bottom) < 2 or len(bottom) > 3:
        return f"{number(top)} over {number(bottom)}"
    name = {"2": "half", "4": "quarter"}.get(bottom) or ordinal(bottom).removeprefix("one ")
    if top != "1":
        name = "halves" if name == "half" else name + "s"
    return f"{number(top)} {name}"
