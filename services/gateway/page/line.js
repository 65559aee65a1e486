// One socket of a call. It notices a server that has gone silent without closing.

import { openSocket } from "./socket.js";
import { WebRtc } from "./webrtc.js";

const PROBE_MS = 5000;
const STALLED_MS = 7000;
const DEAD_MS = 15000;
const FRAME_TOO_BIG = 1009;

export class Line {
  ready = false;
  stalled = false; // the probe is overdue
  seconds = 0; // of audio sent: the input's audio clock
  timers = [];
  stream = null; // the microphone
  iceServers = null; // once the gateway has said that it takes an offer
  webrtc = null; // a line tries it once

  // `on` has message(message), played(report), playFrom(report), changed() and closed(error).
  // There is no error if the line just dropped.
  constructor(config, on) {
    this.config = config;
    this.on = on;
    this.socket = openSocket("v1/converse?webrtc");
    this.socket.onopen = () => this.socket.send(JSON.stringify({ config }));
    this.socket.onmessage = ({ data }) => this.receive(JSON.parse(data));
    this.socket.onclose = ({ code }) =>
      this.fail(code === FRAME_TOO_BIG ? { message: "the message is too long" } : null);
    this.expectAnswer();
  }

  send(message) {
    if (!this.ready) return;
    this.socket.send(JSON.stringify(message));
    this.expectAnswer();
  }

  sendAudio(samples) {
    if (!this.ready) return;
    this.seconds += samples.length / this.config.input.sample_rate;
    if (this.webrtc?.hasMicrophone) this.webrtc.keep(samples);
    else this.socket.send(samples);
    this.expectAnswer();
  }

  listenTo(stream) {
    this.stream = stream;
    this.webrtc?.close();
    this.tryWebRtc();
  }

  tryWebRtc() {
    if (this.webrtc || !this.stream || !this.iceServers) return;
    this.webrtc = new WebRtc(this.iceServers, this.stream, {
      offer: (offer) => this.send({ webrtc: { offer } }),
      played: this.on.played,
      ended: (packets, played) => {
        packets.forEach((samples) => this.socket.send(samples));
        if (played) this.on.playFrom(played);
      },
    });
  }

  signal(message) {
    this.iceServers ??= message.ice_servers;
    this.tryWebRtc();
    this.webrtc?.follow(message);
    this.on.changed();
  }

  receive(message) {
    this.stopTimers();
    this.stalled = false;
    if (message.error) return this.fail(message.error);
    if (message.webrtc) return this.signal(message.webrtc);
    if (message.ready) this.ready = true;
    this.on.message(message);
  }

  // A page cannot see a socket's pings, so it asks for something that is always answered.
  expectAnswer() {
    if (this.timers.length) return;
    this.timers = [
      setTimeout(() => this.send({ get_usage: {} }), PROBE_MS),
      setTimeout(() => this.stall(), STALLED_MS),
      setTimeout(() => this.fail(null), DEAD_MS),
    ];
  }

  stall() {
    this.stalled = true;
    this.on.changed();
  }

  stopTimers() {
    this.timers.splice(0).forEach(clearTimeout);
  }

  fail(error) {
    this.close();
    this.on.closed(error);
  }

  close() {
    this.ready = false;
    this.stopTimers();
    this.webrtc?.close();
    this.socket.onmessage = null;
    this.socket.onclose = null;
    this.socket.close();
  }
}
