"""Who speaks when. A state machine with no models, no I/O and no clock."""

import math
from collections import deque

from antiphon.core.errors import BusyError, LimitError
from antiphon.core.settings import MAX_TEXT_CHARS
from antiphon.core.spacing import joined, word_count
from antiphon.v1.common_pb2 import Transcript
from antiphon.v1.gateway_pb2 import Announcement
from antiphon.v1.saved_call_pb2 import SavedCall
from antiphon.v1.stepwise_pb2 import Respond
from antiphon.v1.tools_pb2 import ToolUse

from ..reply.clip import Clip
from ..reply.playback import Volume
from ..reply.replies import Replies
from ..reply.reply import Reply
from ..reply.turn import Turn
from .history import History, is_unsettled
from .overlaps import Overlap, holds_floor, is_echo, is_listening_noise, says_stop, words_of
from .policy import BargeIn, Policy
from .user_words import UserWords

MAX_WAITING_TURNS = 64
REPLY_UNDER_WAY = "a reply is under way: wait for its end, or stop it"
_REACTION_SECONDS = 0.6  # of a reply, in which the user has not yet taken any of it in


def _why_ignored(text: str, overlap: Overlap) -> str:
    if not words_of(text):
        return ""
    return "echo" if is_echo(text, overlap) else "backchannel"


class TurnTaking:
    def __init__(self, replies: Replies, words: UserWords, policy: Policy) -> None:
        self.policy = policy
        self.history = words.history
        self.active: Reply | None = None  # confirmed, and under way
        self.waiting: deque[Turn] = deque()
        self.most_drafts = math.inf  # for each utterance: an LLM bills discarded ones too
        self.hung_up_by = ""  # "application" or "agent"; the user then gets no more turns
        self.last_id = 0
        self.cut_ins = 0  # spoken turns that were taken as finished, and were not
        self.ignored_as = ""  # why the open utterance's words will get no answer, if so
        # These two are for a call that we placed.
        self.listens_only = False  # the other end may be a machine, so no turn starts
        self.opening = ""  # the reply to the user's first words, until they have heard it
        self._replies = replies
        self._words = words
        self._closed = False  # no turn starts any more
        self._draft: Reply | None = None  # speculative: started early, and not confirmed yet
        # Of the open utterance.
        self._user_speaking = False
        self._last_words = ""
        self._dismissed = False  # it was no more than a noise at its last pause
        self._over_reply = False  # some of it was said while a reply sounded
        self._stopped_reply = False  # before it had any words, so one is owed
        self._went_on = False  # it began too soon to be an answer to the reply
        self._drafts = 0

    @property
    def idle(self) -> bool:
        return self.active is None and not self.waiting

    @property
    def quiet(self) -> bool:
        return self.idle and not (self._user_speaking or self.listens_only)

    @property
    def under_way(self) -> list[Turn]:
        return [self.active.turn, *self.waiting] if self.active else [*self.waiting]

    @property
    def waiting_speech(self) -> list[float]:
        """Where the speech of each waiting turn ends."""
        return [turn.speech[1] for turn in self.waiting if turn.speech]

    def heard_history(self) -> History:
        """With as much of the reply under way as has been heard."""
        if not self.active:
            return self.history
        return self.history.with_reply(self.active.turn, self.active.heard)

    # What the user does. Positions are on the input's audio clock.

    def speech_started(self, position: float = 0.0) -> None:
        self._words.utterance_started(position)
        self._user_speaking = True
        self._drop_draft()
        if not (reply := self._yielding):
            return
        if self.policy.barge_in is BargeIn.ANY_SPEECH:
            self._stopped_reply = True
            self._interrupt(reply)
            return
        self._went_on = bool(reply.turn.speech) and reply.position < _REACTION_SECONDS
        is_doubtful = reply.sounded and (self.policy.stepwise or not holds_floor(self._last_words))
        reply.set_volume(Volume.DUCKED if is_doubtful else Volume.PAUSED)

    def speech_sustained(self) -> None:
        """It is longer than most murmurs, so unless its words are one, the reply waits for them."""
        is_murmur = self._last_words and not holds_floor(self._last_words)
        if (reply := self._yielding) and not (is_murmur or self.policy.stepwise):
            reply.set_volume(Volume.PAUSED)

    def partial(self, text: str, overlap: Overlap) -> None:
        if not self.policy.prepares:
            return
        self._last_words = text
        # One word from half an utterance is too often a misheard noise; the pause will settle it.
        is_telling = word_count(" ".join(words_of(text))) > 1 or says_stop(text)
        if is_telling and self._is_meant(text, overlap):
            self._give_way(text)
        self._drop_draft_unless(text)
        if self.idle and not self._draft:
            # Each word that has been heard is likely to stay, and undoing one costs nothing.
            self._prefill(text.rstrip(".?!,"))

    def pause(self, text: str, overlap: Overlap) -> None:
        if not self.policy.prepares:
            return
        self._last_words = text
        self._dismissed = not self._is_meant(text, overlap)
        self.ignored_as = _why_ignored(text, overlap) if self._dismissed else ""
        if not self._dismissed:
            self._give_way(text)
        elif reply := self._yielding:
            reply.set_volume(Volume.FULL)
        self._drop_draft_unless("" if self._dismissed else text)
        if self.idle and not (self._draft or self._dismissed):
            self._prefill(text)

    def draft(self, heard: Transcript) -> None:
        """The turn may end with these words: start on its reply, unless that is under way."""
        if not self.policy.answers:
            return
        self._drop_draft_unless(heard.text)
        if self._draft or self._dismissed or self._drafts >= self.most_drafts:
            return
        if self.idle and heard.text:
            self._drafts += 1
            turn = self._spoken_turn(heard)
            self._draft = self._replies.start(turn, self._words.prompt(turn.transcript))

    def final(self, heard: Transcript, by_client: bool = False) -> None:
        """Always follows a `pause` with the same text. What the client commits gets no reply."""
        if self._dismissed:  # even if the reply that it was said over has ended since
            heard = Transcript(start=heard.start, end=heard.end)
        if heard.text:
            self._give_way(heard.text)
        if self.active:
            self.active.set_volume(Volume.FULL)
        is_owed = heard.text or self._words.held or self._stopped_reply
        is_answered = is_owed and self.policy.answers and not by_client
        item_id = self._end_utterance(heard.text, by_client)
        if is_answered and (draft := self._draft):
            self._draft = None
            draft.turn.item_id = item_id
            self._time(draft.turn, heard)
            self._confirm(draft)
            return
        self._drop_draft()
        one_will_do = self.policy.stepwise and any(turn.answers_user for turn in self.waiting)
        if is_answered and not one_will_do:
            self._enqueue(self._spoken_turn(heard))
        else:
            self._start_next()

    def speech_lost(self) -> None:
        """The open utterance, if any, gets no final."""
        self._end_utterance("", by_client=False)
        self._drop_draft()
        if self.active:
            self.active.set_volume(Volume.FULL)
        self._start_next()

    def typed(self, text: str) -> None:
        self._drop_draft()
        self._give_way()
        self._enqueue(self._user_turn(self._words.typed(text)))

    def set_listens_only(self, listens_only: bool) -> None:
        self.listens_only = listens_only
        self._start_next()

    def start_over(self, opening: str) -> None:
        """All turns so far were with a machine, so none of them counts."""
        self.waiting = deque(turn for turn in self.waiting if not turn.transcript)
        if self.active and self.active.turn.interruptible:
            self._interrupt(self.active)
        self._words.held = None
        self.history.discard(*(item.id for item in self.history if item.turn_id and not item.tools))
        self.opening = opening

    # What the application does.

    def say(
        self, script: str, clip: Clip | None = None, interruptible: bool = True, first: bool = False
    ) -> None:
        turn = Turn(self.new_id(), script=script, clip=clip, interruptible=interruptible)
        self._enqueue(turn, first)

    def say_once(self, script: str) -> None:
        """A notice, which is dropped if it is under way already or there is no room for it."""
        is_new = script and all(turn.script != script for turn in self.under_way)
        if is_new and len(self.waiting) < MAX_WAITING_TURNS and not self.hung_up_by:
            self.say(script)

    def respond(self, turn: Turn) -> None:
        if turn.answers_user and any(other.answers_user for other in self.under_way):
            raise BusyError(REPLY_UNDER_WAY)
        self._enqueue(turn)

    def new_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def require_room(self, also_waiting: int = 0) -> None:
        if len(self.waiting) + also_waiting >= MAX_WAITING_TURNS:
            raise LimitError(f"more than {MAX_WAITING_TURNS} turns are waiting to be spoken")

    def protect(self) -> None:
        """The user can no longer stop the reply."""
        if self.active:
            self.active.turn.interruptible = False
            self.active.set_volume(Volume.FULL)

    def interrupt(self) -> None:
        """The application's own waiting words go too, and the user's stay in the history."""
        self.waiting = deque(turn for turn in self.waiting if turn.script is None)
        self.opening = ""
        if reply := self.active:
            heard = reply.cancel()
            if not (heard or reply.turn.acted):
                self._words.drop(reply.turn)
            self._finish(reply.turn, heard, interrupted=True)

    def hang_up(self, by: str) -> None:
        """The reply and the application's words are still said."""
        self.hung_up_by = self.hung_up_by or by
        for turn in self._words.unanswered(self.waiting):
            self.history.add_words(turn)
        self._words.held = None
        self.waiting = deque(turn for turn in self.waiting if turn.script is not None)
        self.protect()
        self.speech_lost()

    def reconsider(self) -> None:
        """The prompt, the voice or the history has changed, so what was prepared is out of date."""
        self._drop_draft()
        self.expect_user()

    def expect_user(self) -> None:
        """Has the model read what it can before the user's next words."""
        if self.idle and self.policy.prepares:
            self._replies.prefill(self._words.prompt(""))

    # What finished work does.

    def reply_played(self, reply: Reply) -> None:
        if reply is self.active:  # unless it was interrupted at the last moment
            self._finish(reply.turn, reply.finish(), interrupted=False)

    def action_finished(self, use: ToolUse) -> None:
        """Its result replaces the note that it was still running."""
        if recorded := self.unsettled(use.id):
            recorded.result.CopyFrom(use.result)

    def unsettled(self, call_id: str) -> ToolUse | None:
        """That call as it is recorded, if its outcome is not known."""
        recorded = self.history.unsettled()
        if self.active:
            recorded += filter(is_unsettled, self.active.turn.tools.values())
        return next((use for use in recorded if use.id == call_id), None)

    # The end of the stream.

    def start_no_more(self) -> None:
        self._closed = True

    def line_lost(self) -> None:
        """Nothing more is heard. A turn of which nothing was heard is left to be done again."""
        self._drop_draft()
        if (reply := self.active) and self._interrupt(reply) and reply.turn.script is not None:
            self.waiting.appendleft(reply.turn)

    def save(self, saved: SavedCall) -> None:
        """As `line_lost` would leave it."""
        history = self.heard_history()
        unanswered = self._words.unanswered(self.waiting)
        waiting = list(self.waiting)
        if (reply := self.active) and not (reply.heard or reply.turn.acted):
            history = History(self.history)
            history.discard(reply.turn.item_id)
            unanswered.insert(0, reply.turn)
            waiting.insert(0, reply.turn)
        saved.last_turn_id = self.last_id
        saved.config.history.extend(history)
        saved.unanswered = " ".join(turn.transcript for turn in unanswered).strip()
        saved.announcements.extend(
            Announcement(text=turn.script, uninterruptible=not turn.interruptible)
            for turn in waiting
            if turn.script and not turn.clip
        )

    def go_on(self, saved: SavedCall) -> None:
        """Takes up what was still to be said."""
        if saved.unanswered:
            self.typed(saved.unanswered)
        for announcement in saved.announcements:
            self.say(announcement.text, interruptible=not announcement.uninterruptible)

    @property
    def _yielding(self) -> Reply | None:
        """The reply, if the user may stop it."""
        if self.policy.barge_in is BargeIn.NEVER or not self.active:
            return None
        return self.active if self.active.turn.interruptible else None

    def _prefill(self, text: str) -> None:
        if not self.listens_only:
            self._replies.prefill(self._words.prompt(self._words.request(text)))

    def _user_turn(self, text: str) -> Turn:
        turn = Turn(
            self.new_id(), self._words.request(text), asked=Respond(style=self.policy.style)
        )
        turn.continues = self._words.held.id if self._words.held else 0
        turn.script = self.opening or None
        return turn

    def _spoken_turn(self, heard: Transcript) -> Turn:
        turn = self._user_turn(heard.text)
        self._time(turn, heard)
        return turn

    def _time(self, turn: Turn, heard: Transcript) -> None:
        turn.speech = heard.start, heard.end
        turn.confidence = heard.confidence if heard.text else 1.0
        if (earlier := self._words.held) and earlier.speech:
            turn.speech = earlier.speech[0], heard.end
            turn.confidence = min(turn.confidence, earlier.confidence)

    def _end_utterance(self, words: str, by_client: bool) -> str:
        self._user_speaking = False
        self._dismissed = False
        self._last_words = ""
        self.ignored_as = ""
        self._over_reply = False
        self._stopped_reply = False
        self._went_on = False
        self._drafts = 0
        return self._words.utterance_ended(words, by_client)

    def _is_meant(self, text: str, overlap: Overlap) -> bool:
        if not words_of(text):
            return False
        if self.policy.all_is_meant:
            return True
        if self.active and self.active.sounded:
            self._over_reply = True
        if is_echo(text, overlap):  # which may come back after its reply has ended
            return False
        return not (self._over_reply and is_listening_noise(text, overlap))

    def _give_way(self, said: str = "") -> None:
        if reply := self._yielding:
            was_cut_in = bool(said) and self._went_on and not says_stop(said)
            self.cut_ins += was_cut_in
            self._interrupt(reply, was_cut_in)

    def _interrupt(self, reply: Reply, was_cut_in: bool = False) -> bool:
        """Returns whether the turn was taken back, so that the user's next words join it."""
        self.active = None
        turn = reply.turn
        heard = reply.cancel()
        can_grow = (was_cut_in or not heard) and not turn.acted
        if can_grow and len(turn.transcript) < MAX_TEXT_CHARS and self._words.take_back(turn):
            turn.tools.clear()
            self.history.add_reply(turn, heard, interrupted=True)
            return True
        self._reply_ended(turn, heard, interrupted=True)
        return False

    def _reply_ended(self, turn: Turn, heard: str, interrupted: bool) -> None:
        if turn.script == self.opening:
            self.opening = ""
        self._words.reply_ended(turn, heard, interrupted)

    def _finish(self, turn: Turn, heard: str, interrupted: bool) -> None:
        self.active = None
        self._reply_ended(turn, heard, interrupted)
        if turn.hangs_up and not interrupted:
            self.hang_up("agent")
        self._start_next()
        self.expect_user()

    def _drop_draft(self) -> None:
        if draft := self._draft:
            self._draft = None
            draft.cancel()

    def _drop_draft_unless(self, text: str) -> None:
        if self._draft and self._draft.turn.transcript != self._words.request(text):
            self._drop_draft()

    def _enqueue(self, turn: Turn, first: bool = False) -> None:
        self.require_room()
        if turn.transcript:
            self._words.held = None
            if not self.policy.in_order:
                self._take_in_waiting_words(turn)
        self.waiting.insert(0 if first else len(self.waiting), turn)
        self._start_next()

    def _take_in_waiting_words(self, turn: Turn) -> None:
        for earlier in reversed(self._words.unanswered(self.waiting)):
            if len(turn.transcript) + len(earlier.transcript) >= MAX_TEXT_CHARS:
                return
            self.waiting.remove(earlier)
            turn.transcript = joined([earlier.transcript, turn.transcript])
            turn.confidence = min(turn.confidence, earlier.confidence)
            turn.continues = turn.continues or earlier.continues

    def _start_next(self) -> None:
        if self.active or self._closed or self.listens_only or not self.waiting:
            return
        if self._user_speaking and not self.policy.in_order and self.waiting[0].script is not None:
            return  # the application's words wait until the user has finished
        self._drop_draft()
        turn = self.waiting.popleft()
        self._confirm(self._replies.start(turn, self._words.prompt_for(turn)))

    def _confirm(self, reply: Reply) -> None:
        self.active = reply
        self._words.reply_began(reply.turn)
        reply.confirm(may_duck=bool(self._yielding) and self.policy.barge_in is BargeIn.WORDS)
        if self.policy.stepwise and self._user_speaking and self._yielding:
            reply.set_volume(Volume.PAUSED)
