"""A chat session on the embedded model. Each step is one job, so sessions take turns."""

import time
from functools import partial

import numpy as np
from jinja2 import TemplateError
from numpy.typing import NDArray
from tokenizers.decoders import DecodeStream

from antiphon.core.errors import LimitError
from antiphon.core.sequences import shared_prefix
from antiphon.core.settings import LlmSettings
from antiphon.runtime.worker import Worker

from .dialect import in_turns
from .engine import HistoryWindow, Message, Offer, Send
from .llama import KvCache, Llama
from .reasoning import InlineReasoning

_PREFILL_STEP = 32  # tokens a job: bounds how long a cancel, or another session, waits
_PREFILL_SLACK = 2.0  # seconds; puts guesses about the next turn behind replies
_URGENT_TOKENS = 8  # speech cannot start without about this many
_SPEAKING_PACE = 0.2  # seconds a token: later tokens are not needed any sooner


def sample(
    logits: NDArray[np.float32], temperature: float, top_p: float, rng: np.random.Generator
) -> int:
    if temperature == 0:
        return int(logits.argmax())
    weights = np.exp((logits.astype(np.float64) - logits.max()) / temperature)
    likely = np.flatnonzero(weights > 1e-6)
    likely = likely[np.argsort(-weights[likely])]
    mass = weights[likely].cumsum()
    kept = mass[: np.searchsorted(mass, top_p * mass[-1]) + 1]
    return int(likely[np.searchsorted(kept, rng.random() * kept[-1])])


class EmbeddedChat:
    def __init__(self, model: Llama, worker: Worker, settings: LlmSettings) -> None:
        self._model = model
        self._worker = worker
        self._settings = settings
        self._cache = KvCache(model, settings.context_tokens)
        self._budget = settings.context_tokens - settings.max_tokens
        self._window = HistoryWindow(self._budget, lambda messages: len(self._tokens(messages)))
        self._rng = np.random.default_rng()

    def _prompt(self, messages: list[Message]) -> list[int]:
        return self._tokens(self._window.fit(messages))

    def _tokens(self, messages: list[Message]) -> list[int]:
        """Roles alternate only if they must: a small model may then repeat its greeting."""
        try:
            return self._model.prompt(messages)
        except TemplateError:
            return self._model.prompt(in_turns(messages))

    def _step(self, tokens: list[int]) -> NDArray[np.float32] | None:
        """Compute a little more of `tokens`; return the next logits once all are in the cache.

        It looks at the cache on the model thread, where a cancelled step may just have changed it.
        """
        start = min(self._cache.shared(tokens), len(tokens) - 1)
        logits = self._cache.write(start, tokens[start : start + _PREFILL_STEP])
        return logits if start + _PREFILL_STEP >= len(tokens) else None

    async def _logits(self, tokens: list[int], deadline: float) -> NDArray[np.float32]:
        while (logits := await self._worker.run(partial(self._step, tokens), deadline)) is None:
            deadline = max(deadline, time.monotonic())  # a long prompt must not starve the others
        return logits

    async def prefill(self, messages: list[Message]) -> None:
        tokens = self._prompt(messages)
        # Stop where the last message could still go on: what closes it would only be undone.
        longer = [*messages[:-1], messages[-1] | {"content": messages[-1]["content"] + " x"}]
        tokens = tokens[: shared_prefix(tokens, self._prompt(longer))]
        if self._cache.shared(tokens) < len(tokens) <= self._budget:
            await self._logits(tokens, time.monotonic() + _PREFILL_SLACK)

    async def generate(
        self, messages: list[Message], send: Send, offer: Offer | None = None
    ) -> str:
        settings = self._settings
        started = time.monotonic()
        offer = offer or Offer([])
        tokens = self._prompt(messages)
        offer.trimmed = self._window.newly_dropped()
        if len(tokens) > self._budget:
            raise LimitError(
                f"the prompt is {len(tokens)} tokens; llm.context_tokens leaves {self._budget}"
            )
        used = offer.tokens
        used.prompt = len(tokens)
        decoder = DecodeStream(skip_special_tokens=True)  # holds back incomplete characters
        reasoning = InlineReasoning(settings.starts_in_reasoning)
        for count in range(offer.token_limit(settings.max_tokens)):
            deadline = started + max(0, count - _URGENT_TOKENS) * _SPEAKING_PACE
            logits = await self._logits(tokens, deadline)
            token = sample(logits, settings.temperature or 0, settings.top_p or 1, self._rng)
            used.completion += 1
            if self._model.ends_reply(token):
                return "stop"
            tokens = [*tokens, token]
            if text := reasoning.push(decoder.step(self._model.tokenizer, token) or ""):
                await send(text)
        return "length"
