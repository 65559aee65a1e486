"""The phrases with which a speaker takes something back."""

import re
from collections.abc import Callable

from antiphon.tools.english import FUNCTION_WORDS
from antiphon.tools.words import Clause

from .clauses import lows


def _any_of(phrases: str) -> re.Pattern[str]:
    """A pattern a line, each matching whole words."""
    return re.compile(f"({'|'.join(line.strip() for line in phrases.strip().splitlines())}) ")


_WITHDRAWS = _any_of(r"""
    never ?mind( that| it)?
    forget( about)?( it| that| i asked| i said anything)?
    (skip|ignore|disregard|leave|drop|cancel|scratch|scrap|strike) (that|it)( for (now|today))?
    (don't|do not) (bother|worry)( about it| about that| with that| with| about)?
    (don't|do not) (tell me|look (it|that) up|check)
    (there's )?no need( to| for)?
    (it |that )?(doesn't|does not) matter
    (it's |that's )?not important
    (i|we) (don't|won't|no longer) (need|want|care)( to know| it| that|(?= $))
    (i|we) (already know|know already|(just )?remember(ed)?( now)?(?= $))
    i('ve)? (take (that|it) back|changed my mind)
    i('ll| will| can) (just )?(check|look|do|find)( it| that)?( up| out)? (myself|later)
""")
_ALWAYS_WITHDRAWS = "never", "forget it", "forget that", "don't bother", "cancel", "scratch", "i t"
_CORRECTS = _any_of(r"""
    i (meant?( to say)?|misspoke|should (say|have said)|beg your pardon|was wrong)
    (let's )?make that|(change|switch) (that|it) to|that should be
    or (rather|maybe|better(?! yet| still))|better (yet|still)
    on second thoughts?|(come|now that i) (to )?think (of|about) it|thinking about it
    my (bad|mistake)|silly me|what am i (saying|thinking)|did i (just )?say \S+
    (no wait|wait no|(oh|or) (wait|no)|no actually|actually no)(?! need )
    (i'm |i am )?sorry(?! (to (be|keep|ask|bother|interrupt|\w+ (you|again))|for|about) )
    w?h?oops|excuse me|pardon( me)?
    that's (wrong|not right)|let me (rephrase|correct)( that| myself)?
    let's (do|try|say|go with|go for)
""")
# These correct only when punctuation, or another marker, sets them off.
_MAY_CORRECT = _any_of(r"""
    no|nope|nah|wait|stop|actually|rather|correction|in fact|(hold|hang) on
    (let's )?make it|you know what|(the )?wrong \w+|oh|well
""")
_NEED_NO_PAUSE = "actually ", "make it ", "let's make it ", "hold on ", "hang on "  # after them


def read_markers(
    words: Clause, start: int, bare_no_corrects: Callable[[Clause], bool]
) -> tuple[int, bool]:
    """Where a run of markers from `start` ends, and whether one of them withdraws.

    `bare_no_corrects` judges a "no" with no punctuation after it, by the words that follow.
    """
    at, withdraws, sure, count = start, False, False, 0
    while True:
        ahead = " ".join(lows(words[at : at + 7])) + " "
        opened = not at or bool(words[at - 1].mark) or words[at - 1].low in ("but", "or", "so")
        if found := _WITHDRAWS.match(ahead):
            if not (opened or at > start) and not found[0].startswith(_ALWAYS_WITHDRAWS):
                break  # "so I don't forget my keys"
            withdraws = sure = True
        elif found := _CORRECTS.match(ahead):
            part_of_clause = at and words[at - 1].low in FUNCTION_WORDS | {"say"}  # "I am sorry"
            sure = sure or opened or not (part_of_clause or found[0].startswith("let's"))
        elif found := _MAY_CORRECT.match(ahead):
            closed = bool(words[at + found[0].count(" ") - 1].mark)
            if found[0] == "no ":
                sure = sure or closed or bare_no_corrects(words[at + 1 : at + 7])
            elif found[0] not in ("oh ", "well "):
                sure = sure or (opened and (closed or found[0] in _NEED_NO_PAUSE))
        else:
            break
        at, count = at + found[0].count(" "), count + 1
    return (at, withdraws) if sure or count > 1 else (start, False)
