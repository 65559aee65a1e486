// The conversation as the page shows it, which is also the history that a call can go on from.

import { Follower } from "./scroll.js";
import { ToolList } from "./tools.js";
import { TurnView } from "./turn.js";

const HISTORY_BYTES = 150_000; // as JSON; the gateway takes 200 kB

export class Log {
  turns = []; // of this call
  current = null; // the turn under way
  lastTurnId = 0;
  releasedAt = 0; // when push to talk was last let go, on this line's audio clock

  constructor(element, guesses) {
    this.element = element;
    this.tools = new ToolList(guesses);
    this.scroll = new Follower(element, () => this.current?.spokenLine);
  }

  follow(message) {
    if (message.audio) return;
    this.scroll.around(() => {
      if (message.ready) this.addMissed(message.ready.history);
      if (message.turn_started) this.start(message.turn_id, message.turn_started);
      if (message.tool) this.tools.show(message.tool);
      if (message.tool?.state === "STATE_USED") this.current?.used(message.tool);
      if (message.turn_id !== this.current?.id) return;
      this.current.follow(message, this.releasedAt);
      if (message.turn_ended) this.finish();
    });
  }

  played({ turn_id: id, seconds }) {
    if (id === this.current?.id) this.scroll.around(() => this.current.played(seconds));
  }

  start(id, started) {
    const last = this.turns.at(-1);
    const askedAgain = last?.cutUnheard && last.transcript === started.transcript;
    const earlier = askedAgain ? last : this.turns.findLast((turn) => turn.id === started.continues_turn_id);
    if (earlier) this.remove(earlier);
    this.current = this.add(id, started);
    this.tools.adopt(this.current.part(".tools"), ...(earlier?.part(".tools").children ?? []));
  }

  finish() {
    this.current = null;
    this.tools.release();
  }

  add(id, started) {
    const turn = new TurnView(id, started);
    this.turns.push(turn);
    this.element.append(turn.element);
    this.lastTurnId = id;
    return turn;
  }

  remove(turn) {
    turn.element.remove();
    this.turns = this.turns.filter((other) => other !== turn);
  }

  // Turns that the server took while the page could not hear it.
  addMissed(history) {
    const missed = history.filter((item) => item.turn_id > this.lastTurnId);
    for (const [id, items] of Map.groupBy(missed, (item) => item.turn_id)) {
      const words = (role) => items.filter((item) => item.role === role).map((item) => item.content).join(" ");
      this.add(id, { transcript: words("user") }).end(words("assistant"), "Not heard: the connection was lost");
    }
    this.lastTurnId = Math.max(0, ...history.map((item) => item.turn_id));
  }

  // Returns the turn under way if nothing came of it, so that it can be asked again.
  loseLine(note) {
    const turn = this.current;
    this.cutOff(note);
    if (!turn?.cutUnheard || turn.stopped) return null;
    if (turn.part(".tools").children.length) return null; // a tool may have acted
    this.remove(turn);
    if (turn.id === this.lastTurnId) this.lastTurnId -= 1;
    return turn.transcript ? turn : null;
  }

  cutOff(note) {
    this.scroll.around(() => this.current?.cutOff(note));
    this.current = null;
    this.releasedAt = 0;
    this.tools.clear();
  }

  endCall() {
    this.cutOff("Interrupted");
    const divider = document.getElementById("divider").content.cloneNode(true);
    if (this.turns.length) this.scroll.around(() => this.element.append(divider));
    this.turns = [];
    this.lastTurnId = 0;
  }

  // The latest items that fit.
  history() {
    const items = this.turns.flatMap((turn) => turn.items());
    let bytes = 0;
    const lastLeftOut = items.findLastIndex((item) => {
      bytes += new Blob([JSON.stringify(item)]).size;
      return bytes > HISTORY_BYTES;
    });
    return items.slice(lastLeftOut + 1);
  }
}
