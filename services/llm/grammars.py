"""What the model may write on each line of a call, as llguidance grammars."""

import json
from collections.abc import Iterable

import regex

from antiphon.core.spacing import UNSPACED
from antiphon.tools.calling.notation import NOT_GIVEN
from antiphon.tools.calling.signatures import JsonSchema

_PIECES = regex.compile(rf"[^\W{UNSPACED}]+|.|\n")  # a copied value starts and ends between these
_LONGEST_COPY = 400  # characters
_ON_ONE_LINE = {"item_separator": ", ", "key_separator": ": ", "whitespace_flexible": False}


def one_of(lines: Iterable[str]) -> str:
    return "start: " + " | ".join(json.dumps(f"{line}\n", ensure_ascii=False) for line in lines)


def an_option(options: Iterable[str]) -> str:
    return one_of(f" {option}" for option in [*options, NOT_GIVEN])


def _or_not_given(value: str) -> str:
    return f'start: " {NOT_GIVEN}\\n" | {value}'


def a_copy(source: str) -> str:
    """Any run of its words, within a line."""
    copies = json.dumps({"substring_chunks": _PIECES.findall(source)})
    value = rf'VALUE: " " (COPY & /[^\s?][^\n]{{0,{_LONGEST_COPY}}}/) "\n"'
    return _or_not_given(f"VALUE\n{value}\nCOPY: %regex {copies}")


def a_number(is_whole: bool) -> str:
    fraction = "" if is_whole else r"(\.[0-9]{1,6})?"
    return _or_not_given(rf"/ -?(0|[1-9][0-9]{{0,14}}(,[0-9]{{3}}){{0,4}}){fraction}\n/")


def some_json(schema: JsonSchema) -> str:
    options = {"x-guidance": _ON_ONE_LINE | {"lenient": True}}
    return _or_not_given(f'" " value "\\n"\nvalue: %json {json.dumps(schema | options)}')
