// One call of the log: its facts, and its transcript following its audio. All of it is set as text.

import { showWaterfall } from "./waterfall.js";

export const ENDINGS = {
  caller: "Caller hung up",
  agent: "Agent hung up",
  application: "Ended by the application",
  transferred: "Transferred",
  error: "Failed",
  lost: "Cut off",
};
const SPEAKERS = { user: "Caller", assistant: "Agent", machine: "Machine", keys: "Keys" };
const ANSWERERS = { person: "A person", voicemail: "A voicemail", menu: "A menu", screener: "A call screener" };
const NOT_KEPT = { facts: "The words and the audio of this call were not kept.", transcript: "The audio of this call was not kept." };

export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const length = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
export const who = ({ caller, number }) => [...new Set([caller, number])].filter(Boolean).join(", ") || "Unknown";
export const outcome = ({ ended }) => ENDINGS[ended] ?? (ended || "Under way");
const inSeconds = (milliseconds) => `${(milliseconds / 1000).toFixed(1)} s`;

export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function facts(call) {
  const fields = Object.entries(call.fields ?? {}).sort().map(([name, value]) => {
    return [name.replaceAll("_", " "), typeof value === "string" ? value : value === null ? "Not given" : JSON.stringify(value)];
  });
  return [
    ["Agent", call.agent],
    [call.outgoing ? "Caller id" : "Number called", call.dialed],
    ["Answered by", ANSWERERS[call.answered_by] ?? call.answered_by],
    ["Message", call.answered_by === "voicemail" && (call.left_message ? "Left" : "Not left")],
    ["Length", length(call.usage.seconds)],
    ["Outcome", [outcome(call), call.error].filter(Boolean).join(": ")],
    ...fields,
    ["No details, because", call.fields_error],
    ["Webhook", call.webhook],
    ["Kept until", when(call.expires_at)],
  ].filter(([, value]) => value);
}

function spoken({ at, role, text, interrupted }) {
  const words = role === "paused" ? "Keeping was paused here." : `${text}${interrupted ? " … (interrupted)" : ""}`;
  return { at, kind: role, label: SPEAKERS[role] ?? "", body: element("p", words) };
}

function used({ at, tool, failed, waited_ms: waited, arguments: given, result }) {
  const summary = `${tool}${failed ? " failed" : ""}, after a wait of ${inSeconds(waited)}`;
  const details = [given, result].filter(Boolean).map((text) => element("p", text));
  const body = element("div", element("p", summary), ...details);
  body.classList.toggle("failed", failed);
  return { at, kind: "tool", label: "Tool", body };
}

function waited({ at, hops }) {
  const total = hops.reduce((sum, hop) => sum + hop.milliseconds, 0);
  const figure = Object.assign(element("figure", element("figcaption")), { className: "waterfall" });
  showWaterfall(figure, { hops }, 0, 0);
  const body = element("details", element("summary", `The reply took ${inSeconds(total)} to start`), figure);
  return { at, kind: "wait", label: "Wait", body };
}

export class CallView {
  call = null;
  spokenRows = []; // {at, row}, in order

  constructor(root) {
    this.root = root;
    this.audio = root.querySelector("audio");
    this.audio.ontimeupdate = () => this.follow();
  }

  show(call) {
    const part = (selector) => this.root.querySelector(selector);
    const events = [...call.tools.map(used), ...call.turns.map(waited), ...call.transcript.map(spoken)];
    this.call = call;
    part("h2").textContent = `${who(call)}, ${when(call.started_at)}`;
    part("dl").replaceChildren(...facts(call).flatMap(([name, value]) => [element("dt", name), element("dd", value)]));
    part(".note").textContent = call.truncated ? "This call is too long to show whole." : (NOT_KEPT[call.kept] ?? "");
    part("ol").replaceChildren(...events.sort((one, other) => one.at - other.at).map((event) => this.row(event)));
    this.root.hidden = false;
  }

  row({ at, kind, label, body }) {
    const time = Object.assign(element("button", length(at)), { disabled: true, title: "Play from here" });
    time.onclick = () => {
      this.audio.currentTime = at;
      this.audio.play().catch(() => {}); // it was stopped before it began
    };
    const row = Object.assign(element("li", time, element("span", label), body), { className: kind });
    if (kind in SPEAKERS) this.spokenRows.push({ at, row });
    return row;
  }

  // The audio is fetched first, since an audio element cannot send the key.
  play(recording) {
    this.audio.src = URL.createObjectURL(recording);
    this.audio.hidden = false;
    for (const time of this.root.querySelectorAll("li > button")) time.disabled = false;
  }

  follow() {
    const now = this.spokenRows.findLast(({ at }) => at <= this.audio.currentTime + 0.01)?.row;
    const before = this.root.querySelector("[aria-current]");
    if (now === before) return;
    before?.removeAttribute("aria-current");
    now?.setAttribute("aria-current", "true");
    now?.scrollIntoView({ block: "nearest" });
  }

  clear() {
    URL.revokeObjectURL(this.audio.src);
    this.audio.removeAttribute("src");
    this.audio.load(); // which stops it
    this.audio.hidden = true;
    this.root.hidden = true;
    this.spokenRows = [];
  }
}
