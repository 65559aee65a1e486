"""Re-exports antiphon.core.atomic."""

from .core.atomic import atomically

__all__ = ["atomically"]
