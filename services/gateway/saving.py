"""A call's parts as a `SavedCall`, and back."""

from dataclasses import replace

from antiphon.v1.gateway_pb2 import Announcement
from antiphon.v1.saved_call_pb2 import SavedCall
from antiphon.v1.tools_pb2 import ToolResult

from .call.history import History
from .parts import Parts

FORMAT_VERSION = 1
_UNSAVED_IDS = 100  # skipped on resuming: a gateway that was killed has used some since it saved
_OUTCOME_UNKNOWN = ToolResult(
    text="The line dropped while it ran, so it may have been done. Check before doing it again.",
    pending=True,
)


def snapshot(parts: Parts) -> SavedCall:
    """As the call would be left if its line dropped now."""
    turns = parts.turns
    saved = SavedCall(
        version=FORMAT_VERSION,
        session_id=parts.line.context.session_id,
        config=parts.config,
        usage=parts.meter.read(),
        last_request_id=parts.last_request_id,
        last_turn_id=turns.last_id,
        language=parts.line.language,
        pronunciations=parts.line.synthesizer.pronunciations,
        last_utterance_id=(parts.hearing.asr if parts.hearing else parts).last_utterance_id,
    )
    history = parts.history()
    unanswered = turns.unanswered
    waiting = list(turns.waiting)
    if (active := turns.active) and not (parts.agent.heard() or active.acted):
        history = History(turns.history)
        history.discard(active.item_id)
        unanswered.insert(0, active)
        waiting.insert(0, active)
    saved.config.history.extend(history)
    saved.unanswered = " ".join(turn.transcript for turn in unanswered).strip()
    saved.announcements.extend(
        Announcement(text=turn.script, uninterruptible=not turn.interruptible)
        for turn in waiting
        if turn.script and not turn.clip
    )
    return saved


def restore(parts: Parts, saved: SavedCall) -> None:
    """All but its config, from which `parts` was made."""
    parts.turns.history = History(saved.config.history)
    parts.line.language = saved.language
    parts.line.synthesizer = replace(
        parts.line.synthesizer, pronunciations=tuple(saved.pronunciations)
    )
    parts.follow_config()
    parts.meter.resume(saved.usage)
    parts.last_request_id = saved.last_request_id
    parts.last_utterance_id = saved.last_utterance_id + _UNSAVED_IDS
    parts.turns.last_id = saved.last_turn_id + _UNSAVED_IDS
    parts.tooling.ledger.acted = True
    for use in parts.turns.history.unsettled():
        if use.result.pending:
            use.result.CopyFrom(_OUTCOME_UNKNOWN)


def go_on(parts: Parts, saved: SavedCall) -> None:
    """Takes up what was still to be said."""
    if saved.unanswered:
        parts.turns.typed(saved.unanswered)
    for announcement in saved.announcements:
        parts.turns.say(announcement.text, interruptible=not announcement.uninterruptible)
