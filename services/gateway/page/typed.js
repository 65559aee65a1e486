// Typed turns on their way out. The gateway joins a turn to an earlier one of which nothing has
// been heard, so a turn that is typed that early waits here until the earlier one is answered.

export class TypedTurns {
  waiting = []; // {text, requestId, turnId}, until its turn starts; only the first has ids
  lastRequestId = 0;
  awaited = 0; // the request that is not answered yet
  answering = false; // a turn of the user's is under way
  userSpeaking = false;
  typedOver = false; // the reply under way is to stop, which sending any turn does

  // `on` has send(message) and refused(text, reason).
  constructor(on) {
    this.on = on;
  }

  // Typing over a reply that is being heard interrupts it, as speaking does.
  add(text, { connected, replyHeard }) {
    this.waiting.push({ text });
    this.typedOver = replyHeard;
    const free = replyHeard || (!this.answering && this.waiting.length === 1);
    if (connected && free && !this.awaited) this.sendFirst();
  }

  // A turn that lost its line before any of its reply was heard.
  putBack(text, turnId) {
    this.waiting.unshift({ text, turnId });
  }

  follow(message) {
    const { ready, transcript, turn_started: started } = message;
    if (ready) this.takeUp(ready);
    if (started?.transcript) this.started(started.transcript);
    if (message.turn_ended) this.answering = false;
    if (message.turn_ended || ready) this.typedOver = false;
    if (message.ducked || message.paused || message.resumed) this.userSpeaking = !message.resumed;
    if (transcript) this.userSpeaking = !transcript.final;
    if (message.request_id === this.awaited) this.answered(message);
    if (transcript?.final && this.waiting.length && !this.awaited) this.catchUp();
    const busy = this.awaited || ((this.answering || this.userSpeaking) && !this.typedOver);
    if (this.waiting.length && !busy) this.sendFirst();
  }

  // On a new line. What the server kept of the old one is not sent again.
  takeUp({ history, last_request_id: lastTaken }) {
    const { requestId, turnId } = this.waiting[0] ?? {};
    if (requestId <= lastTaken || history.some((item) => item.turn_id === turnId)) this.waiting.shift();
    this.answering = false;
    this.userSpeaking = false;
    this.catchUp();
  }

  started(transcript) {
    const first = this.waiting[0];
    this.answering = true;
    if ((first?.requestId || first?.turnId) && transcript.includes(first.text)) this.waiting.shift();
  }

  answered({ fault }) {
    if (this.waiting[0]?.requestId === this.awaited) {
      const { text } = this.waiting.shift();
      if (fault) this.on.refused(text, fault.error);
    }
    this.awaited = 0;
  }

  // Events keep their order, so a turn that the server is starting comes before this answer.
  catchUp() {
    this.request({ get_usage: {} });
  }

  sendFirst() {
    const { text } = this.waiting[0];
    this.typedOver = false;
    this.waiting[0] = { text, requestId: this.request({ text }) };
  }

  request(message) {
    this.awaited = ++this.lastRequestId;
    this.on.send({ ...message, request_id: this.awaited });
    return this.awaited;
  }
}
