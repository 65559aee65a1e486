"""Re-exports antiphon.core.sequences."""

from .core.sequences import shared_prefix

__all__ = ["shared_prefix"]
