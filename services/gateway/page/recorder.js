// Records a word or a few sentences, and plays a clip back.

import { Microphone } from "./microphone.js";
import { samplesFrom } from "./socket.js";

const RATE = 16000;

// Of any audio that the browser can read, as far as `seconds`.
export async function pcmBase64(blob, seconds) {
  const decoded = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(await blob.arrayBuffer());
  const pcm = Int16Array.from(decoded.getChannelData(0).subarray(0, seconds * RATE), (x) => Math.max(-1, Math.min(1, x)) * 32767);
  return btoa(Array.from(new Uint8Array(pcm.buffer), (byte) => String.fromCharCode(byte)).join(""));
}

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
      pcmBase64(data, this.seconds).then(this.on.recorded, () => this.on.failed("The recording is too short to hold a word."));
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
