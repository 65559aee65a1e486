// One turn on the page. Anything that was said is set as text, never as markup.

import { keepingSelection } from "./selection.js";
import { showWaterfall } from "./waterfall.js";

// What the voice skips as reasoning: see antiphon/text/markup.py.
const TAG = "(?:think|thinking|reasoning)";
const REASONING = new RegExp(`<${TAG}(?: [^<>]*)?(?<!/)>.*?(?:</${TAG}>|$)|</${TAG}>|<${TAG} ?/>`, "gis");
const UNFINISHED_TAG = /<\/?[a-z]*$/i;
const HIDDEN = "\0";

const length = (text) => [...text].length; // offsets count code points
const endOf = (word) => (word ? word.offset + length(word.text) : 0);
const hide = (text) => HIDDEN.repeat(length(text));
const shown = (characters) => characters.join("").replaceAll(HIDDEN, "");

export class TurnView {
  text = "";
  words = [];
  visemes = [];
  uses = []; // of tools
  seconds = 0; // played
  paused = false;
  ended = false;
  interrupted = false;
  stopped = false; // by the user, who wants no answer to it
  cutUnheard = false; // it lost its line before any of the reply was heard

  constructor(id, started) {
    this.id = id;
    this.transcript = started.transcript;
    this.speechEnd = started.speech_end;
    this.element = document.getElementById("turn").content.firstElementChild.cloneNode(true);
    this.part(".user").textContent = this.transcript;
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  // The reply up to the last word that is half played, as the gateway counts it.
  get heard() {
    const word = this.words.findLast(({ start, end }) => start + end <= 2 * this.seconds);
    return [...this.text].slice(0, endOf(word)).join("");
  }

  get spokenLine() {
    return this.seconds ? [...this.part(".reply mark").getClientRects()].at(-1) : undefined;
  }

  get reply() {
    return this.text.replace(REASONING, "").trim();
  }

  follow(message, releasedAt) {
    const { alignment, latency, turn_ended: ended } = message;
    this.text += message.reply_text ?? "";
    this.words.push(...(alignment?.words ?? []));
    this.visemes.push(...(alignment?.visemes ?? []));
    if (message.paused || message.resumed) this.paused = Boolean(message.paused);
    if (latency) showWaterfall(this.part(".waterfall"), latency, this.speechEnd, releasedAt);
    if (!ended) return this.render();
    this.interrupted = ended.interrupted;
    this.end(ended.reply, ended.error || (ended.interrupted ? "Interrupted" : ""));
    this.part(".note").classList.toggle("failed", Boolean(ended.error));
  }

  played(seconds) {
    this.seconds = Math.max(this.seconds, seconds);
    this.render();
  }

  used({ call, result }) {
    this.uses.push({ call, result });
  }

  cutOff(note) {
    this.interrupted = true;
    this.cutUnheard = !this.heard;
    this.end(this.heard, note);
  }

  end(text, note) {
    this.text = text;
    this.ended = true;
    this.part(".note").textContent = note || (this.reply ? "" : "The reply was empty");
    this.element.classList.add("ended");
    this.render();
  }

  // For a call's history. A question that was stopped unanswered would be joined to the next.
  items() {
    if (this.stopped && !this.reply && !this.uses.length) return [];
    const asked = { role: "user", content: this.transcript, tools: this.uses };
    const answered = { role: "assistant", content: this.reply, interrupted: this.interrupted };
    return [asked, answered].filter((item) => item.content);
  }

  render() {
    let masked = this.text.replace(REASONING, hide);
    if (!this.ended) masked = masked.replace(UNFINISHED_TAG, hide);
    const characters = [...masked.replace(/^[\s\0]+/, hide)];
    const word = this.words.findLast(({ start }) => start < this.seconds);
    const said = this.ended ? characters.length : endOf(word);
    this.write(shown(characters.slice(0, said)), shown(characters.slice(said)));
  }

  write(said, unsaid) {
    const [mark, span] = this.part(".reply").children;
    if (mark.textContent === said && span.textContent === unsaid) return;
    keepingSelection(this.part(".reply"), () => {
      mark.textContent = said;
      span.textContent = unsaid;
    });
  }
}
