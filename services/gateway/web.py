"""Re-exports edge.http."""

from .edge.http import serve_page

__all__ = ["serve_page"]
