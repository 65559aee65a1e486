// Records a word or a few sentences, and plays a clip back.

import { RATE, decode, mono, pcmBase64 } from "./clip.js";
import { Microphone } from "./microphone.js";
import { samplesFrom } from "./socket.js";

export function play(base64, sampleRate) {
  const context = new AudioContext();
  const samples = samplesFrom(base64);
  const buffer = new AudioBuffer({ length: samples.length || 1, sampleRate });
  buffer.copyToChannel(samples, 0);
  const source = new AudioBufferSourceNode(context, { buffer });
  source.onended = () => context.close();
  source.connect(context.destination);
  source.start();
}

export class Recorder {
  media = null; // while it records

  // `on` has started(), recorded(base64) and failed(reason).
  constructor(on, seconds = 5) {
    this.on = on;
    this.seconds = seconds;
    this.microphone = new Microphone({}, (reason) => {
      this.cancel();
      on.failed(reason);
    });
  }

  async toggle() {
    if (this.media) return this.media.stop();
    if (!(await this.microphone.open())) return;
    this.media = new MediaRecorder(this.microphone.stream);
    this.media.ondataavailable = ({ data }) => {
      this.cancel();
      decode(data).then(
        (audio) => this.on.recorded(pcmBase64(mono(audio).subarray(0, this.seconds * RATE))),
        () => this.on.failed("The recording is too short to hold a word."),
      );
    };
    this.media.start();
    this.limit = setTimeout(() => this.media.stop(), 1000 * this.seconds);
    this.on.started();
  }

  cancel() {
    clearTimeout(this.limit);
    if (this.media) this.media.ondataavailable = null;
    this.media = null;
    this.microphone.close();
  }
}
