"""The keys and values of tool lists, which every call with the same tools starts with."""

from antiphon.core.arrays import Floats

from .llama import KvCache

_MOST_TOKENS = 4096  # 57 kB each

Prefix = tuple[str, tuple[int, ...]]  # the tenant, whose timing must not show another's; tokens


class PrefixCache:
    """For the model thread alone. The list that was used longest ago is dropped first."""

    def __init__(self) -> None:
        self._kept: dict[Prefix, Floats] = {}

    def restore(self, prefix: Prefix, cache: KvCache) -> None:
        if prefix in self._kept:
            self._kept[prefix] = self._kept.pop(prefix)
            cache.begin_with(prefix[1], self._kept[prefix])

    def keep(self, prefix: Prefix, cache: KvCache) -> None:
        if cache.is_on_host:
            self._kept[prefix] = cache.first(len(prefix[1]))
        while sum(len(tokens) for _, tokens in self._kept) > _MOST_TOKENS:
            del self._kept[next(iter(self._kept))]
