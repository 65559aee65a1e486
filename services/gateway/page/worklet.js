// Runs on the audio thread: cuts the microphone into 20 ms packets and plays the replies.

const REPORT_SECONDS = 0.05;
const FADE_STEP = 1 / (0.06 * sampleRate); // of the gain, in a sample

class Duplex extends AudioWorkletProcessor {
  packet = new Int16Array(Math.round(sampleRate / 50));
  filled = 0;
  queue = []; // {turn, samples}
  paused = false;
  gain = 1;
  wantedGain = 1;
  turn = 0;
  played = 0; // samples of `turn`
  reported = 0;

  constructor() {
    super();
    this.port.onmessage = ({ data }) => {
      if (data.samples) this.queue.push(data);
      if (data.drop) this.queue = this.queue.filter((chunk) => chunk.turn !== data.drop);
      if ("paused" in data) [this.paused, this.wantedGain] = [data.paused, data.gain];
      if (data.from) this.begin(data.from.turn, Math.round(data.from.seconds * sampleRate));
      if (data.reset) this.reset();
    };
  }

  begin(turn, played) {
    this.turn = turn;
    this.played = played;
    this.reported = played;
  }

  reset() {
    this.queue = [];
    this.paused = false;
    this.wantedGain = 1;
    this.turn = 0;
    this.reported = this.played;
  }

  process([[microphone]], [[speaker]]) {
    this.record(microphone ?? new Float32Array(speaker.length));
    this.play(speaker);
    this.fade(speaker);
    return true;
  }

  record(samples) {
    for (const sample of samples) {
      this.packet[this.filled++] = Math.max(-1, Math.min(1, sample)) * 32767;
      if (this.filled === this.packet.length) {
        this.port.postMessage({ packet: this.packet });
        this.filled = 0;
      }
    }
  }

  fade(speaker) {
    for (let at = 0; at < speaker.length; at++) {
      this.gain += Math.max(-FADE_STEP, Math.min(FADE_STEP, this.wantedGain - this.gain));
      speaker[at] *= this.gain;
    }
  }

  play(speaker) {
    let written = 0;
    while (!this.paused && this.queue.length && written < speaker.length) {
      const chunk = this.queue[0];
      if (chunk.turn !== this.turn) this.begin(chunk.turn, 0);
      const part = chunk.samples.subarray(0, speaker.length - written);
      speaker.set(part, written);
      written += part.length;
      this.played += part.length;
      chunk.samples = chunk.samples.subarray(part.length);
      if (!chunk.samples.length) this.queue.shift();
    }
    const unreported = this.played - this.reported;
    if (unreported && (written < speaker.length || unreported >= REPORT_SECONDS * sampleRate)) {
      this.reported = this.played;
      this.port.postMessage({ played: { turn_id: this.turn, seconds: this.played / sampleRate } });
    }
  }
}

registerProcessor("duplex", Duplex);
