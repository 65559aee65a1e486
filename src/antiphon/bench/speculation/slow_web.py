"""The speculation benchmark's stand-ins: a slow search server, and an LLM that calls it."""

import asyncio
import math
import random
import re
from collections import Counter
from statistics import NormalDist
from typing import Any

from aiohttp import web
from num2words import num2words

from ...testing.llm import Calls, ScriptedLlm
from ...tools.english import words_of
from ...tools.identity import WEB_SEARCH, exact_key
from ...tools.results import STILL_TO_COME
from .spoken_requests import Need, Request

_MEDIAN_SECONDS, _P99_SECONDS = 1.5, 10
_SIGMA = math.log(_P99_SECONDS / _MEDIAN_SECONDS) / NormalDist().inv_cdf(0.99)
# Invented, so that a model can only get them from the result.
_NAMES = "Halvern Brindlow Corvane Marlowick Tessendale Oakmere Fenwold Larkmoor".split()
_FACTS = {
    "weather": "It is {number} degrees with light rain, clearing later.",
    "places": "The best match is {name} House, at {number} Mill Road, open until late.",
    "exchange": "The rate now stands at {number}, a little above yesterday's.",
    "markets": "It last traded at {number} dollars, up on the day.",
    "news": "Officials in {name} have approved a plan that affects {number} towns.",
    "sport": "{name} leads with {number} points after the latest game.",
    "traffic": "Expect a delay of {number} minutes because of road works at {name}.",
    "transit": "The next one leaves from {name} in {number} minutes.",
    "events": "It is on at {name} Hall, and tickets cost {number} dollars.",
    "shopping": "The lowest price is {number} dollars, at {name}.",
    "recipes": "The {name} method is best: season well and cook for {number} minutes.",
    "facts": "The answer is {name}, according to {number} sources.",
}
_OTHER_HITS = [
    {"title": "Guides and tips", "content": "Browse our guides, updated often by the editors."},
    {"title": "Community forum", "content": "Members share their questions and experiences."},
]


class SlowWeb:
    """Speaks SearXNG's protocol. Set `request` before each one is played."""

    def __init__(self, seed: int) -> None:
        self.request = Request("", "", ())
        self._seed = seed
        self._answering: Counter[str] = Counter()

    def _random(self, *about: str) -> random.Random:
        return random.Random(repr((self._seed, self.request.id, *about)))

    def _fact(self, need: Need) -> tuple[str, int, str]:
        rng = self._random("fact", need.topic, need.keyword)
        number, name = rng.choice([n for n in range(21, 99) if n % 10]), rng.choice(_NAMES)
        return _FACTS[need.topic].format(number=number, name=name), number, name

    def stated(self, need: Need, reply: str) -> bool:
        """Does `reply` hold the number or the name that a search for `need` returns?"""
        sentence, number, name = self._fact(need)
        spellings = [str(number), num2words(number).replace("-", "[- ]")]
        spellings += [name] if name in sentence else []
        return bool(re.search(rf"\b({'|'.join(spellings)})\b", reply, re.I))

    async def search(self, request: web.Request) -> web.Response:
        """The same query has the same delay in every arm. Another query is another draw, and so
        is one that is sent while the same one is still being answered.
        """
        query = str((await request.post())["q"])
        key = exact_key(WEB_SEARCH, {"query": query})
        rng = self._random("delay", key, *["again"] * self._answering[key])
        fitting = [need for need in self.request.needs if need.keyword in query.lower()]
        hits = [{"title": query, "content": self._fact(need)[0]} for need in fitting[:1]]
        self._answering[key] += 1
        try:
            await asyncio.sleep(rng.lognormvariate(math.log(_MEDIAN_SECONDS), _SIGMA))
        finally:
            self._answering[key] -= 1
        return web.json_response({"results": hits + _OTHER_HITS})


class SearchingLlm(ScriptedLlm):
    """Knows the labels, so it calls the search exactly for the needs that its prompt leaves open.
    Its query is the transcript's clause that has the need's keyword.
    """

    def __init__(self, world: SlowWeb) -> None:
        super().__init__(reply="Certainly, I have noted that.")
        self._world = world

    def script(self, body: dict[str, Any]) -> tuple[str, Calls]:
        messages, needs = body["messages"], self._world.request.needs
        at = max(i for i, message in enumerate(messages) if message["role"] == "user")
        asked, _, late = messages[at]["content"].partition(f"\n({STILL_TO_COME.partition('{')[0]}")
        prompt, _, said = asked.rpartition("\n")
        said = said.removeprefix("Question: ")
        results = re.findall(r"<data[^>]*>\n(.*)", prompt)
        results += [m["content"].splitlines()[0] for m in messages[at:] if m["role"] == "tool"]
        known = results + [m["content"] or "" for m in messages[:at] if m["role"] == "assistant"]
        open_needs = [n for n in needs if not any(self._world.stated(n, r) for r in known)]
        open_needs = [n for n in open_needs if not (late and n.keyword in late.lower())]
        if open_needs and len(messages) == at + 1:
            clauses = re.split(r"[.?!] |,? (?:and|then|also) ", said)

            def query(need: Need) -> str:
                holding = [clause for clause in clauses if need.keyword in words_of(clause)]
                return holding[-1] if holding else said

            return "", [(WEB_SEARCH, {"query": query(need)}) for need in open_needs]
        return " ".join(result.rpartition(": ")[2] for result in results) or self.reply, ()
