// The tenant's cloned voices, over their socket, and the files that they are made from.

import { decode, mono, pcmBase64 } from "./clip.js";
import { command } from "./socket.js";

const FORMAT = "antiphon-voice";
const LONGEST_SECONDS = 60; // as in antiphon/voice/cloning/clones.py

export async function run(request) {
  const voices = [];
  await command("v1/voices", [request], ({ voice }) => voices.push(voice));
  return voices;
}

export async function names() {
  return (await run({ list: {} })).map(({ name }) => name);
}

export async function readRecording(file) {
  const audio = await decode(file).catch(() => null);
  if (!audio) throw new Error(`${file.name} is not audio that this browser can read`);
  if (audio.duration > LONGEST_SECONDS) throw new Error(`${file.name} is over ${LONGEST_SECONDS} s long; 6 to 15 s is enough`);
  return pcmBase64(mono(audio));
}

export async function readExport(file) {
  const fields = await new Response(file).json().catch((error) => {
    throw new Error(`${file.name} is not JSON: ${error.message}`);
  });
  const { format, ...voice } = fields ?? {};
  if (format !== FORMAT) throw new Error(`${file.name} is not an exported voice`);
  return voice;
}

export async function download(name) {
  const [voice] = await run({ get: name });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([JSON.stringify({ format: FORMAT, ...voice })]));
  link.download = `${voice.name}.json`;
  link.click();
  URL.revokeObjectURL(link.href);
}
