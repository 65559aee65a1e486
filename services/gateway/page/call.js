// One conversation: the socket, the microphone and the speaker.

import { openSocket, samplesFrom } from "./socket.js";

export class Session {
  sending = true; // whether the microphone goes out
  muted = false; // silence goes out in its place
  waiting = []; // messages from before the socket opened

  // `on` has event(message), played(report) and closed().
  constructor(on, pushToTalk) {
    this.on = on;
    this.pushToTalk = pushToTalk;
    this.sending = !pushToTalk;
    this.context = new AudioContext({ latencyHint: "interactive" });
    this.ready = this.connect();
  }

  async connect() {
    await this.context.audioWorklet.addModule("page/worklet.js");
    this.audio = new AudioWorkletNode(this.context, "duplex", { outputChannelCount: [1] });
    this.audio.connect(this.context.destination);
    this.audio.port.onmessage = ({ data }) => this.fromAudio(data);
    this.socket = openSocket("v1/converse");
    this.socket.onmessage = ({ data }) => this.fromServer(JSON.parse(data));
    this.socket.onclose = () => this.close();
    this.socket.onopen = () => {
      const format = { sample_rate: this.context.sampleRate };
      this.send({ config: { input: format, output: format, listen: { push_to_talk: this.pushToTalk } } });
      this.waiting.splice(0).forEach((message) => this.send(message));
    };
  }

  async useMicrophone() {
    if (!navigator.mediaDevices) throw new Error("the microphone needs localhost or HTTPS");
    const wanted = { echoCancellation: true, noiseSuppression: true, channelCount: 1 };
    this.microphone = await navigator.mediaDevices.getUserMedia({ audio: wanted });
    await this.ready;
    if (this.closed) return this.stopMicrophone();
    this.context.createMediaStreamSource(this.microphone).connect(this.audio);
  }

  get open() {
    return this.socket?.readyState === WebSocket.OPEN;
  }

  send(message) {
    if (this.open) this.socket.send(JSON.stringify(message));
    else this.waiting.push(message);
  }

  fromAudio({ packet, played }) {
    if (packet && this.sending && this.open) this.socket.send(this.muted ? packet.fill(0) : packet);
    if (played && this.open) {
      this.send({ played });
      this.on.played(played);
    }
  }

  fromServer(message) {
    const { turn_id: turn, audio, paused, resumed, turn_ended: ended } = message;
    if (message.latency) this.send({ received: turn });
    if (audio) this.audio.port.postMessage({ turn, samples: samplesFrom(audio.data) });
    if (ended?.interrupted) this.audio.port.postMessage({ drop: turn });
    if (paused || resumed || ended) {
      this.paused = Boolean(paused);
      this.audio.port.postMessage({ paused: this.paused });
    }
    this.on.event(message);
  }

  stopMicrophone() {
    this.microphone?.getTracks().forEach((track) => track.stop());
  }

  close() {
    if (this.closed) return;
    this.closed = true;
    this.socket?.close();
    this.stopMicrophone();
    this.context.close();
    this.on.closed();
  }
}
