"""Granite in torch, frozen, with a low-rank adapter (LoRA) on each projection."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...models.graph import Checkpoint

_RANK = 16
_GAIN = 2.0  # LoRA's alpha over its rank


class _Projection(nn.Module):
    """Several linear layers on one input, which share the adapter's first half."""

    def __init__(self, weights: Checkpoint, names: list[str], like: Tensor) -> None:
        super().__init__()
        parts = [torch.from_numpy(weights[f"{name}.weight"]) for name in names]
        self._rows = dict(zip(names, map(len, parts), strict=True))
        self._weight = torch.cat(parts).to(like)
        rows, columns = self._weight.shape
        self.down = nn.Parameter(torch.randn(_RANK, columns) / columns**0.5)
        self.up = nn.Parameter(torch.zeros(rows, _RANK))

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self._weight)
        low = functional.linear(x, self.down.to(x)) * _GAIN
        return torch.addmm(functional.linear(x, self._weight), low, self.up.to(x).T)

    def adapter(self) -> dict[str, Tensor]:
        """Each weight changes by its `up` times its `down`."""
        tensors = {}
        for name, up in zip(self._rows, self.up.split(list(self._rows.values())), strict=True):
            tensors[f"{name}.weight.up"] = up.detach().cpu() * _GAIN
            tensors[f"{name}.weight.down"] = self.down.detach().cpu().clone()
        return tensors


class _Layer(nn.Module):
    def __init__(self, weights: Checkpoint, name: str, like: Tensor) -> None:
        super().__init__()
        self._config = weights.config
        self.qkv = _Projection(weights, [f"{name}.self_attn.{p}_proj" for p in "qkv"], like)
        self.out = _Projection(weights, [f"{name}.self_attn.o_proj"], like)
        self.wide = _Projection(weights, [f"{name}.shared_mlp.input_linear"], like)
        self.narrow = _Projection(weights, [f"{name}.shared_mlp.output_linear"], like)
        norms = [f"{name}.{norm}_layernorm.weight" for norm in ("input", "post_attention")]
        self._gains = [torch.from_numpy(weights[norm]).to(like.device) for norm in norms]

    def forward(self, x: Tensor, rotation: Tensor, mask: Tensor) -> Tensor:
        """x [T, dim]; rotation [2, T, head_dim], cosines and sines; mask [group * T, T]."""
        config = self._config
        heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
        normed = functional.rms_norm(x, x.shape[-1:], self._gains[0], config["rms_norm_eps"])
        qkv = self.qkv(normed).view(len(x), heads + 2 * kv_heads, -1).transpose(0, 1)
        qk, v = qkv.split([heads + kv_heads, kv_heads])
        first, second = qk.chunk(2, -1)
        qk = qk * rotation[0] + torch.cat([-second, first], -1) * rotation[1]
        q, k = qk.split([heads, kv_heads])
        # On a CPU, this is several times quicker than torch's fused attention with a mask.
        grouped = q.reshape(kv_heads, -1, q.shape[-1])  # [kv_heads, group * T, head_dim]
        scores = torch.baddbmm(mask, grouped, k.mT, alpha=config["attention_multiplier"])
        attended = (scores.softmax(-1) @ v).view_as(q).transpose(0, 1).flatten(1)
        x = x + self.out(attended) * config["residual_multiplier"]
        normed = functional.rms_norm(x, x.shape[-1:], self._gains[1], config["rms_norm_eps"])
        gate, up = self.wide(normed).chunk(2, -1)
        result: Tensor = x + self.narrow(functional.silu(gate) * up) * config["residual_multiplier"]
        return result


class AdaptedGranite(nn.Module):
    def __init__(self, weights: Checkpoint, like: Tensor) -> None:
        """The frozen weights take the type and the device of `like`."""
        super().__init__()
        self._config = weights.config
        self._embeddings = torch.from_numpy(weights["model.embed_tokens.weight"]).to(like)
        self._gain = torch.from_numpy(weights["model.norm.weight"]).to(like.device)
        names = (f"model.layers.{n}" for n in range(self._config["num_hidden_layers"]))
        self.layers = nn.ModuleList(_Layer(weights, name, like) for name in names)

    def forward(self, tokens: list[int], parents: list[int], wanted: list[int]) -> Tensor:
        """The logits after the `wanted` nodes of a tree, in which each sees only its ancestors."""
        config = self._config
        sees = torch.eye(len(tokens), dtype=torch.bool)
        for node, parent in enumerate(parents):
            if parent >= 0:
                sees[node] |= sees[parent]
        head_dim = config["hidden_size"] // config["num_attention_heads"]
        speeds = config["rope_theta"] ** -(torch.arange(0, head_dim, 2) / head_dim)
        angles = torch.outer(sees.sum(1) - 1.0, speeds).repeat(1, 2)
        rotation = torch.stack([angles.cos(), angles.sin()]).to(self._embeddings)
        x = self._embeddings[tokens].float() * config["embedding_multiplier"]
        group = config["num_attention_heads"] // config["num_key_value_heads"]
        mask = sees.float().log().repeat(group, 1).to(self._embeddings)
        for layer in self.layers:
            x = layer(x, rotation, mask)
        last = functional.rms_norm(x[wanted], x.shape[-1:], self._gain, config["rms_norm_eps"])
        logits = functional.linear(last.to(self._embeddings), self._embeddings)
        scaled: Tensor = logits.float() / config["logits_scaling"]
        return scaled

    def adapter(self) -> dict[str, Tensor]:
        projections = (module for module in self.modules() if isinstance(module, _Projection))
        return {name: t for module in projections for name, t in module.adapter().items()}
