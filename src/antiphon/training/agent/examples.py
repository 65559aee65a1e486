"""Dialogues as token trees: each learned turn is a branch, and shared prompts are computed once."""

import copy
import json
import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from ...models.chat_template import ChatTemplate
from ...tools.calling import notation
from ...tools.calling.notation import ChatTurn
from ...tools.calling.signatures import ToolParameter, ToolSignature, signature_of
from ...tools.calling.spoken import times_in
from ...tools.identity import SEARCHES
from .dialogues import Business, DialogueLine

Piece = tuple[str, bool]  # text, and whether the model writes it; the rest is forced

_END = "<|end_of_text|>"
_HALF_OF_DAY = re.compile(r" \(([ap]m)\)$")
_BUILT_IN = (*SEARCHES, "end_call")
_USUAL_PROMPT = "You are a voice assistant. Answer in one or two short sentences."


@dataclass
class TokenTree:
    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)  # -1 at the root
    learned: list[tuple[int, int, bool]] = field(default_factory=list)  # node, next token, spoken
    _children: dict[tuple[int, int], int] = field(default_factory=dict)

    def add(self, prompt: Sequence[int], answer: Sequence[tuple[int, bool]], words: int) -> None:
        """The last `words` tokens of `answer` are spoken."""
        path = [*((token, False) for token in prompt), *answer]
        while not path[-1][1]:
            path.pop()
        node = -1
        for at, (token, is_learned) in enumerate(path):
            if is_learned:
                self.learned.append((node, token, at > len(prompt) + len(answer) - words))
            if at < len(path) - 1 and (node, token) not in self._children:
                self._children[node, token] = len(self.tokens)
                self.tokens.append(token)
                self.parents.append(node)
            node = self._children.get((node, token), -1)


def _restyled(name: str, style: str) -> str:
    first, *rest = name.split("_")
    if style == "snake" or name in _BUILT_IN:
        return name
    return (first.title() if style == "pascal" else first) + "".join(map(str.title, rest))


def _varied(function: dict[str, Any], rng: random.Random) -> ToolSignature:
    """The same tool, as someone else might have declared it."""
    function = copy.deepcopy(function)
    members = list(function["parameters"]["properties"].items())
    is_bare = rng.random() < 0.15
    is_untyped = rng.random() < 0.6
    if rng.random() < 0.4:
        rng.shuffle(members)
    for _, schema in members:
        rng.shuffle(schema.get("enum", []))
        if is_bare:
            schema.pop("description", None)
        if is_untyped:
            schema.pop("format", None)
    function["parameters"]["properties"] = dict(members)
    return signature_of(function)


def _as_heard(text: str, style: str) -> str:
    return re.sub(r"[,?!]|\.(?= |$)", "", text.lower()) if style == "bare" else text


def _missing(tool: ToolSignature, values: dict[str, str]) -> list[ToolParameter]:
    return [p for p in tool.parameters if p.needed and p.name not in values]


def _call_pieces(tool: ToolSignature, values: dict[str, str], whole: bool) -> list[Piece]:
    """Unless `whole`, it ends at the first missing value, as it does in serving."""
    missing = _missing(tool, values)
    pieces = [(notation.CALL_START, True), (f"{tool.name}\n", True)]
    for parameter in tool.parameters:
        value = values.get(parameter.name, notation.NOT_GIVEN)
        bare = _HALF_OF_DAY.sub("", value)
        pieces += [(f"{parameter.name}:", False), (f" {bare}\n", True)]
        half = _HALF_OF_DAY.search(value)
        if half and parameter.kind == "time" and len(times_in(bare, "en")) > 1:
            pieces += [(f"{notation.HALF_OF_DAY}:", False), (f" {half[1]}\n", True)]
        if parameter in missing and not whole:
            break
    return [*pieces, (notation.CALL_END, False)]


def _questions(business: Business) -> dict[tuple[str, str], str]:
    """By tool and parameter, a question that asks for that value alone."""
    questions = {}
    for line, after in (pair for lines in business.dialogues for pair in pairwise(lines)):
        if (line.kind, after.kind) == ("C", "A"):
            name, values = line.call
            missing = _missing(signature_of(business.tools[name]), values)
            if len(missing) == 1:
                questions[name, missing[0].name] = after.text
    return questions


class _Variant:
    """One way to declare a business's tools, in which its dialogues are then written."""

    def __init__(
        self, business: Business, strangers: Sequence[Business], rng: random.Random
    ) -> None:
        self._rng = rng
        functions = dict(business.tools)
        if functions and rng.random() < 0.3:
            others = [f for name, f in rng.choice(strangers).tools.items() if name not in _BUILT_IN]
            functions = {other["name"]: other for other in others[:1]} | functions
        style = rng.choice(["snake", "snake", "pascal", "pascal", "camel"])
        names = rng.sample(list(functions), len(functions))
        self.tools = {
            name: replace(_varied(functions[name], rng), name=_restyled(name, style))
            for name in names
        }
        self._questions = {} if business.is_multilingual else _questions(business)
        self._prompt = business.prompt or _USUAL_PROMPT

    def _values(self, line: DialogueLine, style: str, heard: str) -> dict[str, str]:
        name, values = line.call
        for parameter in self.tools[name].parameters:
            value = values.get(parameter.name, "")
            if value and parameter.kind in ("text", "date", "time"):
                restyled = _as_heard(value, style)
                values[parameter.name] = (
                    restyled if _HALF_OF_DAY.sub("", restyled) in heard else value
                )
        return values

    def turns(self, lines: Sequence[DialogueLine]) -> Iterator[tuple[list[ChatTurn], list[Piece]]]:
        """Each history at which the model writes, and what it writes."""
        style = "bare" if self._rng.random() < 0.12 else "written"
        notes = [line.text for line in lines if line.kind == "N"]
        history: list[ChatTurn] = [
            {"role": "system", "content": "\n\n".join([self._prompt, *notes])}
        ]
        heard = ""
        skipped = -1
        for at, line in enumerate(lines):
            kinds = "".join(later.kind for later in lines[at : at + 4])
            if at <= skipped or line.kind == "N":
                continue
            if line.kind == "U":
                text = _as_heard(line.text, style)
                heard += f"\n{text}"
                # The predictor ran the tool, so its result comes with the caller's words.
                if kinds == "UCRA" and self._rng.random() < self._share_predicted(lines[at + 1]):
                    tool = self.tools[lines[at + 1].call[0]]
                    data = notation.data_block(tool.name, _result(lines[at + 2]))
                    text = notation.after_data(notation.DATA_NOTE, data, text)
                    skipped = at + 2
                history.append({"role": "user", "content": text})
            elif line.kind == "C":
                tool = self.tools[line.call[0]]
                values = self._values(line, style, heard)
                missing = _missing(tool, values)
                yield list(history), _call_pieces(tool, values, whole=True)
                if missing and (question := self._question(lines[at : at + 2], missing)):
                    unlearned = [(text, False) for text, _ in _call_pieces(tool, values, False)]
                    hint = notation.asking_for(missing[0])
                    yield list(history), [*unlearned, (hint, False), (question + _END, True)]
                if not missing:
                    bare = {name: _HALF_OF_DAY.sub("", value) for name, value in values.items()}
                    call = {"function": {"name": tool.name, "arguments": json.dumps(bare)}}
                    history.append({"role": "assistant", "content": "", "tool_calls": [call]})
            elif line.kind == "R":
                history.append({"role": "tool", "content": _result(line)})
            else:
                if line.kind == "A" and lines[at - 1].kind != "C":
                    yield list(history), [(line.text + _END, True)]
                history.append({"role": "assistant", "content": line.text})

    def _question(self, lines: Sequence[DialogueLine], missing: Sequence[ToolParameter]) -> str:
        """For the first missing value. The one after the call may ask for several."""
        call, *after = lines
        if len(missing) == 1 and after and after[0].kind == "A":
            return after[0].text
        return self._questions.get((call.call[0], missing[0].name), "")

    def _share_predicted(self, call: DialogueLine) -> float:
        return 0.4 if call.call[0] in SEARCHES else 0.12


def _result(line: DialogueLine) -> str:
    return line.text.replace(" // ", "\n")


def token_trees(
    businesses: Sequence[Business], template: ChatTemplate, size: int, rng: random.Random
) -> list[TokenTree]:
    """Every dialogue once, in trees of about `size` tokens."""
    trees = []
    for business in businesses:
        waiting = rng.sample(business.dialogues, len(business.dialogues))
        while waiting:
            variant = _Variant(business, businesses, rng)
            tools = list(variant.tools.values())
            tree = TokenTree()
            # One dialogue alone would not repay its prompt.
            while waiting and (len(tree.tokens) < size or len(waiting) == 1):
                for history, pieces in variant.turns(waiting.pop()):
                    prompt = template.prompt(notation.in_notation(history, tools, template.as_text))
                    answer = [
                        (t, learned) for text, learned in pieces for t in template.tokens(text)
                    ]
                    last, _ = pieces[-1]
                    tree.add(prompt, answer, len(template.tokens(last)) if _END in last else 0)
            trees += [tree] if tree.learned else []
    rng.shuffle(trees)
    return trees
