// The speaker and the microphone's packets: this thread's side of worklet.js.

import { gatewayUrl, samplesFrom } from "./socket.js";

export class Duplex {
  context = new AudioContext({ latencyHint: "interactive" });

  // `on` has packet(samples) and played(report).
  async start(on) {
    await this.context.audioWorklet.addModule(gatewayUrl("page/worklet.js"));
    const mono = { channelCount: 1, channelCountMode: "explicit", outputChannelCount: [1] }; // a stereo microphone is mixed
    this.node = new AudioWorkletNode(this.context, "duplex", mono);
    this.node.connect(this.context.destination);
    this.node.port.onmessage = ({ data }) => (data.packet ? on.packet(data.packet) : on.played(data.played));
    this.listenTo(this.stream);
  }

  get sampleRate() {
    return this.context.sampleRate;
  }

  // With no stream, the packets are silent.
  listenTo(stream) {
    this.stream = stream;
    if (!this.node) return;
    this.source?.disconnect();
    this.source = stream && this.context.createMediaStreamSource(stream);
    this.source?.connect(this.node);
  }

  follow({ turn_id: turn, audio, ducked, paused, resumed, turn_ended: ended }) {
    const { port } = this.node;
    if (audio) port.postMessage({ turn, samples: samplesFrom(audio.data) });
    if (ended?.interrupted) port.postMessage({ drop: turn });
    if (ducked || paused || resumed || ended) port.postMessage({ paused: Boolean(paused), gain: ducked?.gain ?? 1 });
  }

  // The start of this turn has played elsewhere.
  playFrom({ turn_id: turn, seconds }) {
    this.node.port.postMessage({ from: { turn, seconds } });
  }

  // Drops what is queued. After this, turn ids may start again.
  reset() {
    this.node?.port.postMessage({ reset: true });
  }

  close() {
    this.context.close();
  }
}
