"""The loss of each training stage. Each draws its own batch of about `tokens` tokens."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...voice.networks.acoustic import AcousticDecoder, PhonemePrior
from ...voice.networks.speech_lm import SpeechLM, token_loss
from ...voice.tracks import attention_bias
from ..trainer import Loss
from .dataset import TokenDataset

_LM_CROP, _ACOUSTIC_CROP = 64, 64
_LM_DROPOUT = 0.1
_WRONG_CODE_SHARE = 0.04  # teaches the decoder to trust the phonemes over an unlucky code
_INTEGRATION_STEPS = 6
_K_MEANS_ROUNDS = 25


def k_means(points: Tensor, count: int) -> Tensor:
    """The centres. `points` must be in no order."""
    centres = points[:count].clone()
    for _ in range(_K_MEANS_ROUNDS):
        nearest = torch.cdist(points, centres).argmin(1)
        sums = torch.zeros_like(centres).index_add_(0, nearest, points)
        centres = sums / nearest.bincount(minlength=count).clamp(min=1)[:, None]
    return centres


def prior_loss(prior: PhonemePrior, data: TokenDataset) -> Loss:
    def loss(tokens: int, held_out: bool) -> Tensor:
        return prior_residual(prior, data, data.crops(tokens, 2, held_out)).square().mean()

    return loss


def prior_residual(prior: PhonemePrior, data: TokenDataset, index: Tensor) -> Tensor:
    inputs = (track[index].long() for track in (data.frame_window, data.timing, data.held))
    expected: Tensor = prior(*inputs)
    return data.latent[index].float() - expected


def _stacked(lm: SpeechLM, data: TokenDataset, index: Tensor) -> tuple[Tensor, Tensor]:
    """The LM's input and attention bias for a batch of crops."""
    shape = data.shape
    previous = torch.where(data.opens[index], shape.vocabulary, data.tokens(index - 1))
    only = torch.zeros_like(previous)  # one language and one speaker
    ids = torch.stack([previous, data.held[index].long(), only, only], 2)
    text = lm.phonemes(data.window[index].long()).flatten(2)
    bias = attention_bias(index.shape[1], 0, shape.lm_heads, shape.lm_window)
    return lm.stack(ids, text, data.log_speed[index, None]), torch.from_numpy(bias).to(ids.device)


def lm_loss(lm: SpeechLM, data: TokenDataset) -> Loss:
    def loss(tokens: int, held_out: bool) -> Tensor:
        index = data.crops(tokens, _LM_CROP, held_out)
        stacked, bias = _stacked(lm, data, index)
        stacked = functional.dropout(stacked, _LM_DROPOUT, training=not held_out)
        return token_loss(lm(stacked, bias)[0], data.tokens(index))

    return loss


def draft_error(drafts: nn.ModuleList, lm: SpeechLM, stacked: Tensor, bias: Tensor) -> Tensor:
    """KL divergence from the frozen backbone, for each module chained on the one before."""
    logits, hidden, _ = lm(stacked, bias)
    target, losses = logits.float().softmax(-1), []
    for ahead, draft in enumerate(drafts, 1):
        hidden = draft(hidden[:, :-1], stacked[:, ahead:])
        guess = lm.head(hidden).float().log_softmax(-1)
        losses.append(functional.kl_div(guess, target[:, ahead:], reduction="none").sum(-1).mean())
    return torch.stack(losses).mean()


def draft_loss(drafts: nn.ModuleList, lm: SpeechLM, data: TokenDataset) -> Loss:
    lm.requires_grad_(False)

    def loss(tokens: int, held_out: bool) -> Tensor:
        return draft_error(drafts, lm, *_stacked(lm, data, data.crops(tokens, _LM_CROP, held_out)))

    return loss


def _conditioned(
    decoder: AcousticDecoder, data: TokenDataset, index: Tensor
) -> tuple[Tensor, Tensor]:
    """Conditions and the clean latents they describe."""
    code = data.code[index]
    wrong = torch.rand(code.shape, device=code.device) < _WRONG_CODE_SHARE
    code = torch.where(wrong, torch.randint_like(code, data.shape.codes), code)
    ids = torch.stack([data.timing[index].long(), data.held[index].long(), code], 2)
    text = decoder.encoder.text.phonemes(data.frame_window[index].long()).flatten(3)
    condition = decoder.condition(ids, text)
    return condition, data.latent[index[:, : condition.shape[1]]].float()


def _per_crop(clean: Tensor) -> Tensor:
    return torch.rand(len(clean), 1, 1, device=clean.device)


def _noised(clean: Tensor, pure_noise_share: float) -> tuple[Tensor, Tensor]:
    t = torch.sigmoid(torch.randn_like(_per_crop(clean)) + 0.4).clamp(min=0.05)
    t = torch.where(_per_crop(clean) < pure_noise_share, 1.0, t)
    return (1 - t) * clean + t * torch.randn_like(clean), t


def flow_error(decoder: AcousticDecoder, condition: Tensor, clean: Tensor) -> tuple[Tensor, Tensor]:
    """Of plain flow matching (r = t), and then the clean latents that it predicted."""
    noisy, t = _noised(clean, 0.3)
    predicted = decoder.predict(noisy, t, t, condition)
    return ((predicted - clean) / t.clamp(min=0.5)).square().mean(), predicted


def flow_loss(decoder: AcousticDecoder, data: TokenDataset) -> Loss:
    def loss(tokens: int, held_out: bool) -> Tensor:
        condition, clean = _conditioned(decoder, data, data.crops(tokens, _ACOUSTIC_CROP, held_out))
        return flow_error(decoder, condition, clean)[0]

    return loss


def meanflow_error(
    decoder: AcousticDecoder, flow: AcousticDecoder, condition: Tensor, clean: Tensor
) -> Tensor:
    """The mean velocity over [r, t] by its definition: integrate the frozen flow model."""
    noisy, t = _noised(clean, 0.45)
    t_kind, r_kind = _per_crop(clean), _per_crop(clean)
    # Weighted toward the spans that 1 and 2 steps use: [0, 1], [0.5, 1] and [0, 0.5].
    halfway = (t_kind < 0.4) & (t < 1)
    t = torch.where(halfway, 0.5, t)
    noisy = torch.where(halfway, (clean + torch.randn_like(clean)) / 2, noisy)
    r = torch.where(r_kind < 0.4, 0.0, t * torch.where(r_kind < 0.75, 0.5, 0.95 * _per_crop(t)))
    moved, step = noisy, (t - r) / _INTEGRATION_STEPS
    for taken in range(_INTEGRATION_STEPS):
        now = t - taken * step
        moved = moved - step * (moved - flow.predict(moved, now, now, condition)) / now
    target = noisy - t * (noisy - moved) / (t - r)
    return functional.mse_loss(decoder.predict(noisy, r, t, condition), target)


def meanflow_loss(decoder: AcousticDecoder, data: TokenDataset) -> Loss:
    """`decoder` must hold the flow model's weights. Only its denoiser goes on learning."""
    flow = copy.deepcopy(decoder).requires_grad_(False)
    decoder.encoder.requires_grad_(False)

    def loss(tokens: int, held_out: bool) -> Tensor:
        condition, clean = _conditioned(flow, data, data.crops(tokens, _ACOUSTIC_CROP, held_out))
        return meanflow_error(decoder, flow, condition, clean)

    return loss
