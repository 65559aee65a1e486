// Any audio that the browser can read, as the 16 kHz mono PCM16 that the gateway takes.

export const RATE = 16000;
const CANCELLED = 0.1; // a mix with less than this share of the loudest channel's power has lost it

const energy = (samples) => samples.reduce((sum, sample) => sum + sample * sample, 0);

export async function decode(blob) {
  return new OfflineAudioContext(1, 1, RATE).decodeAudioData(await blob.arrayBuffer());
}

// As Downmix in antiphon/audio/files.py.
export function mono(audio) {
  const channels = Array.from({ length: audio.numberOfChannels }, (_, at) => audio.getChannelData(at));
  const mix = channels[0].map((_, at) => channels.reduce((sum, channel) => sum + channel[at], 0) / channels.length);
  const loudest = channels.reduce((best, channel) => (energy(channel) > energy(best) ? channel : best));
  const samples = energy(mix) >= CANCELLED * energy(loudest) ? mix : loudest;
  const peak = samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 1); // floats may pass full scale
  return samples.map((sample) => sample / peak);
}

export function pcmBase64(samples) {
  const pcm = Int16Array.from(samples, (sample) => sample * 32767);
  return btoa(Array.from(new Uint8Array(pcm.buffer), (byte) => String.fromCharCode(byte)).join(""));
}
