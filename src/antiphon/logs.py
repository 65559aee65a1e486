"""Re-exports antiphon.core.logs."""

from .core.logs import start_logging

__all__ = ["start_logging"]
