"""Re-exports the names that moved to edge."""

from .edge.openai_audio import OpenAiRoutes
from .edge.responses import Serve, error_response
from .edge.uploads import MAX_UPLOAD_BYTES

__all__ = ["MAX_UPLOAD_BYTES", "OpenAiRoutes", "Serve", "error_response"]
