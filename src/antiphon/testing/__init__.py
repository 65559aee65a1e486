"""Test your own agent with a scripted caller.

`antiphon.testing.server` and `antiphon.testing.llm` supply a server to call, and need the full
package.
"""

from .caller import Response, ScriptedCaller

__all__ = ["Response", "ScriptedCaller"]
