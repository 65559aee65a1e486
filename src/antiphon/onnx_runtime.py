"""Re-exports antiphon.models.onnx_runtime."""

from .models.onnx_runtime import Session, open_session, session_options

__all__ = ["Session", "open_session", "session_options"]
