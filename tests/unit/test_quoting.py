import pytest

from antiphon.services.gateway.reply.quoting import quote_if_ignored

QUESTION = "Are there travel alerts for Brazil?"
HITS = "Brazil travel advice: Floods have closed roads in Brazil.\nForum: Ask our members."


@pytest.mark.parametrize("answer", ["Yes, there are travel alerts for Brazil.", QUESTION, ""])
def test_an_answer_that_takes_nothing_from_the_top_hit_is_followed_by_it(answer):
    quote = quote_if_ignored(QUESTION, HITS, answer)
    assert quote == "The top result says: Floods have closed roads in Brazil."


def test_an_answer_that_uses_it_stands_alone():
    assert quote_if_ignored(QUESTION, HITS, "Yes, because of FLOODS.") == ""


def test_nothing_is_added_in_another_language_or_for_a_hit_with_nothing_new():
    assert quote_if_ignored(QUESTION, HITS, "Sí, por inundaciones.", "es-MX") == ""
    assert quote_if_ignored(QUESTION, "Travel alerts for Brazil", "Yes.") == ""


def test_a_long_hit_is_cut():
    assert len(quote_if_ignored(QUESTION, "word " * 300, "Yes.")) < 230
