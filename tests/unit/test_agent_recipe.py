"""Tuning the built-in LLM's adapter."""

import random

import pytest
import torch

from antiphon import InvalidInputError
from antiphon.core.settings import DEFAULT_LLM
from antiphon.models.chat_template import ChatTemplate
from antiphon.models.graph import Checkpoint
from antiphon.models.store import checkpoint
from antiphon.training.agent.adapted import AdaptedGranite
from antiphon.training.agent.dialogues import read_businesses
from antiphon.training.agent.examples import token_trees
from antiphon.training.agent.recipe import CALLS, tune

CALL = """== boats
prompt: You hire out boats.
action hire: Hire a boat
  hours* integer

U A boat, please.
C hire
A For how many hours?
U Two.
C hire | hours=2
R ok
A It is yours.
"""


@pytest.fixture
def calls(tmp_path):
    (tmp_path / "boats.txt").write_text(CALL)
    return tmp_path / "boats.txt"


def test_only_what_the_model_writes_is_learned(calls):
    template = ChatTemplate(checkpoint(DEFAULT_LLM))
    (tree,) = token_trees([*read_businesses(calls)], template, 500, random.Random(0))
    learned = template.tokenizer.decode([token for _, token, _ in tree.learned]).lower()
    assert learned == "<tool_call>hire\n ?\nfor how many hours?<tool_call>hire\n 2\nit is yours."


def test_the_shipped_calls_name_only_their_own_tools_and_parameters():
    businesses = [business for file in CALLS.glob("*.txt") for business in read_businesses(file)]
    made = [
        (business, line)
        for business in businesses
        for lines in business.dialogues
        for line in lines
        if line.kind == "C"
    ]
    assert len(made) > 1000
    for business, line in made:
        tool, values = line.call
        assert {*values} <= {*business.tools[tool]["parameters"]["properties"]}, line.place


def test_a_stray_line_is_named(calls):
    calls.write_text(CALL + "Caller: hello\n")
    with pytest.raises(InvalidInputError, match=r"boats\.txt:13"):
        list(read_businesses(calls))


@pytest.mark.slow
def test_tuning_writes_an_adapter_under_which_the_calls_are_likelier(calls, tmp_path):
    base, adapter = checkpoint(DEFAULT_LLM), tmp_path / "adapter.safetensors"
    tune(base, [calls], 4, tmp_path / "work", adapter, lambda *_: None)
    (tree,) = token_trees([*read_businesses(calls)], ChatTemplate(base), 500, random.Random(1))
    nodes, targets, _ = zip(*tree.learned, strict=True)

    @torch.no_grad()
    def loss(weights):
        logits = AdaptedGranite(weights, torch.ones(1))(tree.tokens, tree.parents, list(nodes))
        return torch.nn.functional.cross_entropy(logits, torch.tensor(targets))

    assert loss(Checkpoint(base, adapter)) < 0.8 * loss(Checkpoint(base))
