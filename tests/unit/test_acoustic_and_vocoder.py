import numpy as np
import pytest
import torch
from hypothesis import given, settings
from support import cut, cut_sizes, teacher, vocode_whole

from antiphon import InvalidInputError
from antiphon.services.acoustic.engine import AcousticModel, LatentStream
from antiphon.services.lm.chunks import Chunker
from antiphon.services.lm.engine import TokenStream
from antiphon.services.lm.model import SpeechModel
from antiphon.services.vocoder.engine import FadeIn
from antiphon.v1.lm_pb2 import SpeechTokens, WordSpan
from antiphon.voice import tracks
from antiphon.voice.networks.bundle import VoiceNetworks
from antiphon.voice.vocoding import AudioStream, VocoderModel


@pytest.fixture(scope="module")
def speech(voice):
    chunker = Chunker(TokenStream(SpeechModel(voice), 1.0, 0.7, 3, 0), voice, 0.1)
    merged = SpeechTokens()
    for chunk in [
        chunker.next(["Ah, all our old oars are worn.", None]),
        *iter(lambda: chunker.next([]), None),
    ]:
        merged.MergeFrom(chunk.speech)
    return merged


@pytest.fixture(scope="module")
def acoustic(voice):
    return AcousticModel(voice)


@pytest.fixture(scope="module")
def vocoder(voice):
    return VocoderModel(voice)


def decode(model, pieces, steps=2, noise=0.7, words=()):
    stream = LatentStream(model, steps, noise, seed=0)
    for word in words:
        stream.perturb(word)
    return np.concatenate([*map(stream.push, pieces), stream.finish()])


def vocode(model, pieces):
    stream = AudioStream(model)
    return np.concatenate(
        [*map(stream.push, pieces), stream.push(np.zeros((0, model.channels), "f4"), True)]
    )


@settings(max_examples=10)
@given(cut_sizes(9))
def test_chunked_latents_equal_whole(acoustic, speech, sizes):
    whole = decode(acoustic, [speech.tokens])
    assert len(whole) == tracks.FRAMES_PER_TOKEN * len(speech.tokens)
    np.testing.assert_allclose(decode(acoustic, cut(speech.tokens, sizes)), whole, atol=1e-3)


@pytest.mark.parametrize("steps", [1, 2, 5])
def test_lookahead_is_fixed_whatever_the_steps(acoustic, speech, steps):
    early = LatentStream(acoustic, steps, 0.7, seed=0).push(speech.tokens[:10])
    assert len(early) == tracks.FRAMES_PER_TOKEN * (10 - acoustic.shape.acoustic_lookahead)
    np.testing.assert_allclose(
        early, decode(acoustic, [speech.tokens], steps)[: len(early)], atol=1e-3
    )


def test_the_served_graphs_equal_torch_and_text_takes_gradients(acoustic, speech, voice):
    network = VoiceNetworks.load(voice).acoustic
    timing, code = np.divmod([token.id for token in speech.tokens], acoustic.shape.codes)
    held = [min(token.held_frames, tracks.MAX_HELD) for token in speech.tokens]
    windows = np.array([list(token.window) for token in speech.tokens])
    text = network.encoder.text.phonemes(
        torch.tensor(tracks.frame_windows(windows, timing))
    ).flatten(2)
    perturbation = torch.zeros_like(text, requires_grad=True)
    condition = network.condition(
        torch.tensor(np.stack([timing, held, code], 1))[None], (text + perturbation)[None]
    )
    one = torch.ones(1, 1, 1)
    x = network.predict(
        torch.zeros(1, condition.shape[1], acoustic.shape.token_width), 0 * one, one, condition
    )
    expected = x.detach().numpy().reshape(-1, acoustic.shape.latent_dim)
    served = decode(acoustic, [speech.tokens], steps=1, noise=0)[: len(expected)]
    np.testing.assert_allclose(
        (served - acoustic.mean) @ np.linalg.pinv(acoustic.axes), expected, atol=0.01
    )
    x.sum().backward()
    assert perturbation.grad.any()


def test_a_perturbation_changes_its_word_and_not_the_start(acoustic, speech):
    word = WordSpan()
    word.CopyFrom(speech.words[-1])
    word.perturbation.extend([1.0] * word.phoneme_count * acoustic.shape.phoneme_dim)
    change = np.abs(
        decode(acoustic, [speech.tokens], words=[word]) - decode(acoustic, [speech.tokens])
    )
    assert change[:40].max() == 0
    assert change.max() > 0.5
    word.perturbation.append(0)
    with pytest.raises(InvalidInputError, match="perturbation"):
        decode(acoustic, [], words=[word])


@pytest.mark.parametrize("frames", [1, 5, 97])
@pytest.mark.parametrize("size", [1, 7, 32])
def test_the_streamed_vocoder_equals_the_teachers_on_the_whole(
    acoustic, vocoder, speech, size, frames
):
    latents = decode(acoustic, [speech.tokens])[:frames]
    assert len(latents) == frames
    whole = vocode(vocoder, [latents])
    np.testing.assert_allclose(vocode(vocoder, cut(latents, [size])), whole, atol=1e-5)
    np.testing.assert_allclose(whole, vocode_whole(teacher(), latents), atol=3e-3)  # fp16 weights


def test_chunks_decoded_apart_do_have_seams(acoustic, vocoder, speech):
    latents = decode(acoustic, [speech.tokens])
    apart = np.concatenate([vocode(vocoder, [piece]) for piece in cut(latents, [32])])
    assert np.abs(apart - vocode(vocoder, [latents])).max() > 0.02


def test_no_tokens_give_no_audio(acoustic, vocoder):
    assert len(vocode(vocoder, [decode(acoustic, [])])) == 0


@pytest.mark.parametrize("pieces", [1, 3, 500])
def test_only_the_first_milliseconds_are_faded_however_the_audio_is_cut(pieces):
    fade, loud = FadeIn(16_000), np.ones(400, np.float32)
    faded = np.concatenate([fade.apply(piece) for piece in np.array_split(loud, pieces)])
    assert faded[0] == 0
    assert (np.diff(faded[:80]) > 0).all()
    assert (faded[80:] == 1).all()


@pytest.mark.parametrize("frames", [1, 5, 97])
@pytest.mark.parametrize("size", [1, 7, 32])
def test_the_light_vocoder_streams_with_no_seams(acoustic, voice, speech, size, frames):
    light = VocoderModel(voice, light=True)
    latents = decode(acoustic, [speech.tokens])[:frames]
    whole = vocode(light, [latents])
    assert len(whole) == frames * voice.manifest.frame_samples
    np.testing.assert_allclose(vocode(light, cut(latents, [size])), whole, atol=1e-5)


def test_the_light_vocoder_is_another_that_makes_nearly_the_same_waveform(
    acoustic, vocoder, voice, speech
):
    latents = decode(acoustic, [speech.tokens])
    full, light = vocode(vocoder, [latents]), vocode(VocoderModel(voice, light=True), [latents])
    assert 0.001 < np.square(light - full).sum() / np.square(full).sum() < 0.15
