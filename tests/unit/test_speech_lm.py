from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cut, cut_sizes

from antiphon.services.lm.chunks import Chunker
from antiphon.services.lm.engine import TokenStream
from antiphon.services.lm.model import PromptedSpeechModel, SpeechModel
from antiphon.services.lm.sampling import Sampler
from antiphon.voice import tracks
from antiphon.voice.folder import VoiceFolder
from antiphon.voice.networks.bundle import VoiceNetworks

TEXT = "Sure, the last train leaves at 9:40 from the north platform. Shall I book a seat?"


@pytest.fixture(scope="module")
def model(voice):
    return SpeechModel(voice)


def generate(model, deltas, drafts=3, seed=0, speed=1.0, temperature=0.7):
    stream, tokens = TokenStream(model, speed, temperature, drafts, seed), []
    for delta in [*deltas, None]:
        stream.add_text(delta)
        tokens += stream.generate(10**6)
    return tokens, stream


def run_alone(model, state, step, drafts=0, speed=1.0):
    """One run of the graph at temperature 1, in which every pointer sees the step's window."""
    windows = np.tile(step.window, (2 * drafts + 1, 1))
    uniforms = np.full(drafts, 0.5, np.float32)
    return model.speculate(state, step, windows, model.conditioning(speed), uniforms, 1.0)


def ids(tokens):
    return [token.id for token in tokens]


@given(st.lists(st.integers(2, 40), min_size=1, max_size=30))
def test_tokens_keep_every_phoneme_boundary(durations):
    durations[-1] += -sum(durations) % tracks.FRAMES_PER_TOKEN
    timings, pointers, held = tracks.align(np.array(durations))
    frames = (pointers[:, None] + tracks.FRAME_OFFSETS[timings]).ravel()
    assert np.bincount(frames).tolist() == durations
    running = 0
    for timing, expected in zip(timings, held, strict=True):
        assert min(running, tracks.MAX_HELD) == expected
        running = tracks.held_after(running, timing)


def test_mtp_needs_far_fewer_passes_and_at_temperature_0_changes_nothing(model):
    tokens, stream = generate(model, [TEXT])
    assert stream.passes < 0.6 * len(tokens)
    greedy = [ids(generate(model, [TEXT], drafts, temperature=0)[0]) for drafts in (0, 3)]
    assert greedy[0] == greedy[1]


@pytest.mark.parametrize("drafted", [False, True])
def test_the_sampler_draws_from_the_backbones_distribution(model, drafted):
    step, later = (generate(model, [TEXT])[0][at].step for at in (0, 9))
    logits = run_alone(model, model.first_state(0), step).logits[0]
    sampler = Sampler(model.shape.codes, model.rhythm, 1.0, seed=0)
    counts, draws = Counter(), 20_000
    odds = sampler.odds(logits, step)
    poor = (odds + run_alone(model, model.first_state(0), later).odds[0]) / 2
    for _ in range(draws):
        counts[
            sampler.verify(odds, sampler.draw(poor), poor) if drafted else sampler.draw(odds)
        ] += 1
        sampler.advance()
    expected = draws * torch.tensor(logits).softmax(0).numpy()
    common = np.flatnonzero(expected >= 10)
    chi_square = sum((counts[token] - expected[token]) ** 2 / expected[token] for token in common)
    assert len(common) > 5
    assert chi_square < len(common) + 4 * np.sqrt(2 * len(common))


@pytest.mark.parametrize("module", [0, 1, 2])
def test_the_drafts_equal_torch_from_any_module_on(model, voice, module):
    step, networks = generate(model, [TEXT])[0][7].step, VoiceNetworks.load(voice)
    hidden = np.random.default_rng(0).standard_normal(model.shape.lm_dim, np.float32)
    text = networks.lm.phonemes(torch.tensor(step.window)).flatten()[None, None]
    track_ids = torch.tensor([[(step.previous, step.held, 0, 0)]])
    stacked = networks.lm.stack(track_ids, text, torch.full((1, 1, 1), 0.3))[0, 0]
    expected = networks.drafts[module](torch.tensor(hidden), stacked).detach()
    state = replace(model.first_state(module), hidden=hidden)
    run = run_alone(model, state, step, drafts=3, speed=np.exp(0.3))
    np.testing.assert_allclose(run.draft_hidden[module], expected, atol=1e-3)
    odds = networks.lm.head(expected).softmax(0).detach()
    np.testing.assert_allclose(run.draft_odds[module], odds, atol=1e-4)


@pytest.mark.parametrize("rhythm", [SpeechModel.rhythm, PromptedSpeechModel.rhythm])
def test_the_graphs_odds_are_the_samplers_where_no_timing_is_barred(voice, rhythm, monkeypatch):
    monkeypatch.setattr(SpeechModel, "rhythm", rhythm)
    model = SpeechModel(voice)
    step = generate(model, [TEXT])[0][7].step
    sampler = Sampler(model.shape.codes, model.rhythm, 0.7, seed=0)
    inputs = step.window[None], model.conditioning(1), np.zeros(0, np.float32), sampler.sharpness
    run = model.speculate(model.first_state(0), step, *inputs)
    np.testing.assert_allclose(run.odds[0], sampler.odds(run.logits[0], step), atol=1e-5)


@settings(max_examples=10)
@given(cut_sizes(12))
def test_cutting_the_text_does_not_change_the_tokens(model, sizes):
    assert ids(generate(model, cut(TEXT, sizes))[0]) == ids(generate(model, [TEXT])[0])


def test_speech_starts_after_a_few_words_of_an_unfinished_sentence(model, voice):
    chunker = Chunker(TokenStream(model, 1.0, 0.7, 3, 0), voice, first_seconds=0.1)
    assert chunker.next(["The "]) is None
    assert chunker.next(["capital of "]).speech.tokens


def test_a_reply_opens_with_the_token_in_which_its_silence_ends():
    voice = VoiceFolder("john")  # its teacher opens with a long silence
    model = SpeechModel(voice)
    tokens, _ = generate(model, [TEXT])
    opening = max(at for at, token in enumerate(tokens) if token.phoneme == 0)
    assert opening > 0
    chunker = Chunker(TokenStream(model, 1.0, 0.7, 3, 0), voice, first_seconds=0.1)
    chunks = [chunker.next([TEXT, None]), *iter(lambda: chunker.next([]), None)]
    assert [t.id for chunk in chunks for t in chunk.speech.tokens] == ids(tokens[opening:])


def test_no_phoneme_is_skipped_or_repeated_even_when_sampling_wildly(model):
    tokens, _ = generate(model, [TEXT], temperature=2.0)
    advances = tracks.ADVANCE[np.array(ids(tokens)) // model.shape.codes]
    assert [token.phoneme for token in tokens] == [0, *advances.cumsum()[:-1]]
    stream = TokenStream(model, 1.0, 0.7, 0, 0)
    words = stream.add_text(TEXT) + stream.add_text(None)
    assert advances.sum() == sum(len(word.phonemes) for word in words)


@pytest.mark.parametrize("speed", [0.6, 1.5, 2.0])
def test_speed_scales_the_length(model, speed):
    normal, changed = (
        sum(len(generate(model, [TEXT], seed=n, speed=s)[0]) for n in range(4))
        for s in (1.0, speed)
    )
    assert normal / changed == pytest.approx(speed, rel=0.15)


def test_the_cached_sliding_window_equals_torch_on_the_whole_sequence(model, voice, monkeypatch):
    shape, state_after, streamed = model.shape, model.state_after, []

    def keeping_logits(state, run, row, accepted):
        streamed.append(run.logits[state.module : row + 1])
        return state_after(state, run, row, accepted)

    monkeypatch.setattr(model, "state_after", keeping_logits)
    steps = [token.step for token in generate(model, cut(TEXT, [1, 4, 2]))[0]]
    assert len(steps) > 2 * shape.lm_window
    lm = VoiceNetworks.load(voice).lm
    track_ids = torch.tensor([[(s.previous, min(s.held, tracks.MAX_HELD), 0, 0) for s in steps]])
    text = lm.phonemes(torch.tensor(np.array([s.window for s in steps]))).flatten(1)[None]
    perturbation = torch.zeros_like(text, requires_grad=True)
    bias = torch.tensor(tracks.attention_bias(len(steps), 0, shape.lm_heads, shape.lm_window))
    whole = lm(lm.stack(track_ids, text + perturbation, torch.zeros(1, len(steps), 1)), bias)[0][0]
    np.testing.assert_allclose(np.concatenate(streamed), whole.detach(), atol=2e-3)
    whole[5].max().backward()
    assert perturbation.grad[0, :6].any()
    assert not perturbation.grad[0, 6:].any()  # causal


def test_words_and_visemes_follow_the_tokens(model, voice):
    chunker = Chunker(TokenStream(model, 1.0, 0.7, 3, 0), voice, first_seconds=0.1)
    chunks = [chunker.next([TEXT, None]), *iter(lambda: chunker.next([]), None)]
    words, visemes = (
        [x for chunk in chunks for x in getattr(chunk, n)] for n in ("words", "visemes")
    )
    assert [word.text for word in words] == TEXT.split()
    times = [time for word in words for time in (word.start, word.end)]
    assert times == sorted(times)
    assert all(word.end > word.start for word in words)
    assert [v.start for v in visemes[1:]] == [v.end for v in visemes[:-1]]
    assert visemes[-1].end == pytest.approx(sum(chunk.seconds for chunk in chunks))
    book = next(word for word in words if word.text == "book")
    assert [v.name for v in visemes if v.end > book.start and v.start < book.end][-3:] == [
        "PP",
        "ou",
        "kk",
    ]
