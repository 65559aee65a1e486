"""Re-exports antiphon.testing.llm."""

from ..testing.llm import Calls, ScriptedLlm

__all__ = ["Calls", "ScriptedLlm"]
