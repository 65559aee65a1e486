"""The loss of each stage of the cloning recipe, and the fit of the basis that they share."""

import copy

import torch
from torch import Tensor
from torch.nn import functional

from ...voice.cloning.frames import BANDS, CHANNELS, ENVELOPE, PITCH
from ...voice.networks.prompted import Basis, CloningNetworks, PromptedDecoder
from ...voice.networks.speech_lm import token_loss
from ...voice.tracks import FRAME_WINDOW, attention_bias
from ..trainer import Loss
from ..voice.objectives import draft_error, flow_error, k_means, meanflow_error
from .aligner import Aligner
from .dataset import LONGEST_CROP, Dataset

_ACOUSTIC_CROP = 48
_BASIS_TOKENS = 32_768
_SOURCE_SCALES = 0.14, 0.3, 0.5, 0.5, 0.5  # pitch, voicing and periodicity, for a latent of 1
_BAND_WEIGHTS = 1.7, 0.55  # lowest and highest: the low ones vary least, and are heard most
_LM_DROPOUT = 0.15
_WRONG_CODE_SHARE = 0.03  # teaches the decoder to smooth over an unlucky code
_GUESS_WEIGHT = 0.3
_CLARITY_WEIGHT = 0.08


def fit_basis(basis: Basis, data: Dataset) -> None:
    """Latents are the source's channels, and then principal components of the envelope."""
    relative = data.batch(_BASIS_TOKENS, _ACOUSTIC_CROP, False).relative.flatten(0, 1)
    contours = relative[torch.randperm(len(relative)), :, PITCH]
    basis.codebook.copy_(k_means(contours, len(basis.codebook)))
    frames = relative.flatten(0, 1)
    weights = torch.linspace(*_BAND_WEIGHTS, BANDS, device=frames.device)
    variance, axes = torch.linalg.eigh((frames[:, ENVELOPE] * weights).T.cov())
    sources = CHANNELS - BANDS
    kept = len(basis.axes) - sources
    variance, axes = variance.flip(0)[:kept], axes.flip(1).T[:kept]
    # Half-whitened: weak components get a say in the loss without drowning the strong ones.
    scale = variance**0.25 * variance.sqrt().mean().sqrt()
    basis.mean.copy_(frames.mean(0))
    basis.axes[:sources, BANDS:] = frames.new_tensor(_SOURCE_SCALES).diag()
    basis.axes[sources:, ENVELOPE] = axes * scale[:, None] / weights
    basis.inverse[BANDS:, :sources] = basis.axes[:sources, BANDS:].inverse()
    basis.inverse[ENVELOPE, sources:] = (axes / scale[:, None] * weights).T


def _stacked(
    networks: CloningNetworks, data: Dataset, tokens: int, held_out: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """The LM's input, its attention bias, and the tokens to come."""
    lm, shape, columns = networks.lm, networks.acoustic.shape, data.columns
    batch = data.batch(tokens, LONGEST_CROP, held_out)
    codes = networks.acoustic.basis.codes(batch.relative)
    said = columns["timing"][batch.index].long() * shape.codes + codes
    previous = said.roll(1, 1)
    previous[columns["opens"][batch.index]] = shape.vocabulary
    previous[:, 0] = shape.vocabulary
    ids = torch.stack([previous, columns["held"][batch.index].long()], 2)
    text = lm.phonemes(columns["window"][batch.index].long()).flatten(2)
    text = functional.dropout(text, _LM_DROPOUT, training=not held_out)
    stacked = lm.stack(ids, text, lm.listen(batch.prompt, batch.language, batch.human))
    bias = attention_bias(LONGEST_CROP, 0, shape.lm_heads, shape.lm_window)
    return stacked, torch.from_numpy(bias).to(ids.device), said


def lm_loss(networks: CloningNetworks, data: Dataset) -> Loss:
    def loss(tokens: int, held_out: bool) -> Tensor:
        stacked, bias, said = _stacked(networks, data, tokens, held_out)
        stacked = functional.dropout(stacked, _LM_DROPOUT, training=not held_out)
        return token_loss(networks.lm(stacked, bias)[0], said)

    return loss


def draft_loss(networks: CloningNetworks, data: Dataset) -> Loss:
    networks.lm.requires_grad_(False)

    def loss(tokens: int, held_out: bool) -> Tensor:
        stacked, bias, _ = _stacked(networks, data, tokens, held_out)
        return draft_error(networks.drafts, networks.lm, stacked, bias)

    return loss


def _conditioned(
    decoder: PromptedDecoder, data: Dataset, tokens: int, held_out: bool
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Conditions, the encoder's guesses, the clean latents, and each frame's symbol."""
    batch = data.batch(tokens, _ACOUSTIC_CROP, held_out)
    columns = data.columns
    code = decoder.basis.codes(batch.relative)
    wrong = torch.rand(code.shape, device=code.device) < _WRONG_CODE_SHARE
    code = torch.where(wrong, torch.randint_like(code, decoder.shape.codes), code)
    timing = columns["timing"][batch.index].long()
    held = columns["held"][batch.index].long()
    windows = columns["frame_window"][batch.index].long()
    text = decoder.encoder.text.phonemes(windows).flatten(3)
    *heard, _ = decoder.listen(batch.prompt, batch.language, batch.human)
    condition, guess = decoder.conditioned(torch.stack([timing, held, code], 2), text, *heard)
    with torch.autocast(code.device.type, enabled=False):
        clean = decoder.basis(batch.relative[:, : condition.shape[1]]).flatten(2)
    return (
        condition,
        guess,
        clean,
        windows[:, : condition.shape[1], :, FRAME_WINDOW // 2].flatten(1),
    )


def flow_loss(decoder: PromptedDecoder, data: Dataset, aligner: Aligner) -> Loss:
    """The aligner must know each sound, which pulls it away from the sounds that it is like."""
    aligner = copy.deepcopy(aligner).requires_grad_(False).to(decoder.basis.mean.device)

    def loss(tokens: int, held_out: bool) -> Tensor:
        condition, guess, clean, symbols = _conditioned(decoder, data, tokens, held_out)
        error, predicted = flow_error(decoder, condition, clean)
        latents = predicted.reshape(*symbols.shape, -1)
        misheard = aligner.mishearing(decoder.basis.mean + latents @ decoder.basis.axes, symbols)
        guess_error = functional.mse_loss(guess.float(), clean)
        return error + _GUESS_WEIGHT * guess_error + _CLARITY_WEIGHT * misheard

    return loss


def meanflow_loss(decoder: PromptedDecoder, data: Dataset) -> Loss:
    """`decoder` must hold the flow model's weights. Only its denoiser goes on learning."""
    flow = copy.deepcopy(decoder).requires_grad_(False)
    decoder.encoder.requires_grad_(False)

    def loss(tokens: int, held_out: bool) -> Tensor:
        condition, _, clean, _ = _conditioned(flow, data, tokens, held_out)
        return meanflow_error(decoder, flow, condition, clean)

    return loss
