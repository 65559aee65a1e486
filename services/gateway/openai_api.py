"""Re-exports edge.openai_audio."""

from .edge.openai_audio import MAX_UPLOAD_BYTES, OpenAiRoutes, Serve, error_response

__all__ = ["MAX_UPLOAD_BYTES", "OpenAiRoutes", "Serve", "error_response"]
