// One conversation, over as many lines as it takes.

import { Duplex } from "./duplex.js";
import { Line } from "./line.js";
import { TypedTurns } from "./typed.js";

const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 3000;
const GIVE_UP_MS = 5 * 60 * 1000;
const UNREACHABLE = "the server cannot be reached";

export class Call {
  duplex = new Duplex();
  line = null;
  token = ""; // resumes the call, if the server keeps calls
  begun = false; // some line has been ready
  opening = false; // this one has not
  ended = false;
  failures = 0; // lines in a row
  voiceUnsent = false; // it was chosen with no line, and a resumed call keeps its old one
  held = false; // the push-to-talk button
  stream = null; // the microphone

  // `log` shows the turns. `on` has message(message), changed(), lost(reason), forgot(reason),
  // refused(text, reason), ended(problem), and dialling(), which is awaited before a line opens.
  constructor(log, { pushToTalk, voice, agent }, on) {
    this.log = log;
    this.pushToTalk = pushToTalk;
    this.voice = voice;
    this.agent = agent;
    this.on = on;
    this.typed = new TypedTurns({ send: (message) => this.line.send(message), refused: on.refused });
    this.start();
  }

  async start() {
    try {
      await this.duplex.start({
        packet: (samples) => this.sendAudio(samples),
        played: (report) => this.played(report),
      });
    } catch {
      return this.end(isSecureContext ? UNREACHABLE : "audio needs localhost or HTTPS");
    }
    this.dial();
  }

  get connected() {
    return Boolean(this.line?.ready);
  }

  // Typed, and not yet shown as a turn.
  get waitingTexts() {
    return this.typed.waiting.map(({ text }) => text);
  }

  listenTo(stream) {
    this.stream = stream;
    this.duplex.listenTo(stream);
    this.line?.listenTo(stream);
  }

  // A track that is not enabled gives silence.
  mute(muted) {
    this.stream?.getTracks().forEach((track) => (track.enabled = !muted));
  }

  type(text) {
    this.typed.add(text, { connected: this.connected, replyHeard: Boolean(this.log.current?.heard) });
  }

  interrupt() {
    if (this.log.current) this.log.current.stopped = true;
    this.line?.send({ interrupt: {} });
  }

  hold(down) {
    if (this.held === down) return;
    this.held = down;
    if (down || !this.connected) return;
    this.log.releasedAt = this.line.seconds;
    this.line.send({ commit: {} });
  }

  // A resumed call keeps its options, so this takes a new one that starts from the history.
  setPushToTalk(pushToTalk) {
    this.pushToTalk = pushToTalk;
    this.held = false;
    this.token = "";
    if (!this.line) return;
    this.dropLine("Interrupted");
    this.connect();
  }

  setVoice(voice) {
    this.voice = voice;
    this.voiceUnsent = !this.connected;
    if (this.connected) this.line.send({ update: { voice } });
  }

  end(problem = "") {
    if (this.ended) return;
    this.ended = true;
    clearTimeout(this.retry);
    this.line?.close();
    this.duplex.close();
    this.log.endCall();
    if (this.waitingTexts.length) this.on.refused(this.waitingTexts.join(" "));
    this.on.ended(problem);
  }

  config() {
    const format = { sample_rate: this.duplex.sampleRate };
    const config = { input: format, output: format, client_ducks: true, listen: { push_to_talk: this.pushToTalk } };
    if (this.voice) config.speech = { voice: this.voice };
    if (this.agent) config.agent = this.agent;
    if (this.token) return { ...config, resume_token: this.token };
    if (this.begun) return { ...config, history: this.log.history(), greeting: "" };
    return config;
  }

  async dial() {
    await this.on.dialling();
    this.connect();
  }

  connect() {
    if (this.ended) return;
    this.line = new Line(this.config(), {
      message: (message) => this.receive(message),
      played: (report) => this.log.played(report),
      playFrom: (report) => this.duplex.playFrom(report),
      changed: () => this.on.changed(),
      closed: (error) => this.recover(error),
    });
    this.line.listenTo(this.stream);
    this.opening = true;
  }

  receive(message) {
    if (message.call_ended) return this.end();
    if (message.ready) this.begin(message.ready);
    if (message.latency) this.line.send({ received: message.turn_id });
    this.duplex.follow(message);
    this.log.follow(message);
    this.typed.follow(message);
    this.on.message(message);
  }

  begin(ready) {
    this.token = ready.resume_token;
    this.begun = true;
    this.opening = false;
    this.failures = 0;
    this.line.send({ played: {} }); // from now on, only what this page reports counts as heard
    if (this.voiceUnsent) this.setVoice(this.voice);
  }

  sendAudio(samples) {
    if (this.held || !this.pushToTalk) this.line?.sendAudio(samples);
  }

  played(report) {
    if (!this.connected) return;
    this.line.send({ played: report });
    this.log.played(report);
    this.on.changed();
  }

  dropLine(note) {
    this.line.close();
    this.line = null;
    this.duplex.reset();
    const unanswered = this.log.loseLine(note);
    if (unanswered) this.typed.putBack(unanswered.transcript, unanswered.id);
  }

  // The server may refuse a history, as it does with most browser tokens.
  startAfresh(reason) {
    if (this.log.turns.length) this.on.forgot(reason);
    this.log.endCall();
    this.begun = false;
    this.connect();
  }

  recover(error) {
    const goingOn = this.begun && this.opening;
    if (error?.code === "INVALID_ARGUMENT" && this.opening && this.token) {
      this.token = ""; // it has expired, or this server never knew it
      return this.connect();
    }
    // The last line's seat may not be free yet.
    const passing = !error || error.code === "UNAVAILABLE" || (goingOn && error.code === "RESOURCE_EXHAUSTED");
    if (!passing && goingOn && this.line.config.history) return this.startAfresh(error.message);
    if (!passing) return this.end(error.message);
    if (!this.failures) this.giveUpAt = Date.now() + GIVE_UP_MS;
    if (Date.now() > this.giveUpAt) return this.end(error?.message ?? UNREACHABLE);
    this.dropLine("Cut off: the connection was lost");
    const wait = Math.min(LONGEST_RETRY_MS, FIRST_RETRY_MS * 2 ** this.failures++);
    this.retry = setTimeout(() => this.dial(), wait);
    this.on.lost(error?.message);
  }
}
