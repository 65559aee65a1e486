"""Re-exports from antiphon.tts."""

from antiphon.tts.clauses import ClauseCutter, text_of, timed
from antiphon.tts.engine import Clause, ClauseEngine, Rendered, Speaker

__all__ = ["Clause", "ClauseCutter", "ClauseEngine", "Rendered", "Speaker", "text_of", "timed"]
