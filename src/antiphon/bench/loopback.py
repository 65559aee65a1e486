"""Re-exports antiphon.testing.loopback."""

from ..testing.loopback import serving

__all__ = ["serving"]
