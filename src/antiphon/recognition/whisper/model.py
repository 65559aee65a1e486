"""Greedy Whisper decoding, capped by the audio's length and sped up by an earlier guess."""

import json
import unicodedata
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import regex
from numpy.typing import NDArray
from onnxruntime import RunOptions
from tokenizers import Tokenizer

from ...core.arrays import Floats
from ...core.errors import InvalidInputError
from ...core.settings import Device
from ...core.spacing import UNSPACED, starts_unspaced
from ...models.onnx_runtime import on_host, open_graph, run_keeping, session_options, shape_of
from ..features import RATE
from ..logits import log_softmax
from .beams import Step, endings, search
from .biasing import BiasedChoice, PhraseTrie
from .encoder import BlockCache, Encoder, EncoderOutput
from .languages import AUTO, is_subtitle_credit, tokens_per_second, whisper_code
from .word_times import POSITION, TimedWord, alignment_heads, timed_words

_SPARE_TOKENS = 10
_MAX_TOKENS = 224  # Whisper's own limit, which only a script that needs more may pass
_ACCENT_OR_MARK = regex.compile(r"[\u0300-\u036f\p{P}\s]")
_BEAM_LEEWAY = 1.25  # times the tokens of the greedy hypothesis
_MOST_CANDIDATES = 100
_MAX_PROMPT_TOKENS = 200
_MAX_CUE_TOKENS = 64
_MOST_DRIFT, _REJOINED_TOKENS = 4, 10
_LOOP = regex.compile(rf"(\b\w.{{0,80}}?\W+|[{UNSPACED}].{{0,40}}?)\1{{3,}}", regex.IGNORECASE)
_MARKS = " .,?!-¿¡。，、？！।"
_NO_SPEECH, _UNSURE = 0.6, -1.0  # Whisper's own thresholds: a probability, a mean log probability
_REPETITIVE = 2.4  # and a compression ratio


@dataclass(frozen=True)
class Hypothesis:
    text: str = ""
    tokens: tuple[int, ...] = ()
    confidence: float = field(default=0.0, compare=False)
    words: tuple[TimedWord, ...] = ()  # once it has been aligned
    language: str = field(default="", compare=False)  # the code that it was decoded as
    language_guessed: bool = field(default=False, compare=False)  # the audio does not show it


class Whisper:
    def __init__(
        self,
        folder: Path,
        sample: Floats,
        language: str,
        threads: int,
        device: Device = "cpu",
    ) -> None:
        self._encoder = Encoder(folder, sample, threads, device)
        self._decoder = open_graph(folder / "decoder.onnx", session_options(threads), device)
        self._embeddings = np.load(folder / "embeddings.npy", mmap_mode="r")
        self._positions = np.load(folder / "positions.npy")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.encode_special_tokens = True  # a vocabulary entry is only ever text
        config = json.loads((folder / "generation_config.json").read_bytes())
        self._end = config["eos_token_id"]
        self._no_speech = config["no_timestamps_token_id"] - 1
        self._previous = self._no_speech - 1  # not every checkpoint has `prev_sot_token_id`
        suppressed = config.get("suppress_tokens") or []
        self._suppressed = np.array([t for t in suppressed if 0 <= t < self._end], np.intp)
        marks = [self._tokenizer.encode(mark, add_special_tokens=False).ids for mark in ".?!。"]
        self._closers = np.array([self._end, *(ids[0] for ids in marks if len(ids) == 1)])
        self._config = config
        self._language = "en" if whisper_code(language) == AUTO else language
        # By code, each one's token. An English-only checkpoint has none.
        self.languages: dict[str, int] = {
            name.strip("<|>"): token for name, token in (config.get("lang_to_id") or {}).items()
        }
        self.fingerprint = f"{zlib.crc32(self._positions):08x}"  # tells checkpoints apart
        self.check_languages(language)
        self._empty_cache = {
            value.name: np.zeros(
                [size if isinstance(size, int) else 0 for size in value.shape], "f4"
            )
            for value in self._decoder.get_inputs()
            if value.name.startswith("cached")
        }
        depth = len(self._empty_cache) // 2
        outputs = [output.name for output in self._decoder.get_outputs()]
        self._step_outputs = outputs[:-depth]
        self._attention_outputs = outputs[-depth:]
        heads = len(self._empty_cache["cached_keys0"])
        self._alignment_heads = alignment_heads(config.get("alignment_heads") or [], depth, heads)

    def check_languages(self, language: str, candidates: Sequence[str] = ()) -> None:
        """`language` may be "auto"."""
        if len(candidates) > _MOST_CANDIDATES:
            raise InvalidInputError(f"languages: at most {_MOST_CANDIDATES} may be listed")
        if whisper_code(language) != AUTO or not self.languages:
            self.start_tokens(language)
        for code in map(whisper_code, candidates):
            if code not in (self.languages or ["en"]):
                raise InvalidInputError(f"languages: {self._unknown(code)}")

    def _unknown(self, code: str) -> str:
        if self.languages:
            return f"this Whisper does not know {code!r}; set one of its codes, such as es or zh"
        return (
            f"this Whisper knows only English; for {code!r}, set asr.model to a multilingual one, "
            "such as openai/whisper-base"
        )

    def start_tokens(self, language: str) -> list[int]:
        config = self._config
        code = whisper_code(language or self._language)
        start = [config["decoder_start_token_id"], config["no_timestamps_token_id"]]
        if token := self.languages.get(code):
            start[1:1] = token, config["task_to_id"]["transcribe"]
        elif code != "en":
            advice = ", or auto" if self.languages else ""
            raise InvalidInputError(f"language: {self._unknown(code)}{advice}")
        return start

    def language_odds(
        self, encoded: EncoderOutput, options: RunOptions | None = None
    ) -> dict[str, float]:
        """Log probabilities by code, from one step of the decoder. A prompt would sway them."""
        start = [self._config["decoder_start_token_id"]]
        logits = self._extend(start, dict(self._empty_cache), encoded, 0, options)[0]
        odds = log_softmax(logits[list(self.languages.values())])
        return dict(zip(self.languages, odds.tolist(), strict=True))

    def _tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(_led(text), add_special_tokens=False).ids if text else []

    def prompt(self, vocabulary: Sequence[str], cue: str = "") -> list[int]:
        """Tokens that present `vocabulary`, and what fits of `cue`, as said just before."""
        ids = self._tokens(f"{', '.join(vocabulary)}." if vocabulary else "")
        if len(ids) > _MAX_PROMPT_TOKENS:
            raise InvalidInputError(
                f"vocabulary: {len(ids)} tokens; at most {_MAX_PROMPT_TOKENS} fit"
            )
        if room := min(_MAX_CUE_TOKENS, _MAX_PROMPT_TOKENS - len(ids)):
            ids += self._tokens(cue)[-room:]
        return [self._previous, *ids] if ids else []

    def phrase_trie(self, phrases: Sequence[str]) -> PhraseTrie:
        """For `decode` to lean towards."""
        return PhraseTrie(phrases, self._tokens, self._tokenizer.decode)

    def _inputs(
        self,
        tokens: Sequence[int],
        cache: dict[str, Floats],
        encoded: EncoderOutput,
        first_row: int,
    ) -> dict[str, NDArray[np.generic]]:
        past = _length(cache)
        count = len(tokens)
        return {
            "embedded": self._embeddings[list(tokens)] + self._positions[past : past + count],
            "mask": np.triu(np.full((count, past + count), -1e9, np.float32), past + 1),
            "bias": encoded.bias,
            "first_row": np.array([first_row]),
            **cache,
            **encoded.layers,
        }

    def _extend(
        self,
        tokens: Sequence[int],
        cache: dict[str, Floats],
        encoded: EncoderOutput,
        first_row: int,
        options: RunOptions | None,
    ) -> Floats:
        """Append `tokens` to `cache`; return the logits after each, from `first_row` on."""
        return self._run(self._inputs(tokens, cache, encoded, first_row), cache, options)

    def _run(
        self,
        inputs: dict[str, NDArray[np.generic]],
        cache: dict[str, Floats],
        options: RunOptions | None = None,
    ) -> Floats:
        logits: Floats
        outputs = self._step_outputs
        logits, *extended = run_keeping(self._decoder, outputs, inputs, outputs[1:], options)
        cache.update(zip(list(cache), extended, strict=True))
        return logits

    def encode(
        self, audio: Floats, options: RunOptions | None = None, cache: BlockCache | None = None
    ) -> EncoderOutput:
        return self._encoder.encode(audio, options, cache)

    def layer_values(self, audio: Floats) -> list[Floats]:
        return self._encoder.layer_values(audio)

    def transcribe(
        self,
        audio: Floats,
        prompt: Sequence[int] = (),
        guess: Sequence[int] = (),
        options: RunOptions | None = None,
        language: str = "",
    ) -> Hypothesis:
        """Transcribe up to 30 seconds. `guess` is checked in one pass and changes only the speed.

        Setting `options.terminate` from another thread abandons the work with an exception.
        """
        return self.decode(self.encode(audio, options), prompt, guess, options, language)

    def decode(
        self,
        encoded: EncoderOutput,
        prompt: Sequence[int] = (),
        guess: Sequence[int] = (),
        options: RunOptions | None = None,
        language: str = "",
        phrases: PhraseTrie | None = None,
    ) -> Hypothesis:
        code = whisper_code(language or self._language)
        start = self.start_tokens(code)
        limit = int(encoded.samples / RATE * tokens_per_second(code)) + _SPARE_TOKENS
        room = len(self._positions) - len(start) - 1
        most = min(room, max(_MAX_TOKENS, limit))
        limit = min(limit, most)
        prompt = _shortened(prompt, room - most)
        cache = dict(self._empty_cache)
        opening = [*prompt, *start]
        ahead = guess[:limit]  # already fed: `rows` holds the logits after each
        rows = self._extend([*opening, *ahead], cache, encoded, len(prompt), options)
        no_speech = np.exp(log_softmax(rows[0])[self._no_speech])
        rows = rows[len(start) - 1 :]
        tokens: list[int] = []
        log_probabilities: list[float] = []
        looped = False
        biased = BiasedChoice(phrases) if phrases else None
        while len(tokens) < most and not looped:
            logits = rows[0, : self._end + 1]
            rows = rows[1:]
            logits[self._suppressed] = -np.inf
            token = biased.choose(logits) if biased else int(logits.argmax())
            log_probabilities.append(float(log_softmax(logits)[token]))
            if token == self._end:
                break
            if ahead and token == ahead[0]:
                ahead = ahead[1:]
            else:
                cache = _rolled_back(cache, len(opening) + len(tokens))
                ahead = _rejoined(guess, token, len(tokens))[: most - len(tokens) - 1]
                rows = self._extend([token, *ahead], cache, encoded, 0, options)
            tokens.append(token)
            looped = len(tokens) >= limit and self._rambles(tokens, log_probabilities)
        if no_speech > _NO_SPEECH and sum(log_probabilities) / (len(tokens) + 1) < _UNSURE:
            return Hypothesis(language=code)
        return self._written(tokens, log_probabilities, code, looped)

    def _written(
        self, tokens: Sequence[int], log_probabilities: Sequence[float], code: str, looped: bool
    ) -> Hypothesis:
        text = self._tokenizer.decode(tokens).replace("\ufffd", "").strip()  # half a character
        if looped:
            text = cut_loop(text)
        if not any(char.isalnum() for char in text) or is_subtitle_credit(text):
            return Hypothesis("", tuple(tokens), language=code)
        confidence = self._confidence(tokens, log_probabilities)
        return Hypothesis(text, tuple(tokens), confidence, language=code)

    def _stepping(self, encoded: EncoderOutput, opening: Sequence[int]) -> tuple[Step, Floats]:
        """For a beam search: its step, and the logits after `opening`."""
        cache = dict(self._empty_cache)

        def allowed(logits: Floats) -> Floats:
            logits[:, self._suppressed] = -np.inf
            return logits[:, : self._end + 1]

        def step(tokens: Sequence[int], position: int, mask: Floats) -> Floats:
            embedded = self._embeddings[list(tokens)] + self._positions[position]
            inputs = {"embedded": embedded, "mask": mask, "first_row": np.array([0])}
            return allowed(
                self._run({**inputs, "bias": encoded.bias, **cache, **encoded.layers}, cache)
            )

        return step, allowed(self._extend(opening, cache, encoded, len(opening) - 1, None))

    def alternatives(
        self, encoded: EncoderOutput, beams: int, longest: int, language: str = ""
    ) -> list[tuple[str, float]]:
        """Texts of up to `longest` tokens, with their log probabilities."""
        opening = self.start_tokens(language)
        ended = endings(*self._stepping(encoded, opening), len(opening), beams, longest)
        return [(self._tokenizer.decode(beam.tokens).strip(), beam.total) for beam in ended]

    def reconsidered(
        self, encoded: EncoderOutput, greedy: Hypothesis, prompt: Sequence[int], beams: int
    ) -> Hypothesis:
        """By beam search, which hears a word by those after it too."""
        start = self.start_tokens(greedy.language)
        room = len(self._positions) - len(start) - 1
        longest = min(room, int(_BEAM_LEEWAY * len(greedy.tokens)) + _SPARE_TOKENS)
        opening = [*_shortened(prompt, room - longest), *start]
        best = search(*self._stepping(encoded, opening), len(opening), beams, longest)
        if best is None or self._rambles(best.tokens, best.log_probabilities):
            return greedy
        better = self._written(best.tokens, best.log_probabilities, greedy.language, looped=False)
        # A beam can win by leaving accents and marks out: "que hora es" for "¿Qué hora es?".
        if _bare_letters(better.text) in ("", _bare_letters(greedy.text)):
            return greedy
        return replace(greedy, text=better.text, confidence=better.confidence)

    def _rambles(self, tokens: Sequence[int], log_probabilities: Sequence[float]) -> bool:
        """Of more tokens than such audio usually holds. Fast talk needs them."""
        text = self._tokenizer.decode(tokens)
        if np.mean(log_probabilities) < _UNSURE or _LOOP.search(text + " "):
            return True
        # By characters: any text compresses well in a script whose letters take three bytes.
        return len(text) > _REPETITIVE * len(zlib.compress(text.encode()))

    def _confidence(self, tokens: Sequence[int], log_probabilities: Sequence[float]) -> float:
        """The geometric mean, leaving out punctuation, which is always in doubt."""
        of_words = [
            log_probability
            for token, log_probability in zip(tokens, log_probabilities, strict=False)
            if self._tokenizer.decode([token]).strip(_MARKS)
        ]
        return float(np.exp(np.mean(of_words)))

    def likelihood(
        self, encoded: EncoderOutput, text: str, prompt: Sequence[int] = (), language: str = ""
    ) -> float:
        """The log probability that the audio says `text`, whatever mark follows."""
        tokens = self._tokens(text.rstrip(".?!。？！।"))[:_MAX_TOKENS]
        opening = [*prompt, *self.start_tokens(language)]
        cache = dict(self._empty_cache)
        *rows, last = self._extend([*opening, *tokens], cache, encoded, len(opening) - 1, None)
        said = sum(log_softmax(row)[token] for row, token in zip(rows, tokens, strict=True))
        return float(said + np.logaddexp.reduce(log_softmax(last)[self._closers]))

    def align(
        self, audio: Floats, encoded: EncoderOutput, text: str, language: str = ""
    ) -> tuple[TimedWord, ...]:
        """When each word of `text` is said, from one pass of the decoder over all of it."""
        if not text:
            return ()
        start = self.start_tokens(language)
        encoding = self._tokenizer.encode(_led(text), add_special_tokens=False)
        tokens = [*start, *encoding.ids][: len(self._positions)]
        inputs = self._inputs(tokens, self._empty_cache, encoded, len(tokens) - 1)
        layers = run_keeping(self._decoder, self._attention_outputs, inputs, ())
        attention = np.mean([layers[layer][head] for layer, head in self._alignment_heads], axis=0)
        # A row attends to the sound of the token that it predicts. The last predicts the end.
        attention = attention[len(start) - 1 :, : max(1, len(audio) // POSITION)]
        lead = len(_led(text)) - len(text)
        spans = [(max(0, first - lead), end - lead) for first, end in encoding.offsets]
        return timed_words(text, spans[: len(attention) - 1], attention, audio)


def _length(cache: dict[str, Floats]) -> int:
    return shape_of(cache["cached_keys0"])[2]


def _rolled_back(cache: dict[str, Floats], length: int) -> dict[str, Floats]:
    """The cache leaves the device only when a guess was wrong."""
    if _length(cache) == length:
        return cache
    return {
        name: on_host(held)[..., :length] if "keys" in name else on_host(held)[:, :length]
        for name, held in cache.items()
    }


def _bare_letters(text: str) -> str:
    return _ACCENT_OR_MARK.sub("", unicodedata.normalize("NFD", text.casefold()))


def _shortened(prompt: Sequence[int], room: int) -> Sequence[int]:
    """To its end, so that the speech's own tokens fit the decoder."""
    if len(prompt) <= room:
        return prompt
    return [prompt[0], *prompt[1 - room :]] if room > 1 else []


def _led(text: str) -> str:
    """As Whisper writes it: after a space, in a script that has them."""
    return text if starts_unspaced(text) else f" {text}"


def _rejoined(guess: Sequence[int], token: int, position: int) -> Sequence[int]:
    """What the guess has after `token`, for a hypothesis that left it and has come back."""
    nearby = range(max(0, position - _MOST_DRIFT), min(len(guess), position + _MOST_DRIFT + 1))
    found = [at for at in nearby if guess[at] == token]
    if not found:
        return ()
    after = min(found, key=lambda at: abs(at - position)) + 1
    return guess[after : after + _REJOINED_TOKENS]


def cut_loop(text: str) -> str:
    """Keep the text up to and including one copy of the phrase that it gets stuck on."""
    loop = _LOOP.search(text + " ")
    return text[: loop.end(1)].rstrip(" ,-，、") if loop else ""
