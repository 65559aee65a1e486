// The button that embed.js puts on another site. A shadow root keeps each one's styles its own.

import { onPress } from "./buttons.js";
import { Call } from "./call.js";
import { Microphone } from "./microphone.js";
import { gatewayUrl, useKey } from "./socket.js";

// Stands in for the page's log, and shows only the reply under way.
class Caption {
  turns = [];

  constructor(element) {
    this.element = element;
  }

  follow({ turn_started: started, reply_text: text, turn_ended: ended }) {
    if (started) this.element.textContent = "";
    if (text) this.element.append(text);
    if (ended) this.element.textContent = ended.reply;
  }

  endCall() {
    this.element.textContent = "";
  }

  history() {
    return [];
  }

  played() {}

  loseLine() {}
}

function part(tag, name, attributes = {}) {
  return Object.assign(document.createElement(tag), { part: name, ...attributes });
}

export class TalkButton {
  call = null;
  button = part("button", "button", { type: "button" });
  status = part("p", "status", { role: "status" });
  caption = part("p", "caption");
  microphone = new Microphone({ echoCancellation: true, noiseSuppression: true }, (reason) => {
    this.call?.end();
    this.show(reason);
  });

  // `script` has data-agent or data-token, and may have data-label and data-end-label.
  constructor(script) {
    this.options = script.dataset;
    const host = document.createElement("antiphon-button");
    const style = part("link", "", { rel: "stylesheet", href: gatewayUrl("page/talk-button.css") });
    host.attachShadow({ mode: "open" }).append(style, this.button, this.status, this.caption);
    if (document.head.contains(script)) (document.body ?? document.documentElement).append(host);
    else script.after(host);
    onPress(this.button, () => (this.call ? this.call.end() : this.start()));
    this.show("");
  }

  show(status) {
    const { label = "Talk to us", endLabel = "End call" } = this.options;
    this.button.textContent = this.call ? endLabel : label;
    this.button.classList.toggle("live", Boolean(this.call));
    if (this.status.textContent !== status) this.status.textContent = status; // a screen reader would say it again
  }

  async start() {
    if (!(await this.microphone.open())) return;
    this.call = new Call(new Caption(this.caption), {}, {
      dialling: () => this.useToken(),
      message: ({ ready }) => ready && this.show("Connected: go ahead and talk"),
      lost: () => this.lost(),
      ended: (problem) => this.ended(problem),
      changed() {},
      forgot() {},
      refused() {},
    });
    this.call.listenTo(this.microphone.stream);
    this.show("Connecting");
  }

  // The site's backend may have given one. Otherwise each line gets its own, which lasts a minute.
  async useToken() {
    const { call } = this;
    const { agent = "", token } = this.options;
    if (token) return useKey(token);
    try {
      const response = await fetch(gatewayUrl(`button/${encodeURIComponent(agent)}`), { method: "POST" });
      const answer = await response.json();
      if (answer.error) call?.end(answer.error.message);
      else useKey(answer.token);
    } catch {
      // The line then fails too, and says so.
    }
  }

  // A visitor should not wait for a call that never began.
  lost() {
    if (this.call.begun) this.show("Reconnecting");
    else this.call.end("the server cannot be reached, or the token was refused");
  }

  ended(problem) {
    this.call = null;
    this.microphone.close();
    this.show(problem ? `The call ended: ${problem}.` : "");
  }
}
